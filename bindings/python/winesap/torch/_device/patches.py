"""The few places where PyTorch's Python code needs more of a device than Python can register.

Storages have no allocator, which `deepcopy`, `pickle`, `torch.save` and `torch.load` would use, and
printing and `GradScaler` compute in float64, which needs the CPU. On every other device these do
what they did.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch import UntypedStorage

from winesap._core import TorchCell
from winesap.errors import OutOfRangeError
from winesap.torch._device.memory import NAME, cell_in, element_of, has_cell, is_ours
from winesap.torch._device.tape import composite, tape
from winesap.torch._device.transfer import bytes_of, refill, to_device, to_host


def _as_bytes(storage: UntypedStorage) -> Any:
    return torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage)


def _cpu(storage: UntypedStorage) -> Any:
    return bytes_of(cell_in(storage))[: storage.nbytes()].clone().untyped_storage()


def _clone(storage: UntypedStorage) -> Any:
    cell = cell_in(storage)
    tensor: Any = TorchCell.holding(tape.contents(cell), cell.order, element_of(cell.dtype))
    return tensor.untyped_storage()


def _set_from_file(storage: UntypedStorage, *args: Any) -> Any:
    host = UntypedStorage(storage.nbytes())
    host._set_from_file(*args)
    refill(cell_in(storage), _as_bytes(host), cell_in(storage).dtype)
    return storage


def _resize(storage: UntypedStorage, size: int) -> Any:
    if size != storage.nbytes():
        raise NotImplementedError(
            f"a storage of {NAME} cannot be resized; use the tensor's resize_, or free it with "
            "tensor.data = tensor.new_empty(0). In place of FSDP, use DistributedDataParallel"
        )
    return storage


def _replace(name: str, ours: Callable[..., Any]) -> None:
    theirs = getattr(UntypedStorage, name)

    @functools.wraps(theirs)
    def method(storage: UntypedStorage, *args: Any) -> Any:
        return (ours if has_cell(storage) else theirs)(storage, *args)

    setattr(UntypedStorage, name, method)


def _new_storage(kind: type, *args: Any, **kwargs: Any) -> Any:
    device = kwargs.get("device")
    if device is None or torch.device(device).type != NAME:
        return torch._C.StorageBase.__new__(kind, *args, **kwargs)
    return to_device(_as_bytes(UntypedStorage(*args))).untyped_storage()


def _restore(storage: UntypedStorage, location: str) -> Any:
    is_here = location.partition(":")[0] == NAME
    return to_device(_as_bytes(storage)).untyped_storage() if is_here else None


def _unscale_in_float32() -> None:
    """`unscale_` inverts `scale.double()` on every device but MPS, which it knows by name."""
    theirs = torch.amp.GradScaler.unscale_

    @functools.wraps(theirs)
    def unscale_(scaler: Any, optimizer: Any) -> None:
        scale: Any = scaler._scale if scaler.is_enabled() else None
        if not is_ours(scale):
            theirs(scaler, optimizer)
            return
        # Once redirected, the name of MPS means this device, so either branch may be taken.
        ways = {"double": lambda: scale, "reciprocal": scale.reciprocal}
        scaler._scale = SimpleNamespace(device=scale.device, **ways)
        try:
            theirs(scaler, optimizer)
        finally:
            scaler._scale = scale

    torch.amp.GradScaler.unscale_ = unscale_


def _forget_failed_scaler_steps() -> None:
    """`step` is where a bad index is first read. The scaler would then take the next gradients
    for unscaled.
    """
    theirs = torch.amp.GradScaler.step

    @functools.wraps(theirs)
    def step(scaler: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return theirs(scaler, optimizer, *args, **kwargs)
        except OutOfRangeError:
            if scaler.is_enabled():
                scaler._per_optimizer_states.pop(id(optimizer), None)
            raise

    torch.amp.GradScaler.step = step


def _run_chunked_loss_as_one_op() -> None:
    """It sums into its results in place. Skipped for a bad label, they would read as zeros."""
    try:
        module: Any = importlib.import_module("torch.nn.modules.linear_cross_entropy")
        theirs = module._linear_cross_entropy_batch_chunked_accumulator
    except (ImportError, AttributeError):
        return  # Older releases have no such loss.

    @functools.wraps(theirs)
    def accumulate(features: Any, *args: Any, **kwargs: Any) -> Any:
        with composite() if is_ours(features) else contextlib.nullcontext():
            return theirs(features, *args, **kwargs)

    module._linear_cross_entropy_batch_chunked_accumulator = accumulate


def _hide_from_data_parallel() -> None:
    """With no GPU that it knows, `DataParallel` would move any module here and scatter by CUDA."""
    module: Any = importlib.import_module("torch.nn.parallel.data_parallel")
    theirs = module._get_available_device_type
    module._get_available_device_type = lambda: None if (kind := theirs()) == NAME else kind


def apply() -> None:
    _hide_from_data_parallel()
    _run_chunked_loss_as_one_op()
    _unscale_in_float32()
    _forget_failed_scaler_steps()
    # A lazy module's parameters allow only the moves that they know.
    torch.nn.parameter.UninitializedTensorMixin._allowed_methods.append(getattr(torch.Tensor, NAME))
    UntypedStorage.__new__ = staticmethod(_new_storage)
    _replace("cpu", _cpu)
    _replace("clone", _clone)
    _replace("resize_", _resize)
    _replace("_write_file", lambda storage, *args: _cpu(storage)._write_file(*args))
    _replace("_set_from_file", _set_from_file)
    # Its priority puts it before PyTorch's own rule for an outside device.
    torch.serialization.register_package(19, lambda storage: None, _restore)
    describe = torch._tensor_str._tensor_str
    torch._tensor_str._tensor_str = lambda x, *args: describe(
        to_host(x) if is_ours(x) and has_cell(x.untyped_storage()) else x, *args
    )
