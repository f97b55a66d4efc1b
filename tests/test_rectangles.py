"""Boxes from maps, random boxes, and pasting one box over another."""

import cv2
import numpy as np
import pytest
import torch
from torch.nn.functional import interpolate

from weakloc.methods import rectangles


def any_boxes(count, side):
    corners = torch.stack([torch.randperm(side + 1)[:2].sort().values for _ in range(2 * count)])
    return corners.view(count, 2, 2).transpose(1, 2).reshape(count, 4)


def test_the_corners_of_the_source_box_land_on_those_of_the_target_box():
    # Each source pixel holds its own x and y. The scales are 2 and 1/2.
    source = torch.stack(torch.meshgrid(torch.arange(40.0), torch.arange(40.0), indexing="xy"))[None]
    target = torch.full_like(source, -1)
    pasted = rectangles.paste(target, torch.tensor([[30, 2, 38, 5]]), source, torch.tensor([[10, 20, 14, 26]]))[0]
    assert pasted[0, 2, 29:39].tolist() == pytest.approx([-1, 10, 10.25, 10.75, 11.25, 11.75, 12.25, 12.75, 13, -1])
    assert pasted[1, 1:6, 30].tolist() == pytest.approx([-1, 20.5, 22.5, 24.5, -1])


def test_pasting_is_a_crop_resized_over_the_box_and_leaves_the_outside_untouched():
    torch.manual_seed(0)
    targets, sources = torch.randn(2, 60, 3, 23, 23)
    target_boxes, source_boxes = any_boxes(60, 23), any_boxes(60, 23)
    pasted = rectangles.paste(targets, target_boxes, sources, source_boxes)
    for at, ((x0, y0, x1, y1), (u0, v0, u1, v1)) in enumerate(zip(target_boxes, source_boxes, strict=True)):
        resized = interpolate(sources[at, None, :, v0:v1, u0:u1], (y1 - y0, x1 - x0), mode="bilinear")[0]
        torch.testing.assert_close(pasted[at, :, y0:y1, x0:x1], resized, atol=1e-4, rtol=0)
        pasted[at, :, y0:y1, x0:x1] = targets[at, :, y0:y1, x0:x1]
    assert torch.equal(pasted, targets)


def test_an_image_swapped_with_itself_or_over_an_empty_box_stays():
    torch.manual_seed(0)
    images, boxes = torch.randn(8, 3, 16, 16), any_boxes(8, 16)
    torch.testing.assert_close(rectangles.paste(images, boxes, images, boxes), images)
    assert torch.equal(rectangles.paste(images, 0 * boxes, -images, 0 * boxes), images)


@pytest.mark.parametrize(
    ("threshold", "largest", "box"),
    [
        (0, False, [0, 0, 5, 5]),
        (0.5, False, [0, 1, 5, 5]),
        (0.5, True, [0, 1, 2, 3]),
        (0.7, False, [1, 1, 5, 5]),
        (1, False, [4, 4, 5, 5]),
        (1, True, [4, 4, 5, 5]),
    ],
)
def test_an_attended_box_encloses_what_reaches_the_threshold(threshold, largest, box):
    scaled = torch.zeros(1, 5, 5)
    scaled[0, 1, 1], scaled[0, 2, 0], scaled[0, 4, 4] = 0.75, 0.5, 1
    assert rectangles.attended_boxes(8 * scaled - 20, torch.tensor([float(threshold)]), 5, largest).tolist() == [box]


def test_attended_boxes_are_cut_from_the_enlarged_map():
    torch.manual_seed(0)
    maps, thresholds = torch.randn(40, 4, 4), torch.rand(40)
    boxes = rectangles.attended_boxes(maps, thresholds, 30)
    for score, threshold, box in zip(maps.numpy(), thresholds.numpy(), boxes.tolist(), strict=True):
        scaled = cv2.normalize(cv2.resize(score, (30, 30)), None, 0, 1, cv2.NORM_MINMAX)
        rows, columns = np.nonzero(scaled >= threshold)
        assert box == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@pytest.mark.parametrize("largest", [False, True])
@pytest.mark.parametrize("value", [0, 0.1, float("nan")])
def test_a_map_that_says_nothing_gives_an_empty_box(value, largest):
    boxes = rectangles.attended_boxes(torch.full((2, 7, 7), float(value)), torch.tensor([0, 0.5]), 50, largest)
    assert boxes.tolist() == [[0, 0, 0, 0]] * 2


def test_the_largest_region_is_found_however_it_winds():
    masks = np.random.default_rng(0).random((50, 13, 13)) < 0.4
    masks[0] = False
    masks[0, ::2], masks[0, 1::4, -1], masks[0, 3::4, 0] = True, True, True
    boxes = rectangles.attended_boxes(torch.from_numpy(masks), torch.full((50,), 0.5), 13, largest=True)
    for mask, box in zip(masks, boxes.tolist(), strict=True):
        regions = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:].tolist()
        most = max(area for *_, area in regions)
        assert box in [[x, y, x + width, y + height] for x, y, width, height, area in regions if area == most]


def test_a_random_box_has_the_wanted_area_until_it_is_clipped():
    torch.manual_seed(0)
    boxes = rectangles.random_boxes(torch.full((2000,), 0.25), 32)
    sides = rectangles.sides(boxes)
    assert (boxes.min(), boxes.max(), sides.min(), sides.max()) == (0, 32, 8, 16)
    assert (sides[(boxes[:, :2] > 0) & (boxes[:, 2:] < 32)] == 16).all()
    assert torch.equal(rectangles.area_shares(boxes, 32), rectangles.filled(boxes, 32).float().mean((1, 2, 3)))
