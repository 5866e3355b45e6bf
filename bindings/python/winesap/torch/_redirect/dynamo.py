"""Has a function under `torch.compile` get the answers that it gets without.

Dynamo reads attributes and calls functions on behalf of the code that it traces, and so would be
answered as PyTorch is. It would also put what it takes for CUDA's functions into the graph.
"""

from __future__ import annotations

import contextlib
from typing import Any

import torch

from winesap.torch._adapters import replace
from winesap.torch._adapters.imports import when_imported
from winesap.torch._device.memory import NAME
from winesap.torch._redirect import modules
from winesap.torch._redirect.askers import script_modules
from winesap.torch._redirect.names import DeviceName, TrueKeyName, name_type_in
from winesap.torch._redirect.tensors import TensorType, is_called, true_type_name


def _is_script(tracer: Any) -> bool:
    return script_modules[tracer.f_globals.get("__name__", "")]


def _constant(value: object) -> Any:
    return torch._dynamo.variables.ConstantVariable.create(value)


def _value_of(variable: Any) -> Any:
    return variable.as_python_constant() if variable.is_python_constant() else None


def _is_our_device(value: object) -> bool:
    return isinstance(value, torch.device) and value.type == NAME


def _name_for(tracer: Any, text: str) -> Any:
    """Dynamo hashes any string by its text, so that must be the spelling that is looked up."""
    name = name_type_in(tracer.f_code.co_filename)(text)
    return _constant(name if isinstance(name, TrueKeyName) else name.spellings()[0])


def _loading_attributes(theirs: Any) -> Any:
    def load_attribute(tracer: Any, name: Any) -> None:
        is_asked = name in ("type", "is_cuda", "is_mps") and _is_script(tracer)
        owner = tracer.stack[-1].realize() if is_asked else None
        is_tensor = isinstance(owner, torch._dynamo.variables.TensorVariable)
        if owner is not None and name == "type" and _is_our_device(_value_of(owner)):
            tracer.stack[-1] = _name_for(tracer, NAME)
        elif owner is not None and name != "type" and is_tensor and owner.device is not None:
            tracer.stack[-1] = _constant(is_called(name.removeprefix("is_"), owner.device))
        else:
            theirs(tracer, name)

    return load_attribute


def _without_tensor_type(argument: Any) -> Any:
    variables = torch._dynamo.variables
    # Asking a lazy variable for its value would guard on it.
    is_lazy = isinstance(argument, variables.LazyVariableTracker) and not argument.is_realized()
    value = argument.peek_value() if is_lazy else getattr(argument, "value", None)
    is_type = isinstance(value, TensorType)
    return _constant(true_type_name(argument.realize().value)) if is_type else argument


def _calling_functions(theirs: Any) -> Any:
    def call_function(tracer: Any, callee: Any, args: list[Any], kwargs: dict[str, Any]) -> None:
        function = _value_of(callee)
        is_str = function is str and len(args) == 1 and _is_script(tracer)
        if is_str and _is_our_device(device := _value_of(args[0])):
            tracer.push(_name_for(tracer, str(device)))
        elif isinstance(function, TensorType) or modules.replacements.get(id(function)):
            tracer.push(_call_replacement(tracer, function))
        elif getattr(callee, "name", None) == "type":
            theirs(tracer, callee, [_without_tensor_type(x) for x in args], kwargs)
        else:
            theirs(tracer, callee, args, kwargs)

    return call_function


def _call_replacement(tracer: Any, function: Any) -> Any:
    if function in modules.questions:
        return _constant(modules.questions[function](_is_script(tracer)))
    if function in modules.idle_functions:
        return _constant(None)
    if function in modules.idle_contexts:
        nothing = torch._dynamo.variables.VariableTracker.build(tracer, contextlib.nullcontext)
        return nothing.call_function(tracer, [], {})
    raise torch._dynamo.exc.Unsupported(f"{function.__name__} runs outside the graph")


def _teach(module: Any) -> None:
    replace(module.InstructionTranslatorBase, "_load_attr", _loading_attributes)
    replace(module.InstructionTranslatorBase, "call_function", _calling_functions)


def _add_constant_types(utils: Any) -> None:
    utils.common_constant_types.update((DeviceName, TrueKeyName, modules.Properties))


def apply() -> None:
    when_imported("torch._dynamo.symbolic_convert", _teach)
    when_imported("torch._dynamo.utils", _add_constant_types)
