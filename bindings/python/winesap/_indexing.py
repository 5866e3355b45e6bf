"""Gather and scatter, and NumPy's indexing in terms of them.

A key is applied in two steps. Its slices, integers and `None`s make a view that keeps every axis.
Its arrays then become one flat index into their axes, and one gather.
"""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap._creation import arange, asarray, full
from winesap._dtypes import INTEGRAL
from winesap._manipulation import broadcast_arrays, moveaxis
from winesap._numbers import as_size, is_formula, is_traced
from winesap._shapes import as_int, count_steps, only_axis
from winesap._watcher import depend_on_elements
from winesap.errors import OutOfRangeError, ShapeError


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """Replaces an axis of `x` by the axes of `indices`. A negative index counts from the end."""
    return _core.take(x, indices, only_axis("take", axis, x.ndim))


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """Picks along one axis. `indices` has as many axes as `x`, and the others broadcast."""
    return _core.take_along_axis(x, indices, axis)


def scatter(x: Array, indices: Array, updates: Array, /, *, axis: int = 0) -> Array:
    """`x` with `updates` at `indices`, which has as many axes. Of repeated ones the last wins."""
    return _core.scatter(x, indices, updates, axis)


def scatter_add(x: Array, indices: Array, updates: Array, /, *, axis: int = 0) -> Array:
    """As `scatter`, but adds. Repeated indices are summed in order, so results repeat exactly."""
    return _core.scatter_add(x, indices, updates, axis)


def _is_mask(part: object) -> bool:
    if isinstance(part, np.ndarray):
        return bool(part.dtype == np.bool_)
    return isinstance(part, Array) and part.dtype is DType.bool


def _as_part(part: Any) -> Any:
    """`None`, `...`, a slice, an int, or an array of this library or of NumPy."""
    if part is None or part is Ellipsis or type(part) in (slice, int):
        return part
    if is_traced(part) and isinstance(part, int):
        return part
    if isinstance(part, Array):
        usable = part.dtype in INTEGRAL or part.dtype is DType.bool
    else:
        host = np.asarray(part)
        part = host if host.size or isinstance(part, np.ndarray) else host.astype(np.int64)
        usable = part.dtype.kind in "biu"
    if not usable:
        raise IndexError(f"an index must hold integers or bools, and holds {part.dtype}")
    return (
        operator.index(part)
        if isinstance(part, np.ndarray) and part.ndim == 0 and not _is_mask(part)
        else part
    )


def _axes_used(part: Any) -> int:
    if part is None or part is Ellipsis:
        return 0
    return int(part.ndim) if _is_mask(part) else 1


def _require_within(index: int, length: int) -> None:
    if not -length <= index < length:
        raise OutOfRangeError(f"the index {index} is out of range for an axis of length {length}")


class _Span(NamedTuple):
    """As a `range`, whose numbers may be sizes that vary."""

    first: int
    length: int
    step: int


def _bound(given: int | None, default: int, length: int, lowest: int) -> int:
    if given is None:
        return default
    place = as_size(as_int(given))
    return max(place + length, lowest) if place < 0 else min(place, length + lowest)


def _span_of(part: slice, length: int) -> _Span:
    step = 1 if part.step is None else operator.index(part.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    lowest, ends = (0, (0, length)) if step > 0 else (-1, (length - 1, -1))
    start = _bound(part.start, ends[0], length, lowest)
    stop = _bound(part.stop, ends[1], length, lowest)
    return _Span(start, count_steps(start, stop, step), step)


@dataclass
class _Selection:
    """A key, resolved against an array."""

    x: Array
    # The array's shape with an axis for each `None`, and what is kept of each axis.
    shape: list[int] = field(default_factory=list)
    spans: list[_Span] = field(default_factory=list)
    # The axes that an integer or an array picks from, and the arrays' indices.
    picked: list[int] = field(default_factory=list)
    indices: dict[int, Array] = field(default_factory=dict)
    # NumPy puts the arrays' axes first if anything stands between the picking parts of the key.
    adjacent: bool = True

    def resolve(self, key: object) -> _Selection:
        parts = [_as_part(part) for part in (key if isinstance(key, tuple) else (key,))]
        ellipses = sum(part is Ellipsis for part in parts)
        spare = self.x.ndim - sum(map(_axes_used, parts))
        if ellipses > 1 or spare < 0:
            fault = "too many indices" if spare < 0 else "more than one ellipsis"
            raise IndexError(f"the key has {fault} for an array of shape {self.x.shape}")
        lengths = iter(self.x.shape)
        picking = []
        for place, part in enumerate(parts if ellipses else [*parts, ...]):
            if part is None:
                self._add(1)
            elif part is Ellipsis:
                for _ in range(spare):
                    self._add(next(lengths))
            elif isinstance(part, slice):
                self._add(next(lengths), part)
            else:
                picking.append(place)
                self._pick(part, [next(lengths) for _ in range(_axes_used(part))])
        self.adjacent = not picking or picking[-1] - picking[0] < len(picking)
        return self

    def _add(self, length: int, part: slice = slice(None)) -> None:
        self.shape.append(length)
        self.spans.append(_span_of(part, length))

    def _pick(self, part: Any, lengths: list[int]) -> None:
        axis = len(self.shape)
        self.picked.append(axis)
        if isinstance(part, int):
            _require_within(part, lengths[0])
        # A traced int that is no size is data, and a gather takes it.
        if type(part) is int or is_formula(part):
            self.shape.append(lengths[0])
            self.spans.append(_Span(part + lengths[0] if part < 0 else part, 1, 1))
            return
        if _is_mask(part):
            if any(own not in (0, length) for own, length in zip(part.shape, lengths, strict=True)):
                raise IndexError(f"a mask of shape {part.shape} does not fit the axes {lengths}")
            if isinstance(part, np.ndarray):
                depend_on_elements(part)
            part = np.flatnonzero(part) if isinstance(part, np.ndarray) else _core.flatnonzero(part)
        elif isinstance(part, np.ndarray) and part.size:
            _require_within(int(part.min()), lengths[0])
            _require_within(int(part.max()), lengths[0])
        self.indices[axis] = asarray(part, device=self.x.device)
        self._add(math.prod(lengths))

    def _view(self, x: Array) -> Array:
        x = _core.reshape(x, self.shape)
        for axis, (first, count, step) in enumerate(self.spans):
            if count == 0:
                x = _core.slice(x, axis, 0, 0, 1)
            elif not _core.is_same(count, self.shape[axis]):
                last = first + (count - 1) * step
                lowest, highest = (first, last) if step > 0 else (last, first)
                x = _core.slice(x, axis, lowest, highest + 1, abs(step) if count > 1 else 1)
            if step < 0:
                x = _core.flip(x, [axis])
        return x

    def _flat_index(self) -> Array:
        if len(self.indices) == 1:
            return next(iter(self.indices.values()))
        try:
            indices = broadcast_arrays(*self.indices.values())
        except ShapeError as error:
            raise IndexError(f"the arrays of the key do not fit together: {error}") from None
        flat = _core.full_like(_core.astype(indices[0], DType.int64), 0)
        for axis, index in zip(self.indices, indices, strict=True):
            # The gather checks each index against its own axis, and counts negative ones back.
            length = self.shape[axis]
            flat = flat * length + _core.take(arange(length, device=self.x.device), index, 0)
        return flat

    def apply(self, x: Array) -> Array:
        view = self._view(x)
        others = [length for axis, length in enumerate(view.shape) if axis not in self.picked]
        if not self.indices:
            return _core.reshape(view, others)
        place = self.picked[0] if self.adjacent else 0
        view = moveaxis(view, self.picked, range(place, place + len(self.picked)))
        merged = math.prod(self.shape[axis] for axis in self.indices)
        view = _core.reshape(view, [*others[:place], merged, *others[place:]])
        return _core.take(view, self._flat_index(), place)

    def fill_box(self, value: Array) -> Array:
        """For slices with a step of 1, a selection by position needs no scatter."""
        box = _core.reshape(value, [kept.length for kept in self.spans])
        widths = [
            (kept.first, length - kept.first - kept.length)
            for kept, length in zip(self.spans, self.shape, strict=True)
        ]
        inside = _core.pad(full(box.shape, True, device=box.device), widths, False)
        return _core.where(inside, _core.pad(box, widths, 0), _core.reshape(self.x, self.shape))


def select(x: Array, key: object) -> Array:
    return _Selection(x).resolve(key).apply(x)


def _stretch_to(value: Array, shape: tuple[int, ...]) -> Array:
    while value.ndim > len(shape) and value.shape[0] == 1:
        value = _core.squeeze(value, 0)
    return _core.broadcast_to(value, shape)


def replace(x: Array, key: object, value: object) -> Array:
    """What `x` is after `x[key] = value`."""
    if isinstance(value, int | float):
        updates = full((), value, dtype=x.dtype, device=x.device)
    else:
        updates = asarray(value, dtype=x.dtype, device=x.device)
    # One value under a mask has no shape that depends on the data, so it can be compiled.
    if (
        isinstance(key, Array)
        and _is_mask(key)
        and key.shape == x.shape[: key.ndim]
        and updates.ndim == 0
    ):
        mask = _core.reshape(key, [*key.shape, *[1] * (x.ndim - key.ndim)])
        return _core.where(mask, updates, x)

    selection = _Selection(x).resolve(key)
    positions = selection.apply(_core.reshape(arange(x.size, device=x.device), x.shape))
    updates = _stretch_to(updates, positions.shape)
    if positions.size == 0:
        return x
    if not selection.indices and all(kept.step == 1 for kept in selection.spans):
        return _core.reshape(selection.fill_box(updates), x.shape)
    flat = [_core.reshape(part, [part.size]) for part in (x, positions, updates)]
    return _core.reshape(_core.scatter(flat[0], flat[1], flat[2], 0), x.shape)
