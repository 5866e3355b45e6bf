"""Arrays on their way from and to NumPy, PyTorch and other devices."""

from __future__ import annotations

import copy
import ctypes
import gc
import pickle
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
    lent = np.asarray(x, copy=False)
    assert np.shares_memory(lent, np.from_dlpack(x, copy=False))
    assert not lent.flags.writeable
    np.array(x)[0] = 9
    del x
    gc.collect()
    ws.evaluate(ws.arange(1000, device="cpu") * 3)
    assert lent[:3].tolist() == [0, 2, 4]


@pytest.mark.parametrize("take", [torch.as_tensor, torch.asarray, torch.from_dlpack])
def test_pytorch_cannot_write_into_an_array(device: ws.Device, take) -> None:
    x = ws.asarray([1.0, 2.0])
    take(x).zero_()
    assert x.tolist() == [1, 2]


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_pytorch_cannot_write_through_numpy() -> None:
    x = ws.asarray([1.0, 2.0], device="cpu")
    torch.from_numpy(x.numpy()).zero_()
    torch.from_numpy(np.asarray(x)).zero_()
    with pytest.raises(BufferError, match="leave out copy=False"):
        torch.from_dlpack(x, copy=False)
    assert (x.tolist(), x.numpy().flags.writeable) == ([1, 2], False)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="NumPy has no hook")
def test_numpy_promotes_by_an_arrays_dtype() -> None:
    assert np.result_type(ws.ones(1, dtype=ws.float16), ws.ones(1, dtype=ws.int16)) == np.float32


@pytest.mark.parametrize(("copy", "flags"), [(True, 0b10), (None, 0b10), (False, 0b01)])
def test_dlpack_says_whether_it_is_a_copy_or_read_only(copy: bool | None, flags: int) -> None:
    capsule = ws.ones(2, device="cpu").__dlpack__(max_version=(1, 0), copy=copy)
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    # After the version, the manager and the deleter.
    assert ctypes.c_uint64.from_address(address + 24).value == flags


@pytest.mark.parametrize(
    "name", ["sum", "mean", "min", "max", "prod", "std", "median", "argmax", "any", "cumsum"]
)
def test_numpys_reductions_take_arrays(device: ws.Device, name: str) -> None:
    for host in (np.array([[1, 3], [4, 8]], np.float32), np.array([[1, 2], [0, 5]], np.int32)):
        for options in ({}, {"axis": 1}):
            function = getattr(np, name)
            np.testing.assert_allclose(
                function(ws.asarray(host), **options), function(host, **options)
            )


def test_numpys_own_options_are_heeded(device: ws.Device) -> None:
    x, out = ws.asarray([1.0, 3.0]), np.zeros(1, np.float32)
    assert np.mean(x, dtype=np.float64).dtype == np.float64
    assert (np.max(x, initial=5), np.sum(x, where=[False, True])) == (5, 3)
    assert np.min(x, out=out, keepdims=True) is out
    assert (out[0], x.sum(dtype=ws.int32).dtype) == (1, ws.int32)


def test_dtypes_rounding_and_flattening(device: ws.Device) -> None:
    x = ws.asarray([[1.26, 2.5, 3e38]])
    assert x.dtype == np.float32 and np.dtype("float32") == x.dtype and x.dtype == "float32"
    assert all(x.dtype != other for other in (np.float64, "int8", ws.float16, None, list))
    assert round(x, 1).flatten().tolist() == pytest.approx([1.3, 2.5, 3e38])
    assert (round(x[0, 1]).item(), round(ws.asarray(25), -1).item()) == (2, 20)


def test_arrays_and_modules_can_be_pickled(device: ws.Device) -> None:
    x = ws.asarray([1.5, 2.0], dtype=ws.bfloat16)
    twin = pickle.loads(pickle.dumps(x))
    assert (twin.dtype, twin.device, twin.tolist()) == (x.dtype, x.device, x.tolist())
    model = ws.nn.Sequential(ws.nn.Linear(2, 2), ws.nn.BatchNorm1d(2), ws.nn.ReLU())
    model.append(ws.nn.Linear(2, 2))
    model[3].weight = model[0].weight
    model[0].bias.requires_grad = False
    copied = pickle.loads(pickle.dumps(model.eval()))
    assert copied[3].weight is copied[0].weight and isinstance(copied[0].weight, ws.nn.Parameter)
    assert (copied[0].weight.requires_grad, copied[0].bias.requires_grad) == (True, False)
    assert copied(ws.ones((1, 2))).tolist() == model(ws.ones((1, 2))).tolist()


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
    assert np.shares_memory(host, np.asarray(x, copy=False))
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
    lent = np.asarray(total, copy=False if device == "cpu" else None)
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


def test_rounding_to_more_digits_than_a_dtype_has(device: ws.Device) -> None:
    x = ws.asarray([0.0, 1.5, 3e38])
    assert (round(x, 45).tolist(), round(x, -45).tolist()) == (x.tolist(), [0, 0, 0])
    assert round(ws.asarray([2**62 + 46, -15]), -1).tolist() == [round(2**62 + 46, -1), -20]
    assert round(ws.asarray(7), -30).item() == 0
