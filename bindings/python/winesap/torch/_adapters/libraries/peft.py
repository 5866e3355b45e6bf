"""PEFT loads adapters onto CUDA or MPS if it can, and else onto `torch.accelerator`."""

from __future__ import annotations

from typing import Any

from winesap.torch._adapters import adapts, replace
from winesap.torch._adapters.choice import default_device_type


@adapts("peft.utils.other")
def _choose(module: Any) -> None:
    replace(module, "infer_device", lambda theirs: lambda: default_device_type())
