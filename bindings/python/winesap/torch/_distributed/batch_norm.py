"""`SyncBatchNorm`, whose own form is made of kernels that only CUDA has."""

from __future__ import annotations

import importlib
from types import SimpleNamespace
from typing import Any

import torch

from winesap.torch._device.memory import is_ours


class _StackOverRanks(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, own: Any, group: Any) -> Any:
        context.group, rows = group, own.new_empty(group.size(), *own.shape)
        group._allgather_base(rows, own).wait()
        return rows

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        own = gradient.new_empty(gradient.shape[1:])
        context.group._reduce_scatter_base(own, gradient).wait()
        return own, None


def _moments(x: Any, group: Any) -> tuple[Any, Any, Any]:
    """The count, mean and variance of each channel on all ranks. A rank's batch may be empty."""
    axes, count = [0, *range(2, x.ndim)], x.numel() // x.shape[1]
    mean = x.sum(axes, keepdim=True) / max(count, 1)
    squares = (x - mean).square().sum(axes, keepdim=True)
    own = torch.stack([mean.new_zeros(mean.shape) + count, mean, squares])
    counts, means, sums = _StackOverRanks.apply(own, group).unbind(1)
    total = counts.sum(0)
    mean = (counts * means).sum(0) / total
    return total, mean, (sums + counts * (means - mean).square()).sum(0) / total


def _normalize(x: Any, weight: Any, bias: Any, *details: Any) -> Any:
    running_mean, running_variance, epsilon, momentum, group, _ = details
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    count, mean, variance = _moments(wide, group)
    if running_mean is not None:
        with torch.no_grad():
            unbiased = variance * count / (count - 1)
            for running, now in ((running_mean, mean), (running_variance, unbiased)):
                running.copy_(running * (1 - momentum) + now.view(-1) * momentum)
    result = (wide - mean) * (variance + epsilon).rsqrt()
    if weight is not None:
        result = result * weight.view(mean.shape)
    if bias is not None:
        result = result + bias.view(mean.shape)
    return result.to(x.dtype)


def apply() -> None:
    module: Any = importlib.import_module("torch.nn.modules.batchnorm")
    theirs, ours = module.sync_batch_norm, torch._disable_dynamo(_normalize)

    def normalize(x: Any, *args: Any) -> Any:
        return (ours if is_ours(x) else theirs.apply)(x, *args)

    module.sync_batch_norm = SimpleNamespace(apply=normalize)
