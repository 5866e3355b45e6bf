"""Arrays on their way from and to NumPy, PyTorch and other devices."""

from __future__ import annotations

import copy
import gc
from typing import cast

import numpy as np
import pytest
import torch
import winesap as ws

from cases import EVERYTHING, Trial, assert_matches


def test_every_dtype_and_layout_comes_back(trials: list[Trial]) -> None:
    for trial in trials:
        host = trial.array(trial.shape(), trial.dtype(EVERYTHING)).T
        assert_matches(ws.asarray(host), host)
        assert_matches(ws.asarray(host.astype(host.dtype.newbyteorder())), host)
        assert_matches(ws.from_dlpack(host), host)
        np.testing.assert_array_equal(np.from_dlpack(ws.asarray(host)), host, strict=True)


def test_pytorch_takes_and_gives_bfloat16(device: ws.Device) -> None:
    theirs = torch.tensor([[1.5, -2.0], [3.0, 1e30]], dtype=torch.bfloat16).T
    ours = ws.from_dlpack(theirs)
    assert (ours.dtype, ours.tolist()) == (ws.bfloat16, theirs.tolist())
    assert torch.equal(torch.from_dlpack(ours), theirs)


def test_the_cpu_lends_its_memory_read_only() -> None:
    x = ws.arange(1000, device="cpu") * 2
    lent = np.asarray(x)
    assert np.shares_memory(lent, np.from_dlpack(x))
    assert not lent.flags.writeable
    np.array(x)[0] = 9
    del x
    gc.collect()
    ws.evaluate(ws.arange(1000, device="cpu") * 3)
    assert lent[:3].tolist() == [0, 2, 4]


def test_host_memory_is_copied_on_the_way_in(device: ws.Device) -> None:
    host = np.zeros(2, np.float32)
    x = ws.asarray(host)
    host[0] = 1
    assert x.tolist() == [0, 0]
    assert ws.asarray(x, copy=False) is x
    if device != "cpu":
        with pytest.raises(ValueError, match="copied"):
            ws.asarray(host, copy=False)


def test_the_cpu_borrows_host_memory_when_asked() -> None:
    host = np.arange(7, dtype=np.float32)[1:]
    x = ws.asarray(host, copy=False, device="cpu")
    assert np.shares_memory(host, np.asarray(x))
    theirs = torch.ones(3, dtype=torch.bfloat16)
    y = ws.from_dlpack(theirs, copy=False, device="cpu")
    theirs += 1
    del host, theirs
    gc.collect()
    assert ((x * 2).tolist(), y.tolist()) == ([2, 4, 6, 8, 10, 12], [2, 2, 2])


def test_borrowed_memory_is_never_written() -> None:
    host = np.ones(4, np.float32)
    total = ws.Variable(ws.asarray(host, copy=False, device="cpu"))
    ws.compile(lambda: total.assign(total + 1))()
    assert (total.tolist(), host.tolist()) == ([2] * 4, [1] * 4)


@pytest.mark.parametrize(
    "source",
    [
        [1.0],
        np.ones((2, 3)).T,
        np.ones(2, ">f4"),
        np.frombuffer(bytes(9), np.float32, offset=1),
        np.full(2, 7, np.uint8).view(bool),
    ],
)
def test_memory_that_kernels_cannot_read_is_not_borrowed(source: object) -> None:
    with pytest.raises(ValueError, match="leave out copy=False"):
        ws.asarray(source, copy=False, device="cpu")


def test_an_exported_array_outlives_later_updates(device: ws.Device) -> None:
    total = ws.Variable(ws.ones(3))
    increase = ws.compile(lambda: total.assign(total + 1))
    increase()
    lent = np.asarray(total)
    increase()
    assert (total.tolist(), lent.tolist()) == ([3] * 3, [2] * 3)


def test_arrays_move_between_devices(device: ws.Device) -> None:
    wide = ws.asarray(np.array([1.5]), device="cpu")
    here = ws.asarray(wide, dtype=ws.float32, device=device)
    assert (here.device, here.tolist()) == (device, [1.5])
    assert here.to_device("cpu").device == wide.device
    assert ws.zeros_like(wide).device == (np.ones(1) + wide).device == "cpu"


def test_a_failed_conversion_keeps_its_cause(device: ws.Device) -> None:
    with pytest.raises(TypeError, match="real numbers"):
        ws.exp(cast(ws.Array, np.array([1j])))
    if "float64" not in ws.__array_namespace_info__().dtypes():
        with pytest.raises(TypeError, match=r"no float64.*cpu"):
            ws.add(ws.ones(2), cast(ws.Array, np.ones(2)))


def test_python_values() -> None:
    assert ws.asarray([[1, 2.5], [True, 4]]).dtype is ws.float32
    assert ws.asarray([ws.ones(()), 2]).tolist() == [1, 2]
    assert ws.asarray(2**64 - 1, dtype=ws.uint64).item() == 2**64 - 1
    with pytest.raises(OverflowError):
        ws.asarray([300], dtype=ws.uint8)
    assert float(ws.sum(cast(ws.Array, np.array([0.5, 1], np.float32)))) == 1.5
    x = ws.asarray([[1.5, 2.0]], device="cpu")
    assert repr(x) == "Array([[1.5, 2. ]], dtype=float32, device='cpu')"
    assert f"{x[0, 0]:.2f}" == "1.50"
    assert [10, 20][ws.asarray(1)] == 20
    assert [row.shape for row in x.T] == [(1,), (1,)]
    assert copy.deepcopy(x).tolist() == x.tolist()
