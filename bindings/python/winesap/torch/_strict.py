"""What is said when an op that Winesap lacks runs on PyTorch's CPU."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Iterator
from contextvars import ContextVar


class FallbackWarning(UserWarning):
    """An op ran on PyTorch's CPU. This is said once for each op."""


_strict = os.environ.get("WINESAP_TORCH_STRICT", "0") not in ("", "0")
_strict_here = ContextVar("strict", default=False)
_announced: set[str] = set()


def set_strict(strict: bool) -> None:
    """Whether an op that Winesap lacks raises `NotImplementedError`, and does not use the CPU."""
    global _strict
    _strict = strict


@contextlib.contextmanager
def strictly(strict: bool) -> Iterator[None]:
    """For a graph that was compiled with the option."""
    token = _strict_here.set(strict)
    try:
        yield
    finally:
        _strict_here.reset(token)


def announce_float64(op: object, device: object) -> None:
    """Never an error, since libraries use it for small tables."""
    if "float64" not in _announced:
        _announced.add("float64")
        message = f"{device} has no float64, so {op} and all other such work run on PyTorch's CPU"
        warnings.warn(f"{message}; for large tensors, use float32", FallbackWarning, stacklevel=2)


def announce(op: object, reason: str = "") -> None:
    lack = f"Winesap lacks {op}" + (f" for these arguments ({reason})" if reason else "")
    if _strict or _strict_here.get():
        raise NotImplementedError(f"{lack}; turn the strict setting off to run it on the CPU")
    if str(op) not in _announced:
        _announced.add(str(op))
        warnings.warn(f"{lack}, so it runs on PyTorch's CPU", FallbackWarning, stacklevel=2)
