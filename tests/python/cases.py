"""Seeded random arrays, and the comparison of a result with NumPy's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import winesap as ws

Item = TypeVar("Item")

FLOATS = ("float32", "float64", "float16")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
NUMBERS = FLOATS + INTEGERS
EVERYTHING = (*NUMBERS, "bool")
TOLERANCES = {"float16": 4e-3, "float32": 1e-5, "float64": 1e-12}


class Trial:
    """The random choices of one case."""

    def __init__(self, seed: Sequence[int], on_cpu: bool) -> None:
        self.random = np.random.default_rng(seed)
        self.on_cpu = on_cpu

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return int(self.random.integers(low, high + 1))

    def flag(self) -> bool:
        return self.between(0, 1) == 1

    def pick(self, *items: Item) -> Item:
        return items[self.between(0, len(items) - 1)]

    def dtype(self, names: Sequence[str]) -> str:
        return self.pick(*(name for name in names if self.on_cpu or name != "float64"))

    def shape(self, least_rank: int = 0, empty: bool = True) -> tuple[int, ...]:
        lengths = (1, 2, 3, 4, 5, 7, 9, 17, 0 if empty and self.on_cpu else 6)
        return tuple(self.pick(*lengths) for _ in range(self.between(least_rank, 3)))

    def broadcastable(self, shape: Sequence[int]) -> tuple[int, ...]:
        kept = shape[self.pick(0, 0, 1) :]
        return tuple(self.pick(length, length, 1) for length in kept)

    def array(
        self, shape: Sequence[int], dtype: str = "float32", low: float = -4, high: float = 4
    ) -> Any:
        if dtype == "bool":
            return np.asarray(self.random.random(shape) < 0.5)
        if dtype in INTEGERS:
            low = max(low, np.iinfo(dtype).min)
            return np.asarray(self.random.integers(int(low), int(high) + 1, shape), dtype)
        return np.asarray(self.random.uniform(low, high, shape), dtype)

    def axis(self, rank: int) -> int:
        return self.between(-rank, rank - 1)

    def axes(self, rank: int) -> int | tuple[int, ...] | None:
        some = self.random.permutation(rank)[: self.between(0, rank)].tolist()
        return self.pick(None, tuple(some), self.axis(rank) if rank else None)


def to_winesap(value: Any) -> Any:
    return ws.tree_map(lambda x: ws.asarray(x) if isinstance(x, np.ndarray) else x, value)


def assert_matches(actual: Any, expected: Any, note: object = "", slack: float = 0) -> None:
    """Equal shapes and dtypes, and values within a rounding error, or `slack` such errors of 1."""
    if isinstance(expected, tuple | list):
        for one, other in zip(actual, expected, strict=True):
            assert_matches(one, other, note, slack)
        return
    assert isinstance(actual, ws.Array), note
    assert (actual.shape, actual.dtype.name) == (expected.shape, expected.dtype.name), note
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual.numpy(), expected, str(note))
        return
    tolerance = TOLERANCES[expected.dtype.name]
    floor = max(slack * tolerance, float(np.finfo(expected.dtype).smallest_normal))
    np.testing.assert_allclose(actual.numpy(), expected, tolerance, floor, err_msg=str(note))


def check(function: str | Callable[..., Any], *args: Any, slack: float = 0, **kwargs: Any) -> None:
    """Calls a function of both libraries, by its name or as `function(namespace, ...)`."""

    def call(xp: Any, *values: Any, **options: Any) -> Any:
        if isinstance(function, str):
            return getattr(xp, function)(*values, **options)
        return function(xp, *values, **options)

    with np.errstate(all="ignore"):
        expected = call(np, *args, **kwargs)
    actual = call(ws, *to_winesap(args), **to_winesap(kwargs))
    assert_matches(actual, expected, (function, args, kwargs), slack)
