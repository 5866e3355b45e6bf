"""The parts of PyTorch that compare a device's name in Python, or go to CUDA with no name."""

from __future__ import annotations

import importlib
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from winesap.torch._adapters import replace
from winesap.torch._adapters.imports import when_imported
from winesap.torch._device.memory import NAME
from winesap.torch._redirect.names import DeviceName, TrueKeyName, renamed


def _scaling_here(theirs: Any) -> Any:
    def init(scaler: Any, device: str | None = NAME, *args: Any, **kwargs: Any) -> None:
        theirs(scaler, renamed(device), *args, **kwargs)

    return init


def _redirect_amp() -> None:
    """`autocast` itself ends in built-in functions."""
    torch.cuda.amp.common.amp_definitely_not_available = lambda: False
    torch.get_autocast_gpu_dtype = lambda: torch.get_autocast_dtype(NAME)
    torch.set_autocast_gpu_dtype = lambda dtype: torch.set_autocast_dtype(NAME, dtype)
    replace(torch.amp.GradScaler, "__init__", _scaling_here)
    replace(
        torch.amp.autocast_mode,
        "_cast",
        lambda theirs: lambda value, device_type, dtype: theirs(value, renamed(device_type), dtype),
    )


def _restore(storage: Any, location: str) -> Any:
    here = renamed(location)
    return None if here == location else torch.serialization.default_restore_location(storage, here)


def _with_renamed_keys(theirs: Any) -> Any:
    """What the script saves is tagged with the true name, and it maps that from `cuda:0`."""

    def get_restore_location(map_location: Any) -> Any:
        if isinstance(map_location, dict):
            map_location = {renamed(old): new for old, new in map_location.items()} | map_location
        return theirs(map_location)

    return get_restore_location


def _redirect_loading() -> None:
    # Before PyTorch's rules for CUDA and MPS, and the device's own.
    torch.serialization.register_package(18, lambda storage: None, _restore)
    replace(torch.serialization, "_get_restore_location", _with_renamed_keys)


def _on_one_device(theirs: Any) -> Any:
    def init(
        self: Any, module: Any, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        theirs(self, module, [0], 0, dim)

    return init


def _scatter_to_one(inputs: Any, kwargs: Any, *args: Any, **options: Any) -> Any:
    """PyTorch's own is built only with CUDA."""
    inputs, kwargs = tree_map_only(torch.Tensor, lambda x: x.to(NAME), (inputs, kwargs or {}))
    return (inputs,), (kwargs,)


def _apply_on_one_device(theirs: Any) -> Any:
    def data_parallel(
        module: Any,
        inputs: Any,
        device_ids: Any = None,
        output_device: Any = None,
        dim: int = 0,
        module_kwargs: Any = None,
    ) -> Any:
        return theirs(module, inputs, [0], 0, dim, module_kwargs)

    return data_parallel


def _redirect_data_parallel() -> None:
    module: Any = importlib.import_module("torch.nn.parallel.data_parallel")
    module._get_available_device_type = lambda: NAME
    module.scatter_kwargs = _scatter_to_one
    replace(module.DataParallel, "__init__", _on_one_device)
    replace(module, "data_parallel", _apply_on_one_device)


def _profiling_here(theirs: Any) -> Any:
    """`torch.profiler` ends in this class."""

    def init(*args: Any, use_cuda: bool = False, use_device: Any = None, **options: Any) -> None:
        theirs(*args, use_device=NAME if use_cuda else renamed(use_device), **options)

    return init


def _write_names_as_strings(representer: Any) -> None:
    """PyYAML goes by the exact type, and scripts save their settings with it."""
    for owner in (representer.SafeRepresenter, representer.Representer):
        for kind in (DeviceName, TrueKeyName):
            owner.add_representer(kind, lambda dumper, x: dumper.represent_str(str.__str__(x)))


def apply() -> None:
    _redirect_amp()
    _redirect_loading()
    _redirect_data_parallel()
    replace(torch.autograd.profiler.profile, "__init__", _profiling_here)
    when_imported("yaml.representer", _write_names_as_strings)
