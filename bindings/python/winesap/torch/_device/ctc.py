"""`ctc_loss`, with its lengths as data.

PyTorch would read them, and pass them on as numbers. Each batch would then be another program.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

aten = torch.ops.aten
Lengths: TypeAlias = Tensor | Sequence[int]

_NONE, _MEAN = 0, 1


def _as_vector(lengths: Lengths) -> Tensor:
    if not isinstance(lengths, Tensor):
        return torch.tensor(lengths, dtype=torch.int64, device="cpu")
    if lengths.is_floating_point() or lengths.dtype is torch.bool:
        raise RuntimeError(f"ctc_loss: the lengths must be integral, and are {lengths.dtype}")
    return lengths.reshape(-1).long()


def _padded(targets: Tensor, lengths: Tensor) -> Tensor:
    """From all targets in one row to a row for each. Its shape takes a read of the lengths."""
    counts = lengths.cpu()
    if counts.sum() != len(targets) or counts.min() < 0:
        raise RuntimeError(
            f"ctc_loss: the targets are concatenated, so their {len(targets)} labels must be the "
            f"sum of the target lengths {counts.tolist()}"
        )
    places = (counts.cumsum(0) - counts)[:, None] + torch.arange(int(counts.max()), device="cpu")
    return targets[places.clamp(max=len(targets) - 1)]


def _ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: int = _MEAN,
    zero_infinity: bool = False,
) -> Tensor:
    if log_probs.numel() == 0:
        raise RuntimeError("ctc_loss: log_probs must not be empty")
    is_batched = log_probs.ndim != 2
    lengths = _as_vector(input_lengths), _as_vector(target_lengths)
    targets = _padded(targets, lengths[1]) if targets.ndim == 1 else targets
    targets, *lengths_here = (x.to(log_probs.device) for x in (targets, *lengths))
    batch = log_probs if is_batched else log_probs.unsqueeze(1)
    losses: Tensor = aten._ctc_loss.Tensor(batch, targets, *lengths_here, blank, zero_infinity)[0]
    if zero_infinity:
        losses = losses.masked_fill(losses.isposinf(), 0)
    if reduction == _NONE:
        return losses if is_batched else losses.squeeze(0)
    return (losses / lengths_here[1].clamp(min=1)).mean() if reduction == _MEAN else losses.sum()


def _run(op: Any) -> Callable[..., Tensor]:
    def run(log_probs: Tensor, *args: Any) -> Any:
        if log_probs.device.type == "cpu":
            on_cpu = (x.cpu() if isinstance(x, Tensor) else x for x in args)
            return op(log_probs, *on_cpu)
        return _ctc_loss(log_probs, *args)

    return run


# By op and dispatch key.
OVERRIDES = {
    (op, key): _run(op)
    for op in (aten.ctc_loss.IntList, aten.ctc_loss.Tensor)
    for key in ("PrivateUse1", "AutogradPrivateUse1")
}
