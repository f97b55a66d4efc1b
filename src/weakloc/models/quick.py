"""Inference with the backbone in bf16. Heads, logits and maps stay in fp32, so that scores do not tie."""

from collections.abc import Callable
from copy import deepcopy
from itertools import pairwise
from typing import Any

import torch
from timm.models.resnet import BasicBlock, Bottleneck, ResNet
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from weakloc.methods import cam
from weakloc.methods.base import Method
from weakloc.models.cnn import Trunk
from weakloc.models.deeplab import LargeFov
from weakloc.models.vit import Transformer
from weakloc.training.device import Hardware

# In these, a norm that is listed right after a convolution is that convolution's only reader.
CHAINS = (nn.Sequential, ResNet, BasicBlock, Bottleneck)


def quickened(network: Method, hardware: Hardware) -> Method:
    """The network on its device, as fast as the hardware allows. It can no longer be trained or saved."""
    backbone = getattr(hardware.place(network).eval(), "backbone", None)
    if hardware.bf16 and isinstance(backbone, Transformer):
        _halve_blocks(backbone)
    elif hardware.bf16 and isinstance(backbone, Trunk | LargeFov):  # maps through dense layers are gradients
        twin: Any = _folded(deepcopy(network))
        entries: list[tuple[nn.Module, nn.Module, str]] = [(backbone, twin.backbone, "forward")]
        entries += [(backbone, twin.backbone, "levels")] * isinstance(backbone, Trunk)
        entries += [(network, twin, "features")] * isinstance(network, cam.Network)
        for owner, copy, name in entries:
            setattr(owner, name, _either(getattr(owner, name), getattr(copy, name), list(network.modules()), hardware))
    return network


def _halve_blocks(backbone: Transformer) -> None:
    """Norms and the residual stream stay in fp32."""
    for block in backbone.blocks:
        for norm, branch in ((block.norm1, block.attn), (block.norm2, block.mlp)):
            norm.register_forward_hook(lambda module, inputs, output: output.bfloat16())
            branch.bfloat16()


def _folded(network: nn.Module) -> nn.Module:
    """With batch norms folded into their convolutions, whose weights are then rounded once and for all."""
    for chain in [module for module in network.modules() if type(module) in CHAINS]:
        for (first, conv), (second, norm) in pairwise(list(chain._modules.items())):
            if type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d and norm.track_running_stats:
                setattr(chain, first, fuse_conv_bn_eval(conv, norm))
                setattr(chain, second, nn.Identity())
    for module in network.modules():
        if type(module) is nn.Conv2d:
            module.to(dtype=torch.bfloat16, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def _either(
    exact: Callable[..., Any], quick: Callable[..., Any], modules: list[nn.Module], hardware: Hardware
) -> Callable[..., Any]:
    """Gradients and hooks need the network's own layers."""

    def chosen(*inputs: Tensor) -> Any:
        if torch.is_grad_enabled() or any(module._forward_hooks for module in modules):
            return exact(*inputs)
        with hardware.autocast():
            found = quick(*inputs)
        return found.float() if isinstance(found, Tensor) else tuple(one.float() for one in found)

    return chosen
