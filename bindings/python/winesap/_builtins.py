"""Python's own functions that would read a traced number as a plain one.

`len` must get a real int from `__len__`, and `math.sqrt` a real float from `__float__`, so either
would take a trace for each value. They are replaced while a function with such numbers is traced.
For any other argument, on any thread, the replacements do what the originals do.
"""

from __future__ import annotations

import builtins
import functools
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

from winesap._array import Array
from winesap._numbers import Number, Tape

Function = Callable[..., Any]

_MATH_FUNCTIONS = ("sqrt", "exp", "log", "log2", "log10", "log1p", "pow", "sin", "cos", "tanh")


def _on_numbers(function: Function) -> Function:
    def traced(*operands: Any) -> Any:
        if Number in map(type, operands) and all(isinstance(x, int | float) for x in operands):
            return Tape.innermost.apply(function, *operands)
        return function(*operands)

    return traced


def _on_arrays(length_of: Function) -> Function:
    return lambda sized, /: sized.__len__() if type(sized) is Array else length_of(sized)


@contextmanager
def _replaced(
    module: ModuleType, name: str, adapt: Callable[[Function], Function]
) -> Iterator[None]:
    own = getattr(module, name)
    setattr(module, name, functools.wraps(own)(adapt(own)))
    try:
        yield
    finally:
        setattr(module, name, own)


@contextmanager
def traced_builtins(tape: Tape) -> Iterator[None]:
    with ExitStack() as replacements:
        if tape.has_formulas:
            replacements.enter_context(_replaced(builtins, "len", _on_arrays))
        if tape.has_numbers():
            for name in _MATH_FUNCTIONS:
                replacements.enter_context(_replaced(math, name, _on_numbers))
        yield
