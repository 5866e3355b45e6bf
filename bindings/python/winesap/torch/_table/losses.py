"""The losses that the core has whole. PyTorch's decompositions cover the others."""

from __future__ import annotations

import math
from typing import Any

from winesap import _core
from winesap._array import Array
from winesap._core import DType, Reduction
from winesap.torch._table.common import backward_of, positions, promoted, wide
from winesap.torch._table.registry import Unsupported, implement, implement_all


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


@implement("_ctc_loss.Tensor")
def ctc_loss(
    x: Array, targets: Array, lengths: Array, target_lengths: Array, blank: int, zeroes: bool
) -> tuple[Array, Array]:
    if targets.ndim != 2:
        raise Unsupported("the targets are not padded")
    losses, log_alpha = _core.ctc_forward(x, targets, lengths, target_lengths, blank)
    return _core.astype(losses, x.dtype), _core.astype(log_alpha, x.dtype)


@implement("_ctc_loss_backward.Tensor", ignores=(6,))
def ctc_loss_backward(
    gradient: Array, x: Array, targets: Array, lengths: Array, target_lengths: Array, *rest: Any
) -> Array:
    """PyTorch's is the gradient of the logits, which that of `log_softmax` then leaves as it is."""
    losses, _, blank, zeroes = rest
    own = backward_of(lambda x: ctc_loss(x, targets, lengths, target_lengths, blank, zeroes)[0])
    weights, is_impossible = wide(gradient)[:, None], losses[:, None] == math.inf
    total = own(wide(gradient), wide(x)) + _core.exp(wide(x)) * weights
    total = _core.where(is_impossible, 0.0 if zeroes else math.nan, total)
    return _core.astype(_core.where(positions(x, 0) < lengths[:, None], total, 0), x.dtype)
