"""`torch.cuda`, `torch.mps` and their `torch.backends`, mapped onto `torch.winesap`."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import environ
from types import SimpleNamespace
from typing import Any, NoReturn

import torch

from winesap.errors import UsageError
from winesap.torch._device import module
from winesap.torch._redirect.askers import is_script_asking
from winesap.torch._redirect.names import renamed

# Scripts ask for these to learn whether bfloat16 and fused attention exist. They are an A100's.
_CAPABILITY = (8, 0)
_CUDNN_VERSION = 90000
_VISIBLE_AT_START = environ.get("CUDA_VISIBLE_DEVICES")

# What has been put in place, for Dynamo, by id. The questions have constant answers, given
# whether the script is asking. The idle functions and contexts do nothing.
replacements: dict[int, Any] = {}
questions: dict[Any, Callable[..., Any]] = {}
idle_functions: set[Any] = set()
idle_contexts: set[Any] = set()


def _put(owners: Sequence[Any], name: str, ours: Any) -> Any:
    """Dynamo refuses to find one function under two names, so each name gets its own."""
    holders = [owner for owner in owners if hasattr(owner, name)]
    if holders and inspect.isfunction(ours):
        functools.update_wrapper(ours, getattr(holders[0], name))
    for holder in holders:
        setattr(holder, name, ours)
    if callable(ours):
        replacements[id(ours)] = ours
    return ours


def _for_any_index(ours: Callable[..., Any]) -> Callable[..., Any]:
    names = list(inspect.signature(ours).parameters)
    place = names.index("device") if "device" in names else None

    def call(*args: Any, **kwargs: Any) -> Any:
        if "device" in kwargs:
            kwargs["device"] = renamed(kwargs["device"])
        elif place is not None and place < len(args):
            args = (*args[:place], renamed(args[place]), *args[place + 1 :])
        return ours(*args, **kwargs)

    return call


def _forward(owners: Sequence[Any], members: Mapping[str, Any]) -> None:
    for name, ours in members.items():
        if any(hasattr(owner, name) for owner in owners):
            _put(owners, name, _for_any_index(ours) if inspect.isfunction(ours) else ours)


def _answer(owner: Any, name: str, ours: Callable[[], Any], otherwise: Any = ...) -> None:
    """If there is an `otherwise`, all but the script get that."""

    def answer(is_script: bool) -> Any:
        return ours() if is_script or otherwise is ... else otherwise

    questions[_put([owner], name, lambda *args, **kwargs: answer(is_script_asking()))] = answer


class _IdleContext(contextlib.nullcontext[None], contextlib.ContextDecorator):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()


def _idle(owners: Sequence[Any], functions: str, contexts: str = "") -> None:
    for name in functions.split():
        idle_functions.add(_put(owners, name, lambda *args, **kwargs: None))
    for name in contexts.split():
        idle_contexts.add(_put(owners, name, type(name, (_IdleContext,), {})))


def _shared() -> dict[str, Any]:
    work_as_they_are = ("OutOfMemoryError", "StreamContext", "amp", "memory", "random")
    return {name: getattr(module, name) for name in module.__all__ if name not in work_as_they_are}


@dataclass(frozen=True)
class Properties(module.DeviceProperties):
    major: int = _CAPABILITY[0]
    minor: int = _CAPABILITY[1]


def _properties(device: object = None) -> Properties:
    return Properties(**vars(module.get_device_properties()))


def _refuse_cuda() -> NoReturn:
    """PyTorch calls this before any use of CUDA itself."""
    raise UsageError(
        "this call needs CUDA itself, and cuda now means the winesap device. If a library has made "
        "it, name that in WINESAP_TORCH_NO_CUDA, and it will be told that there is no CUDA."
    )


class _Graph:
    def __new__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise UsageError(
            "the winesap device has no CUDA graphs; turn them off, as it replays each step as one "
            "program anyway"
        )


def _is_hidden() -> bool:
    """Whether the script has hidden CUDA from itself, as some do for an option such as `--cpu`."""
    visible = environ.get("CUDA_VISIBLE_DEVICES")
    return visible in ("", "-1") and visible != _VISIBLE_AT_START


def _device_count() -> int:
    """Each rank on this machine expects a device with its number."""
    ranks = environ.get("OMPI_COMM_WORLD_LOCAL_SIZE") or environ.get("LOCAL_WORLD_SIZE")
    return 0 if _is_hidden() else int(ranks or 1)


def _redirect_cuda() -> None:
    cuda = torch.cuda
    owners = (cuda, cuda.memory, cuda.random, cuda.streams, cuda.graphs)
    _forward(owners, _shared() | {"CUDAGraph": _Graph, "graph": _Graph})
    _forward(owners, {"make_graphed_callables": lambda callables, *args, **kwargs: callables})
    _idle(owners, "set_device set_sync_debug_mode _set_allocator_settings", "device device_of")
    _answer(cuda, "is_available", lambda: not _is_hidden(), otherwise=False)
    _answer(cuda, "is_initialized", lambda: True, otherwise=False)
    _answer(cuda, "device_count", _device_count, otherwise=0)
    _answer(cuda, "get_device_capability", lambda: _CAPABILITY)
    _answer(cuda, "get_device_properties", _properties)
    for name in ("current_device", "is_bf16_supported", "is_current_stream_capturing"):
        _answer(cuda, name, getattr(module, name))
    _answer(torch.backends.cuda, "is_built", lambda: True, otherwise=False)
    _answer(torch.backends.cudnn.m, "is_available", lambda: True, otherwise=False)
    _answer(torch.backends.cudnn.m, "version", lambda: _CUDNN_VERSION, otherwise=None)
    cuda._lazy_init = _refuse_cuda


def _redirect_mps() -> None:
    mps, backend = torch.mps, torch.backends.mps
    memory = {
        "current_allocated_memory": module.memory_allocated,
        "driver_allocated_memory": module.memory_reserved,
        "recommended_max_memory": lambda: module.get_device_properties().total_memory,
    }
    _forward([mps], _shared() | memory)
    _answer(backend, "get_name", module.get_device_name)
    _answer(mps, "device_count", lambda: 1, otherwise=0)
    _answer(mps, "is_available", lambda: True, otherwise=False)
    for name in ("is_available", "is_built"):
        _answer(backend, name, lambda: True, otherwise=False)
    for name in ("is_macos_or_newer", "is_macos13_or_newer"):
        _answer(backend, name, lambda: True)


def _ignore_vendors_profilers() -> None:
    """Their marks are for Nsight, Instruments and the viewer of CUDA's allocator."""
    _idle([torch.cuda.nvtx], "mark range_end range_pop range_push range_start", "range")
    _idle([torch.cuda.profiler], "start stop", "profile")
    _idle([torch.cuda.memory], "_dump_snapshot _record_memory_history")
    _idle([torch.mps.profiler], "start stop", "profile")
    _idle([torch.autograd.profiler], "", "emit_nvtx")
    runtime = SimpleNamespace(cudaProfilerStart=lambda: 0, cudaProfilerStop=lambda: 0)
    _put([torch.cuda], "cudart", lambda: runtime)


def apply() -> None:
    _redirect_cuda()
    _redirect_mps()
    _ignore_vendors_profilers()
    # Only old scripts still ask so.
    torch.has_cuda = torch.has_mps = True
