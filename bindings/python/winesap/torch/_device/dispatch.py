"""The way of every op: from its arguments to a key, and from the key to a known call."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import Tensor, dtype, get_default_dtype

from winesap._array import Array
from winesap._core import call_key
from winesap.torch._device import fallback
from winesap.torch._device.calls import Call, leaves, map_values
from winesap.torch._device.memory import NAME, Cell, cell_of, flat_layout, home, is_ours
from winesap.torch._device.operations import Operation
from winesap.torch._device.optimizers import reading
from winesap.torch._device.transfer import array_of, copy_of, retype, wrap
from winesap.torch._table.registry import REFUSALS

_MOST_CALLS = 16384
# A view that is at most this part of its storage counts as a batch of a data set.
_EXCERPT_SHARE = 1 / 8
_TAKE_INDICES = ("aten.index.", "aten.index_put", "aten._index_put")

_calls: dict[object, Callable[..., Any]] = {}


def dispatch(operation: Operation, data: bool, /, *args: Any, **kwargs: Any) -> Any:
    """With `data`, floats are no part of the key, so a changing one makes no new program."""
    cells: list[Cell] = []
    numbers: list[float] | None = [] if data else None
    try:
        key = call_key((operation, get_default_dtype(), args, kwargs), Tensor, cells, numbers)
    except AttributeError:
        args, kwargs = _adopt(operation, args, kwargs)
        return dispatch(operation, data, *args, **kwargs)
    call = _calls.get(key)
    if call is None:
        if (prepared := _prepare(operation, args, kwargs)) is not None:
            return dispatch(operation, data, *prepared[0], **prepared[1])
        if len(_calls) > _MOST_CALLS:
            _calls.clear()
        call = _calls[key] = _learn(operation, args, kwargs, data)
    return call(cells, numbers, args, kwargs)


def _adopt(operation: Operation, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """As on any GPU, only scalars and indices may come from the CPU."""
    indices = args[1] if str(operation.op).startswith(_TAKE_INDICES) else []
    written = [x for place in operation.writes for x in leaves(args[place])]

    def adopt(value: object) -> object:
        if not isinstance(value, Tensor):
            return value
        if is_ours(value):
            if not hasattr(value.untyped_storage(), "cell"):
                raise RuntimeError(f"{operation.op}: a tensor's storage was not made by {NAME}")
            return value
        may_move = value.ndim == 0 or any(value is index for index in indices)
        if value.device.type != "cpu" or not may_move or any(value is x for x in written):
            raise RuntimeError(
                f"{operation.op}: expected all tensors to be on the same device, but found {NAME} "
                f'and {value.device}; move them with .to("{NAME}")'
            )
        return fallback.scalar_to_device(value)

    return map_values(adopt, (args, kwargs))


def _prepare(operation: Operation, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Other arguments, if these need a change that is never remembered."""
    tensors = [x for x in leaves((args, kwargs)) if isinstance(x, Tensor)]
    written = [x for place in operation.writes for x in leaves(args[place]) if x is not None]
    odd = next((x for x in tensors if x.dtype != cell_of(x).layout.dtype), None)
    if odd is None:
        cells = list(map(cell_of, written))
        apart = [x for x in tensors if _is_excerpt(x) and cell_of(x) not in cells]
    else:
        # A cell has one dtype, which must be that of a tensor that is written through.
        sharers = [x for x in (*written, odd, *tensors) if cell_of(x) is cell_of(odd)]
        apart = [x for x in sharers if x.dtype != sharers[0].dtype]
    copies = {id(x): copy_of(x) for x in apart}
    if odd is not None:
        retype(cell_of(odd), sharers[0].dtype)
    elif not copies:
        return None
    return map_values(lambda x: copies.get(id(x), x), (args, kwargs))


def _is_excerpt(tensor: Any) -> bool:
    """Such a view is read apart from the tape, or else each `data[i : i + n]` would change it."""
    cell = cell_of(tensor)
    is_small = 0 < tensor.numel() <= cell.layout.geometry.size * _EXCERPT_SHARE
    return bool(is_small and tensor.storage_offset() > 0 and cell.array is not None)


def _moves_bits(op: Any, args: Sequence[Any]) -> bool:
    return str(op) == "aten.copy_.default" and args[0].dtype == args[1].dtype


def _learn(
    operation: Operation, args: Sequence[Any], kwargs: Mapping[str, Any], data: bool
) -> Callable[..., Any]:
    op = operation.op
    device = kwargs.get("device")
    if kwargs.get("generator") is not None or (device is not None and device.type != NAME):
        return lambda cells, numbers, args, kwargs: fallback.run_on_cpu(op, args, kwargs)
    if fallback.has_complex(args, kwargs) and not _moves_bits(op, args):
        return lambda cells, numbers, args, kwargs: fallback.run_on_cpu(
            op, args, kwargs, "complex numbers"
        )
    if isinstance(kwargs.get("dtype"), dtype):
        flat_layout(0, kwargs["dtype"])  # Refuses a dtype that no tensor here can have.
    call = Call(operation, args, kwargs, data)
    try:
        results, new_values = call.rehearse()
    except REFUSALS as refusal:
        reason = str(refusal)
        return lambda cells, numbers, args, kwargs: fallback.run_refused(op, args, kwargs, reason)
    call.settle(results, new_values, operation.predict(args, kwargs))
    if call.number_count and not call.keeps_float32():
        return lambda cells, numbers, args, kwargs: dispatch(operation, False, *args, **kwargs)
    return call.record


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
