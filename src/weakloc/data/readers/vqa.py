"""Open-ended VQA (Antol et al., 2015): a record for each question, labelled with its most common answer.

The classes are the most frequent training answers, and a last one that stands for every other and is never learnt. The
note `texts` holds the questions.
"""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, PositiveInt

from weakloc.data.jsonfile import read_json, sole_file
from weakloc.data.records import Listing, Record
from weakloc.errors import raise_all
from weakloc.plan.strict import Strict


class Options(Strict):
    answers: PositiveInt = 1000


class Question(BaseModel):
    question_id: int
    image_id: int
    question: str


class Answer(BaseModel):
    question_id: int
    multiple_choice_answer: str


class Questions(BaseModel):
    questions: list[Question]


class Answers(BaseModel):
    annotations: list[Answer]


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    root = folders["vqa"]
    asked = {"train": _asked(root, "train2014"), "test": _asked(root, "val2014")}
    common = Counter(answer for _, _, answer in asked["train"]).most_common(options.answers)
    labels = {answer: label for label, (answer, _) in enumerate(common)}
    kept = [(split, *one) for split in asked for one in asked[split] if split == "test" or one[2] in labels]
    records = [
        Record(str(question.question_id), photo, (labels.get(answer, len(labels)),), (split,))
        for split, question, photo, answer in kept
    ]
    return Listing([*labels, "(another answer)"], records, notes={"texts": [one[1].question for one in kept]})


def _asked(root: Path, split: str) -> list[tuple[Question, Path, str]]:
    """In the order of the photos, so that a pack holds each only once."""
    questions = read_json(
        sole_file(root, f"*OpenEnded*{split}_questions.json"), Questions, "a list of VQA questions"
    ).questions
    answers = read_json(
        path := sole_file(root, f"*{split}_annotations.json"), Answers, "a list of VQA answers"
    ).annotations
    given = {one.question_id: one.multiple_choice_answer for one in answers}
    raise_all(
        str(path), [f"question {one.question_id} has no answer" for one in questions if one.question_id not in given]
    )
    return [
        (one, root / split / f"COCO_{split}_{one.image_id:012}.jpg", given[one.question_id])
        for one in sorted(questions, key=lambda one: one.image_id)
    ]
