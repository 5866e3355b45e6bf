"""The table itself, and how its entries are called.

An entry gets the op's arguments, with the schema's defaults filled in, arrays for tensors and
Winesap's dtypes for PyTorch's. Its caller converts each result to the dtype that PyTorch gives it,
and turns one element into a scalar where PyTorch has one.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from winesap import _core
from winesap._array import Array
from winesap.errors import UsageError
from winesap.torch._dtypes import from_torch

Function = TypeVar("Function", bound=Callable[..., Any])

# These say where a result lies, which is the caller's business.
_PLACEMENT = frozenset(
    ("device", "generator", "implicit", "layout", "memory_format", "non_blocking", "pin_memory")
)


class Unsupported(UsageError):
    """An entry does not cover these arguments. Like any refusal, it sends the op to the CPU."""


# What an entry raises for arguments that are wrong, or that it does not cover.
REFUSALS = (ValueError, IndexError, ZeroDivisionError)


@dataclass(frozen=True)
class Entry:
    function: Callable[..., Any]
    # Any float among the arguments may arrive as a float32 array with no axes.
    takes_data: bool = False
    # It reads elements on the host, so it cannot be recorded.
    waits: bool = False
    # It draws random numbers.
    draws: bool = False
    # The places of the arguments that it changes. It then returns (results, their new values).
    writes: tuple[int, ...] = ()
    # The places of tensors that it never reads, which a forward pass need not compute.
    ignores: tuple[int, ...] = ()

    def call(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        positional, named = [], {}
        for place, name, default, is_named in _parameters(op):
            value = args[place] if place < len(args) else kwargs.get(name, default)
            if name == "dtype" and isinstance(value, int):
                value = _DTYPE_CODES[value]
            if isinstance(value, torch.dtype):
                value = from_torch(value)
            if is_named:
                named[name] = value
            else:
                positional.append(value)
        return self.function(*positional, **named)


@functools.cache
def _parameters(op: Any) -> list[tuple[int, str, Any, bool]]:
    """The place, name and default of each that an entry gets, and whether it is a keyword."""
    arguments = enumerate(op._schema.arguments)
    return [
        (i, x.name, x.default_value, x.kwarg_only) for i, x in arguments if x.name not in _PLACEMENT
    ]


# A schema gives a default dtype by its number, and this is the only one in use.
_DTYPE_CODES = {4: torch.int64}

TABLE: dict[Any, Entry] = {}


def is_composite(op: Any) -> bool:
    """Whether PyTorch takes the op apart before autograd sees it."""
    return bool(op.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd))


def has_type(kind: Any, names: Collection[str]) -> bool:
    """Whether a type of a schema is one of these, or a list or an optional of one."""
    return kind.kind() in names or any(has_type(part, names) for part in kind.containedTypes())


def overloads_of(name: str, namespace: Any = torch.ops.aten) -> list[Any]:
    """Those that the dispatcher knows, and not TorchScript alone."""
    packet = getattr(namespace, name, None)
    overloads = [getattr(packet, overload) for overload in packet.overloads()] if packet else []
    return [op for op in overloads if torch._C._dispatch_has_kernel(op.name())]


def find_ops(names: str) -> Iterator[Any]:
    """`add.Tensor` is one overload, and `add` all those that are primitive and change no argument.

    Names that this version of PyTorch lacks are passed over.
    """
    for word in names.split():
        namespace, _, word = word.rpartition("::")
        name, _, overload = word.partition(".")
        for op in overloads_of(name, getattr(torch.ops, namespace or "aten")):
            is_plain = not op._schema.is_mutable and not is_composite(op)
            if op._overloadname == overload or (is_plain and not overload):
                yield op


def implement(names: str, **traits: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        TABLE.update(dict.fromkeys(find_ops(names), Entry(function, **traits)))
        return function

    return register


def implement_all(functions: Mapping[str, Callable[..., Any]], **traits: Any) -> None:
    for names, function in functions.items():
        implement(names, **traits)(function)


def conform(result: Any, model: Any) -> Any:
    """An entry's result, with the dtypes of PyTorch's own."""
    if isinstance(result, list | tuple) and isinstance(model, list | tuple):
        return type(result)(map(conform, result, model))
    if not isinstance(result, Array) or not isinstance(model, torch.Tensor):
        return result
    result = _core.astype(result, from_torch(model.dtype))
    return _core.reshape(result, []) if model.ndim == 0 and result.size == 1 else result
