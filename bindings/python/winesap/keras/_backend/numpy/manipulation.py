"""Rearrangements of one array, and picks from it."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

from keras.src import backend
from keras.src.backend.common.backend_utils import vectorize_impl

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._dtypes import INTEGRAL
from winesap._manipulation import flatten_unless
from winesap._shapes import as_widths
from winesap.errors import ShapeError, UsageError
from winesap.keras._backend.operands import Axis, Data, axes_of, ints, require_choice, tensor


def ndim(x: Data) -> int:
    return len(x.shape) if hasattr(x, "shape") else tensor(x).ndim


def size(x: Data) -> int:
    return math.prod(x.shape) if hasattr(x, "shape") else tensor(x).size


def reshape(x: Data, newshape: Any) -> Array:
    return _core.reshape(tensor(x), ints(newshape))


def ravel(x: Data) -> Array:
    return flatten_unless(None, tensor(x))


def broadcast_to(x: Data, shape: Any) -> Array:
    return _core.broadcast_to(tensor(x), ints(shape))


def expand_dims(x: Data, axis: int | Sequence[int]) -> Array:
    array, added = +tensor(x), ints(axis)
    for one in sorted(axes_of("expand_dims", added, array.ndim + len(added))):
        array = _core.expand_dims(array, one)
    return array


def squeeze(x: Data, axis: Axis = None) -> Array:
    array = tensor(x)
    if axis is None:
        return _core.reshape(array, [length for length in array.shape if length != 1])
    return ws.squeeze(array, ints(axis))


def transpose(x: Data, axes: Sequence[int] | None = None) -> Array:
    array = tensor(x)
    return _core.permute_dims(array, ints(range(array.ndim)[::-1] if axes is None else axes))


def moveaxis(x: Data, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    return ws.moveaxis(tensor(x), source, destination)


def swapaxes(x: Data, axis1: int, axis2: int) -> Array:
    array = tensor(x)
    first, second = axes_of("swapaxes", (axis1, axis2), array.ndim)
    order = list(range(array.ndim))
    order[first], order[second] = second, first
    return _core.permute_dims(array, order)


def flip(x: Data, axis: Axis = None) -> Array:
    return ws.flip(tensor(x), axis=axis)


def fliplr(x: Data) -> Array:
    return flip(x, 1)


def flipud(x: Data) -> Array:
    return flip(x, 0)


def rot90(array: Data, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    turned = +tensor(array)
    if turned.ndim < 2:
        raise ShapeError(f"rot90: the array must have at least 2 dimensions, and is {turned.shape}")
    if len(axes) != 2 or len(set(axes_of("rot90", axes, turned.ndim))) != 2:
        raise ShapeError(f"rot90: Invalid axes {axes}; name two different ones")
    for _ in range(k % 4):
        turned = swapaxes(flip(turned, axes[1]), *axes)
    return turned


def roll(x: Data, shift: Data, axis: Axis = None) -> Array:
    array = tensor(x)
    if not (isinstance(shift, Array) and shift._traced):
        shifts = ints(shift)
        axes = [0] if axis is None else ints(axis)
        rolled = flatten_unless(None, array) if axis is None else array
        return ws.roll(rolled, shifts, axis=axes * len(shifts) if len(axes) == 1 else axes).reshape(
            array.shape
        )
    if axis is None:
        return roll(ravel(array), shift, 0).reshape(array.shape)
    axes = ints(axis)
    for amount, one in zip(_core.broadcast_to(shift, [len(axes)]), axes, strict=True):
        length = array.shape[one]
        array = _core.take(array, (_core.arange(length, ws.int32) - amount) % length, one)
    return array


def tile(x: Data, repeats: Any) -> Array:
    return ws.tile(tensor(x), ints(repeats))


def repeat(x: Data, repeats: Data, axis: int | None = None) -> Array:
    counts = ints(repeats)
    return ws.repeat(tensor(x), counts[0] if len(counts) == 1 else tensor(counts), axis=axis)


def _mirrored_places(length: int, before: int, after: int) -> Array:
    if length == 0:
        raise ShapeError("pad: an empty axis cannot be mirrored; use `mode='constant'`")
    places = ws.arange(-before, length + after, dtype=ws.int32) % (2 * length)
    return ws.minimum(places, 2 * length - 1 - places)


def pad(x: Data, pad_width: Any, mode: str = "constant", constant_values: Data = None) -> Array:
    require_choice("mode", mode, ("constant", "edge", "reflect", "symmetric", "wrap"))
    if constant_values is not None and mode != "constant":
        raise UsageError(
            "Argument `constant_values` can only be provided when `mode == 'constant'`. "
            f"Received: mode={mode}"
        )
    padded = +tensor(x)
    widths = as_widths(pad_width, padded.ndim)
    if mode == "symmetric":
        for axis, width in enumerate(widths):
            if any(width):
                padded = _core.take(padded, _mirrored_places(padded.shape[axis], *width), axis)
        return padded
    if constant_values is None or isinstance(constant_values, int | float):
        return ws.pad(padded, widths, mode, constant_values=constant_values or 0)
    inside = _core.pad(ws.ones_like(padded, dtype=ws.bool), widths, False)
    filling = tensor(constant_values, padded.dtype).reshape(())
    return _core.where(inside, _core.pad(padded, widths, 0), filling)


def _indices(indices: Data) -> Array:
    array = tensor(indices)
    return array if array.dtype in INTEGRAL else tensor(array, ws.int32)


def take(x: Data, indices: Data, axis: int | None = None) -> Array:
    return _core.take(flatten_unless(axis, tensor(x)), _indices(indices), axis or 0)


def take_along_axis(x: Data, indices: Data, axis: int | None = None) -> Array:
    array, picks = flatten_unless(axis, tensor(x)), flatten_unless(axis, _indices(indices))
    return _core.take_along_axis(array, picks, axis or 0)


def diagonal(x: Data, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    matrices = ws.moveaxis(tensor(x), (axis1, axis2), (-2, -1))
    *batch, rows, columns = matrices.shape
    row, column = max(-offset, 0), max(offset, 0)
    count = max(min(rows - row, columns - column), 0)
    start = row * columns + column
    flat = matrices.reshape(batch, rows * columns)
    return _core.slice(flat, -1, start, start + count * (columns + 1), columns + 1)


def diagflat(x: Data, k: int = 0) -> Array:
    values = ravel(x)
    by_column = _core.pad(values, [(max(k, 0), max(-k, 0))], 0)
    return _core.where(ws.eye(by_column.size, k=k, dtype=ws.bool), by_column, False)


def diag(x: Data, k: int = 0) -> Array:
    array = tensor(x)
    if array.ndim not in (1, 2):
        raise ShapeError(f"diag: the input must be a vector or a matrix, and is {array.shape}")
    return diagflat(array, k) if array.ndim == 1 else diagonal(array, k)


def _mapped(function: Callable[..., Any], in_axes: Sequence[int | None]) -> Callable[..., Any]:
    def over_rows(*arguments: Array) -> Any:
        places = [place for place, axis in enumerate(in_axes) if axis is not None]

        def on_row(row: Sequence[Array]) -> Any:
            given = dict(enumerate(arguments)) | dict(zip(places, row, strict=True))
            return function(*given.values())

        return backend.vectorized_map(on_row, [arguments[place] for place in places])

    return over_rows


def vectorize(
    pyfunc: Callable[..., Any],
    *,
    excluded: Collection[int | str] | None = None,
    signature: str | None = None,
) -> Callable[..., Any]:
    def vectorized(*arguments: Data, **named: Any) -> Any:
        places = [place for place in range(len(arguments)) if place not in (excluded or ())]

        def with_the_rest(*mapped: Array) -> Any:
            given = dict(enumerate(arguments)) | dict(zip(places, mapped, strict=True))
            return pyfunc(*given.values(), **named)

        over_all = vectorize_impl(with_the_rest, _mapped, signature=signature)
        return over_all(*(arguments[place] for place in places))

    return vectorized
