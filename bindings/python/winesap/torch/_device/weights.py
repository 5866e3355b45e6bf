"""The parameters that optimizers train. Work that is free of them may be a process's setup."""

from __future__ import annotations

import functools
import weakref
from typing import Any

import torch
from torch.nn.parameter import is_lazy

_optimizers: weakref.WeakSet[Any] = weakref.WeakSet()


def note_optimizer(optimizer: Any) -> None:
    _optimizers.add(optimizer)


def trained_weights() -> list[Any]:
    """Those of a lazy module have no storage until its first pass."""
    if not _optimizers:
        return []
    groups = (group for optimizer in list(_optimizers) for group in optimizer.param_groups)
    return [x for group in groups for x in group["params"] if x.requires_grad and not is_lazy(x)]


def apply() -> None:
    theirs = torch.optim.Optimizer.add_param_group

    @functools.wraps(theirs)
    def add_param_group(optimizer: Any, param_group: dict[str, Any]) -> None:
        theirs(optimizer, param_group)
        note_optimizer(optimizer)

    torch.optim.Optimizer.add_param_group = add_param_group
