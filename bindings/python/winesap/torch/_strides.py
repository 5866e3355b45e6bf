"""PyTorch's strided views of a storage, as reshapes and slices that the compiler can fold."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

from winesap import _core
from winesap._array import Array
from winesap._core import DType

Shape = tuple[int, ...]


def memory_order(strides: Sequence[int]) -> list[int]:
    """The axes, from the outermost in memory."""
    return sorted(range(len(strides)), key=lambda axis: -strides[axis])


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def dense_strides(shape: Sequence[int], order: Sequence[int]) -> Shape:
    strides, step = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


class Geometry(NamedTuple):
    """Where the elements of a tensor lie in its storage."""

    shape: Shape
    strides: Shape
    offset: int = 0

    @classmethod
    def of(cls, tensor: torch.Tensor) -> Geometry:
        return cls(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def span(self) -> int:
        """The length of the shortest storage that holds the elements."""
        reach = sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))
        return self.offset + reach + 1 if self.size else 0

    @property
    def repeats(self) -> bool:
        return any(n > 1 and step == 0 for n, step in zip(self.shape, self.strides, strict=True))

    def packed(self) -> Geometry:
        """With no gaps and no offset, and the axes in the same order in memory."""
        order = range(len(self.shape)) if self.repeats else memory_order(self.strides)
        strides = dense_strides(self.shape, order)
        axes = zip(self.shape, strides, self.strides, strict=True)
        is_dense = all(n == 1 or new == old for n, new, old in axes)
        return Geometry(self.shape, self.strides if is_dense else strides)


class _Cut(NamedTuple):
    """Turns the last axis into rows of `width`, from `skip` on, and keeps some from `first`."""

    length: int
    skip: int
    rows: int
    width: int
    first: int
    kept: int


def _plan_cuts(view: Geometry, axes: Sequence[int], length: int) -> list[_Cut] | None:
    """None if the view's axes overlap or interleave."""
    cuts, offset = [], view.offset
    reach = view.span - view.offset
    for axis in axes:
        count, width = view.shape[axis], view.strides[axis]
        reach -= (count - 1) * width
        if reach > width:
            return None
        if length % width == 0 and offset % width + reach <= width:
            cuts.append(_Cut(length, 0, length // width, width, offset // width, count))
            offset %= width
        else:
            cuts.append(_Cut(length, offset, count, width, 0, count))
            offset = 0
        length = width
    return [*cuts, _Cut(length, 0, length, 1, offset, 1)]


def _pad_axis(x: Array, axis: int, before: int, after: int) -> Array:
    widths = [(0, 0)] * x.ndim
    widths[axis] = (before, after)
    return _core.pad(x, widths, 0)


def _window(x: Array, start: int, length: int) -> Array:
    """`length` places of the last axis from `start`, with zeros where that reaches outside."""
    x = _pad_axis(x, -1, max(-start, 0), max(start + length - x.shape[-1], 0))
    return _core.slice(x, -1, max(start, 0), max(start, 0) + length, 1)


def _apply(x: Array, cuts: Sequence[_Cut]) -> Array:
    for cut in cuts:
        x = _window(x, cut.skip, cut.rows * cut.width)
        x = _core.reshape(x, [*x.shape[:-1], cut.rows, cut.width])
        x = _core.slice(x, -2, cut.first, cut.first + cut.kept, 1)
    return x


def _undo(x: Array, cuts: Sequence[_Cut]) -> Array:
    x = _core.reshape(x, [*(cut.kept for cut in cuts), 1])
    for cut in reversed(cuts):
        x = _pad_axis(x, -2, cut.first, cut.rows - cut.first - cut.kept)
        x = _window(_core.reshape(x, [*x.shape[:-2], -1]), -cut.skip, cut.length)
    return x


def _positions(view: Geometry) -> Array:
    positions = _core.full([], view.offset, DType.int64)
    for length, step in zip(view.shape, view.strides, strict=True):
        positions = _core.expand_dims(positions, -1) + _core.arange(length, DType.int64) * step
    return positions


def _flatten(contents: Array, layout: Geometry) -> Array:
    return _core.reshape(_core.permute_dims(contents, memory_order(layout.strides)), [layout.size])


def _unflatten(flat: Array, layout: Geometry) -> Array:
    order = memory_order(layout.strides)
    return _core.permute_dims(_core.reshape(flat, [layout.shape[a] for a in order]), inverse(order))


def _moving_axes(view: Geometry) -> list[int]:
    return [a for a in memory_order(view.strides) if view.shape[a] > 1 and view.strides[a] > 0]


def _covers(view: Geometry, layout: Geometry) -> bool:
    return view.size == layout.size and view.packed() == view


def read(contents: Array, layout: Geometry, view: Geometry) -> Array:
    """The elements of `view`, of a storage that `contents` fills in the dense `layout`."""
    if view == layout:
        return contents
    if view.size == 0:
        return _core.full(view.shape, 0, contents.dtype)
    flat = _flatten(contents, layout)
    if _covers(view, layout):
        return _unflatten(flat, view)
    axes = _moving_axes(view)
    cuts = _plan_cuts(view, axes, layout.size)
    if cuts is None:
        return _core.take(flat, _positions(view), 0)
    distinct = tuple(n if axis in axes else 1 for axis, n in enumerate(view.shape))
    return _core.broadcast_to(
        _unflatten(_apply(flat, cuts), view._replace(shape=distinct)), view.shape
    )


def write(contents: Array, layout: Geometry, view: Geometry, values: Array) -> Array:
    """What `contents` becomes when `values` are stored through `view`."""
    if view == layout:
        return values
    if view.size == 0:
        return contents
    if _covers(view, layout):
        return _unflatten(_flatten(values, view), layout)
    flat = _flatten(contents, layout)
    cuts = None if view.repeats else _plan_cuts(view, _moving_axes(view), layout.size)
    if cuts is None:
        places, updates = (_core.reshape(x, [view.size]) for x in (_positions(view), values))
        return _unflatten(_core.scatter(flat, places, updates, 0), layout)
    inside = _undo(_core.full([view.size], True, DType.bool), cuts)
    return _unflatten(_core.where(inside, _undo(_flatten(values, view), cuts), flat), layout)
