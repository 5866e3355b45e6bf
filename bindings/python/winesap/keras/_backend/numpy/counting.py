"""Counts and sets. Where the shape depends on the data, these wait for it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap._manipulation import flatten_unless
from winesap.errors import UsageError
from winesap.keras._backend.core._tensors import convert_to_indices
from winesap.keras._backend.operands import Data, floating, ints, refuse_sparse, tensor, widened


def nonzero(x: Data) -> tuple[Array, ...]:
    return tuple(tensor(places, DType.int32) for places in ws.nonzero(tensor(x)))


def unravel_index(indices: Data, shape: Any) -> tuple[Array, ...]:
    flat, lengths = tensor(indices), ints(shape)
    wide = tensor(flat, DType.int64)
    return tuple(
        tensor(wide // math.prod(lengths[axis + 1 :]) % length, flat.dtype)
        for axis, length in enumerate(lengths)
    )


def _tally(bins: Array, amounts: Array, length: int) -> Array:
    empty = _core.full([*bins.shape[:-1], length], 0, amounts.dtype)
    return _core.scatter_add(empty, bins, amounts, -1)


def bincount(x: Data, weights: Data = None, minlength: int = 0, sparse: bool = False) -> Array:
    """In a compiled step there are `minlength` bins, and a value beyond them is an error."""
    refuse_sparse("bincount", sparse)
    bins = convert_to_indices(x)
    length = int(minlength or 0)
    if bins._traced and not length:
        raise UsageError("bincount: in a compiled step, give the number of bins as `minlength`")
    if bins.size and not bins._traced:
        length = max(length, int(bins.max()) + 1)
    amounts = ws.ones_like(bins) if weights is None else tensor(weights)
    # The scatter would count a negative value from the end, where it should report it.
    return _tally(_core.where(bins < 0, length, bins), amounts, length)


def _even_edges(values: Array, bins: int, span: Sequence[float] | None) -> Array:
    low, high = (values.min(), values.max()) if span is None else tensor(span, values.dtype)
    margin = tensor(low == high, values.dtype) / 2
    places = _core.arange(bins + 1, values.dtype)
    inner = low - margin + places * ((high - low + 2 * margin) / bins)
    return _core.where(places == bins, high + margin, inner)


def histogram(x: Data, bins: Any = 10, range: Sequence[float] | None = None) -> tuple[Array, Array]:
    given = floating(x)
    values = flatten_unless(None, widened(given))
    edges = (
        _even_edges(values, bins, range) if isinstance(bins, int) else tensor(bins, values.dtype)
    )
    # The last bin includes its right edge. Two more, at the ends, take what lies outside.
    places = _core.where(
        values == edges[-1], edges.size - 1, _core.searchsorted(edges, values, True)
    )
    counts = _tally(places, ws.ones_like(places, dtype=DType.int32), edges.size + 1)
    return tensor(counts[1:-1], given.dtype), tensor(edges, given.dtype)


def unique(
    x: Data,
    sorted: bool = True,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    size: int | None = None,
    fill_value: Data = None,
) -> Array | tuple[Array, ...]:
    """The values always come sorted. With `size` the shape is known, so it can be compiled."""
    array = tensor(x)
    items = ws.moveaxis(flatten_unless(axis, array), axis or 0, 0)
    rows = items.reshape(len(items), math.prod(items.shape[1:]))
    order, is_new, groups, inverse = _core.find_equal_rows(rows)
    groups, inverse = tensor(groups, DType.int32), tensor(inverse, DType.int32)

    length = int(is_new.sum()) if size is None else size
    counts = _tally(_core.minimum(groups, length), ws.ones_like(groups), length + 1)[:length]
    starts = _core.where(counts > 0, _core.cumulative_sum(counts, 0) - counts, 0)
    firsts = tensor(_core.pad(order, [(0, 1)], 0)[starts], DType.int32)
    values = _core.pad(items, [(0, 1)] + [(0, 0)] * (items.ndim - 1), 0)[firsts]
    if fill_value is not None:
        found = (counts > 0).reshape(length, [1] * (items.ndim - 1))
        values = _core.where(found, values, tensor(fill_value, values.dtype))

    extras = (firsts, inverse.reshape(array.shape) if axis is None else inverse, counts)
    wanted = zip(extras, (return_index, return_inverse, return_counts), strict=True)
    results = (ws.moveaxis(values, 0, axis or 0), *(extra for extra, asked in wanted if asked))
    return results if len(results) > 1 else results[0]
