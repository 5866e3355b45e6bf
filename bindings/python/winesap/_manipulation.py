"""Rearrangements. Most copy nothing: they become index arithmetic in the kernel that reads them."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from winesap import _core
from winesap._array import Array
from winesap._creation import asarray
from winesap._shapes import Ints, as_ints, as_widths, axes_or_all, from_front, with_length
from winesap.errors import ShapeError, UsageError


def reshape(x: Array, /, shape: Ints, *, copy: bool | None = None) -> Array:
    """The same row-major elements in another shape. One length may be -1."""
    return _core.reshape(x, as_ints(shape))


def flatten_unless(axis: int | None, x: Array) -> Array:
    return _core.reshape(x, [x.size]) if axis is None else x


def expand_dims(x: Array, /, axis: int = 0) -> Array:
    """Adds an axis of length 1."""
    if not -x.ndim - 1 <= axis <= x.ndim:
        raise IndexError(f"expand_dims: axis {axis} is out of range for {x.ndim + 1} dimensions")
    return _core.expand_dims(x, axis)


def squeeze(x: Array, /, axis: Ints) -> Array:
    """Drops axes of length 1."""
    for one in sorted({from_front("squeeze", one, x.ndim) for one in as_ints(axis)}, reverse=True):
        x = _core.squeeze(x, one)
    return +x


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    """Axis `i` of the result is axis `axes[i]` of `x`."""
    return _core.permute_dims(x, axes)


def moveaxis(x: Array, source: Ints, destination: Ints, /) -> Array:
    """Moves axes to new places, and keeps the order of the others."""
    moved, places = (
        [from_front("moveaxis", axis, x.ndim) for axis in as_ints(axes)]
        for axes in (source, destination)
    )
    if len(moved) != len(places) or len(set(places)) != len(places):
        raise ShapeError(f"moveaxis: {destination} does not give each of {source} its own place")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _core.permute_dims(x, order)


def flip(x: Array, /, *, axis: Ints | None = None) -> Array:
    """Reverses the given axes, or all."""
    return _core.flip(x, axes_or_all(axis, x.ndim))


def broadcast_to(x: Array, /, shape: Ints) -> Array:
    """Stretches the axes of length 1, and adds leading ones."""
    return _core.broadcast_to(x, as_ints(shape))


def broadcast_arrays(*arrays: Array) -> list[Array]:
    """Each array, stretched to the shape that they have together."""
    shape = functools.reduce(_core.broadcast_shapes, (x.shape for x in arrays), list[int]())
    return [_core.broadcast_to(x, shape) for x in arrays]


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """Joins along an axis. With `None`, joins the flattened arrays."""
    return _core.concat([flatten_unless(axis, x) for x in arrays], axis or 0)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Joins along a new axis."""
    return _core.stack(arrays, axis)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The parts along an axis, without that axis."""
    length = x.shape[from_front("unstack", axis, x.ndim)]
    return tuple(_core.squeeze(_core.slice(x, axis, i, i + 1, 1), axis) for i in range(length))


def split(x: Array, indices_or_sections: Ints, /, axis: int = 0) -> list[Array]:
    """Cuts an axis at the given positions, or into that many equal parts."""
    length = x.shape[from_front("split", axis, x.ndim)]
    if isinstance(indices_or_sections, int):
        if indices_or_sections < 1 or length % indices_or_sections:
            raise ShapeError(f"split: {length} elements do not make {indices_or_sections} parts")
        cuts = [i * length // indices_or_sections for i in range(1, indices_or_sections)]
    else:
        cuts = as_ints(indices_or_sections)
    bounds = zip([0, *cuts], [*cuts, length], strict=True)
    return [_core.slice(x, axis, start, stop, 1) for start, stop in bounds]


def roll(x: Array, /, shift: Ints, *, axis: Ints | None = None) -> Array:
    """Shifts along axes, or along the flattened array. What leaves one end enters the other."""
    if axis is None:
        return _core.reshape(roll(flatten_unless(None, x), shift, axis=0), x.shape)
    shifts, axes = as_ints(shift), as_ints(axis)
    if len(shifts) not in (1, len(axes)):
        raise ShapeError(f"roll: the shifts {shift} do not match the axes {axis}")
    for amount, one in zip(shifts * len(axes), axes, strict=False):
        cut = -amount % max(x.shape[from_front("roll", one, x.ndim)], 1)
        x = _core.concat(split(x, [cut], one)[::-1], one)
    return +x


def _stretch(x: Array, axis: int, new_axis: int, count: int) -> Array:
    """Repeats `axis` whole, or each of its elements if `new_axis` comes after it."""
    single = _core.expand_dims(x, new_axis)
    stretched = _core.broadcast_to(single, with_length(single.shape, new_axis, count))
    return _core.reshape(stretched, with_length(x.shape, axis, x.shape[axis] * count))


def tile(x: Array, repetitions: Ints, /) -> Array:
    """Repeats the whole array along each of its last axes."""
    counts = as_ints(repetitions)
    x = _core.reshape(x, [1] * (len(counts) - x.ndim) + list(x.shape))
    for axis, count in enumerate(counts, start=x.ndim - len(counts)):
        x = _stretch(x, axis, axis, count)
    return x


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Repeats each element. With an array of counts, the shape depends on the data."""
    x = flatten_unless(axis, x)
    along = from_front("repeat", axis or 0, x.ndim)
    if isinstance(repeats, int):
        return _stretch(x, along, along + 1, repeats)
    if isinstance(repeats, Array) and repeats._traced:
        raise UsageError("repeat: the shape depends on the counts, which compile does not have")
    positions = np.repeat(np.arange(x.shape[along]), np.asarray(repeats, np.int64))
    return _core.take(x, asarray(positions, device=x.device), along)


_BORDERS = {"reflect": "reflect", "edge": "replicate", "wrap": "circular"}


def pad(
    x: Array,
    pad_width: Ints | Sequence[Sequence[int]],
    mode: str = "constant",
    *,
    constant_values: float = 0,
) -> Array:
    """NumPy's pad, in the modes "constant", "reflect", "edge" and "wrap"."""
    widths = as_widths(pad_width, x.ndim)
    if mode == "constant":
        return _core.pad(x, widths, constant_values)
    if mode not in _BORDERS:
        raise UsageError(f"pad: there is no mode {mode!r}; use constant, {', '.join(_BORDERS)}")
    return _core.pad_border(x, widths, _core.Border[_BORDERS[mode]])
