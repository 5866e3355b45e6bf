"""Attention, kept whole. These are PyTorch's ops for the CPU. The device has its own."""

from __future__ import annotations

from typing import Any

from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap.torch._table.common import pull_back, wide
from winesap.torch._table.registry import TABLE, Unsupported, implement


def _attend(
    query: Array, key: Array, value: Array, mask: Array | None, causal: bool, scale: float | None
) -> Array:
    return _core.attention(
        query, key, value, mask, 0.0, causal, scale, key.shape[1] != query.shape[1]
    )


def _log_totals(
    query: Array, key: Array, mask: Array | None, causal: bool, scale: float | None
) -> Array:
    """The op returns these for its gradient. Ours does without, so they are rarely computed."""
    heads = _core.arange(query.shape[1], DType.int32) // (query.shape[1] // key.shape[1])
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    return _core.logsumexp_of_scores(
        wide(query), wide(_core.take(key, heads, 1)), mask, scale, causal
    )


@implement("_scaled_dot_product_flash_attention_for_cpu")
def attention(
    query: Array,
    key: Array,
    value: Array,
    dropout: float,
    causal: bool,
    attn_mask: Array | None,
    scale: float | None,
) -> tuple[Array, Array]:
    if dropout:
        raise Unsupported("dropout")
    return (
        _attend(query, key, value, attn_mask, causal, scale),
        _log_totals(query, key, attn_mask, causal, scale),
    )


def _backward(
    gradient: Array, inputs: list[Array], mask: Array | None, causal: bool, scale: float | None
) -> tuple[Array, ...]:
    return tuple(pull_back(lambda q, k, v: _attend(q, k, v, mask, causal, scale), inputs, gradient))


@implement("_scaled_dot_product_flash_attention_for_cpu_backward", ignores=(4, 5))
def attention_backward(
    gradient: Array, *args: Any, attn_mask: Array | None, scale: float | None
) -> tuple[Array, ...]:
    return _backward(gradient, list(args[:3]), attn_mask, args[6], scale)


def _older_attention(*args: Any, scale: float | None) -> tuple[Any, ...]:
    query, key, value, dropout, causal, _ = args
    unused = _core.full([], 0, DType.int64)
    return (
        *attention(query, key, value, dropout, causal, None, scale),
        unused,
        unused,
        0,
        0,
        *[unused] * 3,
    )


# Before PyTorch 2.3, the CPU used the op of the GPUs.
if not any(entry.function is attention for entry in TABLE.values()):
    implement("_scaled_dot_product_flash_attention")(_older_attention)
    implement("_scaled_dot_product_flash_attention_backward", ignores=(4, 5, 6, 7, 12, 13))(
        lambda gradient, *args, scale: _backward(gradient, list(args[:3]), None, args[10], scale)
    )
