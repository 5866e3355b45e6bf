"""Streams and events. All work runs in the tape's order, so no stream need wait for another."""

from __future__ import annotations

import itertools
import threading
import time
from typing import Any

import torch

import winesap as ws
from winesap.torch._device.memory import DEVICE, home
from winesap.torch._device.optimizers import reading
from winesap.torch._device.tape import tape

DEVICE_TYPE = int(torch._C._autograd.DeviceType.PrivateUse1.value)
_stream_ids = itertools.count(1)


@reading
def synchronize(device: object = None) -> None:
    """Starts all the queued work, waits for it, and raises its errors."""
    tape.flush()
    ws.synchronize(home())


@reading
def finish_timed_work() -> None:
    """Also of a last op whose result was dropped, as that of `model(x)` is in a benchmark."""
    tape.flush_with_last()
    ws.synchronize(home())


class Event(torch.Event):
    """With `enable_timing`, `record` waits for the work so far, and then reads the clock."""

    device = DEVICE

    def __new__(
        cls,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
        external: bool = False,
    ) -> Any:
        event = super().__new__(cls, DEVICE, enable_timing=bool(enable_timing))
        event._is_timed, event._is_pending, event._seconds = enable_timing, False, None
        return event

    def record(self, stream: object = None) -> None:
        if self._is_timed:
            finish_timed_work()
            self._seconds = time.perf_counter()
        else:
            self._is_pending = True

    def wait(self, stream: object = None) -> None:
        """Later work follows earlier work in any case."""

    def synchronize(self) -> None:
        if self._is_pending:
            self._is_pending = False
            synchronize()

    def query(self) -> bool:
        """It waits, or a loop that polls would never see the tape start."""
        self.synchronize()
        return True

    def elapsed_time(self, end_event: Event) -> float:
        """In milliseconds."""
        if not (self._is_timed and isinstance(end_event, Event) and end_event._is_timed):
            raise ValueError(
                "elapsed_time: make both events on the device, with enable_timing=True"
            )
        if self._seconds is None or end_event._seconds is None:
            raise ValueError("elapsed_time: record both events first")
        return float(1000 * (end_event._seconds - self._seconds))


class Stream(torch.Stream):
    """Only a name for the device's one queue."""

    def __new__(
        cls, device: object = None, priority: int = 0, *, stream_id: int | None = None
    ) -> Any:
        number = next(_stream_ids) if stream_id is None else stream_id
        stream = super().__new__(cls, stream_id=number, device_index=0, device_type=DEVICE_TYPE)
        stream.priority = priority
        return stream

    def synchronize(self) -> None:
        synchronize()

    def query(self) -> bool:
        """It waits, as an event's does."""
        synchronize()
        return True

    def wait_event(self, event: object) -> None:
        """Later work follows earlier work in any case."""

    def wait_stream(self, stream: object) -> None:
        """Later work follows earlier work in any case."""

    def record_event(self, event: Any = None) -> Any:
        event = Event() if event is None else event
        event.record(self)
        return event

    def __enter__(self) -> Stream:
        StreamContext(self).__enter__()
        return self

    def __exit__(self, *details: object) -> None:
        StreamContext(self).__exit__()


_default: Stream = Stream(stream_id=0)


class _Selection(threading.local):
    def __init__(self) -> None:
        self.current: Stream = _default
        self.outer: list[Stream] = []


_selection = _Selection()


def default_stream(device: object = None) -> Stream:
    return _default


def current_stream(device: object = None) -> Stream:
    return _selection.current


def set_stream(stream: torch.Stream | None) -> None:
    if stream is None:
        return
    if stream.device != DEVICE:
        raise ValueError(f"this is a stream of {stream.device}, and not of {DEVICE}")
    is_own = isinstance(stream, Stream)
    _selection.current = stream if is_own else Stream(stream_id=stream.stream_id)


class StreamContext:
    """Selects a stream within a `with` block. None selects nothing."""

    def __init__(self, stream: torch.Stream | None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        _selection.outer.append(current_stream())
        set_stream(self.stream)

    def __exit__(self, *details: object) -> None:
        set_stream(_selection.outer.pop())


def stream(stream: torch.Stream | None) -> StreamContext:
    return StreamContext(stream)
