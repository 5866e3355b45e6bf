"""An operation with its arguments, as the tape holds it.

All that depends only on the kind of the arguments is worked out here, once: the checks, the shapes
of the results, and how each view reads its storage.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from winesap import _core
from winesap._array import Array
from winesap._dtypes import FLOATING
from winesap.torch import _strides as strides
from winesap.torch._device.memory import BLANK, Cell, Layout, cell_of, home, is_ours, layout_of
from winesap.torch._device.operations import Operation, base_name
from winesap.torch._device.tape import tape
from winesap.torch._dtypes import TO_TORCH
from winesap.torch._strides import Geometry
from winesap.torch._table.random import drawing_from
from winesap.torch._table.registry import conform

_MAY_WRITE_REPEATS = ("fill_", "zero_", "masked_fill_", "index_fill_", "index_put_")


@dataclass(frozen=True)
class _View:
    """A tensor among the arguments, which is the `place`-th."""

    place: int
    geometry: Geometry
    layout: Layout


@dataclass(frozen=True)
class _Number:
    place: int


def map_values(function: Callable[[Any], Any], value: Any) -> Any:
    """Goes through lists, tuples and dicts in their order."""
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map_values(function, x) for x in value)
    if isinstance(value, dict):
        return {name: map_values(function, item) for name, item in value.items()}
    return function(value)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def _layout_for(result: Array, model: object) -> Layout:
    geometry = Geometry(result.shape, strides.dense_strides(result.shape, range(result.ndim)))
    if isinstance(model, torch.Tensor) and model.ndim == result.ndim:
        geometry = Geometry(result.shape, model.stride()).packed()
    return layout_of(geometry, TO_TORCH[result.dtype])


def _is_accumulating_into(cell: Cell) -> bool:
    """Whether autograd is adding to the `grad` of a leaf, which lies in this cell."""
    leaf = getattr(torch._C._current_autograd_node(), "variable", None)
    return leaf is not None and is_ours(leaf.grad) and cell_of(leaf.grad) is cell


class Call:
    builds_result = False

    def __init__(
        self, operation: Operation, args: Sequence[Any], kwargs: Mapping[str, Any], data: bool
    ) -> None:
        """With `data`, the floats among the arguments are left open."""
        self.operation, self.draws, self.weight = operation, operation.draws, operation.weight
        self._adds_in_place = operation.op is torch.ops.aten.add_.Tensor
        self._makes_blank = str(operation.op).startswith(("aten.empty", "aten.new_empty"))
        self._views: list[_View] = []
        self._first_numbers: list[float] = []
        self._arguments = map_values(lambda x: self._placeholder(x, data), (args, kwargs))
        self.slot_count, self.number_count = len(self._views), len(self._first_numbers)

    def _placeholder(self, value: object, data: bool) -> object:
        if isinstance(value, torch.Tensor):
            self._views.append(_View(len(self._views), Geometry.of(value), cell_of(value).layout))
            return self._views[-1]
        if data and type(value) is float:
            self._first_numbers.append(value)
            return _Number(len(self._first_numbers) - 1)
        return value

    def rehearse(self) -> tuple[Any, Sequence[Any]]:
        """Builds the graph on blank arrays, for its shapes. It raises if the entry refuses."""

        def blank(view: _View) -> Array:
            return _core.full(view.geometry.shape, 0, view.layout.own_dtype)

        with home(), drawing_from(_core.new_generator(0)):
            return self.operation.compute(
                *_filled(self._arguments, blank, self._first_numbers), rehearsal=True
            )

    def settle(self, results: Any, new_values: Sequence[Any], prediction: Any) -> None:
        """Fixes the results, from the rehearsal's and PyTorch's own."""
        with home():
            results = conform(results, prediction)
        self._kind = type(results) if isinstance(results, list | tuple) else None
        own = list(results) if self._kind else [results]
        models = prediction if isinstance(prediction, list | tuple) else [prediction] * len(own)
        self._results = [
            _layout_for(x, model) if isinstance(x, Array) else x
            for x, model in zip(own, models, strict=True)
        ]
        self.targets: Sequence[int] = [
            x.place for x, _ in self._writes(self._arguments, new_values)
        ]
        self.result_count = sum(isinstance(x, Layout) for x in self._results) + len(self.targets)
        for view, value in self._writes(self._arguments, new_values):
            self._check_write(view, value)

    def _writes(self, arguments: Any, new_values: Sequence[Any]) -> Iterable[tuple[_View, Array]]:
        for place, values in zip(self.operation.writes, new_values, strict=True):
            for view, value in zip(leaves(arguments[0][place]), leaves(values), strict=False):
                if view is not None and value is not None:
                    yield view, value

    def _check_write(self, view: _View, value: Array) -> None:
        shape = view.geometry.shape
        is_scalar = not shape and value.size == 1
        if not is_scalar and tuple(_core.broadcast_shapes(value.shape, shape)) != shape:
            raise RuntimeError(f"{self.operation.op}: {value.shape} does not fit in {shape}")
        if value.dtype in FLOATING and not view.layout.dtype.is_floating_point:
            raise RuntimeError(f"{self.operation.op}: floats can't be cast to {view.layout.dtype}")
        if view.geometry.repeats and base_name(self.operation.op) not in _MAY_WRITE_REPEATS:
            raise RuntimeError(
                f"{self.operation.op}: more than one element of the written-to tensor refers to a "
                "single memory location; clone() it first"
            )

    def keeps_float32(self) -> bool:
        """Whether floats lose nothing when they travel as float32."""
        made = [x for x in self._results if isinstance(x, Layout)]
        made += [self._views[place].layout for place in self.targets]
        return all(x.dtype.is_floating_point and x.dtype.itemsize <= 4 for x in made)

    @functools.cached_property
    def _building_result(self) -> Call:
        twin = copy.copy(self)
        twin.builds_result = True
        return twin

    def _writes_result(self, cells: Sequence[Cell], maker: object) -> bool:
        """PyTorch computes many results, and sums of gradients, by writes in place."""
        for place in self.targets:
            made_by, view = cells[place].maker, self._views[place]
            if made_by is BLANK and view.geometry.size == view.layout.geometry.size:
                continue
            if maker is None or made_by not in (maker, BLANK):
                return self._adds_in_place and _is_accumulating_into(cells[0])
        return True

    def record(
        self, cells: Sequence[Cell], numbers: Sequence[float] | None, args: Any, kwargs: Any
    ) -> Any:
        """Appends the call to the tape, and gives what the op returns."""
        with tape.lock:
            maker = BLANK if self._makes_blank else tape.maker()
            builds = self.targets and self._writes_result(cells, maker)
            tape.append(self._building_result if builds else self, cells, numbers)
            results = [tape.new_tensor(x, maker) if type(x) is Layout else x for x in self._results]
            for place in self.targets:
                tape.overwrite(cells[place])
        if self.operation.returns_first:
            return args[0]
        return results[0] if self._kind is None else self._kind(results)

    def run(self, values: dict[int, Array], slots: Sequence[int], numbers: Any) -> list[Array]:
        """The new results, and then each written storage after each write."""
        latest = {slot: values[slot] for slot in slots}

        def read(view: _View) -> Array:
            return strides.read(latest[slots[view.place]], view.layout.geometry, view.geometry)

        made = []
        for arguments in self._turns():
            results, new_values = self.operation.compute(*_filled(arguments, read, numbers))
            for x, layout in zip(results if self._kind else [results], self._results, strict=True):
                if isinstance(layout, Layout):
                    made.append(_fitted(x, layout.geometry, layout))
            for view, value in self._writes(arguments, new_values):
                slot, value = slots[view.place], _fitted(value, view.geometry, view.layout)
                latest[slot] = strides.write(
                    latest[slot], view.layout.geometry, view.geometry, value
                )
                made.append(latest[slot])
        return made

    def _turns(self) -> list[Any]:
        """An in-place op on lists goes row by row, as a row may read what another has written."""
        args, kwargs = self._arguments
        if not (self.operation.in_place and isinstance(args[0], list)):
            return [self._arguments]
        return [
            ([x[row : row + 1] if isinstance(x, list) else x for x in args], kwargs)
            for row in range(len(args[0]))
        ]


def _filled(arguments: Any, read: Callable[[_View], Array], numbers: Sequence[Any]) -> Any:
    def fill(value: object) -> object:
        if isinstance(value, _View):
            return read(value)
        return numbers[value.place] if isinstance(value, _Number) else value

    return map_values(fill, arguments)


def _fitted(value: Array, geometry: Geometry, layout: Layout) -> Array:
    value = _core.astype(value, layout.own_dtype)
    return _core.broadcast_to(value, geometry.shape) if geometry.shape else _core.reshape(value, [])
