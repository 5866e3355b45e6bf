"""Applies an adapter, and reports a library that has changed under it.

The import of such a library must still work, as the program may not want it on the device. So the
error waits for a call that names the device, or leaves the choice to the library.
"""

from __future__ import annotations

import functools
import inspect
import sys
import warnings
from collections.abc import Callable
from typing import Any

from winesap.errors import Error
from winesap.torch._adapters.choice import is_automatic, is_named
from winesap.torch._adapters.imports import find_spec, when_imported
from winesap.torch._adapters.patching import all_or_none, replace

Adapter = Callable[[Any], None]

_DEVICE_PARAMETERS = ("device", "device_map", "torch_device", "accelerator")
_CPU_PARAMETERS = ("cpu", "use_cpu")


class AdapterError(Error, RuntimeError):
    """A library was to use the device, and its release differs from what the adapter expects."""


class AdapterWarning(UserWarning):
    """A library has changed under its adapter, and there is no one call that could raise."""


def _describe(module_name: str, cause: object) -> str:
    library = module_name.partition(".")[0]
    release = f"{library} {getattr(sys.modules.get(library), '__version__', '')}".strip()
    return (
        f"{release} cannot be adapted to the winesap device: {cause}. Install a release that "
        "docs/pytorch.md lists, or a newer Winesap. WINESAP_TORCH_AUTO=0 leaves the library to "
        "its own devices."
    )


def _wants_device(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    call = inspect.signature(function).bind_partial(*args, **kwargs)
    call.apply_defaults()
    # A dataclass has its arguments as attributes by the time of `__post_init__`.
    given = getattr(call.arguments.get("self"), "__dict__", {}) | call.arguments | kwargs
    devices = [given.get(name) for name in _DEVICE_PARAMETERS]
    # A trainer of Hugging Face's finds its device in its `args`.
    devices.append(getattr(given.get("args"), "device", None))
    is_open = all(x in (None, "", "auto") for x in devices)
    is_open = is_open and not any(map(given.get, _CPU_PARAMETERS))
    return any(map(is_named, devices)) or (is_open and is_automatic())


def _refuse_at(module: Any, entry: str, message: str, cause: Exception) -> None:
    def wrap(theirs: Any) -> Any:
        if isinstance(theirs, property):
            return theirs.getter(wrap(theirs.fget))

        def refusing(*args: Any, **kwargs: Any) -> Any:
            if _wants_device(theirs, args, kwargs):
                raise AdapterError(message) from cause
            return theirs(*args, **kwargs)

        return refusing

    *path, name = entry.split(".")
    owner = functools.reduce(getattr, path, module)
    if isinstance(getattr(owner, name), type):
        owner, name = getattr(owner, name), "__init__"
    replace(owner, name, wrap)


def _warn(message: str) -> None:
    if is_automatic():
        warnings.warn(message, AdapterWarning, stacklevel=2)


def _apply(adapter: Adapter, entry: str | None, module: Any) -> None:
    try:
        with all_or_none():
            adapter(module)
    except Exception as cause:
        message = _describe(module.__name__, cause)
        if entry is None:
            _warn(message)
            return
        try:
            _refuse_at(module, entry, message, cause)
        except AttributeError:
            _warn(message)


def _check_presence(module_name: str, package: Any) -> None:
    """The adapter of a module that has moved would never run, and nobody would know."""
    name, *parts = module_name.split(".")
    path = getattr(package, "__path__", None)
    # A user's own module may have a library's name.
    if path is None or not hasattr(package, "__version__"):
        return
    for part in parts:
        name = f"{name}.{part}"
        spec = find_spec(name, path or [])
        if spec is None:
            _warn(_describe(name, f"{name} is gone"))
            return
        path = spec.submodule_search_locations


def adapts(module_name: str, entry: str | None = None) -> Callable[[Adapter], Adapter]:
    """The decorated function gets the module once that is imported, or now if it has been.

    If it raises, its replacements are taken back. `entry` is the class, function, method or
    property of the module that then raises `AdapterError`. With none, the import warns.
    """

    def register(adapter: Adapter) -> Adapter:
        package = module_name.partition(".")[0]
        when_imported(package, functools.partial(_check_presence, module_name))
        when_imported(module_name, functools.partial(_apply, adapter, entry))
        return adapter

    return register
