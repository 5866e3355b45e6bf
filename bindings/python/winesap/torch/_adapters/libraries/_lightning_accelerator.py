"""The device as an accelerator of Lightning, each of whose four packages has its own base class."""

from __future__ import annotations

import functools
import importlib
from typing import Any

import torch

from winesap.errors import UsageError
from winesap.torch._device import module
from winesap.torch._device.memory import NAME
from winesap.torch._distributed.job import ALONE, shared_place, without_mpirun


def count_devices(devices: Any) -> int:
    """Of a count or a list of indices, either of which may be a string."""
    if devices in ("auto", -1, "-1"):
        return (shared_place() or ALONE).local_size
    if isinstance(devices, str):
        return len(list(filter(str.strip, devices.split(",")))) if "," in devices else int(devices)
    return devices if isinstance(devices, int) else len(devices)


class Accelerator:
    package: str

    @staticmethod
    def name() -> str:
        return NAME

    @staticmethod
    def is_available() -> bool:
        return True

    @staticmethod
    def auto_device_count() -> int:
        return count_devices("auto")

    @staticmethod
    def parse_devices(devices: Any) -> int:
        count = count_devices(devices)
        if count < 1:
            raise UsageError(f"devices={devices!r} names no device; give 1, or 'auto'")
        if count > 1 and shared_place() is None:
            raise UsageError(f"{without_mpirun(count)}. Or pass devices=1, or accelerator='cpu'")
        return count

    @staticmethod
    def get_parallel_devices(devices: Any) -> list[torch.device]:
        """One for each rank of this machine, to which it is the only one."""
        return [torch.device(NAME, 0)] * count_devices(devices)

    def setup_device(self, device: torch.device) -> None:
        if device.type != NAME:
            raise UsageError(f"the accelerator is {NAME}, and the strategy's device is {device}")

    def teardown(self) -> None:
        """Nothing is held."""

    def get_device_stats(self, device: object) -> dict[str, int]:
        return {
            "allocated_bytes.all.current": module.memory_allocated(),
            "allocated_bytes.all.peak": module.max_memory_allocated(),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return _instance, (self.package,)


@functools.cache
def accelerator_class(package: str) -> type:
    base = importlib.import_module(f"{package}.accelerators").Accelerator
    return type("WinesapAccelerator", (Accelerator, base), {"package": package})


def _instance(package: str) -> Any:
    return accelerator_class(package)()
