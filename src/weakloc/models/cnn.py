"""Any timm CNN as a trunk that gives feature maps at a chosen stride."""

import logging
import math
from contextlib import suppress
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from timm.layers import BlurPool2d, to_2tuple
from timm.models.inception_v3 import InceptionB, InceptionD
from torch import Tensor, nn

from weakloc.errors import WeaklocError
from weakloc.models.weights import create

log = logging.getLogger(__name__)

# How a finer map is had. `unstride` runs the last stages without their downsampling, as Choe et al. do.
# `dilate` also widens their kernels to match. `cut` drops those stages, as the CAM paper does.
Enlarge = Literal["unstride", "dilate", "cut"]
WINDOWS = (nn.Conv2d, nn.MaxPool2d, nn.AvgPool2d)


class Call(NamedTuple):
    """A module that the features need, with the width of its input and of its output."""

    module: nn.Module
    before: int
    after: int


class Trunk(nn.Module):
    """Its parameters have timm's names, under `net`. It keeps no module that its features do not need."""

    def __init__(
        self, name: str, weights: Path | None, size: int, stride: int = 32, enlarge: Enlarge = "unstride"
    ) -> None:
        super().__init__()
        self._name, self._size, self._stride = name, size, stride
        self._is_cut, self._zoom, self._is_pooled = False, 1, False
        self.net = _dilated(name, weights, stride) if enlarge == "dilate" and stride < 32 else _create(name, weights)
        self.config = self.net.pretrained_cfg
        try:
            calls, features = self._padded_trace(32)
            if features.ndim != 4 or features.shape[1] != self.net.num_features:
                raise WeaklocError(f"{name} is not a CNN: its features have the shape {tuple(features.shape)}")
            if self._is_coarser(features.shape[-1]):
                if enlarge == "cut":
                    self._cut(weights)
                else:
                    self._unstride(calls, features.shape[-1], dilate=enlarge == "dilate")
                calls, features = self._padded_trace(stride)
        except (RuntimeError, AssertionError) as error:
            raise WeaklocError(f"{name} cannot run as a CNN on images of {size} pixels: {error}") from error
        self._is_pooled = features.shape[-1] > math.ceil(size / stride)
        self.channels: int = features.shape[1]
        _prune(self.net, {call.module for call in calls})

    def forward(self, images: Tensor) -> Tensor:
        zoomed = nn.functional.interpolate(images, None, self._zoom, "bilinear") if self._zoom > 1 else images
        features = self.net(zoomed)[-1] if self._is_cut else self.net.forward_features(zoomed)
        if self._is_pooled:
            height, width = (math.ceil(side / self._stride) for side in images.shape[2:])
            return nn.functional.adaptive_avg_pool2d(features, (height, width))
        return features

    def levels(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The output of the last stage but one (a ResNet's `layer3`), and the features."""
        found: list[Tensor] = []
        stage = self.net if self._is_cut else self.net.get_submodule(self.net.feature_info[-2]["module"])
        with stage.register_forward_hook(lambda module, inputs, output: found.append(output)):
            features = self(images)
        return found[-1][0] if self._is_cut else found[-1], features

    def mid_channels(self) -> int:
        try:
            with torch.no_grad():
                return self.eval().levels(self._probe())[0].shape[1]
        except (AttributeError, IndexError) as error:
            raise WeaklocError(
                f"timm names no inner stage of {self._name} for a mid-level head. Set options.mid_head: false"
            ) from error
        finally:
            self.train()

    def _probe(self) -> Tensor:
        return torch.zeros(1, 3, self._size, self._size)

    def _is_coarser(self, cells: int) -> bool:
        return self._size / cells > self._stride * 1.5

    def _shortfall(self, cells: int) -> int:
        return 2 ** round(math.log2(self._size / self._stride / cells))

    def _cut(self, weights: Path | None) -> None:
        reductions = create(self._name, None, features_only=True).feature_info.info
        stages = [index for index, stage in enumerate(reductions) if stage["reduction"] == self._stride]
        if not stages:
            raise WeaklocError(f"{self._name} has no stage at stride {self._stride} to cut at. Use enlarge: unstride")
        kept = sorted({max(stages[-1] - 1, 0), stages[-1]})
        self.net, self._is_cut = _create(self._name, weights, features_only=True, out_indices=kept), True

    def _unstride(self, calls: list[Call], cells: int, dilate: bool) -> None:
        """A network that merges resolutions, such as HRNet, needs its strides. Its input is enlarged instead."""
        intact = deepcopy(self.net)
        for call in calls:
            if 0 < call.after < call.before and self._is_coarser(call.after):
                _keep_resolution(call.module)
            if dilate and isinstance(call.module, nn.Conv2d) and self._is_coarser(call.before):
                _dilate(call.module, self._shortfall(call.before))
        with suppress(RuntimeError, AssertionError):
            if not self._is_coarser(self._trace()[1].shape[-1]):
                return
        self.net, self._zoom = intact, self._shortfall(cells)
        log.info("%s cannot run without its strides, so its input is enlarged %d times", self._name, self._zoom)

    def _padded_trace(self, stride: int) -> tuple[list[Call], Tensor]:
        calls, features = self._trace()
        if features.ndim != 4 or features.shape[-1] >= self._size // stride:
            return calls, features
        for call in calls:
            _pad(call.module)
        return self._trace()

    def _trace(self) -> tuple[list[Call], Tensor]:
        calls, outputs = [], []

        def note(module: nn.Module, inputs: tuple[object, ...], output: object) -> None:
            widths = [x.shape[-1] if isinstance(x, Tensor) else 0 for x in (*inputs[:1], output)]
            calls.append(Call(module, widths[0], widths[-1]))
            outputs.append(output)

        hooks = [module.register_forward_hook(note) for module in self.net.modules()]
        try:
            with torch.no_grad():
                features = self.eval()(self._probe())
        finally:
            for hook in hooks:
                hook.remove()
            self.train()
        # Some of timm's feature extractors run on past the stage that was asked for.
        last = max((index for index, output in enumerate(outputs) if output is features), default=len(calls))
        return calls[: last + 1], features


def _dilated(name: str, weights: Path | None, stride: int) -> Any:
    """By timm where it can. The other families are dilated later, layer by layer."""
    with suppress(WeaklocError):
        return _create(name, weights, output_stride=stride)
    return _create(name, weights)


def _create(name: str, weights: Path | None, **options: Any) -> Any:
    """Inception v3 pools by a function call. As a module, its stride and padding can be changed."""
    net = create(name, weights, **options)
    for block in [module for module in net.modules() if isinstance(module, InceptionB | InceptionD)]:
        block.pool = nn.MaxPool2d(3, 2)
        block.forward = partial(_join_branches, block)  # type: ignore[method-assign]
    return net


def _join_branches(block: Any, inputs: Tensor) -> Tensor:
    return torch.cat([*block._forward(inputs)[:-1], block.pool(inputs)], 1)


def _keep_resolution(module: nn.Module) -> None:
    if isinstance(module, BlurPool2d):
        module.stride = 1
    elif isinstance(module, WINDOWS) and module.stride in (2, (2, 2)):
        module.stride = (1, 1)
        if module.kernel_size not in (2, (2, 2)):
            _pad(module)
        elif isinstance(module, nn.Conv2d):  # an even kernel cannot be padded evenly
            module.register_forward_pre_hook(_repeat_far_edges)
        else:
            module.kernel_size = (1, 1)


def _repeat_far_edges(conv: nn.Conv2d, inputs: tuple[Tensor, ...]) -> Tensor:
    return nn.functional.pad(inputs[0], (0, conv.dilation[1], 0, conv.dilation[0]), "replicate")


def _dilate(conv: nn.Conv2d, factor: int) -> None:
    if conv.kernel_size != (1, 1):
        conv.dilation = tuple(factor * step for step in conv.dilation)
        if not isinstance(conv.padding, str):
            conv.padding = tuple(factor * width for width in conv.padding)


def _pad(module: nn.Module) -> None:
    """An unpadded window, as in Inception, drops the border cells, and the map no longer lies over the image."""
    if isinstance(module, WINDOWS) and module.padding in (0, (0, 0)) and not type(module).__name__.endswith("Same"):
        height, width = to_2tuple(module.kernel_size)
        module.padding = (height - 1) // 2, (width - 1) // 2
        if not isinstance(module, nn.Conv2d) and height % 2:
            module.ceil_mode = False


def _prune(parent: nn.Module, used: set[nn.Module]) -> None:
    """DistributedDataParallel refuses parameters that get no gradient."""
    for name, child in list(parent.named_children()):
        if used.isdisjoint(child.modules()) and any(True for _ in child.parameters()):
            setattr(parent, name, nn.Identity())
        elif isinstance(child, nn.Sequential):
            _prune(child, used)
