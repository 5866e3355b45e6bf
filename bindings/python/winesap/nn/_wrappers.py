"""The activations and losses of `functional` as modules that hold their options."""

from __future__ import annotations

from winesap._array import Array, Variable
from winesap.nn import functional
from winesap.nn._module import Module


class ReLU(Module):
    """`functional.relu` as a module."""

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.relu(input, self.inplace)


class LeakyReLU(Module):
    """`functional.leaky_relu` as a module."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        self.negative_slope = negative_slope
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.leaky_relu(input, self.negative_slope, self.inplace)


class ELU(Module):
    """`functional.elu` as a module."""

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self.alpha = alpha
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.elu(input, self.alpha, self.inplace)


class SiLU(Module):
    """`functional.silu` as a module."""

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.silu(input, self.inplace)


class GELU(Module):
    """`functional.gelu` as a module."""

    def __init__(self, approximate: str = "none") -> None:
        self.approximate = approximate

    def forward(self, input: Array) -> Array:
        return functional.gelu(input, self.approximate)


class Sigmoid(Module):
    """`functional.sigmoid` as a module."""

    def forward(self, input: Array) -> Array:
        return functional.sigmoid(input)


class Tanh(Module):
    """`functional.tanh` as a module."""

    def forward(self, input: Array) -> Array:
        return functional.tanh(input)


class Softplus(Module):
    """`functional.softplus` as a module."""

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        self.beta = beta
        self.threshold = threshold

    def forward(self, input: Array) -> Array:
        return functional.softplus(input, self.beta, self.threshold)


class Softmax(Module):
    """`functional.softmax` as a module."""

    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, input: Array) -> Array:
        return functional.softmax(input, self.dim)


class LogSoftmax(Module):
    """`functional.log_softmax` as a module."""

    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, input: Array) -> Array:
        return functional.log_softmax(input, self.dim)


class CrossEntropyLoss(Module):
    """`functional.cross_entropy` as a module."""

    def __init__(
        self,
        weight: Array | None = None,
        *,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        self.weight = None if weight is None else Variable(weight)
        self.ignore_index = ignore_index
        self.reduction = reduction
        self.label_smoothing = label_smoothing

    def forward(self, input: Array, target: Array) -> Array:
        return functional.cross_entropy(
            input,
            target,
            weight=self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
            label_smoothing=self.label_smoothing,
        )


class NLLLoss(Module):
    """`functional.nll_loss` as a module."""

    def __init__(
        self, weight: Array | None = None, *, ignore_index: int = -100, reduction: str = "mean"
    ) -> None:
        self.weight = None if weight is None else Variable(weight)
        self.ignore_index = ignore_index
        self.reduction = reduction

    def forward(self, input: Array, target: Array) -> Array:
        return functional.nll_loss(
            input,
            target,
            weight=self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
        )


class BCEWithLogitsLoss(Module):
    """`functional.binary_cross_entropy_with_logits` as a module."""

    def __init__(
        self,
        weight: Array | None = None,
        *,
        reduction: str = "mean",
        pos_weight: Array | None = None,
    ) -> None:
        self.weight = None if weight is None else Variable(weight)
        self.reduction = reduction
        self.pos_weight = None if pos_weight is None else Variable(pos_weight)

    def forward(self, input: Array, target: Array) -> Array:
        return functional.binary_cross_entropy_with_logits(
            input, target, weight=self.weight, reduction=self.reduction, pos_weight=self.pos_weight
        )


class MSELoss(Module):
    """`functional.mse_loss` as a module."""

    def __init__(self, *, reduction: str = "mean") -> None:
        self.reduction = reduction

    def forward(self, input: Array, target: Array) -> Array:
        return functional.mse_loss(input, target, reduction=self.reduction)


class L1Loss(Module):
    """`functional.l1_loss` as a module."""

    def __init__(self, *, reduction: str = "mean") -> None:
        self.reduction = reduction

    def forward(self, input: Array, target: Array) -> Array:
        return functional.l1_loss(input, target, reduction=self.reduction)


class HuberLoss(Module):
    """`functional.huber_loss` as a module."""

    def __init__(self, reduction: str = "mean", delta: float = 1.0) -> None:
        self.reduction = reduction
        self.delta = delta

    def forward(self, input: Array, target: Array) -> Array:
        return functional.huber_loss(input, target, reduction=self.reduction, delta=self.delta)
