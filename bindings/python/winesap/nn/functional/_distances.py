"""Distances, and the less common losses."""

from __future__ import annotations

from collections.abc import Sequence

from winesap import _core
from winesap._array import Array
from winesap._creation import asarray
from winesap.nn.functional._losses import reduction_named


def smooth_l1_loss(
    input: Array, target: Array, *, reduction: str = "mean", beta: float = 1.0
) -> Array:
    """`huber_loss`, divided by `beta`."""
    return _core.smooth_l1_loss(input, target, reduction_named(reduction), beta)


def binary_cross_entropy(
    input: Array, target: Array, weight: Array | None = None, *, reduction: str = "mean"
) -> Array:
    """The loss of a probability for each yes-or-no target. Logarithms stop at -100."""
    return _core.binary_cross_entropy(input, target, weight, reduction_named(reduction))


def soft_margin_loss(input: Array, target: Array, *, reduction: str = "mean") -> Array:
    """The logistic loss, for targets of 1 and -1."""
    return _core.soft_margin_loss(input, target, reduction_named(reduction))


def poisson_nll_loss(
    input: Array,
    target: Array,
    log_input: bool = True,
    full: bool = False,
    *,
    eps: float = 1e-8,
    reduction: str = "mean",
) -> Array:
    """The loss of a rate, or its logarithm, under counts."""
    return _core.poisson_nll_loss(
        input, target, _core.PoissonNLLOptions(log_input, full, eps, reduction_named(reduction))
    )


def gaussian_nll_loss(
    input: Array,
    target: Array,
    var: Array,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Array:
    """The loss of a mean and a variance. `var` may have a last axis of 1, or lack it."""
    return _core.gaussian_nll_loss(
        input, target, var, _core.GaussianNLLOptions(full, eps, reduction_named(reduction))
    )


def margin_ranking_loss(
    input1: Array, input2: Array, target: Array, margin: float = 0.0, *, reduction: str = "mean"
) -> Array:
    """A target of 1 wants `input1` to be the larger by `margin`, and one of -1 `input2`."""
    return _core.margin_ranking_loss(input1, input2, target, margin, reduction_named(reduction))


def hinge_embedding_loss(
    input: Array, target: Array, margin: float = 1.0, *, reduction: str = "mean"
) -> Array:
    """A target of 1 wants the distance `input` small, and one of -1 at least `margin`."""
    return _core.hinge_embedding_loss(input, target, margin, reduction_named(reduction))


def cosine_embedding_loss(
    input1: Array, input2: Array, target: Array, margin: float = 0.0, *, reduction: str = "mean"
) -> Array:
    """A target of 1 wants a cosine of 1, and a target of -1 one of at most `margin`."""
    return _core.cosine_embedding_loss(input1, input2, target, margin, reduction_named(reduction))


def triplet_margin_loss(
    anchor: Array,
    positive: Array,
    negative: Array,
    margin: float = 1.0,
    p: float = 2.0,
    eps: float = 1e-6,
    swap: bool = False,
    *,
    reduction: str = "mean",
) -> Array:
    """Wants `negative` further from `anchor` than `positive` is, by `margin`."""
    return _core.triplet_margin_loss(
        anchor,
        positive,
        negative,
        _core.TripletMarginOptions(margin, p, eps, swap, reduction_named(reduction)),
    )


def normalize(input: Array, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> Array:
    """Divides by the `p`-norm along `dim`, or by `eps` if that is larger."""
    return _core.normalize(input, p, dim, eps)


def cosine_similarity(x1: Array, x2: Array, dim: int = 1, eps: float = 1e-8) -> Array:
    """The cosine of the angle between the vectors along `dim`."""
    return _core.cosine_similarity(x1, x2, dim, eps)


def pairwise_distance(
    x1: Array, x2: Array, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Array:
    """The `p`-norm of x1 - x2 + eps along the last axis."""
    return _core.pairwise_distance(x1, x2, p, eps, keepdim)


def kl_div(
    input: Array, target: Array, *, reduction: str = "mean", log_target: bool = False
) -> Array:
    """The divergence of log-probabilities from `target`. "batchmean" gives it for a sample."""
    if reduction != "batchmean":
        return _core.kl_div(input, target, reduction_named(reduction), log_target)
    total = _core.kl_div(input, target, _core.Reduction.sum, log_target)
    return total / input.shape[0] if input.ndim else total


def ctc_loss(
    log_probs: Array,
    targets: Array,
    input_lengths: Array | Sequence[int],
    target_lengths: Array | Sequence[int],
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Array:
    """Connectionist temporal classification of [time, batch, classes] by padded [batch, labels]."""
    times, labels = (asarray(x, device=log_probs.device) for x in (input_lengths, target_lengths))
    options = _core.CTCOptions(blank, reduction_named(reduction), zero_infinity)
    return _core.ctc_loss(log_probs, targets, times, labels, options)
