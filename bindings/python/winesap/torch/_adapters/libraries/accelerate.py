"""accelerate takes the device if it is meant to, whether it asks `torch.accelerator` or a list."""

from __future__ import annotations

import platform
from typing import Any

import torch

from winesap.errors import OutOfMemoryError
from winesap.torch._adapters import adapts, replace
from winesap.torch._adapters.choice import accelerate_takes_device, built_in_accelerator
from winesap.torch._device.memory import NAME, home


@adapts("accelerate.state", entry="PartialState.default_device")
def _choose(module: Any) -> None:
    def wrap_default(theirs: Any) -> Any:
        def default_device(state: Any) -> Any:
            return torch.device(NAME) if accelerate_takes_device() else theirs.fget(state)

        return theirs.getter(default_device)

    def wrap_backend(theirs: Any) -> Any:
        def backend(*args: Any, **kwargs: Any) -> Any:
            if accelerate_takes_device():
                return theirs(*args, **kwargs)
            name = built_in_accelerator()
            return name, name and torch.get_device_module(name)

        return backend

    replace(module.PartialState, "default_device", wrap_default)
    # Releases before 1.16 never ask `torch.accelerator`.
    if hasattr(module, "get_torch_accelerator_backend"):
        replace(module, "get_torch_accelerator_backend", wrap_backend)


@adapts("accelerate.utils.dataclasses")
def _add_compile_backend(module: Any) -> None:
    kind = module.DynamoBackend
    ours: Any = str.__new__(kind, NAME.upper())
    ours._name_ = ours._value_ = NAME.upper()
    replace(kind, "_missing_", lambda theirs: lambda _, x: ours if x == ours else theirs(kind, x))


@adapts("accelerate.utils.memory")
def _shrink_batches_that_do_not_fit(module: Any) -> None:
    def wrap(theirs: Any) -> Any:
        return lambda exception: isinstance(exception, OutOfMemoryError) or theirs(exception)

    replace(module, "should_reduce_batch_size", wrap, takes=["exception"])


def _shares_host_memory() -> bool:
    return home().kind == "cpu" or (home().kind == "metal" and platform.machine() == "arm64")


@adapts("accelerate.utils.modeling")
def _count_shared_memory_once(module: Any) -> None:
    def wrap(theirs: Any) -> Any:
        def get_max_memory(max_memory: Any = None) -> Any:
            room = theirs(max_memory)
            is_measured = max_memory is None and accelerate_takes_device() and 0 in room
            if is_measured and _shares_host_memory():
                room["cpu"] = max(room.get("cpu", 0) - room[0], 0)
            return room

        return get_max_memory

    replace(module, "get_max_memory", wrap, takes=["max_memory"])
