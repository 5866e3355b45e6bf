"""The devices that can run work, and the choice among them."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TypeAlias, TypedDict

from winesap import _core


@dataclass(frozen=True, eq=False)
class Device:
    """A place where arrays live. In a `with` block it is this thread's default device.

    It equals its id, such as "cpu".
    """

    id: str
    name: str
    kind: str
    memory_bytes: int = field(repr=False)
    driver: str = field(repr=False)

    def __str__(self) -> str:
        return self.id

    def __eq__(self, other: object) -> bool:
        return self.id == str(other) if isinstance(other, Device | str) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.id)

    def __enter__(self) -> Device:
        _core.enter_device(self.id)
        return self

    def __exit__(self, *details: object) -> None:
        _core.leave_device()


DeviceLike: TypeAlias = Device | str


class MemoryStats(TypedDict):
    current_bytes: int
    peak_bytes: int


_opened: dict[str, Device] = {}


def _describe(info: _core.DeviceInfo) -> Device:
    return Device(info.id, info.name, info.kind, info.memory_bytes, info.driver)


def devices() -> list[Device]:
    """Every device that can run work here. The CPU is always among them."""
    return [_describe(info) for info in _core.devices()]


def device(name: DeviceLike | None = None) -> Device:
    """Opens "auto", "gpu", "cpu", "metal[:N]" or "vulkan[:N]". With no name, gives the default."""
    if name is None:
        return _describe(_core.default_device())
    key = str(name)
    if key not in _opened:
        _opened[key] = _describe(_core.open_device(key))
    return _opened[key]


def placed_on(place: DeviceLike | None) -> AbstractContextManager[object]:
    return nullcontext() if place is None else device(place)


def set_default_device(device: DeviceLike) -> None:
    """Chooses where new arrays go, in every thread, outside `with device(...)` blocks."""
    _core.set_default_device(str(device))


def _id_of(place: DeviceLike | None) -> str:
    return device(place).id


def synchronize(device: DeviceLike | None = None) -> None:
    """Waits for the work that has been started on a device, and raises its errors."""
    _core.synchronize(_id_of(device))


def memory_stats(device: DeviceLike | None = None) -> MemoryStats:
    """The bytes that arrays and running programs hold on a device: now, and at most."""
    current, peak = _core.memory_stats(_id_of(device))
    return {"current_bytes": current, "peak_bytes": peak}


def reset_peak_memory(device: DeviceLike | None = None) -> None:
    """Starts the peak of `memory_stats` again from what is held now."""
    _core.reset_peak_memory(_id_of(device))


def memory_budget(device: DeviceLike | None = None) -> int:
    """The most bytes that a device may hold: the limit, or else what the system offers now."""
    return _core.memory_budget(_id_of(device))


def set_memory_limit(limit: int | str | None) -> None:
    """Sets each device's budget, in bytes or as a size such as "2GiB". None lifts the limit."""
    _core.set_memory_limit("" if limit is None else str(limit))


def set_gentle(gentle: bool = True) -> None:
    """Has devices rest for as long as they have worked, so that the machine stays cool."""
    _core.set_gentle(gentle)


def reopen_failed_devices() -> bool:
    """After a `DeviceError`, opens anew each GPU that has failed, and says whether there was one.

    The arrays on it are lost: make the data again, seed `random`, and load a checkpoint.
    """
    return _core.reopen_failed_devices()
