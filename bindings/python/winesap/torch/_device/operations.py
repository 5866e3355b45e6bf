"""What the tape can record: an op of the table, or its in-place form."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from winesap._core import DType
from winesap.torch._checks.equalities import needs_only_equalities
from winesap.torch._checks.meta import guard_meta_checks
from winesap.torch._checks.miniature import check_equalities, check_on_cpu
from winesap.torch._table import TABLE, Entry
from winesap.torch._table.registry import has_type, is_composite, overloads_of

_AT_MOST_FLOAT32 = (DType.float16, DType.bfloat16, DType.float32)
# A schema types sizes as SymInt. A number in place of a scalar or a tensor may follow one.
_MAY_BE_SIZES = ("SymIntType", "NumberType", "TensorType")


def _fixed_arguments(op: Any) -> list[int | str]:
    """The positions and the names of those whose integers are axes, flags and the like."""
    return [
        key
        for position, argument in enumerate(op._schema.arguments)
        if not has_type(argument.real_type, _MAY_BE_SIZES)
        for key in (position, argument.name)
    ]


def _on_meta(value: object) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_on_meta, value))
    if isinstance(value, torch.device):
        return torch.device("meta")
    if not isinstance(value, torch.Tensor):
        return value
    return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device="meta")


class Operation:
    """With `in_place`, the entry's result goes into the first argument of `op`."""

    weight = 1

    def __init__(self, op: Any, entry: Entry, in_place: bool = False) -> None:
        self.op, self.entry, self.in_place = op, entry, in_place
        self.takes_data, self.draws = entry.takes_data, entry.draws
        self.writes = (0,) if in_place else entry.writes
        self.fixed: Sequence[int | str] = _fixed_arguments(op)
        returns = op._schema.returns
        self.returns_first = bool(returns) and returns[0].alias_info is not None

    def compute(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, Sequence[Any]]:
        """The results, and the new values of the arguments that it writes."""
        results = self.entry.call(self.op, args, kwargs)
        if self.in_place:
            return None, [results]
        return results if self.writes else (results, ())

    def keeps_float32(self, made: Sequence[DType]) -> bool:
        """Whether floats lose nothing as float32, in a call that makes and writes these dtypes."""
        return all(dtype in _AT_MOST_FLOAT32 for dtype in made)

    def check(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        """Keeps a shape rule from the sizes that PyTorch would refuse. Arrays stand for tensors."""
        if not isinstance(self.op, torch._ops.OpOverload):
            return
        if needs_only_equalities(self.op, args):
            check_equalities(self.op, args, kwargs)
            return
        check_on_cpu(self.op, args, kwargs)
        # Autograd's own calls follow from a forward call that was checked.
        if self.op._schema.returns and "backward" not in base_name(self.op):
            guard_meta_checks(self.op, args, kwargs)

    def predict(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Results with PyTorch's dtypes and strides, and no elements. It checks the arguments."""
        if self.writes and not self.op._schema.returns:
            return None
        named = {name: _on_meta(value) for name, value in kwargs.items()}
        try:
            return self.op(*_on_meta(args), **named)
        except NotImplementedError:
            return None


def signature(op: Any) -> list[str]:
    """The types of the arguments, but for those that take or place results."""
    arguments = op._schema.arguments
    is_factory = any(argument.name == "layout" for argument in arguments)
    left_out = ("dtype", "layout", "device", "pin_memory") if is_factory else ()
    return [str(x.type) for x in arguments if not x.is_out and x.name not in left_out]


def base_name(op: Any) -> str:
    name: str = op._schema.name.partition("::")[2]
    return name


def in_place_form(op: Any) -> Any:
    name = base_name(op).removesuffix("_functional")
    name = f"__i{name[2:]}" if name.startswith("__") else f"{name}_"
    matches = (form for form in overloads_of(name) if signature(form) == signature(op))
    return next((form for form in matches if not is_composite(form)), None)


@functools.cache
def operations() -> dict[Any, Operation]:
    """All of the table but its views, which on the device are only new strides."""
    found = {}
    for op, entry in TABLE.items():
        if op.is_view or op.namespace != "aten" or base_name(op) in _ALIASING:
            continue
        found[op] = Operation(op, entry)
        if (form := None if entry.writes else in_place_form(op)) is not None:
            found[form] = Operation(form, entry, in_place=True)
    return found


# Views that their schemas do not declare.
_ALIASING = ("_unsafe_view", "unsafe_split", "unsafe_split_with_sizes")
