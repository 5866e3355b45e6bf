"""Losses. Those on pairs of values need equal shapes, and never broadcast."""

from __future__ import annotations

from winesap import _core
from winesap._array import Array
from winesap._creation import asarray
from winesap._dtypes import FLOATING
from winesap.errors import UsageError


def reduction_named(name: str) -> _core.Reduction:
    if name not in _core.Reduction.__members__:
        raise UsageError(f"the reduction is 'none', 'mean' or 'sum', not {name!r}")
    return _core.Reduction[name]


def cross_entropy(
    input: Array,
    target: Array,
    weight: Array | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Array:
    """The loss of logits [batch, classes, ...] under integer labels, or under probabilities."""
    target = asarray(target, device=input.device)
    ignored = None if target.dtype in FLOATING else ignore_index
    return _core.cross_entropy(
        input, target, weight, ignored, reduction_named(reduction), label_smoothing
    )


def nll_loss(
    input: Array,
    target: Array,
    weight: Array | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Array:
    """As `cross_entropy`, for log-probabilities and integer labels."""
    return _core.nll_loss(input, target, weight, ignore_index, reduction_named(reduction))


def binary_cross_entropy_with_logits(
    input: Array,
    target: Array,
    weight: Array | None = None,
    *,
    reduction: str = "mean",
    pos_weight: Array | None = None,
) -> Array:
    """The loss of a logit for each yes-or-no target."""
    return _core.binary_cross_entropy_with_logits(
        input, target, weight, reduction_named(reduction), pos_weight
    )


def mse_loss(input: Array, target: Array, *, reduction: str = "mean") -> Array:
    """The squared difference."""
    return _core.mse_loss(input, target, reduction_named(reduction))


def l1_loss(input: Array, target: Array, *, reduction: str = "mean") -> Array:
    """The absolute difference."""
    return _core.l1_loss(input, target, reduction_named(reduction))


def huber_loss(input: Array, target: Array, reduction: str = "mean", delta: float = 1.0) -> Array:
    """Half the squared difference up to `delta`, and linear beyond it."""
    return _core.huber_loss(input, target, reduction_named(reduction), delta)
