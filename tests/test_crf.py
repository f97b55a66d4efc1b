import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax

from weakloc.errors import WeaklocError
from weakloc.segmentation import crf, mean_field
from weakloc.segmentation.crf import dense_crf
from weakloc.segmentation.crf_options import CrfOptions


def scene(seed, classes, height=30, width=41, regions=None):
    """Coloured regions, their labels, and probabilities that know them only roughly."""
    rng, regions = np.random.default_rng(seed), regions or classes
    centres = rng.uniform(0, [height, width], (regions, 2))
    region = cdist(np.indices((height, width)).reshape(2, -1).T, centres).argmin(1).reshape(height, width)
    image = (rng.uniform(30, 225, (regions, 3))[region] + rng.normal(0, 5, (height, width, 3))).astype(np.uint8)
    truth = rng.permutation(classes)[region]
    logits = np.stack([cv2.GaussianBlur(4.0 * (truth == label), (0, 0), 2) for label in range(classes)])
    logits[~np.isin(np.arange(classes), truth)] -= 4
    return image, softmax(logits + rng.normal(0, 1, logits.shape), 0), truth


def brute_force(image, probabilities, **settings):
    """The definition, with a pixels x pixels matrix for each kernel."""
    options = CrfOptions(**settings)
    places, colours = np.indices(image.shape[:2]).reshape(2, -1).T, image.reshape(-1, 3)

    def normalized(features):
        kernel = np.exp(-cdist(features, features, "sqeuclidean") / 2)
        return kernel / np.sqrt(np.outer(kernel.sum(0), kernel.sum(0)))

    pairwise = options.smoothness_weight * normalized(places / options.smoothness_scale)
    pairwise += options.appearance_weight * normalized(
        np.hstack([places / options.appearance_scale, colours / options.colour_scale])
    )
    unary = np.log(np.maximum(probabilities, 1e-5)).reshape(len(probabilities), -1)
    q = softmax(unary, 0)
    for _ in range(options.iterations):
        q = softmax(unary + q @ pairwise, 0)
    return q.reshape(probabilities.shape)


@pytest.mark.parametrize(
    ("classes", "regions", "settings"),
    [
        (2, 2, {}),
        (8, 8, {}),
        (9, 9, {}),
        (21, 3, {}),
        (21, 21, {}),
        (40, 10, {}),
        (5, 5, {"iterations": 1}),
        (5, 5, {"appearance_weight": 0}),
        (5, 5, {"smoothness_weight": 0}),
        (5, 5, {"appearance_weight": 4, "appearance_scale": 10, "colour_scale": 8, "smoothness_scale": 1.5}),
        (5, 5, {"appearance_weight": 500}),
    ],
)
def test_agrees_with_brute_force(classes, regions, settings):
    image, probabilities, _ = scene(classes, classes, regions=regions)
    found, expected = dense_crf(image, probabilities, **settings), brute_force(image, probabilities, **settings)
    assert (found.shape, found.dtype) == (probabilities.shape, np.float32)
    assert np.allclose(found.sum(0), 1, atol=1e-5)
    assert (found.argmax(0) == expected.argmax(0)).mean() >= 0.99
    assert abs(found - expected).sum(0).mean() / 2 < 0.01
    assert abs(probabilities - expected).sum(0).mean() / 2 > 0.05  # doing nothing would fail


@pytest.mark.parametrize("silent", ["appearance_weight", "smoothness_weight"])
def test_each_kernel_has_the_width_that_is_asked_for(silent):
    """One iteration on two classes shows the messages themselves. They fit the true width better than one 25% off."""
    rng = np.random.default_rng(0)
    image = cv2.resize(rng.integers(90, 160, (3, 3, 3), dtype=np.uint8), (40, 36))
    first = cv2.resize(rng.uniform(0.02, 0.98, (6, 6)), (40, 36))
    probabilities = np.stack([first, 1 - first])

    def odds(refine, factor):
        scales = {"appearance_scale": 8 * factor, "colour_scale": 13 * factor, "smoothness_scale": 3 * factor}
        q = refine(image, probabilities, iterations=1, **scales, **{silent: 0})
        return np.log(q[0] / q[1])

    narrow, true, wide = (abs(odds(dense_crf, 1) - odds(brute_force, factor)).mean() for factor in (0.75, 1, 1.25))
    assert true < min(narrow, wide)


def test_a_rough_mask_snaps_to_the_edges():
    image, probabilities, truth = scene(0, 4, 60, 90)
    assert (probabilities.argmax(0) == truth).mean() < 0.98
    assert (dense_crf(image, probabilities).argmax(0) == truth).mean() > 0.999


@pytest.mark.parametrize(("classes", "regions"), [(21, 2), (21, 7), (16, 8), (60, 12), (300, 5)])
@pytest.mark.parametrize("iterations", [1, 2, 10])
def test_silencing_negligible_classes_changes_next_to_nothing(classes, regions, iterations, monkeypatch):
    image, probabilities, _ = scene(1, classes, regions=regions)
    found = dense_crf(image, probabilities, iterations=iterations)
    for threshold in ("LOST", "LOSING", "FAINT"):
        monkeypatch.setattr(mean_field, threshold, 1e-30)
    in_full = dense_crf(image, probabilities, iterations=iterations)
    assert np.array_equal(found.argmax(0), in_full.argmax(0))
    assert abs(found - in_full).max() < 0.01
    assert iterations == 1 or not np.array_equal(found, in_full)  # something was skipped
    assert abs(np.log(found / in_full)).mean() < 0.01  # the silenced classes keep their own probabilities


def test_a_steady_runner_up_beats_scattered_winners():
    """Class 20 is never near the best at a pixel, but it is the best on average."""
    image, winners = np.full((40, 40, 3), 99, np.uint8), np.random.default_rng(0).integers(0, 20, (40, 40))
    probabilities = 0.85 * (winners == np.arange(21)[:, None, None])
    probabilities[20] = 0.15
    assert (brute_force(image, probabilities).argmax(0) == 20).all()
    assert (dense_crf(image, probabilities).argmax(0) == 20).all()


def test_a_small_confident_object_survives():
    image, probabilities = np.full((80, 80, 3), 40, np.uint8), np.zeros((21, 80, 80))
    image[50:54, 20:24], probabilities[0] = (250, 30, 30), 1
    probabilities[[0, 17], 50:54, 20:24] = np.array([0.2, 0.8])[:, None, None]
    assert np.array_equal(dense_crf(image, probabilities).argmax(0), 17 * (image[..., 0] == 250))


@pytest.mark.parametrize("settings", [{"iterations": 0}, {"appearance_weight": 0, "smoothness_weight": 0}])
def test_without_messages_the_input_comes_back(settings):
    image, probabilities, _ = scene(2, 21, regions=3)
    assert np.allclose(dense_crf(image, probabilities, **settings), probabilities, atol=2e-4)


def test_memory_layout_and_precision_do_not_matter_and_inputs_are_kept():
    image, probabilities, _ = scene(3, 5)
    probabilities = probabilities.astype(np.float16).astype(np.float32)
    kept = image.copy(), probabilities.copy()
    expected = dense_crf(image, probabilities)
    assert np.array_equal(image, kept[0])
    assert np.array_equal(probabilities, kept[1])
    channels_last = np.ascontiguousarray(probabilities.transpose(1, 2, 0)).transpose(2, 0, 1)
    frozen = np.broadcast_to(image, image.shape), np.broadcast_to(probabilities, probabilities.shape)
    for given in [
        (np.asfortranarray(image), channels_last),
        (image[..., ::-1].copy()[..., ::-1], probabilities.astype(np.float16)),
        (image, probabilities.astype(np.float64)),
        frozen,
    ]:
        assert np.array_equal(dense_crf(*given), expected)


def test_hard_labels_and_pixels_without_any_are_filled_in():
    image, _, truth = scene(4, 3)
    seeds = (truth == np.arange(3)[:, None, None]) & (np.random.default_rng(0).random(truth.shape) < 0.3)
    assert (dense_crf(image, seeds).argmax(0) == truth).mean() > 0.99


def test_bicubic_overshoot_is_accepted():
    coarse = np.eye(2, dtype=np.float32)[np.random.default_rng(0).integers(0, 2, (4, 4))]
    probabilities = cv2.resize(coarse, (41, 30), interpolation=cv2.INTER_CUBIC).transpose(2, 0, 1)
    image = scene(0, 2)[0]
    assert probabilities.min() < -0.1
    assert np.array_equal(dense_crf(image, probabilities), dense_crf(image, probabilities.clip(0)))


@pytest.mark.parametrize(("classes", "height", "width"), [(1, 5, 7), (3, 1, 1), (3, 1, 600), (3, 600, 1), (2, 16, 16)])
@pytest.mark.parametrize("scale", [0.01, 1e12])
def test_extreme_shapes_and_scales_match_brute_force(classes, height, width, scale):
    """With these scales every pixel is alone, or all are one."""
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (height, width, 3), dtype=np.uint8)
    probabilities = softmax(rng.normal(0, 1, (classes, height, width)), 0)
    settings = {"appearance_scale": scale, "colour_scale": scale, "smoothness_scale": scale, "iterations": 2}
    assert np.allclose(
        dense_crf(image, probabilities, **settings), brute_force(image, probabilities, **settings), atol=1e-3
    )


def test_threads_give_what_one_does():
    scenes = [scene(seed, 12, 60, 70)[:2] for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda given: dense_crf(*given), scenes))
    assert np.array_equal(together, [dense_crf(*given) for given in scenes])


def test_keywords_override_options():
    image, probabilities, _ = scene(5, 3)
    found = dense_crf(image, probabilities, CrfOptions(iterations=1, colour_scale=40), iterations=2)
    assert np.array_equal(found, dense_crf(image, probabilities, iterations=2, colour_scale=40))


IMAGE, EVEN = np.zeros((4, 6, 3), np.uint8), np.full((2, 4, 6), 0.5)


@pytest.mark.parametrize(
    ("image", "probabilities", "settings", "cause"),
    [
        (IMAGE / 255, EVEN, {}, "uint8"),
        (IMAGE.transpose(2, 0, 1), EVEN, {}, "H x W x 3"),
        (IMAGE[..., 0], EVEN, {}, "H x W x 3"),
        (IMAGE, EVEN.transpose(1, 2, 0), {}, "classes first"),
        (IMAGE, EVEN[:, :2, :3], {}, "Resize"),
        (IMAGE, EVEN[0], {}, "background"),
        (IMAGE, EVEN[None], {}, "one image"),
        (IMAGE, EVEN.astype(str), {}, "real numbers"),
        (IMAGE, np.log(EVEN), {}, "softmax"),
        (IMAGE, EVEN * 7, {}, "softmax"),
        (IMAGE, EVEN * np.nan, {}, "NaN"),
        (IMAGE, EVEN, {"color_scale": 3}, "Did you mean 'colour_scale'"),
        (IMAGE, EVEN, {"smoothness_scale": 0}, "smoothness_scale"),
        (IMAGE, EVEN, {"appearance_weight": -1}, "appearance_weight"),
        (np.broadcast_to(np.uint8(0), (2, crf.MOST_PIXELS, 3)), EVEN, {}, "limit"),
    ],
)
def test_mistakes_are_named(image, probabilities, settings, cause):
    with pytest.raises(WeaklocError, match=cause):
        dense_crf(image, probabilities, **settings)


def test_options_need_no_numba_and_the_crf_no_torch():
    script = (
        "import sys, weakloc.segmentation.crf_options; assert 'numba' not in sys.modules;"
        "import weakloc.segmentation.crf; assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_crf_builds_without_a_compiler(tmp_path):
    script = (
        "import numpy as np, weakloc; chances = np.full((2, 6, 8), 0.5); chances[:, 3, 3] = 0.1, 0.9;"
        "print(weakloc.dense_crf(np.zeros((6, 8, 3), np.uint8), chances).argmax(0).sum())"
    )
    bare = {"PATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=bare).strip() == b"48"
