"""The processes that share one job. Alone, every exchange is a no-op."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from timm.layers import convert_sync_batchnorm
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

Value = TypeVar("Value")
PATIENCE = timedelta(hours=6)  # one process may fill a cache while the others wait


@dataclass(frozen=True)
class Group:
    rank: int = 0
    size: int = 1

    @property
    def writes(self) -> bool:
        return self.rank == 0

    def most(self, *values: int) -> list[int]:
        """Each value's maximum over the processes. It passes between hosts, so no GPU waits."""
        if self.size == 1:
            return list(values)
        distributed.all_reduce(agreed := torch.tensor(values, dtype=torch.int64), distributed.ReduceOp.MAX)
        return agreed.tolist()

    def mean(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values := values / self.size)
        return values

    def gather(self, value: Value) -> list[Value]:
        """Every process's value in order of rank. Only the process that writes gets them."""
        if self.size == 1:
            return [value]
        values: list[Any] = [None] * self.size * self.writes
        distributed.gather_object(value, values or None)
        return values

    def wait(self) -> None:
        self.most(0)

    def synchronized(self, network: nn.Module, on: torch.device) -> nn.Module:
        """The network, with gradients averaged over the processes. On GPUs, so are batch-norm statistics."""
        if self.size == 1:
            return network
        shared = convert_sync_batchnorm(network) if on.type == "cuda" else network
        return DistributedDataParallel(shared, find_unused_parameters=True)  # a method may train in stages


ALONE = Group()


def is_launched() -> bool:
    return distributed.is_torchelastic_launched()


@contextmanager
def joined(on: torch.device) -> Iterator[Group]:
    """The group that torchrun started this process in, if any."""
    if not is_launched():
        yield ALONE
        return
    if not distributed.is_initialized():
        distributed.init_process_group("cpu:gloo,cuda:nccl" if on.type == "cuda" else "gloo", timeout=PATIENCE)
    yield (group := Group(distributed.get_rank(), distributed.get_world_size()))
    group.wait()  # nobody leaves before the result is written
