"""Normalization layers."""

from __future__ import annotations

from typing import ClassVar

from winesap._array import Array, Variable
from winesap._core import DType
from winesap._creation import full
from winesap._devices import DeviceLike
from winesap._dtypes import DTypeLike
from winesap._shapes import Ints, as_ints
from winesap.errors import ShapeError, UsageError
from winesap.nn import functional
from winesap.nn._module import Module, Parameter


def _filled(
    wanted: bool, shape: Ints, value: float, device: DeviceLike | None, dtype: DTypeLike | None
) -> Parameter | None:
    return Parameter(full(shape, value, dtype=dtype, device=device)) if wanted else None


class _BatchNorm(Module):
    _ranks: ClassVar[tuple[int, ...]]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        if not isinstance(momentum, int | float):
            raise UsageError(f"{type(self).__name__}: the momentum must be a number")
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.weight = _filled(affine, num_features, 1.0, device, dtype)
        self.bias = _filled(affine, num_features, 0.0, device, dtype)

        def buffer(shape: Ints, value: float, kind: DTypeLike | None) -> Variable | None:
            return (
                Variable(full(shape, value, dtype=kind, device=device))
                if track_running_stats
                else None
            )

        self.running_mean = buffer(num_features, 0.0, dtype)
        self.running_var = buffer(num_features, 1.0, dtype)
        self.num_batches_tracked = buffer((), 0, DType.int64)

    def forward(self, input: Array) -> Array:
        if input.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise ShapeError(f"{type(self).__name__}: {input.shape} does not have {ranks} axes")
        state = self.running_mean, self.running_var, self.weight, self.bias
        from_batch = self.training or self.running_mean is None
        output = functional.batch_norm(input, *state, from_batch, self.momentum, self.eps)
        if self.training and self.num_batches_tracked is not None:
            self.num_batches_tracked.assign(self.num_batches_tracked + 1)
        return output


class BatchNorm1d(_BatchNorm):
    """Normalizes each channel of [batch, channels] or [batch, channels, length]."""

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Normalizes each channel of [batch, channels, height, width]."""

    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """Normalizes each channel of [batch, channels, depth, height, width]."""

    _ranks = (5,)


class LayerNorm(Module):
    """Gives the last axes a mean of 0 and a variance of 1, and then scales and shifts them."""

    def __init__(
        self,
        normalized_shape: Ints,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.normalized_shape, self.eps = tuple(as_ints(normalized_shape)), eps
        self.weight = _filled(elementwise_affine, normalized_shape, 1.0, device, dtype)
        self.bias = _filled(elementwise_affine and bias, normalized_shape, 0.0, device, dtype)

    def forward(self, input: Array) -> Array:
        return functional.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class RMSNorm(Module):
    """Gives the last axes a root mean square of 1, and then scales them."""

    def __init__(
        self,
        normalized_shape: Ints,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.normalized_shape, self.eps = tuple(as_ints(normalized_shape)), eps
        self.weight = _filled(elementwise_affine, normalized_shape, 1.0, device, dtype)

    def forward(self, input: Array) -> Array:
        return functional.rms_norm(input, self.normalized_shape, self.weight, self.eps)


class GroupNorm(Module):
    """Normalizes each sample over each group of channels, and scales and shifts each channel."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.num_groups, self.num_channels, self.eps = num_groups, num_channels, eps
        self.weight = _filled(affine, num_channels, 1.0, device, dtype)
        self.bias = _filled(affine, num_channels, 0.0, device, dtype)

    def forward(self, input: Array) -> Array:
        return functional.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)
