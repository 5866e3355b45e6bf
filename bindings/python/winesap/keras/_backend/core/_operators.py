"""Python's operators on arrays, as code that was written for Keras expects them.

In code that Keras runs, and on the tensors that come from it, `x += y` makes a new array and leaves
other names for the old one alone, as with the immutable tensors of TensorFlow and JAX. Inside a
layer or a step, a NumPy operand is narrowed as any other input is. Other arrays keep their rules.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np

from winesap import Array, Variable
from winesap._rebinding import marked, rebinds
from winesap._watcher import depend_on_marks
from winesap.keras._backend.core._tensors import convert_to_tensor

Method = Callable[[Array, Any], Any]

_BITWISE = ["and", "or", "xor", "lshift", "rshift"]
_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", *_BITWISE]
_COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]
_UNARY = ["neg", "pos", "abs", "invert", "getitem", "round", "copy"]
_METHODS = ["astype", "reshape", "to_device", "sum", "mean", "max", "min", "argmax"]


class _State(threading.local):
    inside = False


_state = _State()


@contextmanager
def keras_operators() -> Iterator[None]:
    before, _state.inside = _state.inside, True
    try:
        yield
    finally:
        _state.inside = before


def _as_keras_op(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def op(*args: Any, **kwargs: Any) -> Any:
        with keras_operators():
            return marked(function(*args, **kwargs))

    return op


def mark_results_of(*modules: ModuleType) -> None:
    """What the public functions of these modules give are then Keras's tensors."""
    for module in modules:
        for name, member in list(vars(module).items()):
            if callable(member) and not isinstance(member, type) and name[0].islower():
                setattr(module, name, _as_keras_op(member))


def _passing_marks(own: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(own)
    def method(*args: Any, **kwargs: Any) -> Any:
        result = own(*args, **kwargs)
        return marked(result) if any(map(rebinds, args)) else result

    return method


def _narrowing(own: Method) -> Method:
    def method(self: Array, other: Any) -> Any:
        if _state.inside and isinstance(other, np.ndarray | np.generic | list | tuple):
            other = other if isinstance(other, float) else convert_to_tensor(other)
        return own(self, other)

    return _passing_marks(method)


def _rebinding(own: Method) -> Method:
    def method(self: Array, other: Any) -> Any:
        if isinstance(self, Variable):
            return own(self, other)
        # On NotImplemented, Python falls back on the plain operator.
        if _state.inside or sys._getframe(1).f_globals.get("__name__", "").startswith("keras."):
            return NotImplemented
        depend_on_marks()
        return NotImplemented if rebinds(self) else own(self, other)

    return method


def _replace(name: str, adapt: Callable[[Any], Any]) -> None:
    setattr(Array, name, adapt(getattr(Array, name)))


def install() -> None:
    for name in [*_ARITHMETIC, *[f"r{name}" for name in _ARITHMETIC], *_COMPARISONS]:
        _replace(f"__{name}__", _narrowing)
    for name in _ARITHMETIC:
        _replace(f"__i{name}__", _rebinding)
    for name in [*[f"__{name}__" for name in _UNARY], *_METHODS]:
        _replace(name, _passing_marks)
    _replace("mT", lambda own: property(_passing_marks(own.fget)))
    # With LoRA, Keras freezes the tensor that an int4 layer unpacks its weights into.
    setattr(Array, "trainable", property(fset=lambda self, value: None))  # noqa: B010
