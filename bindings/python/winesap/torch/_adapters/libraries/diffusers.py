"""diffusers asks `torch.accelerator` once, which may be before the device is there."""

from __future__ import annotations

from typing import Any

import torch

from winesap.torch._adapters import adapts, is_named, replace
from winesap.torch._adapters.choice import built_in_accelerator, default_device_type
from winesap.torch._device.memory import NAME


@adapts("diffusers.utils.torch_utils")
def _choose(module: Any) -> None:
    def wrap(theirs: Any) -> Any:
        return lambda: default_device_type()

    replace(module.TorchDeviceBackend, "_detect_device_type", wrap)
    replace(module, "torch_device", lambda theirs: default_device_type())


@adapts("diffusers.utils.torch_utils")
def _avoid_float64(module: Any) -> None:
    def wrap(theirs: Any) -> Any:
        return theirs | {torch.float64: theirs[torch.float64] | {NAME}}

    replace(module, "_DTYPE_UNSUPPORTED_DEVICES", wrap)


class _DeviceMaps(list[str]):
    """With every name of the device, and that of the accelerator which it has displaced."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or is_named(name) or name == built_in_accelerator()


@adapts("diffusers.pipelines.pipeline_utils")
def _accept_device_map(module: Any) -> None:
    replace(module, "SUPPORTED_DEVICE_MAP", _DeviceMaps)
