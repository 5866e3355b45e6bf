"""Gives our process groups, whichever back end a script names. MPI has already brought the ranks
together, so no store listens at any port.
"""

from __future__ import annotations

import inspect
import multiprocessing
import os
import sys
import urllib.parse
import warnings
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from winesap import _core
from winesap.errors import UsageError
from winesap.torch._adapters.patching import replace
from winesap.torch._device.memory import NAME
from winesap.torch._distributed.group import ProcessGroup
from winesap.torch._distributed.job import ALONE, Place, place, shared_place, without_mpirun
from winesap.torch._distributed.transport import Transport
from winesap.torch._redirect import is_redirected


def _make_group(options: Any, backend_options: object) -> ProcessGroup:
    size = (place() or ALONE).size
    members = options.global_ranks_in_group or range(options.group_size)
    if max(members) >= size:
        raise without_mpirun(options.group_size)
    seconds = options.timeout.total_seconds()
    transport = Transport(options.group_id, members, options.group_rank, size, seconds)
    return ProcessGroup(options.group_id, transport)


def _asked(given: dict[str, Any], name: str) -> int | None:
    """The rank or the world's size, from where PyTorch would take it."""
    if given.get(name, -1) not in (-1, None):
        return int(given[name])
    query = urllib.parse.urlparse(given.get("init_method") or "").query
    text = dict(urllib.parse.parse_qsl(query)).get(name) or os.environ.get(name.upper())
    return int(text) if text else None


def _is_for_us(backend: str | None, size: int) -> bool:
    if backend == "fake":
        return False
    if NAME in (backend or "") or shared_place():
        return True
    # Processes that torchrun has started can still exchange CPU tensors by Gloo.
    if is_redirected():
        return size == 1 or backend != "gloo"
    return size == 1 and backend is None


def _join(rank: int | None, size: int | None) -> Place:
    own = place() or ALONE
    if own.size == 1 and size not in (None, 1):
        raise without_mpirun(size or 0)
    if own.size > 1 and multiprocessing.parent_process() is not None:
        raise UsageError(
            "init_process_group: this is a child of one of mpirun's ranks, and no rank itself; "
            "call it in the process that mpirun has started"
        )
    _core.world_size()
    if rank not in (None, own.rank) or size not in (None, own.size):
        raise UsageError(
            f"init_process_group: the script asks to be rank {rank} of {size}, and mpirun has made "
            f"it rank {own.rank} of {own.size}; take both from RANK and WORLD_SIZE"
        )
    return own


def _finish(group: Any, backend: str | None) -> None:
    if isinstance(group, ProcessGroup):
        group._device_types = [torch.device("cpu"), torch.device(NAME)]
        # Scripts compare `get_backend()` with the names that they know.
        c10d._world.pg_map[group] = (backend or NAME, c10d._world.pg_map[group][1])


def _wrap_init(theirs: Any) -> Any:
    def init_process_group(*args: Any, **kwargs: Any) -> None:
        given = dict(inspect.signature(theirs).bind(*args, **kwargs).arguments)
        backend = str(given["backend"]).lower() if given.get("backend") else None
        size = _asked(given, "world_size")
        if not _is_for_us(backend, size or 1):
            # Left to choose, PyTorch would take the back end of its accelerator, which is ours.
            is_open = backend is None and given.get("device_id") is None
            theirs(**(given | {"backend": "gloo"} if is_open else given))
            return
        own = _join(_asked(given, "rank"), size)
        given |= {"backend": NAME, "rank": own.rank, "world_size": own.size}
        given |= {"init_method": None, "pg_options": None, "device_id": None}
        theirs(**given | {"store": given.get("store") or dist.HashStore()})
        _finish(dist.group.WORLD, backend)

    return init_process_group


def _wrap_new_group(theirs: Any) -> Any:
    def new_process_group(*args: Any, **kwargs: Any) -> Any:
        if not isinstance(dist.group.WORLD, ProcessGroup):
            return theirs(*args, **kwargs)
        given = inspect.signature(theirs).bind(*args, **kwargs).arguments
        group, store = theirs(**given | {"backend": NAME, "device_id": None})
        _finish(group, given["backend"])
        return group, store

    return new_process_group


def _wrap_spawn(theirs: Any) -> Any:
    """A script that starts a process for each GPU finds that mpirun has done so."""

    def start_processes(*args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(theirs).bind(*args, **kwargs)
        call.apply_defaults()
        given, own = call.arguments, place() or ALONE
        is_for_ranks = own.size > 1 and given["nprocs"] == own.local_size and given["join"]
        if not (is_for_ranks and is_redirected()) or dist.is_initialized():
            return theirs(*args, **kwargs)
        given["fn"](own.local_rank, *given["args"])
        return None

    return start_processes


def _wrap_backward(theirs: Any) -> Any:
    """A script for one GPU cannot be shared out for it."""
    is_settled = False

    def backward(*args: Any, **kwargs: Any) -> Any:
        nonlocal is_settled
        if not is_settled and (own := shared_place()) and own.size > 1:
            is_settled = True
            if not dist.is_initialized() and "mpi4py.MPI" not in sys.modules:
                warnings.warn(
                    f"rank {own.rank} of {own.size} trains alone, as the script has made no "
                    "process group; use init_process_group and DistributedDataParallel, or start "
                    "it without mpirun",
                    stacklevel=3,
                )
        return theirs(*args, **kwargs)

    return backward


def apply() -> None:
    devices = ["cpu", NAME]
    dist.Backend.register_backend(NAME, _make_group, extended_api=True, devices=devices)
    replace(c10d, "init_process_group", _wrap_init)
    replace(c10d, "_new_process_group_helper", _wrap_new_group)
    if place():
        replace(torch.multiprocessing, "start_processes", _wrap_spawn)
        replace(torch.autograd, "backward", _wrap_backward)
    # PyTorch's own code has the function from `c10d`, and still gets the truth.
    has_nccl = dist.is_nccl_available
    dist.is_nccl_available = lambda: is_redirected() or has_nccl()
