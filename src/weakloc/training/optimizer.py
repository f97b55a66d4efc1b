"""The optimizer of a recipe, and its rate as a function of the step."""

import math
from collections import defaultdict

import torch
from torch import nn

from weakloc.errors import WeaklocError, unknown
from weakloc.models.checkpoint import is_under
from weakloc.plan.schema import Training

EMBEDDINGS = ("_token", "pos_embed")


def build(network: nn.Module, settings: Training) -> torch.optim.Optimizer:
    modules = {name for name, _ in (*network.named_modules(), *network.named_parameters())}
    for name in settings.lr_factors.keys() - modules:
        raise unknown("module in lr_factors", name, (module for module in modules if module and module.count(".") < 3))
    groups = defaultdict(list)
    for name, parameter in network.named_parameters():
        matches = [module for module in settings.lr_factors if is_under(name, module)]
        factor = settings.lr_factors[max(matches, key=len)] if matches else 1.0
        if factor == 0:
            parameter.requires_grad_(False)
        if parameter.requires_grad:
            decays = settings.decay_all or (parameter.ndim > 1 and not name.endswith(EMBEDDINGS))
            groups[factor, decays].append(parameter)
    if not groups:
        raise WeaklocError("this network has nothing to train: remove `train` from its recipe")
    described = [
        {"params": parameters, "base_lr": settings.lr * factor, "weight_decay": settings.weight_decay * decays}
        for (factor, decays), parameters in groups.items()
    ]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(described, settings.lr, settings.momentum, nesterov=settings.nesterov, fused=True)
    return torch.optim.Adam(described, settings.lr, fused=True, decoupled_weight_decay=settings.optimizer == "adamw")


def rate_factor(settings: Training, step: int, steps_per_epoch: int) -> float:
    epoch = step / steps_per_epoch
    warmup = min(1.0, (step + 1) / (settings.warmup_epochs * steps_per_epoch)) if settings.warmup_epochs else 1.0
    if settings.schedule == "cosine":
        return warmup * (1 + math.cos(math.pi * epoch / settings.epochs)) / 2
    if settings.schedule == "step":
        return warmup * settings.drop_factor ** sum(epoch >= drop for drop in settings.drops)
    return warmup


def set_rate(optimizer: torch.optim.Optimizer, factor: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = group["base_lr"] * factor
