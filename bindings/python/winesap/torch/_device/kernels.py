"""The kernel of each op on the device. Those that handle storages and copies are written here."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn.parameter import UninitializedTensorMixin

from winesap import _core
from winesap.torch import _strides as strides
from winesap.torch._device.composites import REWRITES
from winesap.torch._device.dispatch import kernel_for, run_now
from winesap.torch._device.fallback import run_drawing, run_unlisted, takes_generator
from winesap.torch._device.memory import NAME, cell_of, element_of, is_carried, is_ours
from winesap.torch._device.operations import operations
from winesap.torch._device.tape import tape
from winesap.torch._device.transfer import flat_contents, item_of, retype, to_device, to_host
from winesap.torch._table.registry import find_ops

aten = torch.ops.aten
Kernel = Callable[..., Any]

# PyTorch's other views come down to these.
VIEWS = list(find_ops("_reshape_alias as_strided unfold view.default view_as_complex view_as_real"))


def _as_on_cpu(op: Any) -> Kernel:
    """For the CPU's kernels that touch only sizes and strides."""
    return functools.partial(op._op_dk, torch._C.DispatchKey.CPU)


def _listed(op: Any) -> Kernel:
    operation = operations()[op]
    kernel: Kernel = functools.partial(run_now, operation)
    if not operation.entry.waits:
        kernel = kernel_for(operation, operation.takes_data)
    return functools.partial(run_drawing, op, kernel) if takes_generator(op) else kernel


_convert = _listed(aten._to_copy.default)
_duplicate = _listed(aten.clone.default)
_copy_within = _listed(aten.copy_.default)
_empty = _listed(aten.empty.memory_format)
_empty_in_order = _listed(aten.empty_permuted.default)
_restride = _as_on_cpu(aten.as_strided.default)
_point = _as_on_cpu(aten.set_.source_Storage_storage_offset)


def _to_copy(x: Any, **options: Any) -> Any:
    if isinstance(x, UninitializedTensorMixin):
        x = x.data  # A lazy module's parameter refuses to tell its shape.
    device = options.pop("device", None) or x.device
    options.pop("non_blocking", None)
    options.pop("pin_memory", None)
    if device.type != NAME:
        host = to_host(x)
        changes = options.get("dtype", x.dtype) != x.dtype or options.get("memory_format")
        if device.type == "cpu" and not changes:
            return host
        return aten._to_copy.default(host, device=device, **options)
    if device.index not in (None, 0):
        raise RuntimeError(f"there is one {NAME} device; WINESAP_DEVICE says what stands behind it")
    if is_ours(x) and not x.is_neg():
        return _convert(x, **options)
    memory_format = options.get("memory_format") or torch.preserve_format
    host = x.to("cpu", options.get("dtype") or x.dtype, memory_format=memory_format)
    if host.shape == (0,) and not host.is_complex():
        # A cache of keys and values starts from such a tensor, for each layer at each step.
        return _empty([0], dtype=host.dtype, device=device)
    return to_device(host)


def _clone(x: Any, **options: Any) -> Any:
    """This is how PyTorch resolves a view that is negated by a flag."""
    return to_device(to_host(x).clone(**options)) if x.is_neg() else _duplicate(x, **options)


def _copy(target: Any, source: Any, non_blocking: bool = False) -> Any:
    if not is_ours(target):
        return target.copy_(to_host(source))
    if target.is_conj() or target.is_neg():
        undo = torch.conj if target.is_conj() else torch._neg_view
        _copy(undo(target), undo(torch.as_tensor(source).cpu().to(target.dtype)))
        return target
    if not is_ours(source) or source.is_conj() or source.is_neg():
        source = to_device(torch.as_tensor(source).to("cpu", target.dtype))
    if source.dtype != target.dtype and (is_carried(source.dtype) or is_carried(target.dtype)):
        source = source.to(target.dtype)  # The CPU need not see the target.
    if target.dtype is torch.complex128:
        _copy_within(torch.view_as_real(target), torch.view_as_real(source))
        return target
    return _copy_within(target, source)


def _empty_strided(shape: Sequence[int], steps: Sequence[int], **options: Any) -> Any:
    """Strides that are numbers could not be told from sizes on the tape, so it gets their order."""
    order, span = strides.memory_order(shape, steps), strides.span(shape, steps)
    dense = strides.dense_strides(shape, order)
    if dense == tuple(steps):
        return _empty_in_order(shape, order, **options)
    is_dense = all(n <= 1 or a == b for n, a, b in zip(shape, dense, steps, strict=True))
    base = _empty_in_order(shape, order, **options) if is_dense else _empty([span], **options)
    return _restride(base, shape, steps)


def _new_empty_strided(x: Any, shape: Sequence[int], steps: Sequence[int], **options: Any) -> Any:
    given = {name: value for name, value in options.items() if value is not None}
    options = {"dtype": x.dtype, "device": x.device} | given
    make: Kernel = _empty_strided if options["device"].type == NAME else torch.empty_strided
    return make(shape, steps, **options)


def _grown(x: Any, size: int) -> Any:
    """A storage for `size` elements that shares the cell of `x`, so its views still alias."""
    if x.dtype is torch.complex128:
        return _grown(torch.view_as_real(x), 2 * size)
    cell = cell_of(x)
    if cell.dtype != x.dtype:
        retype(x)
    if size > cell.size:
        longer = _core.pad(flat_contents(cell), [(0, size - cell.size)], 0)
        tape.refill(cell, longer, [0], element_of(x.dtype))
    tensor: Any = cell.new_tensor()
    return tensor.untyped_storage()


def _set(x: Any, storage: Any, offset: int, shape: Sequence[int], steps: Sequence[int] = ()) -> Any:
    steps = steps or strides.dense_strides(shape, range(len(shape)))
    span = strides.span(shape, steps, offset)
    if span * x.element_size() > storage.nbytes():
        storage = _grown(_point(x, storage, 0, [0], [1]), span)
    return _point(x, storage, offset, shape, steps)


def _resize(x: Any, shape: Sequence[int], memory_format: object = None) -> Any:
    if tuple(shape) == x.shape and memory_format is None:
        return x
    model = torch.empty(shape, device="meta", memory_format=memory_format)
    return _set(x, x.untyped_storage(), x.storage_offset(), shape, model.stride())


def _is_set_to(x: Any, other: Any) -> bool:
    ours, theirs = ((t.shape, t.stride(), t.storage_offset()) for t in (x, other))
    return cell_of(x) is cell_of(other) and bool(ours == theirs)


def can_be_cached(kernel: Kernel) -> bool:
    """Whether what it records follows from its arguments. See src/pytorch/call_cache.hpp."""
    if isinstance(kernel, functools.partial) and kernel.func is run_drawing:
        kernel = kernel.args[1]  # The cache passes over a call with a generator.
    handles_storages = (_to_copy, _clone, _copy, _empty_strided, _new_empty_strided)
    return isinstance(kernel, _core.TorchKernel) or kernel in handles_storages


def kernels() -> dict[Any, Kernel]:
    found = {op: _listed(op) for op in operations()}
    found |= {op: functools.partial(run_unlisted, op) for op in REWRITES if op not in found}
    found |= {op: _as_on_cpu(op) for op in VIEWS}
    return found | {
        aten._to_copy.default: _to_copy,
        aten.clone.default: _clone,
        aten.copy_.default: _copy,
        aten._copy_from.default: lambda source, target, non_blocking=False: _copy(target, source),
        aten._local_scalar_dense.default: item_of,
        aten.empty_strided.default: _empty_strided,
        aten.new_empty_strided.default: _new_empty_strided,
        aten.resize_.default: _resize,
        aten.is_set_to.default: _is_set_to,
        aten._efficientzerotensor.default: aten.zeros.default,
        aten.record_stream.default: lambda x, stream: None,
        aten.set_.source_Storage_storage_offset: _set,
        aten.set_.source_Storage: lambda x, storage: _set(
            x, storage, 0, [storage.nbytes() // x.element_size()]
        ),
        aten.set_.source_Tensor: lambda x, source: _set(
            x, source.untyped_storage(), source.storage_offset(), source.shape, source.stride()
        ),
        aten.set_.default: lambda x: _set(x, x.new_empty(0).untyped_storage(), 0, [0]),
    }
