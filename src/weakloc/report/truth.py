"""The true boxes that a row was scored against, for drawing."""

from typing import Any

import numpy as np

from weakloc.data.packed import Pack
from weakloc.metrics.protocols import protocol_named
from weakloc.plan.table_schema import Scoring


def true_boxes(pack: Pack, scoring: Scoring, outcome: dict[str, Any]) -> np.ndarray:
    """Inclusive, in the protocol's frame."""
    protocol, size = protocol_named(scoring.drawn_as), pack.size(outcome["row"])
    corners = protocol.listed_corners(pack.boxes(outcome["row"], outcome["label"]), size, pack.far_corner)
    return protocol.true_boxes(corners, size, scoring.frame)
