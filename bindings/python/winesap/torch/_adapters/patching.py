"""Replaces a library's attributes, all of an adapter's or none."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from types import FunctionType, ModuleType
from typing import Any

_undo: ContextVar[contextlib.ExitStack | None] = ContextVar("undo", default=None)


@contextlib.contextmanager
def all_or_none() -> Iterator[None]:
    """An exception takes back what `replace` has done within it."""
    with contextlib.ExitStack() as stack:
        token = _undo.set(stack)
        try:
            yield
        finally:
            _undo.reset(token)
        stack.pop_all()


def _assign(owner: Any, name: str, value: object) -> None:
    if (stack := _undo.get()) is not None:
        if name in vars(owner):
            stack.callback(setattr, owner, name, vars(owner)[name])
        else:
            stack.callback(delattr, owner, name)
    setattr(owner, name, value)


def _bindings(value: object) -> Iterator[tuple[ModuleType, str]]:
    """Each module that holds it and its name there, as after `from library import x as y`."""
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            # A lazy module would load itself if it were asked for its `__dict__` in the usual way.
            names = object.__getattribute__(module, "__dict__")
            yield from [(module, name) for name, x in list(names.items()) if x is value]


def replace(owner: Any, name: str, wrap: Callable[[Any], Any], takes: Sequence[str] = ()) -> None:
    """Puts `wrap(theirs)` in the place of an attribute of a module or a class.

    `takes` names the parameters that the wrapper relies on. A static or class method is wrapped as
    its plain function. A module's function is also replaced wherever it has been imported by name.
    """
    where = f"{owner.__name__}.{name}"
    found = inspect.getattr_static(owner, name, None)
    if found is None:
        raise AttributeError(f"{where} is gone")
    is_bound = isinstance(found, staticmethod | classmethod)
    theirs = found.__func__ if is_bound else found
    for parameter in takes:
        if parameter not in inspect.signature(theirs).parameters:
            raise TypeError(f"{where} no longer takes `{parameter}`")
    ours = wrap(theirs)
    if isinstance(ours, FunctionType) and callable(theirs) and not isinstance(theirs, type):
        functools.update_wrapper(ours, theirs)
    if isinstance(ours, functools.cached_property):
        ours.__set_name__(owner, name)
    is_shared = isinstance(owner, ModuleType) and callable(theirs)
    for holder, alias in _bindings(theirs) if is_shared else [(owner, name)]:
        _assign(holder, alias, type(found)(ours) if is_bound else ours)


@contextlib.contextmanager
def overriding(instance: Any, name: str, method: Any) -> Iterator[None]:
    """Gives one object another method for a while."""
    own = vars(instance)
    before = {name: own[name]} if name in own else {}
    own[name] = method
    try:
        yield
    finally:
        own.pop(name, None)
        own.update(before)
