"""This process's place among those that mpirun has started. Reading it does not start MPI."""

from __future__ import annotations

import os
from typing import NamedTuple

from winesap.errors import UsageError
from winesap.torch._adapters.choice import is_automatic


class Place(NamedTuple):
    rank: int
    size: int
    # The same among the ranks of this machine.
    local_rank: int
    local_size: int


ALONE = Place(0, 1, 0, 1)


def place() -> Place | None:
    """None without mpirun."""
    if "OMPI_COMM_WORLD_SIZE" in os.environ:
        names = ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE")
        return Place(*(int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in names))
    # The core refuses another MPI's job when a rank joins it, so none of these trains alone.
    rank, size = int(os.environ.get("PMI_RANK", 0)), int(os.environ.get("PMI_SIZE", 1))
    return Place(rank, size, rank, size) if size > 1 else None


def shared_place() -> Place | None:
    """None unless mpirun's ranks share a run that has not asked for the device by its name."""
    return place() if is_automatic() else None


def export_place() -> None:
    """Sets the variables by which scripts and libraries know that torchrun has started them."""
    if (own := shared_place()) is None:
        return
    numbers = {
        "RANK": own.rank,
        "WORLD_SIZE": own.size,
        "LOCAL_RANK": own.local_rank,
        "LOCAL_WORLD_SIZE": own.local_size,
        "GROUP_RANK": own.rank // own.local_size,
    }
    os.environ.update({name: str(number) for name, number in numbers.items()})
    # Scripts read these too. Nothing listens at that address.
    unused = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29500", "TORCHELASTIC_RUN_ID": "mpirun"}
    for name, value in unused.items():
        os.environ.setdefault(name, value)


def without_mpirun(size: int) -> UsageError:
    return UsageError(
        f"{size} processes can share a run on the winesap device only under Open MPI: start them "
        f"with `mpirun -n {size} python -m winesap.torch script.py`"
    )
