"""stable-baselines3 takes any device that is named, and otherwise CUDA or the CPU."""

from __future__ import annotations

from typing import Any

import torch

from winesap.torch._adapters import adapts, is_automatic, is_named, replace
from winesap.torch._device.memory import NAME


@adapts("stable_baselines3.common.utils", entry="get_device")
def _choose(module: Any) -> None:
    def wrap(theirs: Any) -> Any:
        def get_device(device: Any = "auto") -> Any:
            is_ours = is_named(device) or (device == "auto" and is_automatic())
            return torch.device(NAME) if is_ours else theirs(device)

        return get_device

    replace(module, "get_device", wrap, takes=["device"])
