"""The arguments of one call of a compiled function: arrays, numbers, and what selects a trace."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from winesap._array import Array
from winesap._creation import asarray
from winesap._places import lists_and_dicts_in, same_value
from winesap._trees import Structure, flatten
from winesap._watcher import Watched, attributes_of

_HOST_ARRAYS = (np.ndarray, np.generic)


def _are_equal(a: Any, b: Any) -> bool:
    is_array = hasattr(type(a), "__array__")
    if a is b or type(a) is not type(b) or is_array or isinstance(a, Watched | float):
        return same_value(a, b)
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(_are_equal, a, b))
    if isinstance(a, dict):
        return _are_equal([*a.items()], [*b.items()])
    if isinstance(a, SimpleNamespace) or (dataclasses.is_dataclass(a) and attributes_of(a)):
        return _are_equal(attributes_of(a), attributes_of(b))
    if dataclasses.is_dataclass(type(a)):
        names = [field.name for field in dataclasses.fields(a)]
        return all(_are_equal(getattr(a, name), getattr(b, name)) for name in names)
    return bool(a == b)


class Static:
    """An argument that selects a trace. The wrapper also hides it from `flatten`."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and _are_equal(self.value, other.value)


class Inputs:
    """`tree` is the pair of the positional and the named arguments, and whatever follows them.
    `key` is all that selects a trace but the arrays, which the library looks at itself.
    """

    __slots__ = ("arrays", "key", "numbers", "tree")

    def __init__(
        self, tree: tuple[Any, ...], key: object, arrays: Sequence[Array], numbers: Sequence[float]
    ) -> None:
        self.tree, self.key, self.arrays, self.numbers = tree, key, arrays, numbers

    def objects(self) -> list[Any]:
        """All that the function could change in place, among other things."""
        return [*map(unwrapped, flatten(self.tree)[0]), *lists_and_dicts_in(self.tree)]

    def stand_ins(
        self, arrays: Sequence[Array], numbers: Sequence[object]
    ) -> tuple[list[Any], Structure]:
        """The leaves, with these in the places of the arrays and of the numbers."""
        leaves, structure = flatten(self.tree)
        supply = {Array: iter(arrays), float: iter(numbers)}
        return [next(supply[role]) if (role := _role(x)) else x for x in leaves], structure


def unwrapped(leaf: object) -> Any:
    return leaf.value if type(leaf) is Static else leaf


def is_number(leaf: object) -> bool:
    """NumPy's float64 is a float, and promotes as one. Bools and enums select a trace."""
    return leaf.__class__ is int or isinstance(leaf, float)


def _role(leaf: object) -> type | None:
    if type(leaf) is Array:
        return Array
    if is_number(leaf):
        return float
    return Array if isinstance(leaf, _HOST_ARRAYS) else None


def take_apart(tree: tuple[Any, ...]) -> Inputs:
    leaves, structure = flatten(tree)
    arrays: list[Array] = []
    numbers: list[float] = []
    kinds: list[object] = []
    for leaf in leaves:
        role = Array if type(leaf) is Array else _role(leaf)
        kinds.append(type(leaf) if role else Static(unwrapped(leaf)))
        if role is Array:
            arrays.append(leaf if type(leaf) is Array else asarray(leaf))
        elif role is float:
            numbers.append(leaf)
    return Inputs(tree, (kinds, structure), arrays, numbers)


def statics_in(tree: object) -> list[Any]:
    return [unwrapped(leaf) for leaf in flatten(tree)[0] if _role(leaf) is None]


def require_watchable(argument: object) -> None:
    if isinstance(argument, Iterator | memoryview):
        raise TypeError(
            f"compile: a {type(argument).__name__} changes unseen between calls; pass the values "
            "that it gives"
        )
