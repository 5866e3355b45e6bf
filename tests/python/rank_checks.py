"""What each rank of a job runs for test_ranks.py: `rank_checks.py NAME...`."""

from __future__ import annotations

import os
import signal
import sys

import numpy as np
import pytest
import winesap as ws
from winesap import distributed, nn

RANK, SIZE = distributed.rank(), distributed.world_size()


def values_of(rank, shape, dtype):
    return np.random.default_rng(rank).integers(0, 20, shape).astype(dtype)


def collectives():
    for dtype in ("float32", "float16", "int32", "int64", "uint8"):
        every = np.stack([values_of(rank, (3, 7), dtype) for rank in range(SIZE)])
        own = ws.asarray(every[RANK])
        for op in ("sum", "max", "min"):
            result = distributed.all_reduce(own, op)
            assert result.dtype == own.dtype
            np.testing.assert_array_equal(result, getattr(every, op)(0))
        np.testing.assert_array_equal(distributed.broadcast(own, SIZE - 1), every[-1])
        np.testing.assert_array_equal(own, every[RANK])
    tree = distributed.all_reduce({"rank": float(RANK), "none": [ws.zeros((0, 2))]}, "mean")
    assert float(tree["rank"]) == (SIZE - 1) / 2
    assert tree["none"][0].shape == (0, 2)
    assert float(distributed.all_reduce(ws.full((), 1.5, dtype=ws.bfloat16))) == 1.5 * SIZE
    with pytest.raises(ws.errors.UsageError, match="root"):
        distributed.broadcast(own, SIZE)
    with pytest.raises(ws.errors.DTypeError, match="mean"):
        distributed.all_reduce(own, "mean")


def inside_transforms():
    @ws.compile
    def chained(x):
        total = distributed.all_reduce(distributed.all_reduce(x))
        turns, _ = ws.scan(lambda carry, _: (distributed.all_reduce(carry), None), x, ws.zeros(2))
        return total + x, turns, distributed.all_reduce(ws.ones(()))

    for scale in (1.0, 2.0):
        total = scale * SIZE * (SIZE - 1) / 2 * SIZE
        results = [float(x) for x in chained(ws.asarray(scale * RANK))]
        assert results == [total + scale * RANK, total, SIZE]

    x, weights = ws.asarray(float(RANK)), SIZE * (SIZE + 1) / 2
    for exchange, expected in [
        (distributed.all_reduce, weights),
        (distributed.broadcast, weights * (RANK == 0)),
        (lambda x: distributed.all_reduce(x, "max"), weights * (RANK == SIZE - 1)),
    ]:
        gradient = ws.grad(lambda x, exchange=exchange: exchange(x) * (RANK + 1))
        assert float(gradient(x)) == float(ws.compile(gradient)(x)) == expected


def flat(model):
    return np.concatenate([np.asarray(x).ravel() for x in model.state_dict().values()])


class Trainee:
    """With `wide`, the gradients fill several buckets."""

    def __init__(self, wide, **options):
        hidden = 1500 if wide else 8
        self.model = nn.Sequential(
            *(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(64, hidden), nn.Tanh()),
            *(nn.Linear(hidden, hidden), nn.Tanh(), nn.Linear(hidden, 3)),
        )
        self.optimizer = ws.optim.SGD(self.model.parameters(), lr=0.05, momentum=0.9)
        self.step = self.optimizer.compile_step(
            lambda x, y: nn.functional.cross_entropy(self.model(x), y), **options
        )


def track_one_process(wide=False, exchange_precision=ws.float32):
    random = np.random.default_rng(0)
    images = random.normal(size=(71, 1, 6, 6)).astype("float32")
    samples = ws.data.Dataset(images, random.integers(3, size=71))
    ws.random.manual_seed(RANK)
    together = Trainee(wide, distributed=True, exchange_precision=exchange_precision)
    alone = Trainee(wide)
    alone.model.load_state_dict(together.model.state_dict())
    whole, shards = ws.data.Loader(samples, 16), ws.data.Loader(samples, 16, distributed=True)
    for _ in range(4):
        for batch, shard in zip(whole, shards, strict=True):
            assert len(shard[0]) < len(batch[0])
            together.model.load_state_dict(alone.model.state_dict())
            together.optimizer.load_state_dict(alone.optimizer.state_dict())
            before = flat(alone.model)
            assert float(together.step(*shard)) == pytest.approx(float(alone.step(*batch)), 1e-4)
            after, expected = flat(together.model), flat(alone.model)
            assert np.linalg.norm(after - expected) < 0.01 * np.linalg.norm(expected - before)
            np.testing.assert_array_equal(after, distributed.broadcast(after))


def track_in_buckets():
    track_one_process(wide=True)


def track_in_16_bits():
    track_one_process(exchange_precision=ws.bfloat16)


def draw_apart():
    ws.random.manual_seed(0)
    norm = Trainee(False, distributed=True).model.append(nn.BatchNorm1d(3))
    norm(ws.random.normal((4, 1, 6, 6)))
    assert (flat(norm) != np.asarray(distributed.broadcast(flat(norm)))).any() == (RANK > 0)
    distributed.share_state(norm)
    np.testing.assert_array_equal(flat(norm), distributed.broadcast(flat(norm)))


def refuse_disagreement():
    optimizer = ws.optim.SGD(nn.Linear(2, 2 + RANK).parameters(), lr=0.1)
    with pytest.raises(ws.errors.UsageError, match=r"the model is 6 values .* 9 values"):
        optimizer.compile_step(ws.sum, distributed=True)
    for options in ({"weight_decay": 0.1 + RANK}, {"betas": (0.9 - RANK / 10, 0.999)}):
        optimizer = ws.optim.Adam(nn.Linear(2, 2).parameters(), **options)
        with pytest.raises(ws.errors.UsageError, match="the rule of the update"):
            optimizer.compile_step(ws.sum, distributed=True)
    values = np.zeros(2_000_000, "float32")
    values[1_234_567] = RANK
    with pytest.raises(ws.errors.UsageError, match="disagree: the data"):
        ws.data.Loader(ws.data.Dataset(values), distributed=True)


def fall_out_of_step():
    with pytest.raises(ws.errors.RankError, match="different things"):
        distributed.all_reduce(ws.ones((2, 3) if RANK else (3, 2)))
    with pytest.raises(ws.errors.RankError):
        distributed.all_reduce(ws.ones(1))


def outlive_a_rank():
    if RANK == 0:
        with pytest.raises(ws.errors.RankError, match="rank 1 has ended"):
            distributed.all_reduce(ws.ones(1))


def wait_for_a_frozen_rank():
    if RANK == 1:
        os.kill(os.getpid(), signal.SIGSTOP)
    distributed.all_reduce(ws.ones(1))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
