"""Shapes and axes as callers give them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from winesap.errors import ShapeError

Ints: TypeAlias = int | Sequence[int]


def as_ints(given: Ints) -> list[int]:
    if isinstance(given, Iterable):
        return list(map(operator.index, given))
    return [operator.index(given)]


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
