"""What a kernel asks of Python: to prepare unusual arguments, and to infer shapes.

The way of a usual op, from its arguments onto the tape, is in src/pytorch/kernels.cpp.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import Tensor, dtype

from winesap._array import Array
from winesap._core import TorchInstruction, TorchKernel, TorchLeaf, TorchView
from winesap.torch._device import fallback
from winesap.torch._device.calls import Call, leaves, map_values
from winesap.torch._device.memory import NAME, cell_of, element_of, home, is_ours
from winesap.torch._device.operations import Operation
from winesap.torch._device.optimizers import reading
from winesap.torch._device.tape import tape
from winesap.torch._device.transfer import array_of, copy_of, retype, wrap
from winesap.torch._table.registry import REFUSALS

_TAKE_INDICES = ("aten.index.", "aten.index_put", "aten._index_put")

# Takes the positional and the named arguments of a call that does not go on the tape as it is.
Detour = Callable[[Sequence[Any], Mapping[str, Any]], Any]


def kernel_for(operation: Operation, data: bool) -> TorchKernel:
    """With `data`, floats are no part of the structure, so a changing one makes no new program."""
    prepare, infer = (functools.partial(step, operation) for step in (_prepare, _infer))
    return TorchKernel(tape, operation.fixed, operation.writes, data, prepare, infer)


def _adopt(operation: Operation, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """As on any GPU, only scalars and indices may come from the CPU."""
    indices = args[1] if str(operation.op).startswith(_TAKE_INDICES) else []
    written = [x for place in operation.writes for x in leaves(args[place])]

    def adopt(value: object) -> object:
        if not isinstance(value, Tensor) or is_ours(value):
            return value
        may_move = value.ndim == 0 or any(value is index for index in indices)
        if value.device.type != "cpu" or not may_move or any(value is x for x in written):
            raise RuntimeError(
                f"{operation.op}: expected all tensors to be on the same device, but found {NAME} "
                f'and {value.device}; move them with .to("{NAME}")'
            )
        return fallback.scalar_to_device(value)

    return map_values(adopt, (args, kwargs))


def _prepare(
    operation: Operation, args: Sequence[Any], kwargs: Mapping[str, Any], apart: Sequence[Any]
) -> Any:
    """Arguments that are a step nearer to the tape. `apart` are the views to copy."""
    tensors = [x for x in leaves((args, kwargs)) if isinstance(x, Tensor)]
    if not all(map(is_ours, tensors)):
        return _adopt(operation, args, kwargs)
    odd = next((x for x in tensors if x.dtype != cell_of(x).dtype), None)
    if odd is not None:
        # A cell has one dtype, which must be that of a tensor that is written through.
        written = [x for index in operation.writes for x in leaves(args[index]) if x is not None]
        sharers = [x for x in (*written, odd, *tensors) if cell_of(x) is cell_of(odd)]
        apart = [x for x in sharers if x.dtype != sharers[0].dtype]
    copies = {id(x): copy_of(x) for x in apart}
    if odd is not None:
        retype(sharers[0])
    return map_values(lambda x: copies.get(id(x), x), (args, kwargs))


def _moves_bits(op: Any, args: Sequence[Any]) -> bool:
    return str(op) == "aten.copy_.default" and args[0].dtype == args[1].dtype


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
    if kwargs.get("generator") is not None or (device is not None and device.type != NAME):
        return functools.partial(fallback.run_on_cpu, op), ()
    if fallback.has_complex(args, kwargs) and not _moves_bits(op, args):
        return functools.partial(fallback.run_on_cpu, op, lack="complex numbers"), ()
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
    if fallback.has_complex(args, kwargs):
        return fallback.run_on_cpu(operation.op, args, kwargs, "complex numbers")
    arrays = map_values(lambda x: array_of(x) if is_ours(x) else x, (args, kwargs))
    try:
        with home():
            results, _ = operation.compute(*arrays)
    except REFUSALS as refusal:
        return fallback.run_refused(operation.op, args, kwargs, str(refusal))
    return map_values(lambda x: wrap(x) if isinstance(x, Array) else x, results)
