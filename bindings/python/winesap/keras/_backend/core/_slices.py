"""Reads and updates of parts of a tensor, at positions that may be tensors themselves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import winesap as ws
from winesap import Array, _core
from winesap.errors import OutOfRangeError, ShapeError, UsageError
from winesap.keras._backend.core._tensors import convert_to_indices, convert_to_tensor, whole

_REDUCTIONS = {"add": "sum", "max": "max", "min": "min", "mul": "prod"}


def _row_numbers(indices: Array, lengths: Sequence[int]) -> Array:
    """Positions [..., len(lengths)] as numbers of rows. Each is checked against its own axis."""
    numbers = _core.full(indices.shape[:-1], 0, ws.int32)
    for axis, length in enumerate(lengths):
        numbers = numbers * length + ws.take(_core.arange(length, ws.int32), indices[..., axis])
    return numbers.reshape(numbers.size)


def scatter_update(inputs: Any, indices: Any, updates: Any, reduction: str | None = None) -> Array:
    if reduction not in (None, *_REDUCTIONS):
        raise UsageError(f"Unsupported reduction: {reduction}; use add, max, min, mul or None")
    inputs, indices = convert_to_tensor(inputs), convert_to_indices(indices)
    outer, inner = inputs.shape[: indices.shape[-1]], inputs.shape[indices.shape[-1] :]
    numbers = _row_numbers(indices, outer)
    rows = inputs.reshape(math.prod(outer), math.prod(inner))
    updates = ws.broadcast_to(convert_to_tensor(updates, inputs.dtype), indices.shape[:-1] + inner)
    updates = updates.reshape(numbers.size, rows.shape[1])
    if reduction is None:
        return _core.scatter(rows, numbers[:, None], updates, 0).reshape(inputs.shape)
    how = _core.ScatterReduction[_REDUCTIONS[reduction]]
    return _core.scatter_reduce(rows, numbers[:, None], updates, 0, how, True).reshape(inputs.shape)


def scatter(indices: Any, values: Any, shape: Sequence[int]) -> Array:
    values = convert_to_tensor(values)
    return scatter_update(_core.full(shape, 0, values.dtype), indices, values, "add")


def _starts(op: str, inputs: Array, start_indices: Any) -> list[Any]:
    """An int for each axis, or a tensor where the start is only known on the device."""
    if not isinstance(start_indices, list | tuple):
        start_indices = convert_to_tensor(start_indices, "int32")
        start_indices = start_indices if start_indices._traced else start_indices.tolist()
    if len(start_indices) != inputs.ndim:
        raise ShapeError(f"{op}: {len(start_indices)} starts do not fit the shape {inputs.shape}")
    starts = [x if x.__class__ is int else convert_to_tensor(x, "int32") for x in start_indices]
    return [x if isinstance(x, int) or x._traced else int(x) for x in starts]


def _within(op: str, start: Any, size: int, length: int) -> Any:
    """A negative start counts from the end. A window that sticks out is an error."""
    if size > length:
        raise ShapeError(f"{op}: a slice of {size} does not fit in an axis of length {length}")
    if isinstance(start, int):
        first = start + length * (start < 0)
        if not 0 <= first <= length - size:
            raise OutOfRangeError(
                f"{op}: {size} elements from {start} on are out of range for an axis of length "
                f"{length}; start from 0 to {length - size}"
            )
        return first
    if size == 0:
        return 0
    # The gather checks both ends on the device.
    last = ws.where(start < 0, start + length, start) + (size - 1)
    return _core.take(_core.arange(length, ws.int32), ws.stack([start, last]), 0)[0]


def slice(inputs: Any, start_indices: Any, shape: Sequence[int]) -> Array:
    x = convert_to_tensor(inputs)
    starts = _starts("slice", x, start_indices)
    for axis, (start, size) in enumerate(zip(starts, map(whole, shape), strict=True)):
        length = x.shape[axis]
        size = length - whole(start) if size == -1 else size
        start = _within("slice", start, size, length)
        if isinstance(start, int):
            x = _core.slice(x, axis, start, start + size, 1)
        else:
            x = _core.take(x, _core.arange(size, ws.int32) + start, axis)
    return x


def slice_update(inputs: Any, start_indices: Any, updates: Any) -> Array:
    x = convert_to_tensor(inputs)
    spread = convert_to_tensor(updates, x.dtype)
    if spread.ndim != x.ndim:
        raise ShapeError(f"slice_update: updates of shape {spread.shape} do not fit {x.shape}")
    if spread.size == 0:
        return x
    inside = _core.full((), True, ws.bool)
    for axis, start in enumerate(_starts("slice_update", x, start_indices)):
        size, length = spread.shape[axis], x.shape[axis]
        start = _within("slice_update", start, size, length)
        if not _core.is_same(size, length) or isinstance(start, Array):
            offsets = _core.arange(length, ws.int32) - start
            spread = _core.take(spread, ws.clip(offsets, 0, size - 1), axis)
            covered = (offsets >= 0) & (offsets < size)
            inside = inside & covered.reshape(length, *[1] * (x.ndim - axis - 1))
    return ws.where(inside, spread, x)


def unstack(x: Any, num: int | None = None, axis: int = 0) -> list[Array]:
    return list(ws.unstack(convert_to_tensor(x), axis=axis))
