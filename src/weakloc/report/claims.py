"""Whether one row beats another, from paired differences."""

import math
import statistics
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from weakloc.metrics import summary
from weakloc.metrics.summary import Estimate


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["supported", "contradicted", "inconclusive"]
    gain: float
    low: float
    high: float
    seeds: int


def judge(better: list[Estimate], worse: list[Estimate], lower_is_better: bool = False) -> Verdict:
    """Each list has an estimate per seed, or a single one if seeds play no part.

    The interval is the paired bootstrap's over images. With several seeds it is widened to cover Student's
    interval over the seeds' differences too, so a gain must hold on other images and with other seeds.
    """
    sign = -1 if lower_is_better else 1
    gains = (sign * (np.array([e.value for e in better]) - [e.value for e in worse])).tolist()
    replicates = sign * (np.array([e.replicates for e in better]) - [e.replicates for e in worse]).mean(0)
    gain, (low, high) = statistics.fmean(gains), summary.interval(replicates)
    if len(gains) > 1:
        reach = float(stdtrit(len(gains) - 1, 0.975)) * statistics.stdev(gains) / math.sqrt(len(gains))
        low, high = min(low, gain - reach), max(high, gain + reach)
    return Verdict(
        "supported" if low > 0 else "contradicted" if high < 0 else "inconclusive", gain, low, high, len(gains)
    )
