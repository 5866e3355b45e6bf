"""Puts Winesap in the place of a back end while Keras is imported, with no file of Keras changed.

Keras 3.16 takes a back end from a package named after it, and an import finder answers for that
package with ours. Keras 3.15 chooses among five fixed names. It is imported under the name of the
one back end that it treats in no special way, and the name is put right afterwards.
"""

from __future__ import annotations

import importlib
import importlib.metadata
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_NAME = "winesap"
_OURS = "winesap.keras._backend"

# What else must be done to Keras once it is imported.
after_import: list[Callable[[], None]] = []


@dataclass(frozen=True)
class _Release:
    # The environment while Keras is imported.
    settings: Mapping[str, str]
    # Where Keras looks for the back end, and which of our modules has that layout.
    package: str
    layout: str
    # For each module that Keras takes one class from: its name for the class, and ours.
    classes: Mapping[str, tuple[str, str]]
    finish: Callable[[], None]


def _keras(name: str) -> Any:
    return sys.modules[f"keras.src.{name}"]


def _teach_dynamic_backend(dynamic: Any) -> None:
    """Preprocessing layers switch between back ends by name."""
    find, choose = dynamic.__getattr__, dynamic.set_backend
    package = sys.modules[_OURS]

    def find_here(self: Any, name: str) -> Any:
        return getattr(package, name) if vars(self).get("_backend") == _NAME else find(self, name)

    def choose_here(self: Any, backend: str) -> None:
        if backend == _NAME:
            self._backend = backend
        else:
            choose(self, backend)

    dynamic.__getattr__, dynamic.set_backend = find_here, choose_here


def _give_back_the_name() -> None:
    for name in [name for name in sys.modules if name.startswith(_RELEASES["3.15"].package)]:
        del sys.modules[name]
    _keras("backend.config")._BACKEND = _NAME
    _teach_dynamic_backend(_keras("utils.backend_utils").DynamicBackend)
    for name in ("backend", "distribution.distribution_lib"):
        _keras(name).distribution_lib = sys.modules[_OURS].distribution_lib


def _stay_allowed() -> None:
    _keras("backend.config").PLUGGABLE_BACKENDS |= {_NAME}


_RELEASES = {
    "3.15": _Release(
        settings={"KERAS_BACKEND": "openvino"},
        package="keras.src.backend.openvino",
        layout=_OURS,
        classes={
            "core": ("Variable", "Variable"),
            "export": ("OpenvinoExportArchive", "ExportArchive"),
            "layer": ("OpenvinoLayer", "Layer"),
            "trainer": ("OpenVINOTrainer", "Trainer"),
        },
        finish=_give_back_the_name,
    ),
    "3.16": _Release(
        settings={"KERAS_BACKEND": _NAME, "KERAS_ALLOW_UNOFFICIAL_BACKEND": "1"},
        package=f"keras_{_NAME}.src",
        layout=f"{_OURS}.plug_in",
        classes={
            "export": ("SavedModelExportArchive", "ExportArchive"),
            "layer": ("BackendLayer", "Layer"),
            "trainer": ("Trainer", "Trainer"),
        },
        finish=_stay_allowed,
    ),
}


@dataclass
class _StandInLoader(Loader):
    release: _Release

    def exec_module(self, module: ModuleType) -> None:
        owner, _, part = module.__name__.rpartition(".")
        if module.__name__ == self.release.package:
            layout = importlib.import_module(self.release.layout)
            vars(module).update({name: getattr(layout, name) for name in layout.__all__})
        elif owner == self.release.package:
            theirs, ours = self.release.classes[part]
            setattr(module, theirs, getattr(importlib.import_module(f"{_OURS}.{part}"), ours))


@dataclass
class _KerasLoader(Loader):
    """Runs Keras's own loader, with the settings in the environment for just that long."""

    own: Loader
    finder: _Finder

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.own
        settings = self.finder.release.settings
        before = {name: os.environ[name] for name in settings if name in os.environ}
        os.environ.update(settings)
        try:
            self.own.exec_module(module)
        finally:
            for name in settings:
                del os.environ[name]
            os.environ.update(before)
        sys.meta_path.remove(self.finder)
        for action in (self.finder.release.finish, *after_import):
            action()


@dataclass(eq=False)
class _Finder(MetaPathFinder):
    release: _Release

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith((self.release.package, f"keras_{_NAME}")):
            return ModuleSpec(name, _StandInLoader(self.release), is_package=True)
        spec = PathFinder.find_spec(name, path) if name == "keras" else None
        if spec is not None and spec.loader is not None:
            spec.loader = _KerasLoader(spec.loader, self)
        return spec


def is_importing_keras() -> bool:
    return "keras" in sys.modules and any(isinstance(one, _Finder) for one in sys.meta_path)


def _installed_release() -> _Release:
    need = f"winesap.keras needs Keras {' or '.join(_RELEASES)}"
    fix = f"install it with: pip install 'keras=={max(_RELEASES)}.*' (it needs Python 3.11)"
    try:
        version = importlib.metadata.version("keras")
    except importlib.metadata.PackageNotFoundError:
        raise ImportError(f"{need}, and there is none; {fix}") from None
    release = _RELEASES.get(".".join(version.split(".")[:2]))
    if release is None:
        raise ImportError(f"{need}, not {version}; {fix}")
    return release


def install() -> None:
    """Makes the coming import of Keras choose Winesap, whatever KERAS_BACKEND says."""
    if "keras" in sys.modules:
        raise ImportError(
            "Keras was imported first, and has chosen another back end; import winesap.keras "
            "before keras and tensorflow, or run: python -m winesap.keras script.py"
        )
    sys.meta_path.insert(0, _Finder(_installed_release()))
