"""Two questions about each drawn bird, in VQA's layout."""

import json
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt

from weakloc.data.demo import scenes
from weakloc.plan.strict import Strict

# By label, as `scenes.draw_bird` paints it.
ANSWERS = {
    "What colour is the head?": ("red", "blue", "green"),
    "Is its mark dark or light?": ("dark", "light", "dark"),
}


class Options(Strict):
    images: PositiveInt  # in each split


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    for number, split in enumerate(("train2014", "val2014")):
        questions, answers = [], []
        for index in range(options.images):
            image, _ = scenes.photo(np.random.default_rng([2015, number, index]), label := index % 3)
            yield f"patterns/vqa/{split}/COCO_{split}_{index:012}.jpg", scenes.encoded(image)
            for at, (question, given) in enumerate(ANSWERS.items()):
                id_ = 10 * (2 * index + number) + at
                questions.append({"question_id": id_, "image_id": index, "question": question})
                answers.append({"question_id": id_, "multiple_choice_answer": given[label]})
        yield f"patterns/vqa/OpenEnded_mscoco_{split}_questions.json", json.dumps({"questions": questions}).encode()
        yield f"patterns/vqa/mscoco_{split}_annotations.json", json.dumps({"annotations": answers}).encode()
