"""The memory calls of `torch.cuda`. Those that count start the tape, so that its tensors do."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

import winesap as ws
from winesap import _core
from winesap.torch._device.memory import home
from winesap.torch._device.tape import tape

# Reserved memory seldom falls but at `empty_cache`, so its peak is taken there and at each query.
_reserved_peaks: dict[str, int] = {}
_fraction = 1.0


def _reserved(peak_allocated: int) -> dict[str, int]:
    current = _core.reserved_memory(home().id)
    peak = max(_reserved_peaks.get(home().id, 0), current, peak_allocated)
    _reserved_peaks[home().id] = peak
    return {"current": current, "peak": peak}


def _counters() -> dict[str, dict[str, int]]:
    tape.flush()
    stats = ws.memory_stats(home())
    held = {"current": stats["current_bytes"], "peak": stats["peak_bytes"]}
    kinds = "active_bytes", "allocated_bytes", "requested_bytes"
    return {**{kind: dict(held) for kind in kinds}, "reserved_bytes": _reserved(held["peak"])}


def memory_stats_as_nested_dict(device: object = None) -> dict[str, Any]:
    return {kind: {"all": counts} for kind, counts in _counters().items()}


def memory_stats(device: object = None) -> OrderedDict[str, int]:
    """Those of CUDA's counters that the device keeps."""
    return OrderedDict(
        (f"{kind}.all.{when}", count)
        for kind, counts in _counters().items()
        for when, count in counts.items()
    )


def memory_allocated(device: object = None) -> int:
    return _counters()["allocated_bytes"]["current"]


def max_memory_allocated(device: object = None) -> int:
    return _counters()["allocated_bytes"]["peak"]


def memory_reserved(device: object = None) -> int:
    """What is allocated, and the freed memory that is kept for reuse."""
    return _counters()["reserved_bytes"]["current"]


def max_memory_reserved(device: object = None) -> int:
    return _counters()["reserved_bytes"]["peak"]


def memory_summary(device: object = None, abbreviated: bool = False) -> str:
    counters = _counters()
    lines = [f"{home().name} ({home().id})", f"{'MiB':<10}{'current':>12}{'peak':>12}"]
    for kind in ("allocated", "reserved"):
        counts = counters[f"{kind}_bytes"].values()
        lines.append(f"{kind:<10}" + "".join(f"{count / 2**20:12.1f}" for count in counts))
    return "\n".join(lines)


def reset_peak_memory_stats(device: object = None) -> None:
    ws.reset_peak_memory(home())
    _reserved_peaks.clear()


def reset_accumulated_memory_stats(device: object = None) -> None:
    """The device keeps no running totals."""


def empty_cache() -> None:
    """Gives freed memory back. It leaves the tape alone, as scripts call it within a step."""
    _reserved(0)
    _core.empty_cache(home().id)


def mem_get_info(device: object = None) -> tuple[int, int]:
    """The bytes that tensors may still take, and all of the device's."""
    held, total = memory_allocated(), home().memory_bytes
    return max(min(ws.memory_budget(home()), total) - held, 0), total


def set_per_process_memory_fraction(fraction: float, device: object = None) -> None:
    """Sets Winesap's memory limit. As on MPS, it may pass the device's memory, and 0 lifts it."""
    global _fraction
    if not 0 <= fraction <= 2:
        raise ValueError(f"the fraction of memory must be from 0 to 2, and this is {fraction}")
    ws.set_memory_limit(int(fraction * home().memory_bytes) if fraction else None)
    _fraction = fraction or 1.0


def get_per_process_memory_fraction(device: object = None) -> float:
    return _fraction
