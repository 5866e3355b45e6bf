"""Renames the device in the arguments of PyTorch's built-in functions, which all others end in.

See src/pytorch/interception.hpp. A call that names no other device runs none of this.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import BuiltinFunctionType
from typing import Any

import torch

from winesap import _core
from winesap._core import TorchTrigger
from winesap.torch._device.memory import NAME
from winesap.torch._redirect.askers import asking_module, script_modules
from winesap.torch._redirect.names import renamed

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
Rewrite = Callable[[object, tuple[Any, ...], dict[str, Any]], Arguments]

# These take a device, and have no schema that says so.
_WITHOUT_SCHEMA = {"asarray", "nested_tensor", "new", "new_tensor"}


def _is_scripts_choice() -> bool:
    """`Module.to` and the layers only pass on what they were given."""
    module = asking_module(2)
    return script_modules[module] or module.startswith("torch.nn.modules.")


def _rename_keyword(owner: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    return args, kwargs | {"device": renamed(kwargs["device"], _is_scripts_choice())}


def _rename_first(owner: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    is_script = _is_scripts_choice()
    if "device" in kwargs:
        return args, kwargs | {"device": renamed(kwargs["device"], is_script)}
    return (*(renamed(x, is_script) for x in args[:1]), *args[1:]), kwargs


def _rename_stream(owner: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    """Of three arguments, the first is a stream's number."""
    return (args, kwargs) if len(args) == 3 else _rename_first(owner, args, kwargs)


def _rename_type_and_index(
    owner: object, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Arguments:
    is_script = _is_scripts_choice()
    kind = renamed(args[0] if args else kwargs.get("type"))
    if isinstance(kind, str) and not kind.startswith(NAME):
        return args, kwargs
    named = {name: renamed(x, is_script) for name, x in kwargs.items()}
    return tuple(renamed(x, is_script) for x in args), named


def _rename_autocast_device(
    owner: object, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Arguments:
    """With no device, CUDA is meant."""
    if "device_type" in kwargs:
        return args, kwargs | {"device_type": renamed(kwargs["device_type"])}
    if args and isinstance(args[0], str):
        return (renamed(args[0]), *args[1:]), kwargs
    return (NAME, *args), kwargs


def _names_taking_a_device() -> set[str]:
    return _WITHOUT_SCHEMA | {
        schema.name.removeprefix("aten::")
        for schema in torch._C._jit_get_all_schemas()
        if schema.name.startswith("aten::") and "Device" in str(schema)
    }


def _factories(names: Iterable[str]) -> set[Any]:
    homes = (torch._C._VariableFunctions, torch._C._fft, torch._C._nested)
    found = (getattr(home, name, None) for home in homes for name in names)
    return {x for x in found if isinstance(x, BuiltinFunctionType)}


def apply() -> None:
    plain = ("cpu", "meta", NAME, f"{NAME}:0")
    usual = frozenset((0, *plain, *map(torch.device, plain)))

    def intercept(targets: Iterable[Any], rewrite: Rewrite, trigger: TorchTrigger) -> None:
        for target in targets:
            _core.intercept_torch_calls(target, rewrite, trigger, usual, torch.device)

    names, methods = _names_taking_a_device(), vars(torch._C.TensorBase)
    makers = [methods[name] for name in names if name.startswith("new") and name in methods]
    intercept([*_factories(names), *makers], _rename_keyword, TorchTrigger.device_keyword)
    movers = [methods["to"], methods["pin_memory"], methods["is_pinned"], torch._C._nn._parse_to]
    makers = [torch._C.Generator, torch._C.Event]
    intercept(movers + makers, _rename_first, TorchTrigger.any_argument)
    intercept([torch._C.Stream], _rename_stream, TorchTrigger.any_argument)
    intercept([torch.device], _rename_type_and_index, TorchTrigger.any_argument)
    with_device = [torch.get_autocast_dtype, torch.set_autocast_dtype]
    intercept(with_device, _rename_autocast_device, TorchTrigger.any_argument)
    with_default = [torch.is_autocast_enabled, torch.set_autocast_enabled]
    intercept(with_default, _rename_autocast_device, TorchTrigger.always)
