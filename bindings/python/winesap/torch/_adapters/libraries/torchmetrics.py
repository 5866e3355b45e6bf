"""Keeps the metrics that count pairs of classes from cutting a training step."""

from __future__ import annotations

from typing import Any

import torch

from winesap.torch._adapters import adapts, replace
from winesap.torch._device.memory import is_ours


@adapts("torchmetrics.utilities.data")
def _count_without_reading(module: Any) -> None:
    """`torch.bincount` must read the largest value. Here the number of bins is known."""

    def wrap(theirs: Any) -> Any:
        def bincount(x: Any, minlength: int | None = None) -> Any:
            if minlength is None or not is_ours(x):
                return theirs(x, minlength)
            bins = x.reshape(-1).long()
            return bins.new_zeros(minlength).index_add(0, bins, torch.ones_like(bins))

        return bincount

    replace(module, "_bincount", wrap, takes=["x", "minlength"])
