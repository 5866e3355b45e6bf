"""The names that mean the device, and the name that the script hears back."""

from __future__ import annotations

import codecs
import functools
import linecache
import re
from typing import Any

import torch

from winesap.torch._device.memory import NAME

_DEVICE = re.compile(rf"(cuda|mps|{NAME})(:\d+)?")

# What the script has called the device so far.
_used: set[str] = set()


def note_alias(name: str) -> None:
    _used.add(name)


def aliases() -> list[str]:
    """A script that has chosen one of the two must not take its branches for the other."""
    return sorted(_used) or ["cuda"]


def renamed(device: Any, is_script: bool = False) -> Any:
    """The device in place of any cuda or mps device, whatever its index. All else stays."""
    if type(device) is int:
        return min(device, 0)
    if not isinstance(device, str | torch.device):
        return device
    found = _DEVICE.fullmatch(str(device))
    if found is None:
        return device
    if is_script and found[1] != NAME:
        note_alias(found[1])
    name = f"{NAME}:0" if found[2] else NAME
    return name if isinstance(device, str) else torch.device(name)


class DeviceName(str):
    """A string with the device's name in it, which also passes the script's tests for its aliases.

    So `device.type == "cuda"` and `"cuda" in str(device)` hold, and a log still tells the truth.
    """

    def spellings(self) -> list[str]:
        """The last is the true one."""
        return [*(self.replace(NAME, alias) for alias in aliases()), str.__str__(self)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and str.__str__(other) in self.spellings()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.spellings()[0])

    def __contains__(self, part: Any) -> bool:
        return any(part in text for text in self.spellings())

    def startswith(self, *args: Any) -> bool:
        return any(text.startswith(*args) for text in self.spellings())

    def _like(self, text: str) -> str:
        return type(self)(text) if NAME in text else text

    def split(self, *args: Any, **kwargs: Any) -> list[str]:
        return [self._like(part) for part in super().split(*args, **kwargs)]

    def partition(self, separator: str) -> tuple[str, str, str]:
        head, middle, tail = super().partition(separator)
        return self._like(head), middle, self._like(tail)

    def lower(self) -> str:
        return self._like(super().lower())

    def __getitem__(self, key: Any) -> str:
        """For `name[:4] == "cuda"`."""
        is_alias = any(key == slice(start, len(x)) for x in aliases() for start in (None, 0))
        is_whole = is_alias and super().startswith(NAME)
        return self._like(NAME) if is_whole else super().__getitem__(key)

    def __str__(self) -> str:
        return self

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """As a plain string, by the one function to make one that `torch.load` trusts."""
        return codecs.encode, (codecs.encode(self, "rot13"), "rot13")


class TrueKeyName(DeviceName):
    """A string has one hash, so a set or a dict finds it by one spelling: here the true one."""

    __hash__ = str.__hash__


@functools.cache
def name_type_in(file: str) -> type[DeviceName]:
    """A file that quotes the true name would look the device up by that."""
    text = "".join(linecache.getlines(file))
    return TrueKeyName if re.search(f"[\"']{NAME}", text) else DeviceName
