"""Transfers among some ranks, in the memory of contiguous CPU tensors.

All the ranks of a job use MPI's collectives where it has them. The rest is sends and receives.
"""

from __future__ import annotations

import functools
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from winesap._core import Collective, DType, HostTransfer
from winesap.errors import UsageError
from winesap.torch._dtypes import from_torch

_TAG_COUNT = 2**23 - 1
_NATIVE = {"SUM": Collective.sum, "MAX": Collective.max, "MIN": Collective.min}
_COMBINE = {
    "SUM": torch.add,
    "MAX": torch.maximum,
    "MIN": torch.minimum,
    "PRODUCT": torch.mul,
    "BAND": torch.bitwise_and,
    "BOR": torch.bitwise_or,
    "BXOR": torch.bitwise_xor,
}


def _bytes(tensor: Any) -> Any:
    return tensor.as_strided([tensor.numel()], [1]).view(torch.uint8)


def _nothing() -> Any:
    return torch.empty(0, dtype=torch.uint8, device="cpu")


def _widened(tensor: Any, op: str) -> Any:
    """In a dtype that MPI can combine."""
    is_native = tensor.element_size() >= 4 or (tensor.dtype is torch.bfloat16 and op == "SUM")
    return tensor if is_native else tensor.float() if tensor.is_floating_point() else tensor.int()


class Transport:
    """Ranks are counted within `members`, which lists their numbers in the job."""

    def __init__(
        self, name: str, members: Sequence[int], rank: int, job_size: int, timeout_seconds: float
    ) -> None:
        self.rank, self.size = rank, len(members)
        self.spans_job = self.size > 1 and list(members) == list(range(job_size))
        self._name, self._members, self._timeout_seconds = name, list(members), timeout_seconds

    def _label(self, call: object) -> int:
        return zlib.crc32(f"{self._name}/{call}".encode())

    def _collective(self, call: str, tensor: Any, kind: Collective, root: int = 0) -> None:
        dtype = DType.uint8 if kind is Collective.broadcast else from_torch(tensor.dtype)
        label = self._label(call)
        HostTransfer(_bytes(tensor), kind, dtype, root, label, self._timeout_seconds).wait()

    def start(self, tensor: Any, is_send: bool, peer: int | None, tag: object) -> HostTransfer:
        """A receive may be from any rank, with no `peer`."""
        if self.size == 1 or peer == self.rank:
            raise UsageError(f"rank {self.rank} cannot send to itself; copy the tensor")
        member = -1 if peer is None else self._members[peer]
        number = 1 + self._label(tag) % _TAG_COUNT
        return HostTransfer(_bytes(tensor), is_send, member, number, self._timeout_seconds)

    def finish(self, transfer: HostTransfer) -> int:
        """Gives the other rank."""
        return self._members.index(transfer.wait() or 0)

    def all_to_all(
        self, call: str, outgoing: Mapping[int, Any], incoming: Mapping[int, Any]
    ) -> None:
        """Both are by the other rank, which may be this one."""
        if self.spans_job:
            # Ranks that are at different calls get an error here, and do not wait for each other.
            self._collective(call, _nothing(), Collective.broadcast)
        transfers = [
            self.start(tensor, is_send, peer, call)
            for is_send, tensors in ((False, incoming), (True, outgoing))
            for peer, tensor in tensors.items()
            if peer != self.rank
        ]
        for transfer in transfers:
            transfer.wait()
        if self.rank in incoming:
            source, target = outgoing[self.rank], incoming[self.rank]
            if (source.dtype, source.numel()) != (target.dtype, target.numel()):
                raise UsageError(
                    f"{call}: {source.numel()} elements of {source.dtype} do not fit "
                    f"{target.numel()} of {target.dtype}"
                )
            _bytes(target).copy_(_bytes(source))

    def all_gather(self, call: str, parts: Sequence[Any], own: Any) -> None:
        self.all_to_all(call, dict.fromkeys(range(self.size), own), dict(enumerate(parts)))

    def barrier(self) -> None:
        peers = () if self.spans_job else range(self.size)
        empty = dict.fromkeys(peers, _nothing())
        self.all_to_all("barrier", empty, empty)

    def broadcast(self, tensor: Any, root: int) -> None:
        if self.spans_job:
            self._collective("broadcast", tensor, Collective.broadcast, root)
        elif self.rank == root:
            self.all_to_all("broadcast", dict.fromkeys(range(self.size), tensor), {})
        else:
            self.all_to_all("broadcast", {}, {root: tensor})

    def all_reduce(self, tensor: Any, op: str) -> None:
        """`op` is the name of a `ReduceOp`. All ranks get the same bits."""
        base = "SUM" if op == "AVG" else op
        if base not in _COMBINE:
            raise UsageError(f"ReduceOp.{op} is not supported; scale the tensor and use SUM")
        real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
        wide = _widened(real, base)
        if self.spans_job and base in _NATIVE:
            self._collective(op, wide, _NATIVE[base])
        elif self.size > 1:
            parts = [torch.empty_like(wide) for _ in range(self.size)]
            self.all_gather(op, parts, wide)
            wide.copy_(functools.reduce(_COMBINE[base], parts))
        if op == "AVG":
            wide.div_(self.size, rounding_mode=None if wide.is_floating_point() else "trunc")
        if wide is not real:
            real.copy_(wide)
