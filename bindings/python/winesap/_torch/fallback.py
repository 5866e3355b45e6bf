"""What is said when an op that Winesap lacks runs on PyTorch's CPU."""

from __future__ import annotations

import os
import warnings


class FallbackWarning(UserWarning):
    """An op ran on PyTorch's CPU. This is said once for each op."""


_strict = os.environ.get("WINESAP_TORCH_STRICT", "0") not in ("", "0")
_announced: set[str] = set()


def set_strict(strict: bool) -> None:
    """Whether an op that Winesap lacks raises `NotImplementedError`, and does not use the CPU."""
    global _strict
    _strict = strict


def is_strict() -> bool:
    return _strict


def announce(op: object, reason: str = "", strict: bool = False) -> None:
    lack = f"Winesap lacks {op}" + (f" for these arguments ({reason})" if reason else "")
    if strict or _strict:
        raise NotImplementedError(f"{lack}; turn the strict setting off to run it on the CPU")
    if str(op) not in _announced:
        _announced.add(str(op))
        warnings.warn(f"{lack}, so it runs on PyTorch's CPU", FallbackWarning, stacklevel=2)
