"""A line of table.csv. docs/formats.md explains the columns."""

from dataclasses import dataclass
from typing import Literal

ON_SCORED_SPLIT = "best on the scored split"


@dataclass(kw_only=True)
class Number:
    method: str
    variant: str
    backbone: str
    dataset: str
    split: str
    metric: str
    protocol: str
    value: float | None  # None until a server's score is entered
    low: float | None = None
    high: float | None = None
    n: int | None = None
    published: float | None = None
    supervision: str = ""
    origin: Literal["ours", "quoted"] = "ours"
    run: str = ""
    train_seconds: float | None = None
    pretraining: str = ""
    scale: str
    data: str
    data_id: str = ""
    seeds: int | None = None
    spread: float | None = None
    threshold: float | None = None
    threshold_from: str = ""
    constant_maps: int | None = None
    non_finite_maps: int | None = None
    source: str = ""
    archive: str = ""  # the file that a server is to score
