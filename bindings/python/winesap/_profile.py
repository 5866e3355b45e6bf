"""The profiler: where a device spends its time."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from winesap import _core
from winesap._files import PathLike


class KernelProfile(NamedTuple):
    """The launches of one kernel, added up."""

    device: str
    name: str
    launches: int
    seconds: float
    flops: float
    bytes: float


class Profile:
    """What `profile` has recorded. Printing it gives the table."""

    def __init__(self, native: _core.Profiler) -> None:
        self._native = native

    @property
    def kernels(self) -> list[KernelProfile]:
        """The one with the most time comes first."""
        return [KernelProfile(*row) for row in self._native.kernels()]

    def table(self, rows: int = 25) -> str:
        """A line for each of the first `rows` kernels, with its FLOP/s and its bytes a second."""
        return self._native.table(max(rows, 0))

    def __repr__(self) -> str:
        return self.table()


@contextmanager
def profile(path: PathLike | None = None) -> Iterator[Profile]:
    """Times each launch in a `with` block, and writes a trace for Perfetto to `path`.

    Lazy work counts when it runs, so read the results inside the block. An earlier trace at
    `path` is replaced, and any other file there is refused.
    """
    if path is not None:
        _core.require_place_for_trace(os.fspath(path))
    native = _core.Profiler()
    try:
        yield Profile(native)
    finally:
        native.stop()
        if path is not None:
            native.save_trace(os.fspath(path))
