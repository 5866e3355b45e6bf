"""The less common activations of `functional` as modules."""

from __future__ import annotations

from winesap._array import Array
from winesap._creation import full
from winesap._devices import DeviceLike
from winesap._dtypes import DTypeLike
from winesap.nn import functional
from winesap.nn._layers import Dropout
from winesap.nn._module import Module, Parameter


class CELU(Module):
    """`functional.celu` as a module."""

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self.alpha = alpha
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.celu(input, alpha=self.alpha, inplace=self.inplace)


class SELU(Module):
    """`functional.selu` as a module."""

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.selu(input, inplace=self.inplace)


class Mish(Module):
    """`functional.mish` as a module."""

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.mish(input, inplace=self.inplace)


class LogSigmoid(Module):
    """`functional.logsigmoid` as a module."""

    def forward(self, input: Array) -> Array:
        return functional.logsigmoid(input)


class Softsign(Module):
    """`functional.softsign` as a module."""

    def forward(self, input: Array) -> Array:
        return functional.softsign(input)


class Hardtanh(Module):
    """`functional.hardtanh` as a module."""

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> None:
        self.min_val = min_val
        self.max_val = max_val
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.hardtanh(
            input, min_val=self.min_val, max_val=self.max_val, inplace=self.inplace
        )


class ReLU6(Module):
    """`functional.relu6` as a module."""

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.relu6(input, inplace=self.inplace)


class Hardsigmoid(Module):
    """`functional.hardsigmoid` as a module."""

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.hardsigmoid(input, inplace=self.inplace)


class Hardswish(Module):
    """`functional.hardswish` as a module."""

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.hardswish(input, inplace=self.inplace)


class Hardshrink(Module):
    """`functional.hardshrink` as a module."""

    def __init__(self, lambd: float = 0.5) -> None:
        self.lambd = lambd

    def forward(self, input: Array) -> Array:
        return functional.hardshrink(input, lambd=self.lambd)


class Softshrink(Module):
    """`functional.softshrink` as a module."""

    def __init__(self, lambd: float = 0.5) -> None:
        self.lambd = lambd

    def forward(self, input: Array) -> Array:
        return functional.softshrink(input, lambd=self.lambd)


class Tanhshrink(Module):
    """`functional.tanhshrink` as a module."""

    def forward(self, input: Array) -> Array:
        return functional.tanhshrink(input)


class Threshold(Module):
    """`functional.threshold` as a module."""

    def __init__(self, threshold: float, value: float, inplace: bool = False) -> None:
        self.threshold = threshold
        self.value = value
        self.inplace = inplace

    def forward(self, input: Array) -> Array:
        return functional.threshold(
            input, threshold=self.threshold, value=self.value, inplace=self.inplace
        )


class GLU(Module):
    """`functional.glu` as a module."""

    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, input: Array) -> Array:
        return functional.glu(input, dim=self.dim)


class PixelShuffle(Module):
    """`functional.pixel_shuffle` as a module."""

    def __init__(self, upscale_factor: int) -> None:
        self.upscale_factor = upscale_factor

    def forward(self, input: Array) -> Array:
        return functional.pixel_shuffle(input, upscale_factor=self.upscale_factor)


class PixelUnshuffle(Module):
    """`functional.pixel_unshuffle` as a module."""

    def __init__(self, downscale_factor: int) -> None:
        self.downscale_factor = downscale_factor

    def forward(self, input: Array) -> Array:
        return functional.pixel_unshuffle(input, downscale_factor=self.downscale_factor)


class Softmin(Module):
    """`functional.softmin` as a module."""

    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, input: Array) -> Array:
        return functional.softmin(input, dim=self.dim)


class PReLU(Module):
    """`functional.prelu`, with slopes that are trained."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.num_parameters = num_parameters
        self.weight = Parameter(full((num_parameters,), float(init), dtype=dtype, device=device))

    def forward(self, input: Array) -> Array:
        return functional.prelu(input, self.weight)


class Dropout1d(Dropout):
    """`functional.dropout1d` as a module."""

    def forward(self, input: Array) -> Array:
        return functional.dropout1d(input, self.p, self.training, self.inplace)


class Dropout2d(Dropout):
    """`functional.dropout2d` as a module."""

    def forward(self, input: Array) -> Array:
        return functional.dropout2d(input, self.p, self.training, self.inplace)


class Dropout3d(Dropout):
    """`functional.dropout3d` as a module."""

    def forward(self, input: Array) -> Array:
        return functional.dropout3d(input, self.p, self.training, self.inplace)
