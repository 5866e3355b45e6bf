"""Runs PyTorch's unfused Adam and AdamW as the fused op, with step counts on the device.

They count on the host, where nobody knows yet whether the last step was skipped for a bad index.
A copy of the count on the device is skipped with its step, so the bias correction is exact, and
the host need not wait. One op also costs the host far less than ten over every parameter.
"""

from __future__ import annotations

import functools
import importlib
import operator
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from winesap import _core
from winesap._core import DType, TorchCell
from winesap.torch._device.memory import element_of, home

_NUMBERS = ("lr", "beta1", "beta2", "weight_decay", "eps")
_UNUSUAL = ("capturable", "differentiable", "has_complex")


def _on_device(count: float) -> Any:
    with home():
        array = _core.full([], count, DType.float32)
    return TorchCell.holding(array, [], element_of(torch.float32))


@dataclass
class _Group:
    """The counts of one parameter group. Equal ones share a copy."""

    on_host: list[Tensor]
    values: list[float]
    copies: list[Tensor]
    distinct_copies: list[Tensor]


class DeviceCounts:
    """The copies of one optimizer's counts."""

    def __init__(self) -> None:
        self._groups: dict[int, _Group] = {}

    def on_host(self) -> list[Tensor]:
        return list(chain.from_iterable(group.on_host for group in self._groups.values()))

    def serve(self, counts: Sequence[object]) -> bool:
        """Whether these are the counts of the last step, as it has left them."""
        known = self.on_host()
        is_same = len(known) == len(counts) and all(map(operator.is_, known, counts))
        groups = self._groups.values()
        return is_same and all(_core.torch_items(x.on_host) == x.values for x in groups)

    def clear(self) -> None:
        self._groups.clear()

    def advance(self, counts: list[Tensor]) -> list[Tensor]:
        """Adds one to the counts, and gives their copies."""
        group, values = self._groups.get(id(counts[0])), _core.torch_items(counts)
        if group is None or group.values != values:
            copies = {value: _on_device(value) for value in dict.fromkeys(values)}
            group = _Group(list(counts), values, [copies[x] for x in values], list(copies.values()))
            self._groups[id(counts[0])] = group
        _core.torch_add_one(counts)
        group.values = _core.torch_items(counts)
        torch._foreach_add_(group.distinct_copies, 1)
        return group.copies


class _Stepping(threading.local):
    """Those of the optimizer whose step is in progress."""

    counts: DeviceCounts | None = None


stepping = _Stepping()


def _is_usual(lists: Sequence[list[Any]], options: dict[str, Any]) -> bool:
    parameters, counts = lists[0], lists[5]
    return (
        bool(parameters)
        and not any(options[name] for name in _UNUSUAL)
        and options["grad_scale"] is options["found_inf"] is None
        and all(type(options[name]) in (float, int) for name in _NUMBERS)
        and set(map(type, chain.from_iterable(lists))) <= {Tensor, torch.nn.Parameter}
        and _core.torch_are_on_device(parameters)
        and all(map(operator.attrgetter("is_cpu"), counts))
    )


def _fused_where_usual(unfused: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(unfused)
    def update(*lists: list[Any], **options: Any) -> None:
        counts = None if torch.compiler.is_compiling() else stepping.counts
        if counts is None or not _is_usual(lists, options):
            return unfused(*lists, **options)
        fused = torch._fused_adamw_ if options["decoupled_weight_decay"] else torch._fused_adam_
        numbers = {name: float(options[name]) for name in _NUMBERS}
        flags = {name: bool(options[name]) for name in ("amsgrad", "maximize")}
        fused(*lists[:5], counts.advance(lists[5]), **numbers, **flags)
        # So that autograd still refuses a backward pass through the old weights.
        torch.autograd.graph.increment_version(lists[0])
        return None

    return update


def apply() -> None:
    module = importlib.import_module("torch.optim.adam")
    for name in ("_single_tensor_adam", "_multi_tensor_adam"):
        setattr(module, name, _fused_where_usual(getattr(module, name)))
