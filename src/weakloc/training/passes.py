"""A step's gradient, accumulated over several passes where memory is short."""

import logging
from contextlib import nullcontext
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from weakloc.data.loading import Batch
from weakloc.errors import WeaklocError
from weakloc.plan.shares import cuts
from weakloc.training.device import Hardware

log = logging.getLogger(__name__)
LATER_COPIES = 4  # of the trained weights: two moments, the exchange's buckets, and one to spare


def backward(network: nn.Module, batch: Batch, passes: int, hardware: Hardware) -> dict[str, Tensor]:
    """Add the gradient of the batch's mean loss to the parameters, and return the mean of each term."""
    totals: dict[str, Tensor] = {}
    for index in range(passes):
        part = {name: value.chunk(passes)[index] for name, value in vars(batch).items() if isinstance(value, Tensor)}
        exchanged_later = isinstance(network, DistributedDataParallel) and index < passes - 1
        with network.no_sync() if exchanged_later else nullcontext():  # type: ignore[operator]
            with hardware.autocast():
                terms = network(replace(batch, **part))  # type: ignore[arg-type]
            (terms["loss"] / passes).backward()
        totals = {name: term.detach().float() / passes + totals.get(name, 0) for name, term in terms.items()}
    return totals


def allowed(images: int, most_per_pass: int | None) -> list[int]:
    """The numbers of passes that a recipe allows, the fewest first."""
    return [passes for passes in cuts(images) if images // passes <= (most_per_pass or images)] or cuts(images)[-1:]


def fewest_that_fit(network: nn.Module, batch: Batch, choices: list[int], hardware: Hardware) -> int:
    """Try a step with each number of passes. The network is left as it was."""
    buffers = [buffer.clone() for buffer in network.buffers()]
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    for passes in choices:
        try:
            reserved = [torch.empty_like(parameter) for parameter in trained * LATER_COPIES]
            backward(network, batch, passes, hardware)
            return passes
        except torch.OutOfMemoryError:
            log.info("%d images a pass do not fit in memory", len(batch.images) // passes)
        finally:
            reserved = []  # noqa: F841
            network.zero_grad()
            for buffer, before in zip(network.buffers(), buffers, strict=True):
                buffer.copy_(before)
    raise WeaklocError(f"{len(batch.images) // choices[-1]} images do not fit in the memory of {hardware.describe()}")
