"""Python's mutable state in one form: an owner, with values under keys.

An owner is a container, with its items, or any other object, with its attributes.
"""

from __future__ import annotations

import array
import enum
import weakref
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

CONTAINERS = (dict, list, deque, set, bytearray, array.array, np.ndarray)
# A larger NumPy array is worth the trouble of not copying or comparing it.
SMALL_BYTES = 2**16
_COMPARED_BY_VALUE = (int, str, bytes, complex, frozenset, range, MethodType)


class Mark(enum.Enum):
    MISSING = enum.auto()
    # For a value that the trace does not depend on.
    FREE = enum.auto()


MISSING, FREE = Mark.MISSING, Mark.FREE


def same_value(a: Any, b: Any) -> bool:
    """Whether either can take the other's place, now and later. 1 is not 1.0, nor 0.0 -0.0."""
    # A traced number answers `isinstance` as the number would.
    kind = type(a)
    if a is b or kind is not type(b):
        return a is b
    if issubclass(kind, float):
        return bool(a.hex() == b.hex())
    if issubclass(kind, np.generic):
        return bool(a.tobytes() == b.tobytes())
    if issubclass(kind, tuple):
        return len(a) == len(b) and all(map(same_value, a, b))
    return issubclass(kind, _COMPARED_BY_VALUE) and bool(a == b)


class Place(NamedTuple):
    owner: Any
    key: Any

    def read(self) -> Any:
        owner, key = self
        if isinstance(owner, dict):
            return dict.get(owner, key, MISSING)
        if isinstance(owner, list):
            return owner[key] if key < len(owner) else MISSING
        try:
            return getattr(owner, key)
        except (AttributeError, ValueError):  # An empty cell raises the latter.
            return MISSING

    def write(self, value: object) -> None:
        owner, key = self
        if self.read() is value:
            return
        if isinstance(owner, dict | list):
            owner.__delitem__(key) if value is MISSING else owner.__setitem__(key, value)
        else:
            delattr(owner, key) if value is MISSING else setattr(owner, key, value)


# The latest bytes of each large array, by its id, which all traces share.
_snapshots: dict[int, bytes] = {}


def _bytes_of(host: np.ndarray[Any, Any]) -> bytes:
    if host.nbytes <= SMALL_BYTES or host.dtype.kind not in "biufc":
        return host.tobytes()
    known = _snapshots.get(id(host))
    if known is None:
        weakref.finalize(host, _snapshots.pop, id(host), None)
    # Unlike `==`, this compares with a buffer where it lies.
    elif len(known) == host.nbytes and known.startswith(np.ascontiguousarray(host).data):
        return known
    _snapshots[id(host)] = host.tobytes()
    return _snapshots[id(host)]


def contents_of(container: Any) -> dict[Any, Any]:
    if isinstance(container, np.ndarray):
        return {"shape": container.shape, "bytes": _bytes_of(container)}
    if isinstance(container, array.array):
        return {"bytes": container.tobytes()}
    return dict(dict.items(container) if isinstance(container, dict) else enumerate(container))


def fill(container: Any, contents: Mapping[Any, Any]) -> None:
    if isinstance(container, np.ndarray):
        container[...] = np.frombuffer(contents["bytes"], container.dtype).reshape(container.shape)
    elif isinstance(container, array.array):
        container[:] = array.array(container.typecode, contents["bytes"])
    elif isinstance(container, dict):
        if list(container) != list(contents)[: len(container)]:
            container.clear()
        for key, value in contents.items():
            Place(container, key).write(value)
    else:
        container.clear()
        (container.update if isinstance(container, set) else container.extend)(contents.values())


def lists_and_dicts_in(tree: object) -> Iterator[Any]:
    if isinstance(tree, list | dict):
        yield tree
    if isinstance(tree, list | tuple | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            if isinstance(item, list | tuple | dict):
                yield from lists_and_dicts_in(item)


def identity_check(container: list[Any] | dict[Any, Any]) -> tuple[Any, ...]:
    """For `_core.unchanged`: that the container keeps the very objects that it has now."""
    is_dict = isinstance(container, dict)
    items: Iterable[Any] = (
        chain.from_iterable(contents_of(container).items()) if is_dict else container
    )
    return container, tuple(items)


class Watch:
    """The values that a trace met in one owner: under some keys, or all of a container's."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner
        self.seen: dict[Any, Any] = {}
        self.is_whole = False
        # Whether the owner belongs to an argument or a module, and is not merely captured.
        self.is_given = False

    def add(self, key: object) -> Any:
        """Gives the value that the key had when it was first met."""
        if not self.is_whole and key not in self.seen:
            self.seen[key] = Place(self.owner, key).read()
        return self.seen.get(key, MISSING)

    def add_all(self) -> Watch:
        if not self.is_whole:
            first_met = {**contents_of(self.owner), **self.seen}
            self.seen = {key: value for key, value in first_met.items() if value is not MISSING}
            self.is_whole = True
        return self

    def has_places(self) -> bool:
        """Whether a `Place` can read and write each key."""
        return isinstance(self.owner, list | dict) or not self.is_whole

    def present(self) -> dict[Any, Any]:
        if self.is_whole:
            return contents_of(self.owner)
        return {key: Place(self.owner, key).read() for key in self.seen}

    def changes(self) -> dict[Any, Any]:
        """The present value of each key that has another."""
        present = self.present()
        if self.is_whole and present.keys() == self.seen.keys() and [*present] != [*self.seen]:
            return present
        pairs = ((key, present.get(key, MISSING)) for key in {**self.seen, **present})
        return {
            key: value
            for key, value in pairs
            if (seen := self.seen.get(key, MISSING)) is not FREE and not same_value(seen, value)
        }

    def write(self, values: Mapping[Any, Any]) -> None:
        if self.is_whole:
            fill(self.owner, values)
        else:
            for key, value in values.items():
                Place(self.owner, key).write(value)

    def checks(self) -> list[tuple[Any, ...]] | None:
        """For `_core.unchanged`, while there are no changes. None if it cannot tell."""
        if not self.is_whole:
            keys = [key for key, value in self.seen.items() if value is not FREE]
            return [(self.owner, key, Place(self.owner, key).read()) for key in keys]
        is_partly_free = any(value is FREE for value in self.seen.values())
        if is_partly_free or not isinstance(self.owner, list | dict):
            return None
        return [identity_check(self.owner)]
