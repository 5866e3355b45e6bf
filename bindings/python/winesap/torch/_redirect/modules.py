"""`torch.cuda`, `torch.mps` and their `torch.backends`, mapped onto `torch.winesap`."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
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


def _answer(owner: Any, name: str, to_script: Any, to_others: Any) -> None:
    def answer(is_script: bool) -> Any:
        return to_script if is_script else to_others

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
    public = {name: x for name, x in vars(module).items() if not name.startswith("_")}
    return {name: x for name, x in public.items() if not inspect.ismodule(x)}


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


def _device_count() -> int:
    """Each rank on this machine expects a device with its number."""
    return int(environ.get("OMPI_COMM_WORLD_LOCAL_SIZE") or environ.get("LOCAL_WORLD_SIZE") or 1)


def _redirect_cuda() -> None:
    cuda = torch.cuda
    owners = (cuda, cuda.memory, cuda.random, cuda.streams, cuda.graphs)
    _forward(owners, _shared())
    _forward(owners, {"make_graphed_callables": lambda callables, *args, **kwargs: callables})
    _forward(owners, {"CUDAGraph": _Graph, "graph": _Graph})
    _idle(owners, "init ipc_collect set_device set_sync_debug_mode", "device device_of")
    _idle(owners, "set_per_process_memory_fraction _set_allocator_settings")
    _idle([cuda.nvtx], "mark range_end range_pop range_push range_start", "range")
    _idle([cuda.profiler], "start stop", "profile")
    _idle([torch.autograd.profiler], "", "emit_nvtx")
    runtime = SimpleNamespace(cudaProfilerStart=lambda: 0, cudaProfilerStop=lambda: 0)
    _put([cuda], "cudart", lambda: runtime)
    _answer(cuda, "is_available", True, False)
    _answer(cuda, "is_initialized", True, False)
    _answer(cuda, "device_count", _device_count(), 0)
    _answer(cuda, "current_device", 0, 0)
    _answer(cuda, "is_bf16_supported", True, True)
    _answer(cuda, "is_tf32_supported", False, False)
    _answer(cuda, "is_current_stream_capturing", False, False)
    _answer(cuda, "get_device_capability", _CAPABILITY, _CAPABILITY)
    _answer(torch.backends.cuda, "is_built", True, False)
    _answer(torch.backends.cudnn.m, "is_available", True, False)
    _answer(torch.backends.cudnn.m, "version", _CUDNN_VERSION, None)
    cuda._lazy_init = _refuse_cuda


def _redirect_mps() -> None:
    mps, backend = torch.mps, torch.backends.mps
    _forward([mps], _shared() | {"current_allocated_memory": module.memory_allocated})
    _idle([mps], "set_per_process_memory_fraction")
    _idle([mps.profiler], "start stop", "profile")
    _answer(mps, "device_count", 1, 0)
    for owner, name in [(mps, "is_available"), (backend, "is_available"), (backend, "is_built")]:
        _answer(owner, name, True, False)
    for name in ("is_macos_or_newer", "is_macos13_or_newer"):
        _answer(backend, name, True, True)


def apply() -> None:
    _redirect_cuda()
    _redirect_mps()
