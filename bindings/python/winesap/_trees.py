"""Nested lists, tuples and dicts, taken apart into their leaves and put together again."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple


class Structure(NamedTuple):
    """A tree without its leaves. It can be hashed. A leaf has no kind."""

    kind: type | None
    keys: tuple[Any, ...] = ()
    children: tuple[Structure, ...] = ()
    # For a defaultdict, what makes its missing values.
    factory: Callable[[], Any] | None = None


_LEAF = Structure(None)
_BRANCHES = (list, tuple, dict)
# A subclass with a constructor of its own cannot be put together again, and becomes its base.
_DICT_CONSTRUCTORS = (dict.__init__, OrderedDict.__init__, Counter.__init__)


def _take_apart(tree: Any, leaves: list[Any], is_leaf: Callable[[Any], bool] | None) -> Structure:
    if tree is None:
        return Structure(type(None))
    if not isinstance(tree, _BRANCHES) or (is_leaf is not None and is_leaf(tree)):
        leaves.append(tree)
        return _LEAF
    if isinstance(tree, dict):
        children = tuple([_take_apart(tree[key], leaves, is_leaf) for key in tree])
        if isinstance(tree, defaultdict):
            return Structure(defaultdict, tuple(tree), children, tree.default_factory)
        kind = OrderedDict if isinstance(tree, OrderedDict) else dict
        is_made_alike = type(tree).__init__ in _DICT_CONSTRUCTORS
        return Structure(type(tree) if is_made_alike else kind, tuple(tree), children)
    return Structure(type(tree), (), tuple([_take_apart(item, leaves, is_leaf) for item in tree]))


def flatten(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, _take_apart(tree, leaves, is_leaf)


def _put_together(structure: Structure, leaves: Iterator[Any]) -> Any:
    kind: Any = structure.kind
    if kind is None:
        return next(leaves)
    items = [_put_together(child, leaves) for child in structure.children]
    if issubclass(kind, dict):
        pairs = dict(zip(structure.keys, items, strict=True))
        return kind(structure.factory, pairs) if kind is defaultdict else kind(pairs)
    return kind(*items) if kind is type(None) or hasattr(kind, "_fields") else kind(items)


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    return _put_together(structure, iter(leaves))


def _collect(structure: Structure, tree: Any, leaves: list[Any]) -> bool:
    if structure.kind is None:
        leaves.append(tree)
        return True
    if tree is None or structure.kind is type(None):
        return tree is None and structure.kind is type(None)
    if issubclass(structure.kind, dict):
        if not isinstance(tree, dict) or set(tree) != set(structure.keys):
            return False
        tree = [tree[key] for key in structure.keys]
    if not isinstance(tree, list | tuple) or len(tree) != len(structure.children):
        return False
    pairs = zip(structure.children, tree, strict=True)
    return all(_collect(child, item, leaves) for child, item in pairs)


def flatten_like(structure: Structure, tree: Any, what: str) -> list[Any]:
    """The leaves of `tree` in the order of `structure`, however its dicts are ordered."""
    leaves: list[Any] = []
    if not _collect(structure, tree, leaves):
        raise TypeError(f"{what} differ in their nesting, lengths or keys")
    return leaves


def tree_map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Applies `function` to each leaf of `tree`, and to the matching leaves of `others`."""
    leaves, structure = flatten(tree)
    matching = [flatten_like(structure, other, "tree_map: the trees") for other in others]
    return unflatten(structure, map(function, leaves, *matching))
