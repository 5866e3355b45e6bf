"""Distances between all pairs of rows."""

from __future__ import annotations

from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap.torch._table.common import backward_of
from winesap.torch._table.registry import implement

implement("_cdist_forward")(lambda a, b, order, mode: _core.cdist(a, b, order))


@implement("_cdist_backward", ignores=(4,))
def cdist_backward(gradient: Array, a: Array, b: Array, order: float, distances: Array) -> Array:
    """Autograd sums over the axes that `a` is broadcast along."""
    batch = _core.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return backward_of(_core.cdist)(
        gradient, _core.broadcast_to(a, [*batch, *a.shape[-2:]]), b, order
    )


@implement("_pdist_forward")
def pdist(x: Array, order: float) -> Array:
    """The upper triangle of `cdist`, row by row."""
    count = x.shape[0]
    rows, pairs = (_core.arange(n, DType.int64) for n in (count, count * (count - 1) // 2))
    starts = rows * count - rows * (rows + 1) // 2
    row = _core.searchsorted(starts, pairs, True) - 1
    column = pairs - starts[row] + row + 1
    return _core.astype(_core.cdist(x, x, order)[row, column], x.dtype)


implement("_pdist_backward", ignores=(3,))(lambda *args: backward_of(pdist)(*args[:3]))
