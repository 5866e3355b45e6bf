"""Whether a library is meant to use the device."""

from __future__ import annotations

import os

import torch

from winesap.torch._device.memory import NAME
from winesap.torch._redirect import is_redirected


def is_automatic() -> bool:
    """Whether a library that is left to choose a device takes this one.

    Under the launcher it always does, as the CUDA or MPS that it would choose means this device.
    """
    return os.environ.get("WINESAP_TORCH_AUTO", "1") != "0" or is_redirected()


def is_named(device: object) -> bool:
    """Whether this name or `torch.device` means the device, as "cuda" does under the launcher."""
    try:
        return isinstance(device, str | torch.device) and torch.device(device).type == NAME
    except RuntimeError:
        return False


def built_in_accelerator() -> str | None:
    """The one that `torch.accelerator` would name, had the device not taken its place."""
    present = {"cuda": torch.cuda, "xpu": torch.xpu, "mps": torch.backends.mps}
    return next((name for name, module in present.items() if module.is_available()), None)


def default_device_type() -> str:
    """For a library that would ask `torch.accelerator`."""
    return NAME if is_automatic() else built_in_accelerator() or "cpu"


def accelerate_takes_device() -> bool:
    """Hugging Face's accelerate has a variable of its own, which comes first."""
    named = os.environ.get("ACCELERATE_TORCH_DEVICE")
    return is_automatic() if named is None else is_named(named)
