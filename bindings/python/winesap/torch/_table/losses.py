"""The losses that the core has whole. PyTorch's decompositions cover the others."""

from __future__ import annotations

from typing import Any

from winesap import _core
from winesap._array import Array
from winesap._core import DType, Reduction
from winesap.torch._table.common import backward_of, promoted, wide
from winesap.torch._table.registry import implement, implement_all


def _nll_loss(x: Array, labels: Array, weight: Array | None, reduction: int, ignored: int) -> Array:
    labels = _core.reshape(labels, []) if x.ndim == 1 else labels
    return _core.nll_loss(wide(x), labels, weight, ignored, Reduction(reduction))


@implement("nll_loss_forward nll_loss2d_forward")
def nll_loss(
    x: Array, labels: Array, weight: Array | None, reduction: int, ignored: int
) -> tuple[Array, Array]:
    counted = _core.astype(labels, DType.int64) != ignored
    if Reduction(reduction) is Reduction.none and x.ndim > 1:
        counted = _core.full_like(counted, False)
    shares = 1.0 if weight is None else _core.take(weight, _core.where(counted, labels, 0), 0)
    return _nll_loss(x, labels, weight, reduction, ignored), _core.where(counted, shares, 0).sum()


@implement("nll_loss_backward nll_loss2d_backward", ignores=(6,))
def nll_loss_backward(*args: Any) -> Array:
    return backward_of(_nll_loss)(*args[:6])


def _mse_loss(x: Array, target: Array, reduction: int) -> Array:
    shape = _core.broadcast_shapes(x.shape, target.shape)
    x, target = (_core.broadcast_to(part, shape) for part in promoted(x, target))
    return _core.mse_loss(x, target, Reduction(reduction))


implement_all({"mse_loss": _mse_loss, "mse_loss_backward": backward_of(_mse_loss)})
