"""Puts Winesap in the place of a back end while Keras is imported, with no file of Keras changed.

Keras chooses among five fixed names. So it is imported under the name of the one back end that it
treats in no special way, an import finder answers for that back end's modules with ours, and the
name is put right afterwards.
"""

from __future__ import annotations

import importlib
import importlib.metadata
import os
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

NAME = "winesap"
_KNOWN_RELEASE = "3.15"
_SETTING = "KERAS_BACKEND"
_BORROWED_NAME = "openvino"
_BORROWED_PACKAGE = f"keras.src.backend.{_BORROWED_NAME}"
_OUR_PACKAGE = "winesap.keras._backend"

# For each module that Keras takes one class from: its name for the class, and ours.
_CLASSES = {
    "core": ("Variable", "Variable"),
    "export": ("OpenvinoExportArchive", "ExportArchive"),
    "layer": ("OpenvinoLayer", "Layer"),
    "trainer": ("OpenVINOTrainer", "Trainer"),
}

# What else must be done to Keras once it is imported.
after_import: list[Callable[[], None]] = []


def _fill_borrowed_module(module: ModuleType) -> None:
    if module.__name__ == _BORROWED_PACKAGE:
        package = importlib.import_module(_OUR_PACKAGE)
        vars(module).update({name: getattr(package, name) for name in package.__all__})
        return
    part = module.__name__.rpartition(".")[2]
    theirs, ours = _CLASSES[part]
    setattr(module, theirs, getattr(importlib.import_module(f"{_OUR_PACKAGE}.{part}"), ours))


def _teach_dynamic_backend(dynamic: Any) -> None:
    """Preprocessing layers switch between back ends by name."""
    find, choose = dynamic.__getattr__, dynamic.set_backend
    package = sys.modules[_OUR_PACKAGE]

    def find_here(self: Any, name: str) -> Any:
        return getattr(package, name) if vars(self).get("_backend") == NAME else find(self, name)

    def choose_here(self: Any, backend: str) -> None:
        if backend == NAME:
            self._backend = backend
        else:
            choose(self, backend)

    dynamic.__getattr__, dynamic.set_backend = find_here, choose_here


def _finish() -> None:
    modules: dict[str, Any] = sys.modules
    sys.meta_path.remove(_FINDER)
    for name in [name for name in modules if name.startswith(_BORROWED_PACKAGE)]:
        del modules[name]
    modules["keras.src.backend.config"]._BACKEND = NAME
    _teach_dynamic_backend(modules["keras.src.utils.backend_utils"].DynamicBackend)
    for name in ("keras.src.backend", "keras.src.distribution.distribution_lib"):
        modules[name].distribution_lib = modules[_OUR_PACKAGE].distribution_lib
    for action in after_import:
        action()


class _BorrowedLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        _fill_borrowed_module(module)


class _KerasLoader(Loader):
    """Runs Keras's own loader, with the borrowed name in the environment for just that long."""

    def __init__(self, own: Loader) -> None:
        self._own = own

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._own
        before = os.environ.get(_SETTING)
        os.environ[_SETTING] = _BORROWED_NAME
        try:
            self._own.exec_module(module)
        finally:
            del os.environ[_SETTING]
            os.environ.update({} if before is None else {_SETTING: before})
        _finish()


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith(_BORROWED_PACKAGE):
            return ModuleSpec(name, _BorrowedLoader(), is_package=True)
        spec = PathFinder.find_spec(name, path) if name == "keras" else None
        if spec is not None and spec.loader is not None:
            spec.loader = _KerasLoader(spec.loader)
        return spec


_FINDER = _Finder()


def is_importing_keras() -> bool:
    return _FINDER in sys.meta_path and "keras" in sys.modules


def _require_known_keras() -> None:
    fix = f"install one with: pip install 'keras=={_KNOWN_RELEASE}.*' (it needs Python 3.11)"
    try:
        version = importlib.metadata.version("keras")
    except importlib.metadata.PackageNotFoundError:
        raise ImportError(f"winesap.keras needs Keras, and there is none; {fix}") from None
    if not version.startswith(f"{_KNOWN_RELEASE}."):
        raise ImportError(f"winesap.keras needs Keras {_KNOWN_RELEASE}, not {version}; {fix}")


def install() -> None:
    """Makes the coming import of Keras choose Winesap, whatever KERAS_BACKEND says."""
    if "keras" in sys.modules:
        raise ImportError(
            "Keras was imported first, and has chosen another back end; import winesap.keras "
            "before keras and tensorflow, or run: python -m winesap.keras script.py"
        )
    _require_known_keras()
    sys.meta_path.insert(0, _FINDER)
