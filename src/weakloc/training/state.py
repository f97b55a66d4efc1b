"""What an unfinished run needs to carry on. Batches and random numbers follow from the step alone."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import nn

from weakloc import storage
from weakloc.models.checkpoint import to_arrays, to_tensors


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    passes: int = 1
    curve: list[dict[str, float]] = field(default_factory=list)


def save(path: Path, network: nn.Module, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
    storage.save(path, "training state", to_arrays(tensors), asdict(progress))


def saved_step(path: Path) -> int:
    return storage.load_header(path, "training state")["step"] if path.exists() else 0


def restore(path: Path, network: nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
    if not path.exists():
        return Progress()
    arrays, header = storage.load(path, "training state")
    parts: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
    for key, tensor in to_tensors(arrays).items():
        owner, _, name = key.partition("/")
        parts[owner][name] = tensor
    network.load_state_dict(parts.pop("network"))
    optimizer.load_state_dict(optimizer.state_dict() | {"state": {int(index): parts[index] for index in parts}})
    # A fused kernel walks a parameter and its moments in memory order, so their layouts must agree.
    for parameter, moments in optimizer.state.items():
        for name, moment in moments.items():
            if moment.shape == parameter.shape:
                moments[name] = torch.empty_like(parameter).copy_(moment)
    return Progress(**header)
