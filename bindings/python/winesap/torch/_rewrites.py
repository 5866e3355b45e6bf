"""Decompositions that PyTorch does not have, in terms of its other ops."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

aten = torch.ops.aten
_KEY_PADDING = 1


def _multi_head_attention(
    query: Any,
    key: Any,
    value: Any,
    width: int,
    heads: int,
    in_weight: Any,
    in_bias: Any,
    out_weight: Any,
    out_bias: Any,
    mask: Any = None,
    need_weights: bool = True,
    average: bool = True,
    mask_type: int | None = None,
) -> tuple[Any, Any]:
    """What `nn.MultiheadAttention` calls in evaluation. Any mask but 0 hides a key."""
    parts = zip((query, key, value), in_weight.chunk(3), in_bias.chunk(3), strict=True)
    query, key, value = (
        functional.linear(*part).unflatten(2, (heads, -1)).transpose(1, 2) for part in parts
    )
    scores = query @ key.mT / math.sqrt(width // heads)
    if mask is not None:
        hidden = mask[:, None, None] if mask_type == _KEY_PADDING and mask.ndim == 2 else mask
        scores = scores.masked_fill(hidden != 0, -math.inf)
    shares = scores.softmax(-1)
    output = functional.linear((shares @ value).transpose(1, 2).flatten(2), out_weight, out_bias)
    return output, (shares.mean(1) if average else shares) if need_weights else None


def _encoder_layer(x: Any, width: int, heads: int, *rest: Any) -> Any:
    """What `nn.TransformerEncoderLayer` calls in evaluation."""
    projections, (gelu, norm_first, eps), norms, dense = (
        rest[:4],
        rest[4:7],
        rest[7:11],
        rest[11:15],
    )
    mask, mask_type = (*rest[15:], None, None)[:2]

    def attend(x: Any) -> Any:
        options: Any = (*projections, mask, False, True, mask_type)
        return _multi_head_attention(x, x, x, width, heads, *options)[0]

    def feed_forward(x: Any) -> Any:
        activate = functional.gelu if gelu else functional.relu
        return functional.linear(activate(functional.linear(x, *dense[:2])), *dense[2:])

    for part, norm in ((attend, norms[:2]), (feed_forward, norms[2:])):
        if norm_first:
            x = x + part(functional.layer_norm(x, [width], *norm, eps))
        else:
            x = functional.layer_norm(x + part(x), [width], *norm, eps)
    return x


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten._native_multi_head_attention.default: _multi_head_attention,
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}
