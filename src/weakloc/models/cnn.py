"""Any timm CNN as a trunk that gives feature maps at a chosen stride."""

from pathlib import Path
from typing import Literal

import torch
from torch import Tensor, nn

from weakloc.errors import WeaklocError
from weakloc.models.weights import create

# How a finer map is had. `unstride` runs the last stages without their downsampling, as Choe et al. do.
# `dilate` also widens their kernels to match. `cut` drops those stages, as the CAM paper does.
Enlarge = Literal["unstride", "dilate", "cut"]
POOLS = (nn.MaxPool2d, nn.AvgPool2d)


class Trunk(nn.Module):
    """Its parameters have timm's names, under `net`. It keeps no module that its features do not need."""

    def __init__(
        self, name: str, weights: Path | None, size: int, stride: int = 32, enlarge: Enlarge = "unstride"
    ) -> None:
        super().__init__()
        self._size = size
        self._stage: int | None = None
        self.net = create(name, weights, **({"output_stride": stride} if enlarge == "dilate" and stride < 32 else {}))
        self.config = self.net.pretrained_cfg
        probe = torch.zeros(1, 3, size, size)
        calls, features = self._trace(probe)
        if features.ndim != 4 or features.shape[1] != self.net.num_features:
            raise WeaklocError(f"{name} is not a CNN: its features have the shape {tuple(features.shape)}")
        if enlarge == "cut" and stride < 32:
            self._cut(name, weights, stride)
        elif enlarge == "unstride":
            self._unstride(calls, size, stride)
        try:
            calls, features = self._trace(probe)
        except RuntimeError as error:
            raise WeaklocError(
                f"{name} cannot run at stride {stride} with enlarge: {enlarge}. Try enlarge: cut"
            ) from error
        if not stride / 1.5 < size / features.shape[-1] < stride * 1.9:
            raise WeaklocError(
                f"{name} gives {features.shape[-1]} cells for {size} pixels, not stride {stride}. Try enlarge: cut"
            )
        self.channels: int = features.shape[1]
        used = {module for module, _, _ in calls}
        for child_name, child in list(self.net.named_children()):
            if used.isdisjoint(child.modules()) and any(True for _ in child.parameters()):
                setattr(self.net, child_name, nn.Identity())

    def forward(self, images: Tensor) -> Tensor:
        return self.net.forward_features(images) if self._stage is None else self.net(images)[self._stage]

    def levels(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The output of the last stage but one (a ResNet's `layer3`), and the features."""
        if self._stage is not None:
            return tuple(self.net(images))
        found: list[Tensor] = []
        stage = self.net.get_submodule(self.net.feature_info[-2]["module"])
        with stage.register_forward_hook(lambda module, inputs, output: found.append(output)):
            features = self(images)
        return found[-1], features

    def mid_channels(self) -> int:
        with torch.no_grad():
            stage, _ = self.eval().levels(torch.zeros(1, 3, self._size, self._size))
        self.train()
        return stage.shape[1]

    def _cut(self, name: str, weights: Path | None, stride: int) -> None:
        reductions = create(name, None, features_only=True).feature_info.info
        stages = [index for index, stage in enumerate(reductions) if stage["reduction"] == stride]
        if not stages:
            raise WeaklocError(f"{name} has no stage at stride {stride}")
        self.net, self._stage = create(name, weights, features_only=True, out_indices=(stages[-1] - 1, stages[-1])), 1

    def _unstride(self, calls: list[tuple[nn.Module, int, int]], size: int, stride: int) -> None:
        for module, before, after in calls:
            if (
                isinstance(module, (nn.Conv2d, *POOLS))
                and after < before
                and size / after > stride * 1.5
                and module.stride in (2, (2, 2))
            ):
                _keep_resolution(module)

    def _trace(self, images: Tensor) -> tuple[list[tuple[nn.Module, int, int]], Tensor]:
        """Each module that runs, with the width of its input and output; and the features."""
        calls = []

        def note(module: nn.Module, inputs: tuple[object, ...], output: object) -> None:
            widths = [x.shape[-1] if isinstance(x, Tensor) else 0 for x in (*inputs[:1], output)]
            calls.append((module, widths[0], widths[-1]))

        hooks = [module.register_forward_hook(note) for module in self.net.modules()]
        try:
            with torch.no_grad():
                features = self.eval()(images)
        finally:
            for hook in hooks:
                hook.remove()
            self.train()
        return calls, features


def _keep_resolution(module: nn.Conv2d | nn.MaxPool2d | nn.AvgPool2d) -> None:
    module.stride = (1, 1)
    if module.kernel_size in (2, (2, 2)):  # an even kernel cannot be padded evenly
        if isinstance(module, nn.Conv2d):
            module.padding = "same"
        else:
            module.kernel_size = (1, 1)
