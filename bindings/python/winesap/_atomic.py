"""Uncompiled work that changes variables as a compiled call does: all of them, or none."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from winesap import _core
from winesap._array import Array
from winesap._trees import flatten

Result = TypeVar("Result")


def as_one_step(function: Callable[[], Result]) -> Result:
    """No variable changes if `function` raises, or if a write or a result meets a bad index."""
    results: list[Result] = []

    def step() -> list[Array]:
        results.append(function())
        return [x for x in flatten(results)[0] if isinstance(x, Array)]

    _core.as_one_step(step)
    return results.pop()
