"""Runs segments on PyTorch's CPU tensors.

On Winesap's CPU they share their memory, both ways. On a GPU they are copied, but what the forward
pass saves stays there, and a GPU with memory of its own keeps each input until it changes.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch
from torch.fx import Node

import winesap as ws
from winesap import _core
from winesap._array import Array, Operand
from winesap.torch import _exchange as exchange
from winesap.torch import _strides as strides
from winesap.torch._compile.resume import jit_for
from winesap.torch._compile.segments import Segment
from winesap.torch._dtypes import TO_TORCH
from winesap.torch._table.random import drawing_from

_serials = itertools.count()


def _stand_in(array: Array) -> Any:
    """A tensor with no elements, for autograd to carry `array` to the backward pass."""
    tensor = torch.empty(array.shape, dtype=TO_TORCH[array.dtype], device="meta")
    tensor.untyped_storage().winesap_array = array
    return tensor


def with_elements(value: Any) -> Any:
    """For the nodes that PyTorch runs."""
    if not isinstance(value, torch.Tensor) or not value.is_meta:
        return value
    return exchange.download(value.untyped_storage().winesap_array)


def _hooks_see_saved_tensors() -> bool:
    """As those of `save_on_cpu` and of checkpointing do. PyTorch tells only by refusing this."""
    try:
        with torch.autograd.graph.disable_saved_tensors_hooks("hooks are in use"):
            return False
    except RuntimeError:
        return True


def _upload_if_changed(tensor: Any, device: ws.Device) -> Array:
    """Compares the bytes, since a write through `.data` or NumPy leaves no other trace."""
    contents = memoryview(tensor.reshape(-1).view(torch.uint8).numpy())
    kind = (device.id, tensor.shape, tensor.dtype)
    storage = tensor.untyped_storage()
    known_kind, known_contents, array = getattr(storage, "winesap_upload", (None, None, None))
    if array is None or known_kind != kind or known_contents != contents:
        array = exchange.upload(tensor)
        storage.winesap_upload = (kind, bytearray(contents), array)
    return array


def _bring(tensor: Any, device: ws.Device) -> tuple[Array, tuple[int, ...]]:
    """The elements in the order of their memory, and the permutation that undoes that."""
    if tensor.is_meta:
        return tensor.untyped_storage().winesap_array, tuple(range(tensor.ndim))
    order = strides.order_of(tensor)
    ordered = tensor.detach().permute(order).contiguous()
    if ordered.numel() == 0 or device.kind not in ("cpu", "discrete"):
        array = exchange.upload(ordered)
    else:
        array = (
            exchange.share(ordered) if device.kind == "cpu" else _upload_if_changed(ordered, device)
        )
    return array, tuple(strides.inverse(order))


class HostRunner:
    """The outputs in `saved` are only for the backward pass."""

    def __init__(self, segment: Segment, device: ws.Device, saved: Collection[Node]) -> None:
        self._segment, self._device, self._draws = segment, device, segment.draws
        self._takes_data, self._shared = segment.takes_data, jit_for(segment.name, device)
        self._serial = next(_serials)
        # Which outputs are integers. That is known once the segment has been computed.
        self._is_size: list[bool] = []
        self._is_saved = [node in saved for node in segment.outputs]
        self._orders = [
            None if x is None else range(x.ndim) if is_saved else strides.order_of(x)
            for x, is_saved in zip(segment.models(), self._is_saved, strict=True)
        ]

    def __call__(self, *args: Any) -> list[Any]:
        may_stay = any(self._is_saved) and not _hooks_see_saved_tensors()
        with self._device:
            arrays, sizes = map(iter, self._run(args))
            outputs = [next(sizes) if is_size else None for is_size in self._is_size]
            for index, order in enumerate(self._orders):
                if order is not None:
                    stays = may_stay and self._is_saved[index]
                    outputs[index] = self._give(next(arrays), order, stays)
        return outputs

    def _run(self, args: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
        """An argument's form is the order of its axes, `int` or `float`, or else its very value."""
        inputs, forms = [], list(args)
        for index, value in enumerate(args):
            if isinstance(value, torch.Tensor):
                array, forms[index] = _bring(value, self._device)
                inputs.append(array)
            elif type(value) is int or (type(value) is float and self._takes_data):
                forms[index] = type(value)
        if self._draws:
            # From PyTorch's generator, so that its seed and its saved states hold.
            key = int(torch.randint(2**63 - 1, (), device="cpu"))
            inputs.append(_core.import_elements(np.array(key, np.uint64)))
        integers, numbers = (
            [x for x, form in zip(args, forms, strict=True) if form is kind]
            for kind in (int, float)
        )
        # Only a compiled program's results have buffers of their own, which PyTorch may write.
        at_once, build = self._device.kind == "cpu", functools.partial(self._build, forms)
        name = repr(forms)
        structure = f"{self._serial}{name}"
        return self._shared.jit.run(structure, name, build, inputs, integers, numbers, at_once)

    def _build(
        self,
        forms: Sequence[Any],
        inputs: Sequence[Array],
        integers: Sequence[int],
        numbers: Sequence[Operand],
    ) -> tuple[list[Array], list[int]]:
        arrays, given = iter(inputs), {int: iter(integers), float: iter(numbers)}

        def argument(form: Any) -> Any:
            if isinstance(form, tuple):
                return _core.permute_dims(next(arrays), form)
            return next(given[form]) if form in given else form

        args, key = list(map(argument, forms)), next(arrays, None)
        with drawing_from(_core.new_generator(0) if key is None else _core.keyed_generator(key)):
            outputs = self._segment.compute(args)
        self._is_size = [isinstance(x, int) for x in outputs]
        pairs = zip(outputs, self._orders, strict=True)
        return (
            [_core.permute_dims(x, order) for x, order in pairs if order is not None],
            [x for x in outputs if isinstance(x, int)],
        )

    def _give(self, array: Array, order: Sequence[int], stays: bool) -> Any:
        if stays:
            return _stand_in(array)
        tensor = exchange.give(array) if self._device.kind == "cpu" else exchange.download(array)
        # Autograd refuses writes to a view that it did not see being made.
        return tensor.permute(strides.inverse(order)).detach()
