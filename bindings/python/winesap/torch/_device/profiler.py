"""Puts the device's kernels into `torch.profiler`, whose own tracer knows only built-in devices.

Ops are fused and start late, so a kernel's time goes to the call that started the tape.
"""

from __future__ import annotations

import functools
import gzip
import json
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.autograd import DeviceType, ProfilerActivity, profiler
from torch.autograd.profiler_util import FunctionEvent

import winesap as ws
from winesap import _core
from winesap.torch._device.memory import NAME, home
from winesap.torch._device.streams import finish_timed_work, synchronize

_RECORDING = "_winesap_recording"


@dataclass
class _Launch:
    name: str
    start_ns: int
    duration_us: float
    details: dict[str, float]


class _Recording:
    """Winesap's own profiler, on PyTorch's clock."""

    def __init__(self) -> None:
        synchronize()
        self.launches: list[_Launch] = []
        self._start_ns, self._profiler = time.time_ns(), _core.Profiler()

    def stop(self) -> None:
        try:
            finish_timed_work()
        finally:
            self._profiler.stop()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "trace.json")
            self._profiler.save_trace(str(path))
            self._read(json.loads(path.read_text())["traceEvents"])
        counts = (x.launches for x in ws.Profile(self._profiler).kernels if x.device == home())
        if len(self.launches) < sum(counts):
            message = f"the profile has only the first {len(self.launches):,} kernels of {NAME}"
            warnings.warn(f"{message}; profile fewer steps", stacklevel=2)

    def _read(self, events: list[Any]) -> None:
        """The trace has a track for each device, and the host's checks run on another."""
        tracks = [x["tid"] for x in events if x["ph"] == "M" and x["args"]["name"] == home().id]
        self.launches = [
            _Launch(x["name"], self._start_ns + round(1000 * x["ts"]), x["dur"], x["args"])
            for x in events
            if x["ph"] == "X" and x["tid"] in tracks
        ]


def _launches_of(profile: Any) -> list[_Launch]:
    recording = getattr(profile, _RECORDING, None)
    return [] if recording is None else list(recording.launches)


def _init(theirs: Any, profile: Any, *args: Any, **options: Any) -> None:
    """PyTorch itself traces only the host."""
    if options.get("use_device") == NAME:
        theirs(profile, *args, **options | {"use_device": None, "use_cpu": True})
        profile.use_device = NAME
    else:
        theirs(profile, *args, **options)


def _start(theirs: Any, profile: Any) -> None:
    """PyTorch names one device, which is CUDA's where that is there too."""
    if profile.use_device is not None:
        setattr(profile, _RECORDING, _Recording())
    theirs(profile)


def _stop(theirs: Any, profile: Any, *details: object) -> Any:
    try:
        if hasattr(profile, _RECORDING):
            getattr(profile, _RECORDING).stop()
    finally:
        theirs(profile, *details)
    return False


def _credit_callers(calls: list[Any], kernels: list[Any]) -> None:
    """Each kernel goes to the innermost call that was in progress. Both are in order of time."""
    begun: list[Any] = []
    later = calls[::-1]
    for kernel in kernels:
        start = kernel.time_range.start
        while later and later[-1].time_range.start <= start:
            begun.append(later.pop())
        while begun and begun[-1].time_range.end < start:
            begun.pop()
        if begun:
            begun[-1].append_kernel(kernel.name, 0, kernel.time_range.elapsed_us())


def _parse(theirs: Any, profile: Any, result: Any, *args: Any, **options: Any) -> list[Any]:
    events = theirs(profile, result, *args, **options)
    first_id, kernels = 1 + max((x.id for x in events), default=0), []
    for number, launch in enumerate(_launches_of(profile), first_id):
        start = (launch.start_ns - result.trace_start_ns()) / 1000
        span = {"start_us": start, "end_us": start + launch.duration_us}
        place = {"use_device": profile.use_device, "device_type": DeviceType.PrivateUse1}
        blanks: dict[str, Any] = {"overload_name": "", "input_shapes": [], "stack": []}
        kernels.append(FunctionEvent(number, launch.name, 0, **span, **place, **blanks))
    _credit_callers([x for x in events if x.device_type == DeviceType.CPU], kernels)
    return sorted(events + kernels, key=lambda x: (x.time_range.start, -x.time_range.end))


def _export(theirs: Any, profile: Any, path: Any, *args: Any, **options: Any) -> None:
    theirs(profile, path, *args, **options)
    if not (launches := _launches_of(profile)):
        return
    opener: Callable[..., Any] = gzip.open if str(path).endswith(".gz") else open
    with opener(path, "rt") as file:
        trace = json.load(file, strict=False)
    base_ns, track = trace.get("baseTimeNanoseconds", 0), {"pid": NAME, "tid": home().id}
    for launch in launches:
        span = {"ts": (launch.start_ns - base_ns) / 1000, "dur": launch.duration_us}
        kind = {"ph": "X", "cat": "kernel", "name": launch.name, "args": launch.details}
        trace["traceEvents"].append(kind | track | span)
    with opener(path, "wt") as file:
        json.dump(trace, file)


def _wrap(name: str, ours: Callable[..., Any]) -> None:
    theirs = getattr(profiler.profile, name)

    @functools.wraps(theirs)
    def method(*args: Any, **kwargs: Any) -> Any:
        return ours(theirs, *args, **kwargs)

    setattr(profiler.profile, name, method)


def apply() -> None:
    supported = torch.autograd._supported_activities
    torch.autograd._supported_activities = lambda: supported() | {ProfilerActivity.PrivateUse1}
    _wrap("__init__", _init)
    _wrap("_start_trace", _start)
    _wrap("__exit__", _stop)
    _wrap("_parse_kineto_results", _parse)
    _wrap("export_chrome_trace", _export)
