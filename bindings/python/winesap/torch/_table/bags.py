"""`nn.EmbeddingBag`. What the forward op returns beside its result is the device's choice."""

from __future__ import annotations

from typing import Any

from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap.torch._table.common import narrow, positions
from winesap.torch._table.indexing import scatter_slices
from winesap.torch._table.registry import Unsupported, implement

_SUM, _MEAN, _MAX = range(3)


def _column(x: Array) -> Array:
    return _core.expand_dims(x, 1)


def _totals(count: int, places: Array, rows: Array, how: str = "sum") -> Array:
    """By place. The place `count` takes the rows that are left out."""
    blank = _core.full([count + 1, *rows.shape[1:]], 0, rows.dtype)
    return narrow(scatter_slices(blank, 0, places, rows, how, how == "sum"), 0, 0, count)


@implement("_embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    weight: Array, symbols: Array, offsets: Array, *options: Any
) -> tuple[Array, ...]:
    """Also gives each symbol's bag, each bag's size, and the symbol of each maximum."""
    _, mode, _, factors, has_end, padding = options
    count = offsets.shape[0] - has_end
    bags = _core.searchsorted(offsets, _core.astype(positions(symbols, 0), offsets.dtype), True) - 1
    bags = _core.where(symbols == padding, count, bags)
    sizes = _totals(count, bags, _core.full(bags.shape, 1, DType.int64))
    rows = _core.embedding(symbols, weight, None)
    if mode != _MAX:
        totals = _totals(count, bags, rows if factors is None else rows * _column(factors))
        return (
            totals / _column(_core.maximum(sizes, 1)) if mode == _MEAN else totals,
            bags,
            sizes,
            sizes,
        )
    largest = _totals(count, bags, rows, "amax")
    reaches = rows == _core.take(_core.pad(largest, [(0, 1), (0, 0)], 0), bags, 0)
    chosen = _totals(count, bags, _core.where(reaches, _column(symbols), -1), "amax")
    return largest, bags, sizes, chosen


def _for_each_symbol(of_bags: Array, bags: Array) -> Array:
    return _core.take(_core.pad(of_bags, [(0, 1), (0, 0)], 0), bags, 0)


@implement("_embedding_bag_backward.default")
def embedding_bag_backward(
    gradient: Array, symbols: Array, offsets: Array, bags: Array, sizes: Array, *rest: Any
) -> Array:
    chosen, count, by_frequency, mode, sparse, factors, _ = rest
    if sparse or by_frequency:
        raise Unsupported("sparse gradients, or scaling by frequency")
    if mode == _MAX:
        blank = _core.full([count, gradient.shape[1]], 0, gradient.dtype)
        return _core.scatter_add(blank, chosen, _core.where(_column(sizes) > 0, gradient, 0), 0)
    if mode == _MEAN:
        gradient = gradient / _column(_core.maximum(sizes, 1))
    rows = _for_each_symbol(gradient, bags)
    return _totals(count, symbols, rows if factors is None else rows * _column(factors))


@implement("_embedding_bag_per_sample_weights_backward")
def factors_backward(
    gradient: Array, weight: Array, symbols: Array, offsets: Array, bags: Array, *options: Any
) -> Array:
    return (_for_each_symbol(gradient, bags) * _core.embedding(symbols, weight, None)).sum(1)
