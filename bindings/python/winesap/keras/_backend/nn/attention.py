"""Attention. Keras's layout is [batch, length, heads, features]."""

from __future__ import annotations

import math
from collections.abc import Sequence

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap.errors import ShapeError
from winesap.keras._backend.operands import Data, floating, promoted, tensor
from winesap.keras._backend.random import draw_key


def _swap_heads_and_length(x: Array) -> Array:
    return _core.permute_dims(x, [0, 2, 1, 3])


def _one_mask(mask: Data, bias: Data, dtype: DType) -> Array | None:
    if mask is None:
        return None if bias is None else tensor(bias, dtype)
    allowed = tensor(mask, DType.bool)
    return allowed if bias is None else _core.where(allowed, tensor(bias, dtype), -math.inf)


def _fill_blind_rows(attended: Array, values: Array, allowed: Array, is_causal: bool) -> Array:
    if is_causal:
        allowed = allowed & ws.tril(ws.ones((attended.shape[2], values.shape[2]), dtype=DType.bool))
    means = ws.repeat(
        ws.mean(values, axis=2, keepdims=True), attended.shape[1] // values.shape[1], axis=1
    )
    return _core.where(ws.any(allowed, axis=-1, keepdims=True), attended, means)


def attend_with_dropout(
    operands: Sequence[Data], mask: Data, is_causal: bool, dropout: float, seed: Data
) -> Array:
    """As Keras's layers compose it, so a query that may look nowhere gives zeros."""
    queries, keys, values = (_swap_heads_and_length(floating(x)) for x in promoted(*operands))
    allowed = None if mask is None else tensor(mask) > 0.5
    while allowed is not None and allowed.ndim < 4:
        allowed = ws.expand_dims(allowed, axis=-3)
    key = draw_key(seed) if dropout else None
    attended, *_ = _core.attention_with_statistics(
        [], queries, keys, values, allowed, key, dropout, is_causal, None
    )
    return _swap_heads_and_length(attended)


def dot_product_attention(
    query: Data,
    key: Data,
    value: Data,
    bias: Data = None,
    mask: Data = None,
    scale: Data = None,
    is_causal: bool = False,
    flash_attention: bool | None = None,
    attn_logits_soft_cap: None = None,
) -> Array:
    """Always works in tiles, so `flash_attention` changes nothing. Keras refuses a cap before this.

    A query that may look nowhere gives the mean of the values, as it does on JAX.
    """
    given = [floating(x) for x in promoted(query, key, value)]
    if any(x.ndim != 4 for x in given):
        shapes = ", ".join(str(x.shape) for x in given)
        raise ShapeError(f"`dot_product_attention` only supports 4D inputs, and they are {shapes}")
    queries, keys, values = map(_swap_heads_and_length, given)
    if scale is None:
        scale = queries.shape[-1] ** -0.5
    elif not isinstance(scale, int | float):
        queries, scale = queries * tensor(scale, queries.dtype), 1
    joined = _one_mask(mask, bias, queries.dtype)
    attended = _core.attention(queries, keys, values, joined, 0, bool(is_causal), scale, True)
    if mask is not None:
        attended = _fill_blind_rows(attended, values, tensor(mask, DType.bool), bool(is_causal))
    return _swap_heads_and_length(attended)
