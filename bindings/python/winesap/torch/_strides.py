"""The order in which the axes of PyTorch's tensors lie in memory."""

from __future__ import annotations

from collections.abc import Sequence

import torch


def memory_order(shape: Sequence[int], strides: Sequence[int]) -> list[int]:
    """The axes, from the outermost. Those of a tensor that repeats elements stay as they are."""
    axes = range(len(shape))
    if any(n > 1 and stride == 0 for n, stride in zip(shape, strides, strict=True)):
        return list(axes)
    return sorted(axes, key=lambda axis: (-strides[axis], shape[axis] <= 1))


def order_of(tensor: torch.Tensor) -> list[int]:
    return memory_order(tensor.shape, tensor.stride())


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def dense_strides(shape: Sequence[int], order: Sequence[int]) -> tuple[int, ...]:
    strides, step = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


def span(shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> int:
    """The length of the shortest storage that holds the elements."""
    reach = sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
    return offset + reach + 1 if all(shape) else 0
