"""What `nn.MultiheadAttention` and `nn.TransformerEncoderLayer` call in evaluation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from winesap import _core
from winesap._array import Array
from winesap.torch._table.registry import implement

_KEY_PADDING = 1


def _attend(
    inputs: tuple[Array, Array, Array],
    heads: int,
    weights: tuple[Array, ...],
    mask: Array | None,
    mask_type: int | None,
) -> tuple[Array, Array]:
    """Any mask but 0 hides a key."""
    pairs, keys = None if mask is None else mask != 0, None
    if pairs is not None and pairs.ndim > 2:
        batch, plane = inputs[0].shape[0], pairs.shape[-2:]
        pairs = _core.broadcast_to(pairs, [batch, heads, *plane]).reshape(batch * heads, *plane)
    elif mask_type == _KEY_PADDING:
        pairs, keys = None, pairs
    in_weight, in_bias, out_weight, out_bias = weights
    return _core.multi_head_attention(
        *inputs, heads, [in_weight], in_bias, out_weight, out_bias, pairs, keys, False, 0.0, True
    )


@implement("_native_multi_head_attention.default")
def multi_head_attention(
    query: Array, key: Array, value: Array, width: int, heads: int, *rest: Any
) -> tuple[Array, Array]:
    mask, need_weights, average, mask_type = rest[4:]
    output, probabilities = _attend((query, key, value), heads, rest[:4], mask, mask_type)
    if not need_weights:
        return output, _core.full([0], 0, output.dtype)
    return output, _core.mean(probabilities, [1], False) if average else probabilities


@implement("_transformer_encoder_layer_fwd.default")
def encoder_layer(x: Array, width: int, heads: int, *rest: Any) -> Array:
    (uses_gelu, norm_first, eps), (mask, mask_type) = rest[4:7], rest[15:]

    def norm(weight: Array, bias: Array) -> Callable[[Array], Array]:
        return lambda y: _core.layer_norm(y, [width], weight, bias, eps)

    def linear(weight: Array, bias: Array) -> Callable[[Array], Array]:
        return lambda y: _core.linear(y, weight, bias)

    return _core.transformer_layer(
        x,
        [lambda y: _attend((y, y, y), heads, rest[:4], mask, mask_type)[0]],
        [norm(*rest[7:9]), norm(*rest[9:11])],
        linear(*rest[11:13]),
        (lambda y: _core.gelu(y, False)) if uses_gelu else _core.relu,
        linear(*rest[13:15]),
        0.0,
        norm_first,
    )
