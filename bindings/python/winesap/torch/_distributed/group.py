"""A process group for tensors of any device.

A tensor that is not on the CPU is read and then written, as by `.cpu()` and `copy_`. So a count or
a flag leaves the step whole, and a rank may cut its tape wherever it likes: no call is left on it.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.distributed as dist

from winesap.errors import UsageError
from winesap.torch._device.memory import NAME
from winesap.torch._distributed.transport import Transport
from winesap.torch._distributed.work import Work


def _require_dense(tensor: Any) -> None:
    if tensor.layout is not torch.strided:
        raise UsageError(
            "ranks cannot exchange a sparse tensor; use `to_dense()` or `sparse=False`"
        )


def _read(tensor: Any) -> Any:
    """Contiguous and on the CPU: in the tensor's own memory if that is so, and else a copy."""
    _require_dense(tensor)
    return tensor.data.cpu().resolve_conj().resolve_neg().contiguous()


def _room_for(tensor: Any) -> Any:
    """As `_read`, but a copy has no contents yet."""
    _require_dense(tensor)
    if tensor.is_cpu:
        return _read(tensor)
    return torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")


def _write(tensor: Any, host: Any) -> None:
    """As with PyTorch's own groups, autograd does not notice."""
    if not tensor.is_cpu or tensor.data_ptr() != host.data_ptr():
        with torch.inference_mode(tensor.is_inference()):
            tensor.data.copy_(host)


@contextlib.contextmanager
def _filling(tensors: Sequence[Any]) -> Iterator[list[Any]]:
    rooms = list(map(_room_for, tensors))
    yield rooms
    for tensor, room in zip(tensors, rooms, strict=True):
        _write(tensor, room)


def _op_name(options: Any) -> str:
    """Of the options of a call, or of a bare `ReduceOp`."""
    op = getattr(options, "reduceOp", dist.ReduceOp.SUM if options is None else options)
    return str(getattr(op, "op", op).name)


def _root(options: Any) -> int:
    return int(getattr(options, "rootRank", options or 0))


def _listed(tensors: Any) -> list[Any]:
    return [tensors] if isinstance(tensors, torch.Tensor) else list(tensors)


class ProcessGroup(dist.ProcessGroup):
    """Its methods have PyTorch's names, of which some have changed between releases."""

    supports_coalescing = supports_splitting = False
    # Until the group is set up, or PyTorch would attach hooks that need a back end in C++.
    _device_types: Sequence[torch.device] = ()

    def __init__(self, name: str, transport: Transport) -> None:
        super().__init__(transport.rank, transport.size)
        self.transport, self._name, self._description = transport, name, "undefined"

    def getBackendName(self) -> str:
        return NAME

    name = _get_backend_name = getBackendName

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    group_name, group_desc = property(getGroupName), property(getGroupDesc)

    def _get_backend(self, device: object) -> ProcessGroup:
        return self

    def _shares(self, call: str, parts: Sequence[Any]) -> dict[int, Any]:
        if len(parts) != self.size():
            raise UsageError(f"{call}: {len(parts)} tensors are given for {self.size()} ranks")
        return dict(enumerate(parts))

    def _split(self, call: str, host: Any, lengths: Sequence[int] = ()) -> dict[int, Any]:
        """Along the first axis, or into equal parts."""
        if lengths:
            return self._shares(call, host.split(list(lengths)))
        if host.numel() % self.size():
            raise UsageError(f"{call}: {self.size()} ranks cannot share {host.numel()} elements")
        return self._shares(call, host.view(self.size(), host.numel() // self.size()).unbind())

    def _reduced(self, host: Any, options: Any) -> Any:
        self.transport.all_reduce(host, _op_name(options))
        return host

    def barrier(self, opts: object = None) -> Work:
        self.transport.barrier()
        return Work([])

    def monitored_barrier(self, timeout: object = None, wait_all_ranks: bool = False) -> None:
        self.transport.barrier()

    def broadcast(self, tensors: Any, opts: Any = None) -> Work:
        root = _root(opts)
        for tensor in _listed(tensors):
            if self.rank() == root:
                self.transport.broadcast(_read(tensor), root)
                continue
            with _filling([tensor]) as (room,):
                self.transport.broadcast(room, root)
        return Work(_listed(tensors))

    def allreduce(self, tensors: Any, opts: Any = None) -> Work:
        for tensor in _listed(tensors):
            _write(tensor, self._reduced(_read(tensor), opts))
        return Work(_listed(tensors))

    allreduce_coalesced = allreduce

    def reduce(self, tensors: list[Any], opts: Any) -> Work:
        for tensor in tensors:
            total = self._reduced(_read(tensor).clone(), opts)
            if self.rank() == _root(opts):
                _write(tensor, total)
        return Work(tensors)

    def allgather(self, outputs: list[list[Any]], inputs: list[Any], opts: object = None) -> Work:
        for parts, own in zip(outputs, inputs, strict=True):
            with _filling(parts) as rooms:
                self._all_gather(self._shares("all_gather", rooms), own)
        return Work([part for parts in outputs for part in parts])

    def _all_gather(self, rooms: dict[int, Any], own: Any) -> None:
        self.transport.all_gather("all_gather", list(rooms.values()), _read(own))

    def allgather_coalesced(self, outputs: Any, inputs: list[Any], opts: object = None) -> Work:
        return self.allgather(list(map(list, zip(*outputs, strict=True))), inputs)

    def all_gather_single(self, output: Any, own: Any, opts: object = None) -> Work:
        return self.all_gather_single_coalesced([output], [own])

    def all_gather_single_coalesced(self, outputs: Any, inputs: Any, opts: object = None) -> Work:
        with _filling(outputs) as rooms:
            for room, own in zip(rooms, inputs, strict=True):
                self._all_gather(self._split("all_gather", room), own)
        return Work(outputs)

    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced

    def gather(self, outputs: list[list[Any]], inputs: list[Any], opts: Any) -> Work:
        parts = outputs[0] if self.rank() == _root(opts) else []
        with _filling(parts) as rooms:
            incoming = self._shares("gather", rooms) if rooms else {}
            self.transport.all_to_all("gather", {_root(opts): _read(inputs[0])}, incoming)
        return Work(parts)

    def gather_single(self, output: Any, own: Any, opts: Any) -> Work:
        outputs = [output] if self.rank() == _root(opts) else []
        with _filling(outputs) as rooms:
            incoming = self._split("gather", rooms[0]) if rooms else {}
            self.transport.all_to_all("gather", {_root(opts): _read(own)}, incoming)
        return Work(outputs)

    def scatter(self, outputs: list[Any], inputs: list[list[Any]], opts: Any) -> Work:
        is_root = self.rank() == _root(opts)
        outgoing = self._shares("scatter", list(map(_read, inputs[0]))) if is_root else {}
        with _filling(outputs) as (room,):
            self.transport.all_to_all("scatter", outgoing, {_root(opts): room})
        return Work(outputs)

    def reduce_scatter(self, outputs: list[Any], inputs: list[list[Any]], opts: Any = None) -> Work:
        for output, parts in zip(outputs, inputs, strict=True):
            whole = self._reduced(torch.cat([_read(x).view(-1) for x in parts]), opts)
            shares = self._split("reduce_scatter", whole, [x.numel() for x in parts])
            _write(output, shares[self.rank()].view(output.shape))
        return Work(outputs)

    def reduce_scatter_single(self, output: Any, whole: Any, opts: Any = None) -> Work:
        return self.reduce_scatter_single_coalesced([output], [whole], opts)

    def reduce_scatter_single_coalesced(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        for output, whole in zip(outputs, inputs, strict=True):
            shares = self._split("reduce_scatter", self._reduced(_read(whole).clone(), opts))
            _write(output, shares[self.rank()].view(output.shape))
        return Work(outputs)

    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced

    def alltoall(self, outputs: list[Any], inputs: list[Any], opts: object = None) -> Work:
        outgoing = self._shares("all_to_all", list(map(_read, inputs)))
        with _filling(outputs) as rooms:
            self.transport.all_to_all("all_to_all", outgoing, self._shares("all_to_all", rooms))
        return Work(outputs)

    def all_to_all_single(
        self, output: Any, whole: Any, output_lengths: Any, lengths: Any, opts: object = None
    ) -> Work:
        outgoing = self._split("all_to_all", _read(whole), lengths)
        with _filling([output]) as (room,):
            incoming = self._split("all_to_all", room, output_lengths)
            self.transport.all_to_all("all_to_all", outgoing, incoming)
        return Work([output])

    alltoall_base = all_to_all_single

    def send(self, tensors: list[Any], peer: int, tag: int = 0) -> Work:
        transfer = self.transport.start(_read(tensors[0]), True, peer, tag)
        return Work(tensors, functools.partial(self.transport.finish, transfer), transfer.is_done)

    def recv(self, tensors: list[Any], peer: int | None, tag: int = 0) -> Work:
        room = _room_for(tensors[0])
        transfer = self.transport.start(room, False, peer, tag)

        def finish() -> int:
            source = self.transport.finish(transfer)
            _write(tensors[0], room)
            return source

        return Work(tensors, finish, transfer.is_done)

    def recv_anysource(self, tensors: list[Any], tag: int = 0) -> Work:
        return self.recv(tensors, None, tag)
