"""An operation with the structure of its arguments, as the tape holds it.

None of this runs in a step that is replayed. `infer_shapes` runs once for a range of sizes, and
`run` when a tape becomes a graph. In both, sizes may be symbolic.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from winesap import _core
from winesap._array import Array, Operand
from winesap._core import DType, TorchInstruction, TorchLeaf, TorchResult, TorchView
from winesap._dtypes import FLOATING
from winesap.torch._device.memory import cell_of, element_of, is_ours
from winesap.torch._device.operations import Operation, base_name
from winesap.torch._dtypes import TO_TORCH
from winesap.torch._strides import order_of
from winesap.torch._table.random import drawing_from
from winesap.torch._table.registry import conform

_CONTAINERS = (list, tuple, dict)
_MAY_WRITE_REPEATS = ("fill_", "zero_", "masked_fill_", "index_fill_", "index_put_")
_GATHERS = tuple(
    f"aten.{name}." for name in ("index", "index_select", "gather", "take", "embedding")
)
_FILLS = tuple(
    f"aten.{name}"
    for name in ("zero", "ones", "full", "new_zeros", "new_ones", "new_full", "fill_.Scalar")
)


@dataclass(frozen=True)
class _Tensor:
    """The `index`-th tensor among the arguments."""

    index: int
    view: TorchView
    dtype: torch.dtype
    stored: DType
    # Its lengths among the call's sizes, and those of its view among the call's integers.
    sizes: slice
    integers: slice


@dataclass(frozen=True)
class _Integer:
    among_sizes: int
    among_integers: int


@dataclass(frozen=True)
class _Number:
    index: int


def map_values(function: Callable[[Any], Any], value: Any) -> Any:
    """Goes through lists, tuples and dicts in their order."""
    if not isinstance(value, _CONTAINERS):
        return function(value)
    if isinstance(value, dict):
        return {name: map_values(function, item) for name, item in value.items()}
    items = [map_values(function, x) if isinstance(x, _CONTAINERS) else function(x) for x in value]
    return items if isinstance(value, list) else tuple(items)


def leaves(value: Any) -> Iterator[Any]:
    if not isinstance(value, _CONTAINERS):
        yield value
        return
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, _CONTAINERS):
            yield from leaves(item)
        else:
            yield item


def _form_of(result: object, model: object) -> object:
    """As a TorchInstruction takes it."""
    if not isinstance(result, Array):
        return int if isinstance(result, int) and not isinstance(result, bool) else result
    order = list(range(result.ndim))
    if isinstance(model, torch.Tensor) and model.ndim == result.ndim:
        order = order_of(model)
    return TorchResult(element_of(TO_TORCH[result.dtype]), order)


def _is_accumulating_into(cell: _core.TorchCell) -> bool:
    """Whether autograd is adding to the `grad` of a leaf, which lies in this cell."""
    leaf = getattr(torch._C._current_autograd_node(), "variable", None)
    return leaf is not None and is_ours(leaf.grad) and cell_of(leaf.grad) is cell


class Call:
    """`kinds` has an entry for each leaf of the arguments, and `views` one for each tensor."""

    def __init__(
        self,
        operation: Operation,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        kinds: Sequence[TorchLeaf],
        views: Sequence[TorchView],
    ) -> None:
        self.operation = operation
        self.integer_count = self.number_count = self._size_count = 0
        self._tensors: list[_Tensor] = []
        self._first_numbers: list[float] = []
        kind = iter(kinds)
        self._arguments = map_values(
            lambda value: self._placeholder(value, next(kind), views), (args, kwargs)
        )

    def _placeholder(self, value: Any, kind: TorchLeaf, views: Sequence[TorchView]) -> object:
        if kind is TorchLeaf.constant:
            return value
        if kind is TorchLeaf.number:
            self._first_numbers.append(value)
            self.number_count += 1
            return _Number(self.number_count - 1)
        if kind is TorchLeaf.integer:
            sizes, integers = self._reserve(1, 1)
            return _Integer(sizes.start, integers.start)
        index, stored = len(self._tensors), element_of(value.dtype).stored
        ranges = self._reserve(value.ndim, views[index].integer_count)
        self._tensors.append(_Tensor(index, views[index], value.dtype, stored, *ranges))
        return self._tensors[-1]

    def _reserve(self, sizes: int, integers: int) -> tuple[slice, slice]:
        self._size_count += sizes
        self.integer_count += integers
        return (
            slice(self._size_count - sizes, self._size_count),
            slice(self.integer_count - integers, self.integer_count),
        )

    def infer_shapes(self, sizes: Sequence[int]) -> tuple[Any, Sequence[Any]]:
        """Builds the graph on blank arrays. It raises if the entry refuses, or the CPU would."""

        def fill(value: object) -> object:
            if isinstance(value, _Tensor):
                return _core.full(sizes[value.sizes], 0, value.stored)
            if isinstance(value, _Integer):
                return sizes[value.among_sizes]
            return self._first_numbers[value.index] if isinstance(value, _Number) else value

        arguments = map_values(fill, self._arguments)
        with drawing_from(_core.new_generator(0)):
            outcome = self.operation.compute(*arguments)
        self.operation.check(*arguments)
        return outcome

    def settle(
        self, sizes: Sequence[int], results: Any, new_values: Sequence[Any], prediction: Any
    ) -> tuple[TorchInstruction, list[int]]:
        """Fixes the results from the inferred ones and PyTorch's own, and gives their sizes."""
        results = conform(results, prediction)
        self._container = type(results) if isinstance(results, list | tuple) else None
        own = list(results) if self._container else [results]
        models = prediction if isinstance(prediction, list | tuple) else [prediction] * len(own)
        forms = [_form_of(x, model) for x, model in zip(own, models, strict=True)]
        self._results = [(x.dtype, x.ndim) if isinstance(x, Array) else None for x in own]
        self.targets = [x.index for x, _ in self._writes(self._arguments, new_values)]
        self.result_count = len(own) - self._results.count(None) + len(self.targets)
        for target, value in self._writes(self._arguments, new_values):
            self._check_write(target, tuple(sizes[target.sizes]), value)
        result_sizes: list[int] = []
        for x, form in zip(own, forms, strict=True):
            result_sizes += x.shape if isinstance(x, Array) else [x] if form is int else []
        return self._instruction(forms), result_sizes

    def _instruction(self, forms: Sequence[object]) -> TorchInstruction:
        operation = self.operation
        adds_in_place = operation.op is torch.ops.aten.add_.Tensor
        return TorchInstruction(
            call=self,
            results=forms,
            container=self._container,
            targets=self.targets,
            weight=operation.weight,
            draws=operation.draws,
            makes_blank=str(operation.op).startswith(("aten.empty", "aten.new_empty")),
            makes_zeros=str(operation.op).startswith(("aten.zeros", "aten.new_zeros")),
            returns_first=operation.returns_first,
            is_accumulating=_is_accumulating_into if adds_in_place else None,
        )

    def _writes(self, arguments: Any, new_values: Sequence[Any]) -> Iterable[tuple[_Tensor, Array]]:
        for position, values in zip(self.operation.writes, new_values, strict=True):
            for target, value in zip(leaves(arguments[0][position]), leaves(values), strict=False):
                if target is not None and value is not None:
                    yield target, value

    def _check_write(self, target: _Tensor, shape: tuple[int, ...], value: Array) -> None:
        is_scalar = not shape and value.size == 1
        if not is_scalar and tuple(_core.broadcast_shapes(value.shape, shape)) != shape:
            raise RuntimeError(f"{self.operation.op}: {value.shape} does not fit in {shape}")
        if value.dtype in FLOATING and not target.dtype.is_floating_point:
            raise RuntimeError(f"{self.operation.op}: floats can't be cast to {target.dtype}")
        if target.view.repeats and base_name(self.operation.op) not in _MAY_WRITE_REPEATS:
            raise RuntimeError(
                f"{self.operation.op}: more than one element of the written-to tensor refers to a "
                "single memory location; clone() it first"
            )

    def traits(self) -> tuple[str, bool, bool]:
        """Its name in any process, whether all devices give the same bits, and whether it fills."""
        operation = self.operation
        name = str(operation.op), operation.weight, self._arguments, self._results, self.targets
        fills = str(operation.op).startswith(_FILLS)
        is_whole = not any(dtype in FLOATING for dtype in self.made_dtypes())
        is_exact = fills or (is_whole and not operation.draws and operation.weight == 1)
        return repr(name), is_exact, fills

    def reads_all(self, index: int) -> bool:
        """Whether it takes the whole storage of a tensor, and neither a slice nor some rows."""
        is_table = index == 0 and str(self.operation.op).startswith(_GATHERS)
        return self._tensors[index].view.covers and not is_table

    def made_dtypes(self) -> list[DType]:
        made = [result[0] for result in self._results if result is not None]
        return made + [self._tensors[index].stored for index in self.targets]

    def run(
        self,
        values: dict[int, Array],
        slots: Sequence[int],
        integers: Sequence[int],
        numbers: Sequence[Operand],
    ) -> list[Array]:
        """The new results, and then each written storage after each write."""
        latest = {slot: values[slot] for slot in slots}

        def fill(value: object) -> object:
            if isinstance(value, _Tensor):
                return value.view.read(latest[slots[value.index]], integers[value.integers])
            if isinstance(value, _Integer):
                return integers[value.among_integers]
            return numbers[value.index] if isinstance(value, _Number) else value

        made = []
        for arguments in self._rows():
            results, new_values = self.operation.compute(*map_values(fill, arguments))
            own = results if self._container else [results]
            made += [_fitted(x, *form) for x, form in zip(own, self._results, strict=True) if form]
            for target, value in self._writes(arguments, new_values):
                slot, stored = slots[target.index], _core.astype(value, target.stored)
                latest[slot] = target.view.write(latest[slot], integers[target.integers], stored)
                made.append(latest[slot])
        return made

    def _rows(self) -> list[Any]:
        """An in-place op on lists goes row by row, as a row may read what another has written."""
        args, kwargs = self._arguments
        if not (self.operation.in_place and isinstance(args[0], list)):
            return [self._arguments]
        return [
            ([x[row : row + 1] if isinstance(x, list) else x for x in args], kwargs)
            for row in range(len(args[0]))
        ]


def _fitted(value: Array, dtype: DType, rank: int) -> Array:
    value = _core.astype(value, dtype)
    return value if rank else _core.reshape(value, [])
