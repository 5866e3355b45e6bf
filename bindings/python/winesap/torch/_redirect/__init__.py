"""Runs code that was written for `cuda` or `mps` on the device.

Those names mean the device for everybody. But only the script is told that CUDA and MPS are there.
PyTorch and the libraries of `askers.py` would act on that by running code for the real ones.
"""

from __future__ import annotations

import importlib
import sys

from winesap.torch._device.module import get_device_name

# Each has an `apply`. They are imported only when they are needed.
_PARTS = ("arguments", "tensors", "modules", "subsystems", "dynamo", "children")

_is_redirected = False


def is_redirected() -> bool:
    return _is_redirected


def redirect_quietly() -> None:
    global _is_redirected
    if _is_redirected:
        return
    _is_redirected = True
    for part in _PARTS:
        importlib.import_module(f"{__name__}.{part}").apply()
    importlib.import_module("winesap.torch._distributed.job").export_place()


def redirect() -> None:
    """Makes `cuda` and `mps` mean the winesap device, in this process and its children, for good.

    Call it before any code that picks a device. `python -m winesap.torch script.py` does so.
    """
    if not _is_redirected:
        print(f"winesap: cuda and mps run on {get_device_name()}", file=sys.stderr)
        redirect_quietly()
