"""Distances between all pairs of rows."""

from __future__ import annotations

import math

from winesap import _core
from winesap._array import Array
from winesap.torch._table.reductions import vector_norm
from winesap.torch._table.registry import implement


def _gaps(a: Array, b: Array) -> Array:
    return _core.expand_dims(a, -2) - _core.expand_dims(b, -3)


@implement("_cdist_forward")
def cdist(a: Array, b: Array, order: float, mode: int | None) -> Array:
    return vector_norm(_gaps(a, b), order if a.shape[-1] else 1, -1)


@implement("_cdist_backward")
def cdist_backward(gradient: Array, a: Array, b: Array, order: float, distances: Array) -> Array:
    gaps = _gaps(a, b)
    gradient, distances = (_core.reshape(x, [*gaps.shape[:-1], 1]) for x in (gradient, distances))
    if math.isinf(order):
        slopes = _core.astype(abs(gaps) == distances, gaps.dtype)
    else:
        slopes = _core.where((gaps == 0) | (order == 0), 0, (abs(gaps) / distances) ** (order - 1))
    return (gradient * _core.sign(gaps) * slopes).sum(-2)
