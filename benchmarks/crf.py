"""`dense_crf` against pydensecrf, which wraps the original C++ code: time on one core, and agreement.

    pip install pydensecrf2
    python -m benchmarks.crf [--images 4] [--model MODEL]

The inputs are generated. If WEAKLOC_DATASETS holds VOC2007, there are also photos of its Segmentation train list, with
the probabilities of MODEL or else of a model that `weakloc fit` trains once on that list's labels.

Both sides start from the image and the probabilities, and take turns. Times are CPU time, the better of two runs.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from pydensecrf.densecrf import DenseCRF2D
from scipy.special import softmax

import weakloc
from benchmarks import targets
from benchmarks.timing import timed
from weakloc.atomic import write_text
from weakloc.data import images
from weakloc.data.demo import scenes
from weakloc.data.readers import voc
from weakloc.plan import layout
from weakloc.segmentation.crf import dense_crf
from weakloc.segmentation.crf_options import CrfOptions
from weakloc.segmentation.mean_field import FLOOR

Case = tuple[np.ndarray, np.ndarray]
SEC = CrfOptions()
DEEPLAB = CrfOptions(appearance_weight=4, appearance_scale=67, colour_scale=3, smoothness_scale=1)
# name, width, height, classes, those of them that are in the image, settings
GENERATED = [
    ("3 of 21 classes present", 500, 375, 21, 3, SEC),
    ("21 of 21 present", 500, 375, 21, 21, SEC),
    ("2 of 2 present", 500, 375, 2, 2, SEC),
    ("6 of 81 present", 500, 375, 81, 6, SEC),
    ("3 of 21, at 96 x 72", 96, 72, 21, 3, SEC),
    ("3 of 21, at 2000 x 1500", 2000, 1500, 21, 3, SEC),
    ("3 of 21, narrow kernels", 500, 375, 21, 3, DEEPLAB),
    ("3 of 21, wide kernels", 500, 375, 21, 3, CrfOptions(appearance_scale=200, colour_scale=30, smoothness_scale=10)),
    ("3 of 21, 1 iteration", 500, 375, 21, 3, CrfOptions(iterations=1)),
]


def peer(image: np.ndarray, probabilities: np.ndarray, options: CrfOptions) -> np.ndarray:
    classes, height, width = probabilities.shape
    field = DenseCRF2D(width, height, classes)
    field.setUnaryEnergy(-np.log(np.maximum(probabilities, FLOOR)).reshape(classes, -1))
    field.addPairwiseGaussian(options.smoothness_scale, options.smoothness_weight)
    field.addPairwiseBilateral(options.appearance_scale, options.colour_scale, image, options.appearance_weight)
    return np.asarray(field.inference(options.iterations)).reshape(probabilities.shape)


def enlarged(coarse: np.ndarray, image: np.ndarray) -> np.ndarray:
    return np.stack([cv2.resize(plane, image.shape[1::-1]) for plane in coarse.astype(np.float32)])


def generated(seed: int, width: int, height: int, classes: int, present: int) -> Case:
    """Birds in a grainy scene, and what a noisy segmenter of 24 x 18 cells would make of them."""
    rng = np.random.default_rng(seed)
    image, truth = scenes.backdrop(rng, seed % 4, width, height), np.zeros((height, width), int)
    for label in rng.permutation(np.arange(1, classes))[: present - 1]:
        truth[scenes.draw_bird(rng, image, label, (0.4, 0.8)).mask > 0] = label
    image = (image + rng.normal(0, 6, image.shape)).clip(0, 255).astype(np.uint8)
    shares = [cv2.resize(1.0 * (truth == label), (24, 18), interpolation=cv2.INTER_AREA) for label in range(classes)]
    return image, enlarged(softmax(6 * np.array(shares) + rng.normal(0, 1, (classes, 18, 24)), 0), image)


def real(root: Path, model: Path | None, count: int) -> Iterator[Case]:
    import torch

    from weakloc.models import checkpoint
    from weakloc.plan.plugins import METHODS
    from weakloc.plan.schema import MapSettings

    listing = voc.read({"voc": root}, voc.Options(splits=["seg_train"]))
    if not model and not (model := layout.CACHE / "benchmarks" / "voc2007.safetensors").exists():
        rows = (f"{one.image.name},{listing.classes[label]}\n" for one in listing.records for label in one.labels)
        write_text(labels := model.with_suffix(".csv"), "image,label\n" + "".join(rows))
        weakloc.fit(labels, model, images=root / "JPEGImages")
    network, header = checkpoint.load(model)
    recipe = header["recipe"]
    options = METHODS.options(recipe["method"], "MapOptions", MapSettings).parse(recipe["maps"])
    for record in listing.records[:count]:
        content = record.image.read_bytes()
        pixels = torch.tensor(images.squash(content, options.size or recipe["size"])[None])
        with torch.no_grad():
            coarse = network.eval().predict(network.normalize(pixels), options).segments(None)[0]
        image = np.array(images.decode(content))
        yield image, enlarged(coarse.float().numpy(), image)


def measured(refine: Callable[..., np.ndarray], case: Case, options: CrfOptions) -> tuple[float, np.ndarray]:
    start = time.thread_time()
    result = refine(*case, options)
    return 1000 * (time.thread_time() - start), result.argmax(0)


def compare(name: str, cases: Iterable[Case], options: CrfOptions) -> None:
    rows = []
    for case in cases:
        times, labels = zip(*(measured(refine, case, options) for refine in 2 * (peer, dense_crf)), strict=True)
        changed = (labels[0] != case[1].argmax(0)).mean()
        rows.append((min(times[::2]), min(times[1::2]), (labels[0] == labels[1]).mean(), changed))
    slow, fast, same, changed = np.array(rows).T
    targets.note("crf", slow.sum() / fast.sum(), name)
    targets.note("crf labels", 100 * same.min(), name)
    print(
        f"| {name} | {len(rows)} | {slow.mean():.1f} | {fast.mean():.1f} | {slow.sum() / fast.sum():.1f}x "
        f"| {(slow / fast).min():.1f}x | {same.mean():.3%} | {same.min():.3%} | {changed.mean():.1%} |",
        flush=True,
    )


def in_training(images: int = 15) -> None:
    """SEC's batch on its grid of 41 x 41 cells."""
    import torch

    from weakloc.methods.sec import PAPER_CELLS, training_crf
    from weakloc.segmentation.grid_crf import grid_crf
    from weakloc.training import device

    cases = [generated(seed, 96, 72, 21, 3) for seed in range(images)]
    small = [(grid := cv2.resize(image, (PAPER_CELLS,) * 2), enlarged(chances, grid)) for image, chances in cases]
    on, options = device.select().device, training_crf(PAPER_CELLS)
    pixels, chances = (torch.from_numpy(np.stack(part)).to(on) for part in zip(*small, strict=True))
    fast = min(timed(lambda: grid_crf(pixels.permute(0, 3, 1, 2), chances.log(), options).cpu())[0] for _ in range(3))
    slow = min(timed(lambda: [peer(*case, options) for case in small])[0] for _ in range(3))
    print(
        f"\nSEC's CRF in the loss, {images} images: {1000 * fast:.0f} ms on {on}, and the peer's {1000 * slow:.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, default=4, help="per generated row; real rows take five times as many")
    parser.add_argument("--model", type=Path, help="the checkpoint of a segmenter for VOC's classes")
    arguments = parser.parse_args()
    dense_crf(*generated(0, 96, 72, 21, 3))  # compiles
    print("| Input | n | Peer, ms | Ours, ms | Ratio | Lowest | Same label | Lowest | Changed by the CRF |")
    print("| --- |" + 8 * " ---: |")
    root = os.environ.get("WEAKLOC_DATASETS")
    if root and (folder := Path(root).expanduser() / "VOCdevkit/VOC2007").is_dir():
        photos = list(real(folder, arguments.model, 5 * arguments.images))
        compare("VOC2007 photos, real outputs", photos, SEC)
        compare("VOC2007 photos, narrow kernels", photos[: arguments.images], DEEPLAB)
    for name, width, height, classes, present, options in GENERATED:
        seeds = range(1 if width * height > 10**6 else arguments.images)
        compare(name, (generated(seed, width, height, classes, present) for seed in seeds), options)
    in_training()


if __name__ == "__main__":
    main()
