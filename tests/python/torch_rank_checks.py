"""What each rank of test_torch_ranks.py does: `torch_rank_checks.py CHECK...`, under the launcher.

It is written as for torchrun and NCCL. Each rank can work out the inputs of all the others.
"""

import copy
import functools
import os
import sys
import time

import pytest
import torch
import torch.distributed as dist
import torch.distributed.fsdp
import winesap as ws
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, DistributedSampler
from winesap.errors import RankError, UsageError

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
LOCAL_RANK = int(os.environ["LOCAL_RANK"])
GPU = f"cuda:{LOCAL_RANK}"
RANKS = range(SIZE)


def same(actual, expected):
    assert_close(actual, expected, rtol=0, atol=0, check_device=False)


def values(rank, dtype=torch.float32):
    return ((torch.arange(12).view(4, 3) * (rank + 2) + rank) % 5).to(dtype)


def on_both(check):
    @functools.wraps(check)
    def both():
        check("cpu")
        check(GPU)

    return both


@on_both
def reductions(device):
    ops = dist.ReduceOp
    usual = [(ops.SUM, torch.add), (ops.PRODUCT, torch.mul), (ops.MAX, torch.max)]
    bits = [(ops.BAND, torch.bitwise_and), (ops.BOR, torch.bitwise_or)]
    usual, bits = [*usual, (ops.MIN, torch.min)], [*bits, (ops.BXOR, torch.bitwise_xor)]
    floats = [torch.float32, torch.float16, torch.bfloat16, torch.float64]
    for dtype in [*floats, torch.int64, torch.int32, torch.uint8, torch.bool]:
        for op, combine in usual + ([] if dtype in floats else bits):
            x = values(RANK, dtype).to(device)
            dist.all_reduce(x, op)
            same(x, functools.reduce(combine, [values(rank, dtype) for rank in RANKS]))
    total = sum(map(values, RANKS))
    x = values(RANK).to(device)
    work = dist.all_reduce(x.T, ops.AVG, async_op=True)
    assert work.wait() and work.is_completed()
    same(work.get_future().wait()[0], total.T / SIZE)
    same(x, total / SIZE)
    x = values(RANK).to(device)
    dist.reduce(x, 1)
    same(x, total if RANK == 1 else values(RANK))
    row = torch.empty(3, device=device)
    dist.reduce_scatter(row, list(values(RANK).to(device)[:SIZE]))
    same(row, total[RANK])
    dist.reduce_scatter_tensor(row, values(RANK + 1).to(device)[:SIZE].flatten(), ops.MAX)
    same(row, torch.stack([values(rank + 1) for rank in RANKS]).amax(0)[RANK])
    with torch.inference_mode():
        count = torch.tensor(RANK + 1, device=device)
    dist.all_reduce(count)
    dist.all_reduce(torch.empty(0, device=device))
    assert count.item() == SIZE * (SIZE + 1) // 2


@on_both
def copies(device):
    everyone, own = list(map(values, RANKS)), values(RANK).to(device)

    def rooms():
        return [torch.zeros_like(own) for _ in RANKS]

    x = own.clone()
    dist.broadcast(x[:, 1], SIZE - 1)
    same(x, torch.stack([values(RANK)[:, 0], everyone[-1][:, 1], values(RANK)[:, 2]], 1))
    dist.all_gather(parts := rooms(), own)
    same(parts, everyone)
    uneven = [torch.zeros(rank, 3, device=device) for rank in RANKS]
    dist.all_gather(uneven, own[:RANK])
    same(uneven, [values(rank)[:rank] for rank in RANKS])
    dist.all_gather_into_tensor(whole := torch.cat(rooms()), own)
    same(whole, torch.cat(everyone))
    dist.gather(own, parts := rooms() if RANK == 1 else None, 1)
    same(parts, everyone if RANK == 1 else None)
    dist.scatter(x, [-part.to(device) for part in everyone] if RANK == 1 else None, 1)
    same(x, -own)
    dist.all_to_all(parts := rooms(), [own + rank for rank in RANKS])
    same(parts, [part + RANK for part in everyone])
    dist.all_to_all_single(rows := torch.empty(SIZE, 3, device=device), own[:SIZE])
    same(rows, torch.stack([part[RANK] for part in everyone]))


def objects():
    dist.all_gather_object(found := [None] * SIZE, {"rank": "x" * RANK})
    assert found == [{"rank": "x" * rank} for rank in RANKS]
    dist.broadcast_object_list(found := [RANK, str(RANK)], 1, device=torch.device(GPU))
    assert found == [1, "1"]
    dist.gather_object(RANK, found := [None] * SIZE if RANK == 0 else None)
    assert found == (list(RANKS) if RANK == 0 else None)
    dist.scatter_object_list(found := [None], [[rank] for rank in RANKS])
    assert found == [[RANK]]
    dist.barrier(device_ids=[LOCAL_RANK])
    dist.monitored_barrier(dist.new_group(backend="gloo"))


@on_both
def sends(device):
    after, before = (RANK + 1) % SIZE, (RANK - 1) % SIZE
    # Too long for MPI to buffer, so each send ends only when its receive has begun.
    own = torch.full([1 << 18], float(RANK)).to(device)
    room = torch.empty_like(own)
    ring = [dist.P2POp(dist.isend, own, after), dist.P2POp(dist.irecv, room, before)]
    works = dist.batch_isend_irecv(ring)
    dist.barrier()
    assert all(work.wait() for work in works)
    same(room, torch.full_like(own, before))
    x = values(RANK).to(device)
    if RANK == 0:
        for _ in RANKS[1:]:
            source = dist.recv(x, tag=7)
            same(x, values(source))
        dist.recv(x, 1, tag=8)
        same(x, -values(1))
    else:
        early = dist.isend(-x, 0, tag=8) if RANK == 1 else None
        dist.send(x, 0, tag=7)
        assert early is None or early.wait()
    dist.barrier()


def subgroups():
    members = [0, SIZE - 1]
    ends, alone = dist.new_group(members, backend="gloo"), dist.new_group([1])
    x, y = values(RANK).to(GPU), values(RANK)
    if RANK in members:
        assert dist.get_backend(ends) == "gloo"
        dist.all_reduce(x, group=ends)
        dist.broadcast(y, SIZE - 1, group=ends)
        dist.barrier(ends)
        same([x, y], [values(0) + values(SIZE - 1), values(SIZE - 1)])
        train(Net(), GPU, group=ends, members=members)
    if RANK == 1:
        dist.all_reduce(x := values(RANK), group=alone)
        same(x, values(RANK))


class Net(nn.Module):
    """`extra` is for the samples whose first feature is positive, and nothing uses `spare`."""

    def __init__(self, branches=False, reentrant=False, norm=nn.Identity):
        super().__init__()
        torch.manual_seed(RANK)
        self.first, self.norm, self.last = nn.Linear(4, 8), norm(8), nn.Linear(8, 3)
        self.extra, self.spare = (nn.Linear(8, 8), nn.Linear(2, 2)) if branches else (None, None)
        self.reentrant = reentrant
        self.register_buffer("shift", torch.randn(4))

    def forward(self, x):
        hidden = self.norm(self.first(x + self.shift)).tanh()
        if self.extra is not None and (chosen := x[:, :1] > 0).any():
            hidden = hidden + chosen * self.extra(hidden)
        if self.reentrant:
            return checkpoint(self.last, hidden, use_reentrant=True)
        return self.last(hidden)


def batch(step, rank, rows=4):
    """Only rank 0 has samples for `extra`, and only in even steps."""
    random = torch.Generator().manual_seed(100 * step + rank)
    x = torch.randn(rows, 4, generator=random)
    x[:, 0] = x[:, 0].abs() * (1 if rank == step % 2 == 0 else -1)
    return x, torch.randint(3, [rows], generator=random)


def loss_of(model, batches, device="cpu"):
    x, y = (torch.cat(parts).to(device) for parts in zip(*batches, strict=True))
    return nn.functional.cross_entropy(model(x), y)


def assert_identical(model, group=None):
    own = [x.detach().cpu() for x in model.parameters()]
    dist.all_gather_object(everyone := [None] * dist.get_world_size(group), own, group)
    same(everyone, [own] * len(everyone))


def optimizer_for(model):
    return torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, weight_decay=0.1)


def train(net, device, group=None, members=RANKS, parts=1, prepare=None, **options):
    """Three steps, each of `parts` batches, beside one process that has the whole batch."""
    ids = None if device == "cpu" else [LOCAL_RANK]
    model = DistributedDataParallel(net.to(device), ids, process_group=group, **options)
    whole = copy.deepcopy(net).cpu()
    if isinstance(whole.norm, nn.SyncBatchNorm):
        whole.norm = nn.BatchNorm1d(8)
    model = prepare(model) if prepare else model
    optimizers = optimizer_for(model), optimizer_for(whole)
    for step in range(3):
        for part in range(1, parts):
            with model.no_sync():
                loss_of(model, [batch(step + part, RANK)], device).backward()
        loss = loss_of(model, [batch(step, RANK)], device)
        # A read that cuts the tape of one rank alone.
        assert RANK != 0 or step != 1 or loss.item() > 0
        loss.backward()
        for part in range(parts):
            loss_of(whole, [batch(step + part, rank) for rank in members]).backward()
        gradients = [[x.grad for x in one.parameters()] for one in (net, whole)]
        assert_close(*gradients, check_device=False)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
    assert_close(net.state_dict(), whole.state_dict(), check_device=False)
    assert_identical(net, group)


@on_both
def data_parallel(device):
    train(Net(), device)
    train(Net(), device, parts=2, gradient_as_bucket_view=True)
    train(Net(branches=True), device, find_unused_parameters=True)
    train(Net(branches=True), device, parts=2, find_unused_parameters=True)
    train(Net(reentrant=True), device, find_unused_parameters=True)
    train(Net(reentrant=True), device, static_graph=True)


def synchronized_norm():
    train(nn.SyncBatchNorm.convert_sync_batchnorm(Net(norm=nn.BatchNorm1d)), GPU)
    images = torch.randn(5, 2, 3, 3, generator=torch.Generator().manual_seed(0))
    own = slice(*{0: (0, 2), 1: (2, 5)}.get(RANK, (0, 0)))
    x, whole = images[own].to(GPU).requires_grad_(), images.clone().requires_grad_()
    results = nn.SyncBatchNorm(2).to(GPU)(x), nn.BatchNorm2d(2)(whole)
    for result in results:
        result.sin().sum().backward()
    assert_close([results[0], x.grad], [results[1][own], whole.grad[own]], check_device=False)


def buffers():
    net = Net().to(GPU)
    model = DistributedDataParallel(net, [LOCAL_RANK])
    net.shift.fill_(RANK + 1)
    model(batch(0, RANK)[0])
    same(net.shift, torch.ones(4))


def hooks():
    def with_hook(model):
        model.register_comm_hook(None, default_hooks.allreduce_hook)
        return model

    train(Net(), GPU, prepare=with_hook)


def compiled():
    train(Net(), GPU, prepare=functools.partial(torch.compile, backend="winesap"))


def mixed_precision():
    """The ranks skip the same steps, as their scalers see the same gradients."""
    torch.manual_seed(RANK)
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(16, 2)
    net = nn.Sequential(*layers).to(GPU, memory_format=torch.channels_last)
    model = DistributedDataParallel(net, [GPU], LOCAL_RANK)
    optimizer, scaler = optimizer_for(model), torch.amp.GradScaler("cuda", init_scale=4)
    before = net[0].weight.cpu()
    for step in range(3):
        with torch.autocast("cuda"):
            loss = model(torch.randn(2, 3, 4, 4)).float().square().mean()
        scaler.scale(loss * (1e30 if step == RANK == 1 else 1)).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad(set_to_none=False)
    assert scaler.get_scale() == 2 and not torch.equal(net[0].weight.cpu(), before)
    assert_identical(model)


def uneven_inputs():
    model = DistributedDataParallel(Net().to(GPU), [LOCAL_RANK], find_unused_parameters=True)
    whole = copy.deepcopy(model.module).cpu()
    steps = [
        (model, [[RANK]] * (RANK + 1), GPU),
        (whole, [RANKS[step:] for step in RANKS], "cpu"),
    ]
    with model.join(divide_by_initial_world_size=False):
        for one, ranks_by_step, device in steps:
            optimizer = optimizer_for(one)
            for step, ranks in enumerate(ranks_by_step):
                loss_of(one, [batch(step, rank) for rank in ranks], device).backward()
                optimizer.step()
                optimizer.zero_grad()
    assert_close(model.module.state_dict(), whole.state_dict(), check_device=False)


def many_buckets_and_sizes():
    """The ranks' sizes differ and change, so each has programs of its own."""
    torch.manual_seed(0)
    whole = nn.Sequential(nn.Linear(4, 1500), nn.Linear(1500, 1500), nn.Linear(1500, 3))
    model = DistributedDataParallel(copy.deepcopy(whole).to(GPU), [LOCAL_RANK])
    optimizer, counts = torch.optim.AdamW(model.parameters(), 1e-4), []
    for step in range(6):
        batches = [batch(step, rank, 3 + step * rank) for rank in RANKS]
        loss_of(model, [batches[RANK]], GPU).backward()
        if step == 0:
            (sum(loss_of(whole, [one]) for one in batches) / SIZE).backward()
            gradients = [[x.grad for x in one.parameters()] for one in (model, whole)]
            assert_close(*gradients, check_device=False)
        optimizer.step()
        optimizer.zero_grad()
        counts.append(ws.compile_stats()["programs"])
    assert counts[-1] == counts[2], counts
    assert_identical(model)


def late_rank():
    """The test sets WINESAP_RANK_TIMEOUT below this wait, and the group's own timeout is above."""
    model = DistributedDataParallel(nn.Linear(1, 1).to(GPU))
    time.sleep(RANK * (int(os.environ["WINESAP_RANK_TIMEOUT"]) + 2))
    model(torch.full([1], 2.0 * RANK, device=GPU)).backward()
    assert model.module.weight.grad.item() == SIZE - 1


def sampler():
    loader = DataLoader(range(4 * SIZE), 2, sampler=DistributedSampler(range(4 * SIZE)))
    dist.all_gather_object(seen := [None] * SIZE, torch.cat(list(loader)).tolist())
    assert sorted(index for own in seen for index in own) == list(range(4 * SIZE))


def bad_label():
    model = DistributedDataParallel(Net().to(GPU), [LOCAL_RANK])
    optimizer, before = optimizer_for(model), copy.deepcopy(model.module).cpu().state_dict()
    x, y = batch(0, RANK)
    with pytest.raises(IndexError):
        loss_of(model, [(x, y + 3 * (RANK == 1))], GPU).backward()
        optimizer.step()
        torch.cuda.synchronize()
    optimizer.zero_grad()
    same(model.module.state_dict(), before)
    loss_of(model, [(x, y)], GPU).backward()
    optimizer.step()
    assert_identical(model)


def refusals():
    with pytest.raises(UsageError, match=r"rank 0 has torch.float32 \[1, 2\] on winesap where"):
        DistributedDataParallel(nn.Linear(2, 1 + RANK).to(GPU))
    model = DistributedDataParallel(Net(branches=True).to(GPU))
    loss_of(model, [batch(1, RANK)], GPU).backward()
    with pytest.raises(RuntimeError, match=r"spare\.bias.*find_unused_parameters=True"):
        loss_of(model, [batch(1, RANK)], GPU)
    with pytest.raises(NotImplementedError, match="In place of FSDP"):
        torch.distributed.fsdp.FullyShardedDataParallel(Net().to(GPU))
    with pytest.raises(UsageError, match="sparse"):
        dist.all_reduce(torch.eye(2).to_sparse())
    for length, word in ((2, "fewer"), (4, "more")):
        if RANK == 1:
            dist.send(torch.zeros(length), 0)
        elif RANK == 0:
            with pytest.raises(RankError, match=f"12 bytes from rank 1, which has sent {word}"):
                dist.recv(torch.zeros(3), 1)


def out_of_step():
    """Nothing works after this."""
    with pytest.raises(RankError, match="exchanging different things"):
        dist.barrier() if RANK == 0 else dist.all_reduce(torch.zeros(1))
    if RANK == 0:
        with pytest.raises(RankError, match="rank 1 has ended"):
            dist.recv(torch.zeros(1), 1)


def start(local_rank, names):
    """Each way to begin, and then the checks."""
    assert local_rank == LOCAL_RANK < torch.cuda.device_count() and dist.is_nccl_available()
    with pytest.warns(UserWarning, match=f"rank {RANK} of {SIZE} trains alone"):
        torch.ones((), requires_grad=True).backward()
    with pytest.raises(UsageError, match="mpirun has made it rank"):
        dist.init_process_group("nccl", rank=0, world_size=1)
    for backend in (None, "gloo"):
        dist.init_process_group(backend)
        dist.barrier()
        dist.destroy_process_group()
    torch.cuda.set_device(LOCAL_RANK)
    dist.init_process_group("nccl", "env://", device_id=torch.device(GPU))
    assert (dist.get_rank(), dist.get_world_size(), dist.get_backend()) == (RANK, SIZE, "nccl")
    for name in names:
        globals()[name]()
    dist.destroy_process_group()
    print("passed")


if __name__ == "__main__":
    torch.multiprocessing.spawn(start, (sys.argv[1:],), torch.cuda.device_count())
