"""What a kernel asks of Python: to prepare unusual arguments, and to infer shapes.

The way of a usual op, from its arguments onto the tape, is in src/pytorch/kernels.cpp.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, dtype

from winesap._array import Array
from winesap._core import TorchInstruction, TorchKernel, TorchLeaf, TorchView
from winesap.torch._device import fallback
from winesap.torch._device.calls import Call, leaves, map_values
from winesap.torch._device.carried import has_carried, is_carried_scalar, narrows_scalars
from winesap.torch._device.memory import NAME, cell_of, element_of, home, is_carried, is_ours
from winesap.torch._device.operations import Operation
from winesap.torch._device.optimizers import reading
from winesap.torch._device.tape import tape
from winesap.torch._device.transfer import array_of, copy_of, retype, to_device, to_host, wrap
from winesap.torch._table.registry import REFUSALS

_TAKE_INDICES = ("aten.index.", "aten.index_put", "aten._index_put")

# Takes the positional and the named arguments of a call that does not go on the tape as it is.
Detour = Callable[[Sequence[Any], Mapping[str, Any]], Any]


def kernel_for(operation: Operation, data: bool) -> TorchKernel:
    """With `data`, floats are no part of the structure, so a changing one makes no new program."""
    prepare, infer = (functools.partial(step, operation) for step in (_prepare, _infer))
    return TorchKernel(tape, operation.fixed, operation.writes, data, prepare, infer)


def _written(operation: Operation, args: Sequence[Any]) -> list[Any]:
    return [x for place in operation.writes for x in leaves(args[place]) if x is not None]


def _adopt(operation: Operation, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """As on any GPU, only scalars and indices may come from the CPU."""
    indices = args[1] if str(operation.op).startswith(_TAKE_INDICES) else []
    written = _written(operation, args)

    def adopt(value: object) -> object:
        if not isinstance(value, Tensor) or is_ours(value):
            return value
        may_move = value.ndim == 0 or any(value is index for index in indices)
        if value.device.type != "cpu" or not may_move or any(value is x for x in written):
            raise RuntimeError(
                f"{operation.op}: expected all tensors to be on the same device, but found {NAME} "
                f'and {value.device}; move them with .to("{NAME}")'
            )
        narrows = is_carried_scalar(value) and narrows_scalars((args, kwargs), written)
        return to_device(value.float() if narrows else value)

    return map_values(adopt, (args, kwargs))


def _prepare(
    operation: Operation, args: Sequence[Any], kwargs: Mapping[str, Any], apart: Sequence[Any]
) -> Any:
    """Arguments that are a step nearer to the tape, or a detour. `apart` are the views to copy."""
    tensors = [x for x in leaves((args, kwargs)) if isinstance(x, Tensor)]
    if not all(map(is_ours, tensors)):
        return _adopt(operation, args, kwargs)
    if any(x.dtype is torch.complex128 for x in tensors):
        return functools.partial(fallback.run_carried, operation.op)
    odd = next((x for x in tensors if x.dtype != cell_of(x).dtype), None)
    if odd is not None:
        # A cell has one dtype, which must be that of a tensor that is written through.
        users = *_written(operation, args), odd, *tensors
        sharers = [x for x in users if cell_of(x) is cell_of(odd)]
        apart = [x for x in sharers if x.dtype != sharers[0].dtype]
    copies = {id(x): copy_of(x) for x in apart}
    if odd is not None:
        retype(sharers[0])
    return map_values(lambda x: copies.get(id(x), x), (args, kwargs))


def _moves_bits(op: Any, args: Sequence[Any]) -> bool:
    return str(op) == "aten.copy_.default" and args[0].dtype == args[1].dtype


def _needs_cpu(operation: Operation, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """Whether it takes or makes a dtype that the device only holds."""
    if has_carried(args, kwargs):
        return not _moves_bits(operation.op, args)
    return is_carried(torch.get_default_dtype()) and any(
        isinstance(x, Tensor) and is_carried(x.dtype)
        for x in leaves(operation.predict(args, kwargs))
    )


def _run_carried(operation: Operation, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """A float64 scalar, such as a noise level from a table, leaves float32 work on the device."""
    op, arguments = operation.op, (args, kwargs)
    promotes = torch.Tag.pointwise in op.tags and any(map(is_carried_scalar, leaves(arguments)))
    if not promotes or not narrows_scalars(arguments, _written(operation, args)):
        return fallback.run_carried(op, args, kwargs)
    args, kwargs = map_values(
        lambda x: to_device(to_host(x).float()) if is_carried_scalar(x) else x, arguments
    )
    return op(*args, **kwargs)


def _infer(
    operation: Operation,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    kinds: Sequence[TorchLeaf],
    views: Sequence[TorchView],
    sizes: Sequence[int],
) -> tuple[TorchInstruction | Detour, Sequence[int]]:
    """What to do with calls like this one, and the sizes of their results."""
    op, device = operation.op, kwargs.get("device")
    if device is not None and device.type != NAME:
        return functools.partial(fallback.run_on_cpu, op), ()
    if _needs_cpu(operation, args, kwargs):
        return functools.partial(_run_carried, operation), ()
    if isinstance(kwargs.get("dtype"), dtype):
        element_of(kwargs["dtype"])
    call = Call(operation, args, kwargs, kinds, views)
    with home():
        try:
            results, new_values = call.infer_shapes(sizes)
        except REFUSALS as refusal:
            return functools.partial(fallback.run_refused, op, reason=str(refusal)), ()
        outcome = call.settle(sizes, results, new_values, operation.predict(args, kwargs))
    if call.number_count and not operation.keeps_float32(call.made_dtypes()):
        exact = _exact_kernel(operation)
        return lambda args, kwargs: exact(*args, **kwargs), ()
    return outcome


@functools.cache
def _exact_kernel(operation: Operation) -> TorchKernel:
    return kernel_for(operation, False)


@reading
def run_now(operation: Operation, /, *args: Any, **kwargs: Any) -> Any:
    """For the ops whose results have a shape that depends on the data."""
    args, kwargs = _adopt(operation, args, kwargs)
    if has_carried(args, kwargs):
        return fallback.run_carried(operation.op, args, kwargs)
    arrays = map_values(lambda x: array_of(x) if is_ours(x) else x, (args, kwargs))
    try:
        with home():
            results, _ = operation.compute(*arrays)
    except REFUSALS as refusal:
        return fallback.run_refused(operation.op, args, kwargs, str(refusal))
    return map_values(lambda x: wrap(x) if isinstance(x, Array) else x, results)
