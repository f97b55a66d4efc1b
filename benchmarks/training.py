"""Each method in the trainer, against the same network, batches and schedule in a plain fp32 loop over JPEG files.

    python -m benchmarks.training [RECIPE...] [--images 32 320] [--scale small] [--random-weights]

The sides take turns at one epoch: once to warm up, three times on the fewest images, and once on more. Our time
includes making the caches of resized images and of frozen features, which later epochs and runs get for nothing.
Accuracy is on other images, after the last training. With --random-weights nothing is downloaded.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from contextlib import chdir
from copy import deepcopy
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from benchmarks import plain_loop, targets
from benchmarks.photos import CLASSES, make_photos
from benchmarks.timing import Side, heading, in_turns, row
from weakloc import shipped, storage
from weakloc.data.images import resize_indices
from weakloc.data.loading import TrainingBatches, plain_batches
from weakloc.data.packed import Pack
from weakloc.data.resized import ResizedImages
from weakloc.models import checkpoint, weights
from weakloc.models.quick import quickened
from weakloc.parallel import cores
from weakloc.plan import layout
from weakloc.plan.config import Config
from weakloc.plan.jobs import WeightsJob
from weakloc.plan.plugins import METHODS
from weakloc.plan.schema import MapSettings, Recipe
from weakloc.training import device, loop

RECIPES = (
    *("cam", "has", "adl", "acol", "pal", "mixup", "cutout", "cutmix", "inps"),
    *("gain_start", "gain", "gain_ext", "sec", "saliency"),
    *("attention", "ts_cam", "trt_phase_1", "trt", "sat", "trilite", "weakloc"),
)
BATCH, TEST_IMAGES = 16, 96


def weights_file(recipe: Recipe) -> Path:
    return Path("weights", f"{recipe.backbone}.safetensors")


def reads(recipe: Recipe, pack: Pack, rows: np.ndarray) -> dict[str, Path]:
    """SEC's cues are cut from the true masks."""
    if not recipe.cues:
        return {}
    cues = [resize_indices(pack.mask(at), (recipe.cues.cells,) * 2) * np.uint8(1 + pack.labels(at)[0]) for at in rows]
    storage.save(path := Path("cues.safetensors"), "cues", {"cues": np.stack(cues)}, {})
    return {"cues": path}


class Ours:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.pack, self.on = recipe, Pack(Path("pack")), torch.device(device.kind())
        file = weights_file(recipe) if recipe.weights == "pretrained" else None
        if file and not file.exists():
            weights.fetch(WeightsJob(output=file, backbone=recipe.backbone))
        torch.manual_seed(0)
        self.network = checkpoint.build(recipe, CLASSES, file)
        self.start = deepcopy(self.network.state_dict())

    def speed(self, count: int) -> float:
        """Images a second in an epoch over so many, from the starting weights and with nothing cached."""
        rows = self.pack.split("train")[:count]
        self.network.load_state_dict(self.start)
        shutil.rmtree(layout.CACHE, ignore_errors=True)
        return count / self.seconds(rows, reads(self.recipe, self.pack, rows))

    def seconds(self, rows: np.ndarray, inputs: dict[str, Path]) -> float:
        start, hardware = time.perf_counter(), device.select()
        hardware.place(self.network).prepare(self.pack, rows, inputs)
        loop.fit(self.network, self.batches(rows, layout.RESIZED), hardware, Path("state"))
        return time.perf_counter() - start

    def batches(self, rows: np.ndarray, cache: Path | None) -> TrainingBatches:
        recipe, network = self.recipe, self.network
        images = ResizedImages(self.pack, rows, recipe.train.augment.resize, cache)
        return TrainingBatches(images, recipe.size, recipe.train, 0, network.order, network.normalize, self.on)

    @torch.no_grad()
    def accuracy(self) -> float:
        """Top-1; for a method that does not classify, the share of cells that are right."""
        pack, rows, right = self.pack, self.pack.split("test"), []
        options = METHODS.options(self.recipe.method, "MapOptions", MapSettings)()
        network = quickened(self.network, device.select())
        for pixels, present in plain_batches(ResizedImages(pack, rows, self.recipe.size, None), BATCH, self.on):
            prediction = network.predict(network.normalize(pixels), options)
            if prediction.logits is not None:
                right += present.gather(1, prediction.logits.argmax(1, True))[:, 0].tolist()
            else:
                for found, at in zip(prediction.maps(present)[:, 0].cpu().numpy(), rows[len(right) :], strict=False):
                    right.append(np.mean((found > 0.5) == resize_indices(pack.mask(at), found.shape)))
        return 100 * np.mean(right)


class Plain(Ours):
    def seconds(self, rows: np.ndarray, inputs: dict[str, Path]) -> float:
        if self.recipe.method == "sec" and find_spec("pydensecrf"):
            plain_loop.use_pydensecrf()
        files = [Path("photos/train", str(self.pack.labels(at)[0]), f"{self.pack.ids[at]}.jpg") for at in rows]
        start = time.perf_counter()
        self.network.to(self.on).prepare(self.pack, rows, inputs)
        self.network.stored = None  # a plain loop runs a frozen backbone in each step
        if self.recipe.method == "trilite":  # which prepared nothing else
            start = time.perf_counter()
        workers = cores() if self.on.type == "cuda" else 0  # on a CPU, workers only take cores from the network
        plain_loop.train(self.network, self.batches(rows, None), files, workers)
        return time.perf_counter() - start


def compare(name: str, recipe: Recipe, counts: list[int]) -> float:
    """Prints its rows, and returns the accuracy that the trainer loses."""
    with Side(Plain, recipe) as plain, Side(Ours, recipe) as ours:
        in_turns(sides := (plain, ours), 1, "speed", min(counts))
        for count in sorted(counts):
            slow, fast = in_turns(sides, 1 if count > min(counts) else 3, "speed", count)
            peaks = [side.megabytes() for side in sides]
            scores = in_turns(sides, 1, "accuracy") if count == max(counts) else ()
            speeds = f"{slow:.1f}", f"{fast:.1f}", f"{fast / slow:.2f}x"
            row(
                name,
                recipe.backbone.partition(".")[0],
                count,
                *speeds,
                *peaks,
                " / ".join(f"{one:.1f}" for one in scores),
            )
            targets.note("training", fast / slow, f"{name}, {count} images")
    return scores[0] - scores[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recipes", nargs="*", default=RECIPES)
    parser.add_argument("--images", type=int, nargs="+", default=[32, 320])
    parser.add_argument("--scale", default="small", help="whose recipes. On a GPU, try `paper`")
    parser.add_argument("--batch", type=int, default=BATCH)
    parser.add_argument("--random-weights", action="store_true")
    arguments = parser.parse_args()
    config = Config(shipped.ROOT / "config")
    changes = {"dataset": "cub", "train": {"epochs": 1, "batch": arguments.batch}}
    changes |= {"weights": "random"} if arguments.random_weights else {}
    heading(
        "Recipe",
        "Backbone",
        "Images",
        "Plain, images/s",
        "Ours",
        "Ratio",
        "Plain, MB",
        "Ours",
        "Accuracy, plain / ours",
    )
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        make_photos(Path(), max(arguments.images), TEST_IMAGES)
        lost = [
            compare(name, config.recipe(name, arguments.scale, changes), arguments.images) for name in arguments.recipes
        ]
    targets.note("accuracy", statistics.mean(lost), "the mean")


if __name__ == "__main__":
    main()
