"""Writes into a part of an array that nobody holds, as in `x[0][1] = 5`.

A part is a value, and a write into it changes no other array. If it has no name, nothing could ever
see that write. So it remembers where it came from, and passes the write on. So does the row of a
loop, until its iteration ends.
"""

from __future__ import annotations

import dis
import functools
import sys
import weakref
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeAlias, TypeVar, cast

from winesap import _core
from winesap._places import MISSING
from winesap.errors import UsageError

if TYPE_CHECKING:
    from winesap._array import Array

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Store = TypeVar("Store", bound=Callable[..., None])

LOST_WRITE = (
    "the write would be lost, as it goes into a copy that nothing refers to; "
    "index the array or the variable itself, or give the copy a name"
)
# `x = x[1:]` in a loop must not build an endless chain.
_MOST_LINKS = 8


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


def _unpacks_arguments(caller: FrameType) -> bool:
    """In `f(*arguments)` the tuple may hold the only reference, and yet has a name."""
    return caller.f_code.co_code[caller.f_lasti] == dis.opmap["CALL_FUNCTION_EX"]


def _drops_result(caller: FrameType) -> bool:
    following = caller.f_code.co_code[caller.f_lasti + 2 :: 2]
    return next((x for x in following if dis.opname[x] != "CACHE"), None) == dis.opmap["POP_TOP"]


def _count_references(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[tuple[Any, int]]:
    """For those of the arguments that are arrays."""
    return [(x, sys.getrefcount(x)) for x in (*args, *kwargs.values()) if hasattr(x, "_assign")]


class _Probe:
    """Finds how many references a temporary has in this version of Python."""

    _assign = None

    def __get__(self, owner: object, kind: type | None = None) -> int:
        return sys.getrefcount(owner)

    def __call__(self, *args: Any, **kwargs: Any) -> int:
        return _count_references(args, kwargs)[0][1]


def _probe_function(*args: Any, **kwargs: Any) -> int:
    return _count_references(args, kwargs)[0][1]


_TEMPORARY_IN_LOOKUP: int = type("_Owner", (), {"references": _Probe()})().references
_TEMPORARY_IN_FUNCTION = _probe_function(_Probe())
_TEMPORARY_IN_OBJECT = _Probe()(_Probe())
_TEMPORARY_KEYWORD_IN_OBJECT = _Probe()(keyword=_Probe())


class _StoreMethod:
    """Counts the references while the method is looked up. Only then is their number the same for
    `x[key] = value`, `operator.setitem` and `x.__setitem__`.
    """

    def __init__(self, store: Callable[..., None]) -> None:
        self._store = store

    def __get__(self, array: Array | None, kind: type | None = None) -> Callable[..., None]:
        references = sys.getrefcount(array)
        if array is None:
            return self._store
        caller = sys._getframe(1)
        has_name = (
            references > _TEMPORARY_IN_LOOKUP
            or _unpacks_arguments(caller)
            or _is_local_of(caller, array)
        )
        return functools.partial(self._store if has_name else self._store_unnamed, array)

    def _store_unnamed(self, part: Array, key: object, value: object) -> None:
        self._store(part, key, value)
        if not _pass_on(getattr(part, "_links", ()), part):
            raise UsageError(LOST_WRITE)


def stores_in_place(store: Store) -> Store:
    """For `__setitem__`."""
    return cast(Store, _StoreMethod(store))


def _passing_writes_on(
    call: Callable[[], Returned], unnamed: list[Array], caller: FrameType
) -> Returned:
    before = [(part, part._value()) for part in unnamed if not _is_local_of(caller, part)]
    result = call()
    written = [check[0] for check in before if not _core.unchanged([check], MISSING)]
    lost = [part for part in written if not _pass_on(getattr(part, "_links", ()), part)]
    if lost and _drops_result(caller):
        raise UsageError(LOST_WRITE)
    return result


def writes_in_place(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """For a function that may write into its arguments."""

    @functools.wraps(function)
    def write(*args: Any, **kwargs: Any) -> Returned:
        counts = _count_references(args, kwargs)
        unnamed = [part for part, references in counts if references <= _TEMPORARY_IN_FUNCTION]
        return _passing_writes_on(lambda: function(*args, **kwargs), unnamed, sys._getframe(1))

    return write


def call_in_place(
    function: Callable[..., Returned], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Returned:
    """The same for an object, whose `__call__` hands over its own `args` and `kwargs`."""
    counts = _count_references(args, kwargs)
    caller = sys._getframe(2)
    # These two ways of calling take fewer references, so a named array would pass for unnamed.
    if _unpacks_arguments(caller) or "__call__" in caller.f_code.co_names:
        return function(*args, **kwargs)
    positional = set(map(id, args))
    unnamed = [
        part
        for part, references in counts
        if references
        <= (_TEMPORARY_IN_OBJECT if id(part) in positional else _TEMPORARY_KEYWORD_IN_OBJECT)
    ]
    return _passing_writes_on(lambda: function(*args, **kwargs), unnamed, caller)


class Loop:
    """The iteration of `for row in whole` that is in progress."""

    def __init__(self, whole: Array, view: View) -> None:
        self._whole, self._view = whole, view

    def rows(self, count: int) -> Iterator[Array]:
        for self._index in range(count):
            self._seen = self._whole._value()
            row = self._view.take(self._whole, self._index)
            row._loop = self
            try:
                yield row
            finally:
                del row._loop

    def _references(self) -> int:
        return sys.getrefcount(self._whole)

    def write_row(self, value: Array) -> None:
        if not _core.unchanged([(self._whole._value(), self._seen)], MISSING):
            raise UsageError(
                "the array has changed since the loop took this row from it, and the write would "
                "undo that; write into the array itself, as in x[i, 0] = 5"
            )
        self._whole._assign(self._view.put(self._whole, self._index, value))
        if self._references() <= _TEMPORARY_IN_LOOP:
            _pass_on(getattr(self._whole, "_links", ()), self._whole)
        self._seen = self._whole._value()


_loop_probe = Loop(cast("Array", _Probe()), cast(View, None))
_TEMPORARY_IN_LOOP = _loop_probe._references()
