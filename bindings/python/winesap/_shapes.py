"""Shapes and axes as callers give them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from winesap.errors import ShapeError

Ints: TypeAlias = int | Sequence[int]


def as_int(given: int) -> int:
    """As `operator.index`, but a traced int stays one."""
    return given if given.__class__ is int else operator.index(given)


def as_ints(given: Ints) -> list[int]:
    if isinstance(given, Iterable):
        return [x if x.__class__ is int else operator.index(x) for x in given]
    return [as_int(given)]


def as_widths(given: Any, ndim: int) -> list[tuple[int, int]]:
    """What to add before and after each axis, from any form of NumPy's `pad_width`."""
    given = given.tolist() if hasattr(type(given), "tolist") else given
    is_nested = isinstance(given, Sequence) and all(
        isinstance(x, Iterable) and getattr(x, "ndim", 1) for x in given
    )
    rows = [as_ints(row) for row in (given if is_nested else [given])]
    if len(rows) not in (1, ndim) or any(len(row) not in (1, 2) for row in rows):
        raise ShapeError(f"pad: {given} is not a pair of widths for each of {ndim} axes")
    pairs = [(row[0], row[-1]) for row in rows]
    return pairs if len(pairs) == ndim else pairs * ndim


def count_steps(start: int, stop: int, step: int) -> int:
    """`len(range(start, stop, step))`, which would pin a size that varies."""
    distance = stop - start if step > 0 else start - stop
    return -(-distance // abs(step)) if distance > 0 else 0


def doublings(length: int) -> Iterator[int]:
    """The powers of two below `length`. They are the same for all the lengths of an octave."""
    reach = 1
    while reach < length:
        yield reach
        reach *= 2


def from_front(op: str, axis: int, ndim: int) -> int:
    if not -ndim <= axis < ndim:
        raise ShapeError(f"{op}: axis {axis} is out of range for {ndim} dimensions")
    return axis % ndim


def axes_or_all(axis: Ints | None, ndim: int) -> list[int]:
    return list(range(ndim)) if axis is None else as_ints(axis)


def only_axis(op: str, axis: int | None, ndim: int) -> int:
    """For the functions whose axis may be left out only for a vector."""
    if axis is None and ndim != 1:
        raise ShapeError(f"{op}: an array of {ndim} dimensions needs an axis")
    return from_front(op, axis or 0, ndim)


def with_length(shape: Sequence[int], axis: int, *lengths: int) -> list[int]:
    """`shape`, with any number of lengths in the place of one axis."""
    return [*shape[:axis], *lengths, *shape[axis + 1 :]]
