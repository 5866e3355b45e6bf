"""Whether a library is meant to use the device."""

from __future__ import annotations

import os

import torch

from winesap.torch._device.memory import NAME


def is_automatic() -> bool:
    """Whether a library that is left to choose a device takes this one."""
    return os.environ.get("WINESAP_TORCH_AUTO", "1") != "0"


def is_named(device: object) -> bool:
    """Whether this is the device's name or its `torch.device`, with an index or without."""
    return isinstance(device, str | torch.device) and str(device).partition(":")[0] == NAME
