"""Tiny transformer networks and batches, for the tests of the methods that are built on them."""

import torch

from tests.networks import whole_batch
from weakloc.models import checkpoint
from weakloc.plan.schema import Recipe

SIZE, CLASSES = 64, 3


def network(method, backbone="test_vit", **options):
    """In evaluation mode, with weights large enough that attention is far from uniform."""
    torch.manual_seed(0)
    recipe = Recipe(method=method, dataset="cub", backbone=backbone, size=SIZE, options=options)
    built = checkpoint.build(recipe, CLASSES).eval()
    for name, parameter in built.named_parameters():
        if name.endswith(("qkv.weight", "score.weight")):
            torch.nn.init.normal_(parameter, std=0.2)
    return built


def batch(count=4):
    """Noise, with a bright square in the channel of the image's class."""
    images = torch.randn(count, 3, SIZE, SIZE, generator=torch.Generator().manual_seed(0)) / 2
    positions = torch.arange(count)
    labels = positions % CLASSES
    images[positions, labels, 16:48, 16:48] += 2
    return whole_batch(images, labels, torch.eye(CLASSES, dtype=torch.bool)[labels])


def unfused(blocks, tokens, change=lambda index, matrix, logits: matrix):
    """The blocks' outputs and whole attention matrices, by timm's own code. `change` may alter a matrix."""
    outputs, matrices = [], []
    for index, block in enumerate(blocks):
        seen = {}

        def note(module, inputs, output, seen=seen):
            seen[module] = output

        def alter(module, inputs, matrix, seen=seen, attention=block.attn, index=index):
            matrices.append(matrix)
            return change(index, matrix, seen[attention.q_norm] @ seen[attention.k_norm].mT * attention.scale)

        hooks = [module.register_forward_hook(note) for module in (block.attn.q_norm, block.attn.k_norm)]
        hooks.append(block.attn.attn_drop.register_forward_hook(alter))
        block.attn.fused_attn = False
        outputs.append(tokens := block(tokens))
        block.attn.fused_attn = True
        for hook in hooks:
            hook.remove()
    return outputs, matrices
