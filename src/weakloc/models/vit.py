"""Any timm ViT or DeiT with a class token, run block by block so that its attention can be read.

Fused attention never forms the attention matrix. One token's row of it costs one query against all keys, so that row
is computed beside the fused kernel.
"""

from pathlib import Path
from typing import Any, NamedTuple, cast

import timm
import torch
from timm.layers import Attention
from timm.models import is_model_in_modules
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from weakloc.errors import WeaklocError
from weakloc.models.weights import create

FAMILIES = ("vision_transformer", "vision_transformer_hybrid", "deit")
MOST_LOGITS = 2**23  # at a time, so that they stay in the processor's cache
HAS_AMX = torch.cpu.get_capabilities().get("amx_bf16")


class Heads(NamedTuple):
    """A block's queries, keys and values, each B x heads x tokens x width."""

    queries: Tensor
    keys: Tensor
    values: Tensor

    def logits_of(self, token: int) -> Tensor:
        """One token's scaled attention logits, B x heads x tokens, in fp32. Only autocast rounds them."""
        query = self.queries[:, :, token, None].float()
        return (query @ self.keys.float().mT).squeeze(2).float() * query.shape[-1] ** -0.5

    def mixed(self) -> Tensor:
        """softmax(Q K^T / sqrt(width)) V. Without AMX, a CPU's fused kernel is no faster in bf16. Products are."""
        _, heads, tokens, width = self.queries.shape
        images = MOST_LOGITS // (heads * tokens**2)
        if not (self.values.is_cpu and self.values.dtype == torch.bfloat16 and images) or HAS_AMX:
            return nn.functional.scaled_dot_product_attention(*self)
        # Centred keys give the same softmax from smaller logits, which bf16 rounds less.
        parts = self.queries * width**-0.5, self.keys - self.keys.mean(2, keepdim=True).detach(), self.values
        chunks = zip(*(part.split(images) for part in parts), strict=True)
        return torch.cat([(queries @ keys.mT).softmax(3) @ values for queries, keys, values in chunks])


class SplitBlock(Block):
    """timm's block, which mixes its values by `Heads.mixed` where that is faster."""

    def forward(self, tokens: Tensor, **masks: Any) -> Tensor:  # type: ignore[override]
        in_bf16 = torch.is_autocast_enabled("cpu") or next(self.attn.parameters()).dtype == torch.bfloat16
        if masks or not in_bf16:
            return super().forward(tokens, **masks)
        return finish_block(self, tokens, split_heads(self, tokens))


class Transformer(nn.Module):
    """Its parameters have timm's names, under `net`. Tokens are B x (prefix + patches) x width, class token first."""

    def __init__(self, name: str, weights: Path | None, size: int, drop_path: float = 0, head: bool = False) -> None:
        """With `head` it keeps the pretrained classifier, as `net.head`. It keeps no other unused module."""
        super().__init__()
        if timm.is_model(name) and not is_model_in_modules(name, FAMILIES):
            raise WeaklocError(f"{name} is not a ViT or DeiT. Try deit_small_patch16_224.fb_in1k")
        self.net = create(name, weights, img_size=size, dynamic_img_size=True, drop_path_rate=drop_path)
        if self.net.cls_token is None:
            raise WeaklocError(f"{name} has no class token, and this method reads that token's attention")
        if not all(map(_is_plain, self.net.blocks)):
            raise WeaklocError(f"{name} does not have the plain pre-norm blocks that this method needs")
        for block in self.net.blocks:
            block.__class__ = SplitBlock
        self.config = self.net.pretrained_cfg
        self.width: int = self.net.embed_dim
        self.prefix: int = self.net.num_prefix_tokens
        self.grid(size, size)
        if isinstance(self.net.norm, nn.Identity):  # a model that pools its patches has its norm after the pooling
            self.net.norm = self.net.fc_norm
        for unused in ("fc_norm", "attn_pool", "head_dist", *([] if head else ["head"])):
            setattr(self.net, unused, nn.Identity())

    @property
    def blocks(self) -> list[Block]:
        return list(self.net.blocks)

    def grid(self, height: int, width: int) -> tuple[int, int]:
        """The rows and columns of patches in an image."""
        patch = self.net.patch_embed.feat_ratio()
        if height % patch or width % patch:
            raise WeaklocError(
                f"a size must be a multiple of the backbone's {patch}-pixel patch, unlike {height, width}"
            )
        return height // patch, width // patch

    def embed(self, images: Tensor) -> Tensor:
        self.grid(*images.shape[2:])
        return self.net.norm_pre(self.net._pos_embed(self.net.patch_embed(images)))

    def forward(self, images: Tensor) -> Tensor:
        """The last block's tokens, after the final norm."""
        return self.net.norm(self.net.blocks(self.embed(images)))

    def attend(self, tokens: Tensor, blocks: slice = slice(None)) -> tuple[Tensor, Tensor]:
        """Run these blocks. Also gives the sum of their A[0, patches], averaged over heads and without gradient."""
        total = torch.zeros(len(tokens), tokens.shape[1] - self.prefix, device=tokens.device)
        for block in self.blocks[blocks]:
            heads = split_heads(block, tokens)
            with torch.no_grad():
                total += heads.logits_of(0).softmax(2).mean(1)[:, self.prefix :]
            tokens = finish_block(block, tokens, heads)
        return tokens, total

    def on_grid(self, patches: Tensor, images: Tensor) -> Tensor:
        """From B x patches x C to B x C x h x w, and from B x patches to B x 1 x h x w."""
        return patches.reshape(len(patches), *self.grid(*images.shape[2:]), -1).permute(0, 3, 1, 2)


def split_heads(block: Block, tokens: Tensor) -> Heads:
    """The first half of `block(tokens)`."""
    attention = cast(Attention, block.attn)
    projected = attention.qkv(block.norm1(tokens)).unflatten(2, (3, attention.num_heads, -1))
    queries, keys, values = projected.permute(2, 0, 3, 1, 4).unbind()
    return Heads(attention.q_norm(queries), attention.k_norm(keys), values)


def finish_block(block: Block, tokens: Tensor, heads: Heads) -> Tensor:
    """The second half of `block(tokens)`."""
    attention = cast(Attention, block.attn)
    mixed = heads.mixed().transpose(1, 2).flatten(2)
    tokens = tokens + block.drop_path1(block.ls1(attention.proj(attention.norm(mixed))))
    return tokens + block.drop_path2(block.ls2(block.mlp(block.norm2(tokens))))


def _is_plain(block: nn.Module) -> bool:
    return type(block) is Block and type(block.attn) is Attention and getattr(block.attn, "gate", None) is None
