"""What `deepcopy`, `pickle`, `torch.save` and `torch.load` ask of a storage."""

from __future__ import annotations

from typing import Any

import torch

from winesap.torch._memory import NAME, Cell, Storage, tensor_for
from winesap.torch._tape import tape
from winesap.torch._transfer import bytes_of, refill, to_device


def _cpu(storage: Storage) -> Any:
    return bytes_of(storage.cell)[: storage.nbytes()].clone().untyped_storage()


def _clone(storage: Storage) -> Any:
    with tape.lock:
        return tensor_for(
            Cell(storage.cell.layout, tape.contents(storage.cell), None)
        ).untyped_storage()


def _as_bytes(storage: torch.UntypedStorage) -> Any:
    return torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage)


def _set_from_file(storage: Storage, *args: Any) -> Storage:
    host = torch.UntypedStorage(storage.nbytes())
    host._set_from_file(*args)
    refill(storage.cell, _as_bytes(host), storage.cell.layout.dtype)
    return storage


def _restore(storage: torch.UntypedStorage, location: str) -> Any:
    is_ours = location.partition(":")[0] == NAME
    return to_device(_as_bytes(storage)).untyped_storage() if is_ours else None


def register() -> None:
    Storage.cpu = _cpu
    Storage.clone = _clone
    Storage._write_file = lambda storage, *args: _cpu(storage)._write_file(*args)
    Storage._set_from_file = _set_from_file
    # Before PyTorch's own rule for an outside device, which would allocate.
    torch.serialization.register_package(19, lambda storage: None, _restore)
