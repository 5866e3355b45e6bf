"""`torch.winesap`, with the names of `torch.cuda`. There is one device, whatever its number."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

from winesap import _core
from winesap._core import DType
from winesap.errors import OutOfMemoryError
from winesap.torch._device import amp
from winesap.torch._device import generators as random
from winesap.torch._device import usage as memory
from winesap.torch._device.generators import (
    default_generators,
    get_rng_state,
    get_rng_state_all,
    initial_seed,
    manual_seed,
    manual_seed_all,
    seed,
    seed_all,
    set_rng_state,
    set_rng_state_all,
)
from winesap.torch._device.memory import home
from winesap.torch._device.streams import (
    Event,
    Stream,
    StreamContext,
    current_stream,
    default_stream,
    set_stream,
    stream,
    synchronize,
)
from winesap.torch._device.usage import (
    empty_cache,
    get_per_process_memory_fraction,
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    memory_stats,
    memory_stats_as_nested_dict,
    memory_summary,
    reset_accumulated_memory_stats,
    reset_peak_memory_stats,
    set_per_process_memory_fraction,
)

__all__ = [
    "Event",
    "OutOfMemoryError",
    "Stream",
    "StreamContext",
    "amp",
    "current_device",
    "current_stream",
    "default_generators",
    "default_stream",
    "device",
    "device_count",
    "device_of",
    "empty_cache",
    "get_amp_supported_dtype",
    "get_device_name",
    "get_device_properties",
    "get_per_process_memory_fraction",
    "get_rng_state",
    "get_rng_state_all",
    "init",
    "initial_seed",
    "ipc_collect",
    "is_available",
    "is_bf16_supported",
    "is_current_stream_capturing",
    "is_initialized",
    "is_tf32_supported",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
    "random",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_per_process_memory_fraction",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "stream",
    "synchronize",
]

# Without this, checkpointing would not save the random state.
_initialized = True


@dataclass(frozen=True)
class DeviceProperties:
    name: str
    total_memory: int
    multi_processor_count: int
    is_integrated: bool
    driver_version: str


def is_available() -> bool:
    """Always, since without a GPU Winesap has the CPU."""
    return True


def init() -> None:
    home()


def is_initialized() -> bool:
    return True


def _is_in_bad_fork() -> bool:
    return False


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def set_device(device: object) -> None:
    """Does nothing."""


class device(AbstractContextManager[None]):
    """Selects the one device within a `with` block."""

    idx = 0

    def __init__(self, device: object) -> None:
        pass

    def __enter__(self) -> None:
        pass

    def __exit__(self, *details: object) -> None:
        pass


def get_device_name(device: object = None) -> str:
    """What really runs the work."""
    return f"{home().name} ({home().id})"


def get_device_properties(device: object = None) -> DeviceProperties:
    return DeviceProperties(
        name=get_device_name(),
        total_memory=home().memory_bytes,
        multi_processor_count=_core.compute_units(home().id) or os.cpu_count() or 1,
        is_integrated=home().kind != "discrete",
        driver_version=home().driver,
    )


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return _core.supports(home().id, DType.bfloat16)


def is_tf32_supported() -> bool:
    return False


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def is_current_stream_capturing() -> bool:
    """There are no graphs to capture, as the tape replays each step by itself."""
    return False


def ipc_collect() -> None:
    """No memory of the device is shared with other processes."""


device_of = device
# Older names, which scripts still use.
memory_cached, max_memory_cached = memory_reserved, max_memory_reserved
reset_max_memory_allocated = reset_max_memory_cached = reset_peak_memory_stats
