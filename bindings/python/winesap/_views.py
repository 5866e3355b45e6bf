"""Writes into a part of an array that nobody holds, as in `x[0][1] = 5`.

A part is a value, and a write into it changes no other array. If it has no name, nothing could ever
see that write. So it remembers where it came from, and passes the write on.
"""

from __future__ import annotations

import dis
import functools
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeAlias, TypeVar

from winesap import _core
from winesap._places import MISSING
from winesap.errors import UsageError

if TYPE_CHECKING:
    from winesap._array import Array

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

LOST_WRITE = (
    "the write would be lost, as it goes into a copy that nothing refers to; "
    "index the array or the variable itself, or give the copy a name"
)
# `x = x[1:]` in a loop must not build an endless chain.
_MOST_LINKS = 8
_STORE_OPCODES = {dis.opmap[name] for name in ("STORE_SUBSCR", "STORE_SLICE") if name in dis.opmap}


class View(NamedTuple):
    # From the whole and a key to the part.
    take: Callable[[Array, Any], Array]
    # From the whole, a key and a new part to the new whole.
    put: Callable[[Array, Any, Array], Array]


Links: TypeAlias = tuple[tuple["weakref.ref[Array]", View, Any], ...]


def linked(part: Array, whole: Array, view: View, key: object) -> Array:
    part._links = (*getattr(whole, "_links", ())[-_MOST_LINKS:], (weakref.ref(whole), view, key))
    return part


def _pass_on(links: Links, value: Array) -> bool:
    """Writes into the nearest array that is still alive. False if there is none."""
    for first in reversed(range(len(links))):
        if (whole := links[first][0]()) is not None:
            whole._assign(_with_part(whole, links[first:], value))
            return True
    return False


def _with_part(whole: Array, links: Links, value: Array) -> Array:
    _, view, key = links[0]
    part = _with_part(view.take(whole, key), links[1:], value) if links[1:] else value
    return view.put(whole, key, part)


def _is_local_of(frame: FrameType, array: object) -> bool:
    """From Python 3.14 on, a local variable may be passed with no reference of its own."""
    return sys.version_info >= (3, 14) and any(x is array for x in frame.f_locals.values())


class _Probe:
    """Finds how many references a temporary has in this version of Python."""

    references = 0
    _assign = None

    def __setitem__(self, key: object, value: object, /) -> None:
        _Probe.references = sys.getrefcount(self)


def _count_references(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[tuple[Any, int]]:
    """For those of the arguments that are arrays."""
    return [(x, sys.getrefcount(x)) for x in (*args, *kwargs.values()) if hasattr(x, "_assign")]


def _drops_result(caller: FrameType) -> bool:
    following = caller.f_code.co_code[caller.f_lasti + 2 :: 2]
    return next((x for x in following if dis.opname[x] != "CACHE"), None) == dis.opmap["POP_TOP"]


def _probe_call(*args: Any, **kwargs: Any) -> int:
    return _count_references(args, kwargs)[0][1]


_Probe()[0] = 0
_TEMPORARY_IN_STORE = _Probe.references
_TEMPORARY_IN_CALL = _probe_call(_Probe())


def finish_store(references: int, array: Array) -> bool:
    """For `__setitem__`, which counts the references itself. False if the write would be lost."""
    if references > _TEMPORARY_IN_STORE:
        return True
    caller = sys._getframe(2)
    if caller.f_code.co_code[caller.f_lasti] not in _STORE_OPCODES or _is_local_of(caller, array):
        return True
    return _pass_on(getattr(array, "_links", ()), array)


def writes_in_place(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """For a function that may write into its arguments."""

    @functools.wraps(function)
    def write(*args: Any, **kwargs: Any) -> Returned:
        parts = _count_references(args, kwargs)
        caller = sys._getframe(1)
        before = [
            (part, part._value())
            for part, references in parts
            if references <= _TEMPORARY_IN_CALL and not _is_local_of(caller, part)
        ]
        result = function(*args, **kwargs)
        written = [check[0] for check in before if not _core.unchanged([check], MISSING)]
        lost = [part for part in written if not _pass_on(getattr(part, "_links", ()), part)]
        if lost and _drops_result(caller):
            raise UsageError(LOST_WRITE)
        return result

    return write
