"""The mark on Keras's tensors. For those, `x += y` makes a new array, as on its other back ends."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from winesap._array import Array
from winesap._trees import flatten

Tree = TypeVar("Tree")


def rebinds(value: object) -> bool:
    return hasattr(value, "_rebinds")


def marked(tree: Tree) -> Tree:
    """Marks the plain arrays in it. A variable always changes in place."""
    for leaf in flatten(tree)[0]:
        if type(leaf) is Array:
            leaf._rebinds = True
    return tree


def pass_marks(sources: Iterable[object], stand_ins: Iterable[Array]) -> None:
    marked([x for source, x in zip(sources, stand_ins, strict=True) if rebinds(source)])
