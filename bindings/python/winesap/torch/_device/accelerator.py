"""PyTorch's device-neutral calls: `torch.accelerator`, `torch.Generator`, `Event` and `Stream`.

They ask C++ hooks that a device in Python cannot register. `torch.accelerator` looks up its C++
functions at each call, so those are replaced. The classes stay the same objects, and make
instances of the device's subclasses.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import torch

from winesap import _core
from winesap.errors import OutOfMemoryError
from winesap.torch._device import generators, streams, usage
from winesap.torch._device.memory import NAME, is_carried
from winesap.torch._dtypes import TO_TORCH


def _capability(device: int) -> dict[str, Any]:
    """The dtypes that the device itself computes in."""
    return {"supported_dtypes": {dtype for dtype in TO_TORCH.values() if not is_carried(dtype)}}


_ANSWERS: dict[str, Callable[..., Any]] = {
    "emptyCache": usage.empty_cache,
    "emptyHostCache": lambda: None,
    "getDefaultGenerator": lambda device: generators.default_generators[0],
    "getDeviceCapability": _capability,
    "getDeviceStats": usage.memory_stats_as_nested_dict,
    "getMemoryInfo": usage.mem_get_info,
    "getStream": streams.current_stream,
    "isAllocatorInitialized": lambda: True,
    "resetAccumulatedStats": usage.reset_accumulated_memory_stats,
    "resetPeakStats": usage.reset_peak_memory_stats,
    "setStream": streams.set_stream,
    "synchronizeDevice": streams.synchronize,
}


def _is_here(device: Any) -> bool:
    return device is None or torch.device(device).type == NAME


def _generator(device: Any = None) -> Any:
    return generators.Generator() if device is not None and _is_here(device) else None


def _event(device: Any = None, **options: bool) -> Any:
    return streams.Event(**options) if _is_here(device) else None


def _stream(*args: Any, priority: int = 0, **kwargs: Any) -> Any:
    """It takes a device, or else the three numbers of a stream that exists."""
    if len(args) + len(kwargs) < 3:
        device = args[0] if args else kwargs.get("device")
        return streams.Stream(priority=priority) if _is_here(device) else None
    given = dict(zip(("stream_id", "device_index", "device_type"), args, strict=False)) | kwargs
    is_here = given.get("device_type") == streams.DEVICE_TYPE
    return streams.Stream(stream_id=given["stream_id"]) if is_here else None


def _construct_by(kind: type, make: Callable[..., Any]) -> None:
    """`make` gives None for another device."""

    def rewrite(wanted: type, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        made = make(*args, **kwargs) if wanted is kind else None
        return (args, kwargs) if made is None else made

    _core.intercept_torch_calls(kind, rewrite, _core.TorchTrigger.always, set(), torch.device)


def _fork_this_generator_by_default() -> None:
    """Older releases fork CUDA's unless told otherwise, and newer ones the accelerator's."""
    fork = inspect.unwrap(torch.random.fork_rng)
    fork.__defaults__ = tuple(NAME if x == "cuda" else x for x in fork.__defaults__)


def apply() -> None:
    for name, answer in _ANSWERS.items():
        if hasattr(torch._C, f"_accelerator_{name}"):
            setattr(torch._C, f"_accelerator_{name}", answer)
    # Scripts that try smaller batches catch PyTorch's.
    OutOfMemoryError.__bases__ += (torch.OutOfMemoryError,)
    _construct_by(torch.Generator, _generator)
    generators.keep_out_of_graphs()
    _fork_this_generator_by_default()
    _construct_by(torch.Event, _event)
    _construct_by(torch.Stream, _stream)
