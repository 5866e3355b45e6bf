"""Loads Keras's test files as the modules that they are in Keras's own tree.

The tests choose their expectations and their skips by the back end's name, and some refuse a name
that they do not know. So, in test files alone, Winesap answers as JAX does. It then runs what JAX
runs, with JAX's tolerances. Where that branch calls JAX itself, it gets Winesap's counterpart.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

_AS_JAX = [
    (r"(?<![\w.])(keras\.)?(backend\.)?(config\.)?backend\(\)", "str('jax')"),
    (
        r"from keras\.src\.backend\.jax\.trainer import JAXTrainer",
        "from winesap.keras._backend.trainer import Trainer",
    ),
    (r"\bjax\.grad\(", "_winesap.grad("),
    (r"\bjax\.jit\b", "_winesap.compile"),
    (r"\bjnp\.sum\(knp\.", "_winesap.sum(knp."),
]


def adapt(source: str) -> str:
    for pattern, replacement in _AS_JAX:
        source = re.sub(pattern, replacement, source)
    return source


def load(path: Path, root: Path, backend: str) -> ModuleType:
    name = ".".join(("keras", "src", *path.relative_to(root).with_suffix("").parts))
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    source = path.read_text(encoding="utf-8")
    if backend != "jax":
        source, vars(module)["_winesap"] = adapt(source), sys.modules["winesap"]
    exec(compile(source, path, "exec"), vars(module))
    return module


def supply_conftest() -> None:
    """The tests import one helper from a conftest.py that Keras does not ship."""

    def skip_if_backend(name: str, reason: str) -> Callable[..., Any]:
        return pytest.mark.skipif(name == "jax", reason=reason)

    conftest = sys.modules["conftest"] = ModuleType("conftest")
    vars(conftest).update(skip_if_backend=skip_if_backend)
