"""Exchanges of many tensors in place, as the last op of the tape's program.

The program writes them straight into buckets, and each bucket leaves while the rest is computed.
It starts at once. Ranks may cut their tapes at different places, so an exchange that waited there
could meet another on one rank alone. And what follows, such as an optimizer's update, then has no
size of the batch in it, so it is the same program and rounds alike on all ranks.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from winesap import _core
from winesap._array import Array
from winesap.torch._device.dispatch import kernel_for
from winesap.torch._device.memory import is_ours
from winesap.torch._device.operations import Operation
from winesap.torch._device.tape import tape
from winesap.torch._distributed.group import ProcessGroup

_FLOATS = (torch.float32, torch.bfloat16, torch.float16)
_BROADCAST = (*_FLOATS, torch.int64, torch.int32, torch.uint8, torch.bool)


class _Exchange(Operation):
    """It takes a list of tensors, which it overwrites, and a number."""

    # More than one keeps it from being taken for an op that the host could repeat.
    weight = 2

    def __init__(self, name: str, exchange: Callable[[list[Array], int], list[Array]]) -> None:
        self.op, self._exchange = name, exchange
        self.returns_first = self.in_place = self.takes_data = self.draws = False
        self.writes, self.fixed = (0,), (1,)

    def compute(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, Sequence[Any]]:
        return None, [self._exchange(*args)]

    def predict(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        return None


def _average(arrays: list[Array], divisor: int) -> list[Array]:
    return _core.sum_in_order([x / divisor for x in arrays])


_AVERAGE = kernel_for(_Exchange("an average over the ranks", _average), False)
_SHARE = kernel_for(_Exchange("a broadcast", _core.broadcast_in_order), False)


def _on_tape(
    group: ProcessGroup, kernel: Any, tensors: Sequence[Any], number: int, dtypes: Sequence[Any]
) -> list[Any]:
    """Exchanges those that it can, and gives the others."""
    recorded: list[Any] = []
    others: list[Any] = []
    for x in tensors:
        is_usual = group.transport.spans_job and x.dtype in dtypes and is_ours(x)
        (recorded if is_usual and x.numel() else others).append(x)
    if recorded:
        # A program knows nothing of the group's timeout, so a late rank is awaited here.
        group.transport.barrier()
        kernel(recorded, number)
        tape.flush()
    return others


def by_kind(tensors: Sequence[Any]) -> list[list[Any]]:
    """Those of each dtype and device."""
    kinds: dict[object, list[Any]] = {}
    for x in tensors:
        kinds.setdefault((x.dtype, x.device), []).append(x)
    return list(kinds.values())


def flattened(tensors: Sequence[Any]) -> Any:
    return torch.cat([x.data.reshape(-1) for x in tensors])


def parts_of(flat: Any, tensors: Sequence[Any]) -> list[Any]:
    parts = flat.split([x.numel() for x in tensors])
    return [part.view(x.shape) for part, x in zip(parts, tensors, strict=True)]


def write_back(flat: Any, tensors: Sequence[Any]) -> None:
    torch._foreach_copy_([x.data for x in tensors], parts_of(flat, tensors))


def _through_group(tensors: Sequence[Any], exchange: Callable[[Any], object]) -> None:
    for alike in by_kind(tensors):
        flat = flattened(alike)
        exchange(flat)
        write_back(flat, alike)


def average(group: ProcessGroup, tensors: Sequence[Any], divisor: int) -> None:
    """Replaces each by its sum over the ranks, over `divisor`. They leave in their order."""
    if group.size() > 1:
        others = _on_tape(group, _AVERAGE, tensors, divisor, _FLOATS)
        _through_group(others, lambda flat: group.allreduce(flat.div_(divisor)))


def broadcast(group: ProcessGroup, tensors: Sequence[Any], root: int) -> None:
    if group.size() > 1 and tensors:
        # Beside a first backward pass, work that needs no weight may be computed a second time.
        tape.flush()
        others = _on_tape(group, _SHARE, tensors, root, _BROADCAST)
        _through_group(others, functools.partial(group.broadcast, opts=root))
