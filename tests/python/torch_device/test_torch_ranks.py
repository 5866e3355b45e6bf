"""`torch.distributed` and `DistributedDataParallel`: under mpirun, and in one process."""

from __future__ import annotations

import sys
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from winesap.errors import UsageError

from mpi_jobs import finish, on_ranks, start

LAUNCHER = (sys.executable, "-m", "winesap.torch")
CHECKS = (*LAUNCHER, Path(__file__).parents[1] / "torch_rank_checks.py")


def check_on_ranks(count, names, device):
    output, _ = on_ranks(count, *CHECKS, *names.split(), device=device, WINESAP_TORCH_STRICT="1")
    assert output.count("passed") == count


@pytest.mark.ranks
def test_collectives_sends_and_subgroups(device):
    names = "reductions copies objects sends subgroups sampler synchronized_norm out_of_step"
    check_on_ranks(3, names, device)


@pytest.mark.ranks
def test_data_parallel_ranks_take_the_steps_of_one_process(device):
    names = "data_parallel buffers hooks compiled uneven_inputs many_buckets_and_sizes"
    check_on_ranks(2, f"{names} mixed_precision bad_label refusals", device)


@pytest.mark.ranks
def test_a_groups_timeout_covers_the_gradients():
    output, _ = on_ranks(2, *CHECKS, "late_rank", WINESAP_RANK_TIMEOUT="5")
    assert output.count("passed") == 2


@pytest.mark.ranks
def test_another_mpi_is_refused():
    code = "import torch, winesap.torch; torch.distributed.init_process_group('gloo')"
    environment = {"PMI_SIZE": "2", "PMI_RANK": "0"}
    _, errors = finish(start(sys.executable, "-c", code, **environment), succeeds=False)
    assert "another MPI" in errors


@pytest.mark.usefixtures("torch_device")
@pytest.mark.parametrize("backend", [None, "winesap", "gloo"])
def test_one_process_is_a_group_of_one_rank(backend):
    dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)
    try:
        model = DistributedDataParallel(torch.nn.Linear(2, 1).to("winesap"), device_ids=[0])
        model(torch.ones(3, 2)).sum().backward()
        if backend != "gloo":
            dist.all_reduce(model.module.weight.grad)
        sparse = DistributedDataParallel(torch.nn.Embedding(2, 1, sparse=True))
        sparse(torch.tensor([1, 1])).sum().backward()
        assert sparse.module.weight.grad.to_dense().tolist() == [[0], [2]]
        dist.all_gather_object(found := [None], "own")
        assert (model.module.weight.grad.tolist(), found) == ([[3, 3]], ["own"])
    finally:
        dist.destroy_process_group()


@pytest.mark.usefixtures("torch_device")
def test_several_processes_need_mpirun(monkeypatch):
    with pytest.raises(UsageError, match="mpirun -n 4"):
        dist.init_process_group("winesap", "file:///unused?rank=0&world_size=4")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(UsageError, match="mpirun -n 2"):
        dist.init_process_group("winesap")
    assert not dist.is_initialized()
