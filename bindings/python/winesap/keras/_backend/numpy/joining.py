"""Joins several arrays into one, and cuts one into several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._shapes import from_front
from winesap.errors import ShapeError
from winesap.keras._backend.operands import Data, ints, promoted, tensor


def _parts(op: str, xs: Sequence[Data]) -> list[Array]:
    if len(xs) == 0:
        raise ShapeError(f"{op}: there are no arrays to join")
    return promoted(*xs)


def concatenate(xs: Sequence[Data], axis: int | None = 0) -> Array:
    return ws.concat(_parts("concatenate", xs), axis=axis)


def append(x1: Data, x2: Data, axis: int | None = None) -> Array:
    return concatenate([x1, x2], axis)


def stack(x: Sequence[Data], axis: int = 0) -> Array:
    return _core.stack(_parts("stack", x), axis)


def _at_least(rank: int, x: Array) -> Array:
    return x.reshape([1] * (rank - x.ndim), x.shape)


def column_stack(xs: Sequence[Data]) -> Array:
    parts = _parts("column_stack", xs)
    return _core.concat([x.reshape(-1, 1) if x.ndim < 2 else x for x in parts], 1)


def hstack(xs: Sequence[Data]) -> Array:
    parts = [_at_least(1, x) for x in _parts("hstack", xs)]
    return _core.concat(parts, min(parts[0].ndim - 1, 1))


def vstack(xs: Sequence[Data]) -> Array:
    return _core.concat([_at_least(2, x) for x in _parts("vstack", xs)], 0)


def dstack(xs: Sequence[Data]) -> Array:
    parts = [_at_least(2, x) for x in _parts("dstack", xs)]
    return _core.concat([_core.expand_dims(x, 2) if x.ndim == 2 else x for x in parts], 2)


def _is_count(indices_or_sections: Any) -> bool:
    return not isinstance(indices_or_sections, Sequence) and not getattr(
        indices_or_sections, "ndim", 0
    )


def split(x: Data, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    cuts = ints(indices_or_sections)
    return ws.split(tensor(x), cuts[0] if _is_count(indices_or_sections) else cuts, axis)


def array_split(x: Data, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """If the parts cannot be equal, the first ones are longer by one."""
    if not _is_count(indices_or_sections):
        return split(x, indices_or_sections, axis)
    array, count = tensor(x), int(indices_or_sections)
    if count < 1:
        raise ShapeError(f"array_split: the number of parts must be 1 or more, and is {count}")
    shortest, longer = divmod(array.shape[from_front("array_split", axis, array.ndim)], count)
    return split(array, [part * shortest + min(part, longer) for part in range(1, count)], axis)


def hsplit(x: Data, indices_or_sections: Any) -> list[Array]:
    array = tensor(x)
    return split(array, indices_or_sections, min(array.ndim - 1, 1))


def vsplit(x: Data, indices_or_sections: Any) -> list[Array]:
    return split(x, indices_or_sections, 0)


def dsplit(x: Data, indices_or_sections: Any) -> list[Array]:
    return split(x, indices_or_sections, 2)
