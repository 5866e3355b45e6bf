"""Python's operators on arrays, as code that was written for Keras expects them.

`x += y` makes a new array and leaves other names for the old one alone, as with the immutable
tensors of TensorFlow and JAX. Inside a layer or a step, a NumPy operand is narrowed as any other
input is.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from winesap import Array, Variable
from winesap.keras._backend.core._tensors import convert_to_tensor

Method = Callable[[Array, Any], Any]

_BITWISE = ["and", "or", "xor", "lshift", "rshift"]
_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", *_BITWISE]
_COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]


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


def _narrowing(own: Method) -> Method:
    def method(self: Array, other: Any) -> Any:
        if _state.inside and isinstance(other, np.ndarray | np.generic | list | tuple):
            other = other if isinstance(other, float) else convert_to_tensor(other)
        return own(self, other)

    return method


def _rebinding(own: Method) -> Method:
    def method(self: Array, other: Any) -> Any:
        # On NotImplemented, Python falls back on the plain operator.
        return own(self, other) if isinstance(self, Variable) else NotImplemented

    return method


def _replace(owner: type, name: str, adapt: Callable[[Any], Any]) -> None:
    setattr(owner, f"__{name}__", adapt(getattr(owner, f"__{name}__")))


def install() -> None:
    for name in [*_ARITHMETIC, *[f"r{name}" for name in _ARITHMETIC], *_COMPARISONS]:
        _replace(Array, name, _narrowing)
    for name in _ARITHMETIC:
        _replace(Array, f"i{name}", _rebinding)
    # With LoRA, Keras freezes the tensor that an int4 layer unpacks its weights into.
    setattr(Array, "trainable", property(fset=lambda self, value: None))  # noqa: B010
