"""Has a function under `torch.compile` get the answers that it gets without.

Dynamo reads attributes and calls functions on behalf of the code that it traces, and so would be
answered as PyTorch is. It would also put what it takes for CUDA's functions into the graph.
"""

from __future__ import annotations

import contextlib
from typing import Any

import torch

from winesap.torch._adapters import adapts, replace
from winesap.torch._device.memory import NAME
from winesap.torch._redirect import modules
from winesap.torch._redirect.askers import script_modules
from winesap.torch._redirect.names import DeviceName, TrueKeyName, name_type_in
from winesap.torch._redirect.tensors import TensorType, is_called, true_type_name


def _is_script(tracer: Any) -> bool:
    return script_modules[tracer.f_globals.get("__name__", "")]


def _constant(value: object) -> Any:
    return torch._dynamo.variables.ConstantVariable.create(value)


def _peek(variable: Any) -> Any:
    """What it stands for, if it holds that. Unlike Dynamo's own ways to ask, this adds no guard."""
    if not variable.is_realized():
        return variable.peek_value()
    fields = getattr(variable.realize(), "__dict__", {})
    return fields.get("value", fields.get("fn"))


def _is_our_device(variable: Any) -> bool:
    value = _peek(variable)
    return isinstance(value, torch.device) and value.type == NAME


def _name_for(tracer: Any, text: str) -> Any:
    """Dynamo hashes any string by its text, so that must be the spelling that is looked up."""
    name = name_type_in(tracer.f_code.co_filename)(text)
    return _constant(name if isinstance(name, TrueKeyName) else name.spellings()[0])


def _attribute_for(tracer: Any, owner: Any, name: str) -> Any:
    """None leaves it to Dynamo."""
    if name == "type":
        return _name_for(tracer, NAME) if _is_our_device(owner) else None
    if isinstance(owner, torch._dynamo.variables.TensorVariable) and owner.device is not None:
        return _constant(is_called(name.removeprefix("is_"), owner.device))
    return None


def _loading_attributes(theirs: Any) -> Any:
    def load_attribute(tracer: Any, name: Any) -> None:
        is_asked = name in ("type", "is_cuda", "is_mps") and _is_script(tracer)
        answer = _attribute_for(tracer, tracer.stack[-1].realize(), name) if is_asked else None
        if answer is None:
            theirs(tracer, name)
        else:
            tracer.stack[-1] = answer

    return load_attribute


def _without_tensor_type(argument: Any) -> Any:
    is_type = isinstance(_peek(argument), TensorType)
    return _constant(true_type_name(_peek(argument.realize()))) if is_type else argument


def _calling_functions(theirs: Any) -> Any:
    def call_function(tracer: Any, callee: Any, args: list[Any], kwargs: dict[str, Any]) -> None:
        function = _peek(callee.realize())
        is_of_device = len(args) == 1 and _is_our_device(args[0]) and _is_script(tracer)
        if is_of_device and callee.is_python_constant() and callee.as_python_constant() is str:
            tracer.push(_name_for(tracer, str(args[0].as_python_constant())))
        elif isinstance(function, TensorType) or id(function) in modules.replacements:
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
    adapts("torch._dynamo.symbolic_convert")(_teach)
    adapts("torch._dynamo.utils")(_add_constant_types)
