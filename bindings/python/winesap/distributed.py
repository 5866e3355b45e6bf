"""Working together with the other processes, or ranks, that Open MPI's mpirun has started.

Every rank must make the same calls in the same order. Without mpirun there is one rank.
"""

from __future__ import annotations

from typing import Any, Literal

from winesap import _core
from winesap._array import Array
from winesap._creation import asarray
from winesap._trees import flatten, unflatten
from winesap.errors import UsageError
from winesap.nn import Module

__all__ = ["all_reduce", "broadcast", "rank", "share_state", "world_size"]

_OPS = ("sum", "mean", "max", "min")


def rank() -> int:
    """This process's place in the job, from 0."""
    return _core.rank()


def world_size() -> int:
    """The number of ranks."""
    return _core.world_size()


def _arrays(leaves: list[Any]) -> list[Array]:
    return [asarray(leaf) for leaf in leaves]


def all_reduce(arrays: Any, op: Literal["sum", "mean", "max", "min"] = "sum") -> Any:
    """Combines an array, or nested lists, tuples and dicts of them, over the ranks.

    All ranks get the same bits. It has a gradient, and works inside `compile`.
    """
    if op not in _OPS:
        raise UsageError(f"all_reduce: op is {op!r}; use one of {', '.join(_OPS)}")
    leaves, structure = flatten(arrays)
    return unflatten(structure, _core.all_reduce(_arrays(leaves), _OPS.index(op)))


def broadcast(arrays: Any, root: int = 0) -> Any:
    """The arrays of rank `root`. The others give arrays of the same shapes and dtypes."""
    leaves, structure = flatten(arrays)
    return unflatten(structure, _core.broadcast_from(_arrays(leaves), root))


def share_state(model: Module, root: int = 0) -> None:
    """Gives every rank the parameters and the buffers, such as batch statistics, of `root`."""
    model.load_state_dict(broadcast(dict(model.state_dict()), root))
