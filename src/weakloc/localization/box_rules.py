"""The CAM paper's two ways from a map to a loose and a tight box, half-open in the image's own pixels."""

import cv2
import numpy as np

from weakloc.data.images import Size

PAPER_SHARE = 0.2
LEVELS, LEAST_DEPTH, MARGIN = (20, 100, 110), 10, 5


def paper(scores: np.ndarray, size: Size, share: float) -> np.ndarray:
    """The largest component above that share of the maximum. A map with nothing positive gives the whole image."""
    resized = cv2.resize(scores.astype(np.float32), size)
    if not 0 < (peak := resized.max()) < np.inf:
        return np.array([0, 0, *size])
    stats = cv2.connectedComponentsWithStats((resized > share * peak).view(np.uint8), connectivity=8)[2][1:]
    x, y, width, height, _ = stats[stats[:, cv2.CC_STAT_AREA].argmax()]
    return np.array([x, y, x + width, y + height])


def released(scores: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """The released code's: contours of three eroded level sets, by the area of their boxes."""
    resized, boxes = cv2.resize(scores.astype(np.float32), size, interpolation=cv2.INTER_CUBIC), []
    if 0 < (peak := resized.max()) < np.inf:
        grey = np.rint(255 * resized / peak)
        for level in LEVELS:
            depth = cv2.distanceTransform((grey > level).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
            core = np.rint(255 * (depth / depth.max())) > LEAST_DEPTH
            for contour in cv2.findContours(core.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
                x, y, width, height = cv2.boundingRect(contour)
                far = np.minimum((x + width, y + height), np.subtract(size, MARGIN))
                boxes.append(np.array([x, y, *np.maximum(far, (x + 1, y + 1))]))
    loose, *others = sorted(boxes, key=_area, reverse=True) or [np.array([0, 0, *size])]
    # A box that mostly repeats the first is dropped. That code's loop then skips the next one, which so survives.
    if (
        others
        and _area(np.r_[np.maximum(loose[:2], others[0][:2]), np.minimum(loose[2:], others[0][2:])]) > _area(loose) / 2
    ):
        others = others[1:]
    return loose, others[0] if others else loose


def _area(box: np.ndarray) -> int:
    return int((box[2:] - box[:2]).clip(0).prod())
