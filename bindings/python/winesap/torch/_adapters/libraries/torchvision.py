"""Gives torchvision's own ops their kernels on the device."""

from __future__ import annotations

import functools
from typing import Any

import torch

from winesap.torch._adapters import adapts
from winesap.torch._device.dispatch import kernel_for, run_now
from winesap.torch._device.operations import Operation
from winesap.torch._table import TABLE
from winesap.torch._table.vision import add_torchvision_ops

_library = torch.library.Library("torchvision", "IMPL")
_served: set[Any] = set()


@adapts("torchvision")
def _register_kernels(torchvision: Any) -> None:
    add_torchvision_ops()
    for op in {op for op in TABLE if op.namespace == "torchvision"} - _served:
        operation = Operation(op, TABLE[op])
        at_once = functools.partial(run_now, operation)
        kernel = at_once if operation.entry.waits else kernel_for(operation, False)
        _library.impl(op, kernel, "PrivateUse1")
        _served.add(op)
