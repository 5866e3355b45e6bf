"""Python's ints and floats as inputs of a compiled function.

An array could not stand in for them: it has a width, and takes part in promotion. So arithmetic
among numbers is recorded, and Python repeats it on each call. Where a number meets an array, it
becomes an input of the program in the dtype that the op gives it. Any other use is guarded.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import winesap as ws
from winesap import _core
from winesap._array import Array, Variable
from winesap._core import DType
from winesap._dtypes import INTEGRAL, iinfo
from winesap._places import same_value

_LIMITS = {dtype: (iinfo(dtype).min, iinfo(dtype).max) for dtype in INTEGRAL}


class Stale(Exception):
    """A trace does not fit the call. Nothing has run."""


def _require_same(value: object, seen: object) -> None:
    if not same_value(value, seen):
        raise Stale


def _is_narrow(value: float) -> bool:
    """Beside bools or another number, such an int becomes int32."""
    return -(2**31) <= value < 2**31


def _upload(value: float, seen: float, dtype: DType, device: str) -> Array:
    limits = _LIMITS.get(dtype)
    if limits and value != seen and not limits[0] <= value <= limits[1]:
        raise Stale
    return _core.upload_number(value, dtype, device)


class Tape:
    """What one trace did with its numbers. Each step appends a value to those of the call."""

    def __init__(self, given: Sequence[float]) -> None:
        self.inputs = [Number(self, place, value) for place, value in enumerate(given)]
        self.is_open = True
        self._steps: list[tuple[Callable[..., Any], Sequence[Any], type]] = []
        # The places of the values that the program, a guard or a result takes.
        self._used: set[int] = set()
        self._feeds: dict[tuple[int, DType, str], tuple[Variable, int]] = {}

    def _append(self, function: Callable[..., Any], operands: Sequence[Any], result: object) -> int:
        self._steps.append((function, operands, type(result)))
        return len(self.inputs) + len(self._steps) - 1

    def apply(self, function: Callable[..., Any], *operands: Any) -> Any:
        """An int or a float stays traced. Any other result, such as a bool, is guarded."""
        own = [x._guarded() if type(x) is Number and x._tape is not self else x for x in operands]
        try:
            result = function(*[x._present if type(x) is Number else x for x in own])
        except Exception:
            # The function may catch it, and go another way.
            for operand in own:
                _plain(operand)
            raise
        if not self.is_open:
            return result
        number = Number(self, self._append(function, own, result), result)
        return number if type(result) is int or isinstance(result, float) else number._guarded()

    def guard(self, number: Number) -> None:
        if self.is_open:
            self._append(_require_same, (number, number._present), None)
            self.use(number)

    def feed(self, number: Number, dtype: DType, device: str) -> Array:
        value = _core.upload_number(number._present, dtype, device)
        if not self.is_open:
            return value
        key = self.use(number), dtype, device
        if key not in self._feeds:
            place = self._append(_upload, (number, number._present, dtype, device), value)
            self._feeds[key] = Variable(value), place
        return self._feeds[key][0].value

    def use(self, number: Number) -> int:
        self._used.add(number._place)
        return number._place

    def is_used(self, given: Number) -> bool:
        """Whether anything but other numbers depends on an input."""
        derived = {given._place}
        for place, (_, operands, _) in enumerate(self._steps, len(self.inputs)):
            if any(type(x) is Number and x._place in derived for x in operands):
                derived.add(place)
        return not derived.isdisjoint(self._used)

    def evaluate(self, given: Sequence[float]) -> list[Any]:
        values: list[Any] = list(given)
        for function, operands, kind in self._steps:
            try:
                value = function(*[values[x._place] if type(x) is Number else x for x in operands])
            except (ArithmeticError, ValueError):
                # A new trace raises it where the function may catch it.
                raise Stale from None
            if type(value) is not kind:
                raise Stale
            values.append(value)
        return values

    def feeds(self, values: Sequence[Any]) -> list[tuple[Variable, Array]]:
        return [(variable, values[place]) for variable, place in self._feeds.values()]


def _plain(value: Any) -> Any:
    return value._guarded() if type(value) is Number else value


def _binary(function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def apply(number: Number, left: object, right: object) -> Any:
        if isinstance(left, int | float) and isinstance(right, int | float):
            return number._tape.apply(function, left, right)
        if any(isinstance(x, Array | str | None) for x in (left, right)):
            return NotImplemented
        return function(_plain(left), _plain(right))

    return lambda self, x: apply(self, self, x), lambda self, x: apply(self, x, self)


def _unary(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: self._tape.apply(function, self, *others)


def _conversion(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: _plain(self._tape.apply(function, self, *others))


class Number:
    """A traced int or float. It is no subclass of either, as C code would read those unseen."""

    __slots__ = ("_place", "_present", "_tape")

    def __init__(self, tape: Tape, place: int, present: Any) -> None:
        self._tape, self._place, self._present = tape, place, present

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance`."""
        return type(self._present)

    __add__, __radd__ = _binary(operator.add)
    __sub__, __rsub__ = _binary(operator.sub)
    __mul__, __rmul__ = _binary(operator.mul)
    __truediv__, __rtruediv__ = _binary(operator.truediv)
    __floordiv__, __rfloordiv__ = _binary(operator.floordiv)
    __mod__, __rmod__ = _binary(operator.mod)
    __pow__, __rpow__ = _binary(operator.pow)
    __and__, __rand__ = _binary(operator.and_)
    __or__, __ror__ = _binary(operator.or_)
    __xor__, __rxor__ = _binary(operator.xor)
    __lshift__, __rlshift__ = _binary(operator.lshift)
    __rshift__, __rrshift__ = _binary(operator.rshift)
    __lt__, __gt__ = _binary(operator.lt)
    __le__, __ge__ = _binary(operator.le)
    __eq__ = _binary(operator.eq)[0]
    __ne__ = _binary(operator.ne)[0]

    __neg__ = _unary(operator.neg)
    __pos__ = _unary(operator.pos)
    __abs__ = _unary(operator.abs)
    __invert__ = _unary(operator.invert)
    __round__ = _unary(round)
    __floor__ = _unary(math.floor)
    __ceil__ = _unary(math.ceil)
    __trunc__ = _unary(math.trunc)

    __bool__ = _conversion(bool)
    __int__ = _conversion(int)
    __float__ = _conversion(float)
    __index__ = _conversion(operator.index)
    __repr__ = _conversion(repr)
    __str__ = _conversion(str)
    __format__ = _conversion(format)

    def __hash__(self) -> int:
        return hash(self._guarded())

    def __divmod__(self, other: object) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: object) -> tuple[Any, Any]:
        return other // self, other % self

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self._present), (self._guarded(),)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._guarded(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(_plain, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        """Beside a number's own attributes, it has those of an array."""
        if hasattr(self._present, name) and name[0] != "_":
            return getattr(self._guarded(), name)
        if hasattr(Array, name) and name[0] != "_":
            return getattr(ws.asarray(self), name)
        raise AttributeError(f"{self.__class__.__name__!r} object has no attribute {name!r}")

    def _guarded(self) -> Any:
        """The value, which every later call of the trace must then have too."""
        self._tape.guard(self)
        return self._present

    def _as_data(self, dtype: DType, device: str) -> Array:
        return self._tape.feed(self, dtype, device)

    def _as_array(self, dtype: DType, device: str) -> Array:
        """For the extension, with the dtype that promotion chose for the present value."""
        if dtype in INTEGRAL:
            self._tape.apply(_is_narrow, self)
        return self._as_data(dtype, device)
