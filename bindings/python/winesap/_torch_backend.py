"""The entry point of `torch.compile(model, backend="winesap")`.

Importing `winesap.torch` takes PyTorch's only slot for an outside device, and needs a recent
PyTorch. The back end must do neither, so it is loaded without running that package's `__init__`.
"""

from __future__ import annotations

import contextlib
import importlib.util
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def _without_running(package: str) -> Iterator[None]:
    """Within it, the package's modules can be imported. A later import of the package runs it."""
    spec = None if package in sys.modules else importlib.util.find_spec(package)
    if spec is None:
        yield
        return
    sys.modules[package] = importlib.util.module_from_spec(spec)
    try:
        yield
    finally:
        del sys.modules[package]


with _without_running("winesap.torch"):
    from winesap.torch._compile.backend import compile_graph

__all__ = ["compile_graph"]
