"""Sums of 16-bit floats are taken in float32. In 16 bits they would stop at 256, or at 2048."""

import pytest
import winesap as ws
from winesap.nn import functional

COUNT = 4096


def same_place():
    return ws.zeros(COUNT, dtype=ws.int32)


def many_readers(x):
    """The reverse pass meets the large part first, and would then drop each small one."""
    return ws.concat([x * 2.0**-12 for _ in range(32)] + [x]) * COUNT


# Each function reads the first element of its argument, of shape (2,), so many times.
READERS = {
    "embedding": (lambda x: functional.embedding(same_place(), x[:, None]), COUNT),
    "indexing": (lambda x: x[same_place()], COUNT),
    "take_along_axis": (lambda x: ws.take_along_axis(x, same_place()), COUNT),
    "repeat": (lambda x: ws.repeat(x, ws.asarray([COUNT, 1])), COUNT),
    "broadcast": (lambda x: ws.broadcast_to(x, (COUNT, 2)), COUNT),
    "border": (lambda x: functional.pad(x[None, None], (COUNT - 1, 0), mode="replicate"), COUNT),
    "many readers": (many_readers, COUNT + 32),
}

each_dtype = pytest.mark.parametrize("dtype", [ws.float16, ws.bfloat16], ids=str)


@each_dtype
@pytest.mark.parametrize("name", READERS)
def test_gradients(name, dtype, device):
    read, expected = READERS[name]
    gradient = ws.grad(lambda x: read(x).astype(ws.float32).sum())(ws.ones(2, dtype=dtype))
    assert gradient.dtype is dtype
    assert float(gradient[0]) == expected


@each_dtype
def test_scatters_and_running_sums(dtype, device):
    ones = ws.ones(COUNT, dtype=dtype)
    assert ws.scatter_add(ws.zeros(2, dtype=dtype), same_place(), ones).tolist() == [COUNT, 0]
    assert float(ws.cumulative_sum(ones)[-1]) == COUNT


@each_dtype
@pytest.mark.parametrize("is_carried", [False, True], ids=["captured", "carried"])
def test_the_gradient_of_what_each_iteration_reads(is_carried, dtype, device):
    shares = ws.asarray([1] * 32 + [COUNT], dtype=dtype)

    def loss(weight):
        def body(carry, share):
            return carry, (carry if is_carried else weight) * share

        return ws.scan(body, weight, shares)[1].astype(ws.float32).sum()

    assert float(ws.grad(loss)(ws.ones((), dtype=dtype))) == COUNT + 32


@pytest.mark.parametrize("weight", [None, [32, 32]], ids=["plain", "weighted"])
def test_a_mean_loss_may_have_totals_beyond_float16(weight, device):
    logits = ws.broadcast_to(ws.asarray([0, 32], dtype=ws.float16), (COUNT, 2))
    weights = weight and ws.asarray(weight, dtype=ws.float16)
    loss = functional.cross_entropy(logits, same_place(), weight=weights)
    assert (float(loss), loss.dtype) == (32, ws.float16)
