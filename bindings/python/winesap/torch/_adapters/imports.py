"""Calls a function as soon as a module has been imported."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_callbacks: dict[str, list[Callable[[Any], None]]] = {}


def find_spec(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """As the other finders see it. Unlike `importlib.util.find_spec`, this imports no parent."""
    finders = (x for x in sys.meta_path if x is not _watcher and hasattr(x, "find_spec"))
    return next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)


class _Loader:
    """Stands in for a module's own loader until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec, self._loader = spec, spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        loader: Any = self._loader
        self._spec.loader = module.__loader__ = loader
        loader.exec_module(module)
        for callback in _callbacks[self._spec.name]:
            # A package with lazy attributes has put another object in its place.
            callback(sys.modules.get(self._spec.name, module))


class _Watcher:
    def __init__(self) -> None:
        # Another import hook may ask all finders in turn, this one among them.
        self._sought: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _callbacks or name in self._sought:
            return None
        self._sought.add(name)
        try:
            spec: Any = find_spec(name, path)
        finally:
            self._sought.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec)
        return spec  # type: ignore[no-any-return]


_watcher = _Watcher()


def when_imported(name: str, callback: Callable[[Any], None]) -> None:
    """Calls it with the module: now if that has been imported, and whenever it is."""
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
    _callbacks.setdefault(name, []).append(callback)
    if sys.modules.get(name) is not None:
        callback(sys.modules[name])
