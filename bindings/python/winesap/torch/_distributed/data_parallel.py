"""Gives a `DistributedDataParallel` on one of our groups our reducer, and our broadcasts."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from winesap.errors import UsageError
from winesap.torch._adapters.patching import replace
from winesap.torch._device.memory import NAME, home, is_ours
from winesap.torch._distributed import recorded
from winesap.torch._distributed.group import ProcessGroup
from winesap.torch._distributed.job import without_mpirun
from winesap.torch._distributed.reducer import Reducer


class _Logger:
    """PyTorch's gathers statistics from its own reducer, and from no other."""

    def _get_ddp_logging_data(self) -> SimpleNamespace:
        return SimpleNamespace(strs_map={}, ints_map={})

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *details: None


def _is_our_group(group: Any, tensors: Sequence[Any]) -> bool:
    """Any group of one rank serves the device, as it has nothing to send."""
    if isinstance(group, ProcessGroup):
        return True
    is_on_device = any(map(is_ours, tensors))
    if is_on_device and group.size() > 1:
        raise without_mpirun(group.size())
    return is_on_device


def _wrap_setup(theirs: Any) -> Any:
    def set_up(model: Any, parameters: Sequence[Any], *details: Any) -> None:
        if not _is_our_group(model.process_group, parameters):
            theirs(model, parameters, *details)
            return
        if model.device_ids and model.device_type == NAME:
            # Each rank has one device, whatever its local rank.
            model.device_ids, model.output_device = [0], 0
        # Dynamo would split a graph at each bucket, for the sake of PyTorch's reducer.
        torch._dynamo.config.optimize_ddp = False
        names = {x: name for name, x in model.module.named_parameters()}
        listed, finds_unused = [names[x] for x in parameters], model.find_unused_parameters
        model.reducer = Reducer(model.process_group, parameters, listed, finds_unused)
        model.logger = _Logger()

    return set_up


def _gathered(group: ProcessGroup, own: Any) -> list[Any]:
    found = [own] * group.size()
    dist.all_gather_object(found, own, group)
    return found


def _warn_of_unlike_devices(group: ProcessGroup) -> None:
    names = sorted(set(_gathered(group, f"{home().name} ({home().kind})")))
    if len(names) > 1:
        message = f"the ranks are on {' and '.join(names)}, so their updates may round differently"
        warnings.warn(message, stacklevel=2)


def _wrap_verify(theirs: Any) -> Any:
    def verify(group: Any, tensors: Sequence[Any], *details: Any) -> None:
        if not _is_our_group(group, tensors):
            theirs(group, tensors, *details)
            return
        own = [f"{x.dtype} {list(x.shape)} on {x.device.type}" for x in tensors]
        layouts = _gathered(group, [f"{len(own)} parameters", *own])
        for rank, layout in enumerate(layouts):
            if pair := next((x for x in zip(layouts[0], layout, strict=False) if x[0] != x[1]), ()):
                raise UsageError(
                    f"DistributedDataParallel: rank 0 has {pair[0]} where rank {rank} has "
                    f"{pair[1]}; give all ranks the same model"
                )
        if any(map(is_ours, tensors)):
            _warn_of_unlike_devices(group)

    return verify


def _batches(tensors: Sequence[Any], most_bytes: int) -> Iterator[list[Any]]:
    batch, size_bytes = [], 0
    for tensor in tensors:
        batch.append(tensor)
        size_bytes += tensor.nbytes
        if size_bytes >= most_bytes:
            yield batch
            batch, size_bytes = [], 0
    yield batch


def _wrap_broadcast(theirs: Any) -> Any:
    def broadcast(group: Any, tensors: Sequence[Any], buffer_size: int, src: int = 0) -> None:
        if not _is_our_group(group, tensors):
            theirs(group, tensors, buffer_size, src)
            return
        for batch in _batches(tensors, buffer_size):
            recorded.broadcast(group, batch, src)

    return torch._disable_dynamo(broadcast)


def _wrap_hook(theirs: Any) -> Any:
    def register_comm_hook(model: Any, state: object, hook: Any) -> None:
        if not isinstance(model.reducer, Reducer):
            theirs(model, state, hook)
        elif model.reducer.hook is None:
            model.reducer.hook = functools.partial(hook, state)
        else:
            raise RuntimeError("register_comm_hook: this model has a hook, and can have only one")

    return register_comm_hook


def apply() -> None:
    replace(DistributedDataParallel, "_ddp_init_helper", _wrap_setup)
    replace(DistributedDataParallel, "register_comm_hook", _wrap_hook)
    dist._verify_params_across_processes = _wrap_verify(dist._verify_params_across_processes)
    dist._broadcast_coalesced = _wrap_broadcast(dist._broadcast_coalesced)
