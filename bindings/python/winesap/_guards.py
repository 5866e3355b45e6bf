"""What a finished trace assumed about Python's state, and the check of it on each call."""

from __future__ import annotations

from collections.abc import Sequence
from types import CellType
from typing import Any, NamedTuple

from winesap import _core
from winesap._array import Array
from winesap._inputs import is_number
from winesap._places import MISSING, Place, Watch
from winesap._trees import flatten


class Lifted(NamedTuple):
    """State that has changed between calls. A trace takes it as it takes its arguments, so that
    the next change needs no new one.
    """

    places: tuple[Place, ...] = ()
    arrays: tuple[Array, ...] = ()


def holds_data(place: Place) -> bool:
    leaves = flatten(place.read())[0]
    return bool(leaves) and all(type(leaf) is Array or is_number(leaf) for leaf in leaves)


class Guards:
    def __init__(self, watches: Sequence[Watch], arrays: Sequence[Array]) -> None:
        self.arrays = arrays
        self._watches = watches
        self._array_checks = [(array, array._value()) for array in arrays]
        self._checks: list[Any] = []
        self._slow_watches: list[Watch] = []
        self._gather_checks()

    def _gather_checks(self) -> None:
        found = [(watch, watch.checks()) for watch in self._watches]
        self._slow_watches = [watch for watch, checks in found if checks is None]
        self._checks = [*self._array_checks, *(one for _, checks in found for one in checks or ())]

    def hold(self) -> bool:
        if _core.unchanged(self._checks, MISSING):
            return not self._slow_watches or not any(x.changes() for x in self._slow_watches)
        # Another object may still have the same value.
        if not _core.unchanged(self._array_checks, MISSING):
            return False
        if any(watch.changes() for watch in self._watches):
            return False
        self._gather_checks()
        return True

    def describe_change(self) -> str:
        """For the log. It is asked on calls that only switch traces too, so it stops at one."""
        for watch in self._watches:
            for key in watch.changes():
                if isinstance(watch.owner, CellType):
                    return "a variable of its closure"
                return f"the value of {key!r}" if isinstance(key, str) else "a container"
        return "a captured array"

    def changed(self) -> Lifted:
        places = [
            Place(watch.owner, key)
            for watch in self._watches
            if watch.has_places()
            for key in watch.changes()
            if key in watch.seen
        ]
        arrays = [one[0] for one in self._array_checks if not _core.unchanged([one], MISSING)]
        return Lifted(tuple(places), tuple(arrays))
