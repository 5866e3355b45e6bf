"""The C++ in front of the device's Python kernels changes only their cost."""

import os
import subprocess
import sys
import weakref

import pytest
import torch
import winesap as ws
import winesap.torch
from torch import nn
from torch.nn import functional
from winesap.torch._device.native import known_release

DEVICE = "winesap"
needs_known_release = pytest.mark.skipif(
    known_release(torch.__version__) is None, reason="this release has only the Python kernels"
)


def python_calls(work):
    """The names of Winesap's functions that `work` runs when it comes again."""
    called = []

    def note(frame, event, _):
        if event == "call" and frame.f_globals["__name__"].startswith("winesap"):
            called.append(frame.f_code.co_name)

    work()
    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return called


@pytest.mark.parametrize(
    ("version", "release"),
    [
        ("2.10.0", "2.10"),
        ("2.16.1+cu132", "2.16"),
        ("2.1.0", None),
        ("2.100.0", None),
        ("3.10.0", None),
        ("2.16.0a0+git1234567", None),
        ("2.16.0+git1234567", None),
        ("2.16.0.dev20261201+cpu", None),
    ],
)
def test_only_releases_that_were_checked_are_known(version, release):
    assert known_release(version) == release


@needs_known_release
@pytest.mark.usefixtures("torch_device")
def test_repeated_ops_views_casts_and_gradients_run_no_python():
    layer = nn.Sequential(nn.Linear(3, 4), nn.GELU("tanh"), nn.LayerNorm(4)).to(DEVICE)
    x = torch.ones(2, 3, device=DEVICE)

    def work():
        y = layer(x.view(3, 2).t()[:, :3].unsqueeze(0).expand(2, 2, 3) + 1).float()
        y = torch.cat([torch.tensor([], device=DEVICE), y.transpose(0, 2).contiguous()], 1)
        torch.autograd.grad((y * 0.5).masked_fill(y > 0.5, 2).sum(), list(layer.parameters()))

    assert python_calls(work) == []
    with torch.autocast(DEVICE, torch.bfloat16):
        assert python_calls(work) == []


# Each follows one that it could be taken for.
NEIGHBOURS = [
    lambda x: x * 0.5,
    lambda x: x * 0.25,
    lambda x: x * 2,
    lambda x: x * 3,
    lambda x: x.int() * 2,
    lambda x: x.int() * True,
    lambda x: x.int().sum(dtype=torch.int32) * 2,
    lambda x: x.int().sum(dtype=torch.int32) * torch.tensor(2),
    lambda x: x > 2.5,
    lambda x: x > 3.5,
    lambda x: x.add(x, alpha=1.0),
    lambda x: x.add(x + 1, alpha=0.5),
    lambda x: x.add(x + 1, alpha=1.0),
    lambda x: x.clone(),
    lambda x: torch._neg_view(x).clone(),
    lambda x: x.t().clone(),
    lambda x: x[:1] + 1,
    lambda x: x[1:2] + 1,
    lambda x: x.flatten().clone().view(4, 4) + 1,
    lambda x: x.t().clone().t() + 1,
    lambda x: x.view(torch.int32) + 1,
    lambda x: x.int() + 1,
    lambda x: x.sum(0),
    lambda x: x.sum(1),
    lambda x: functional.gelu(x / 9),
    lambda x: functional.gelu(x / 9, approximate="tanh"),
    lambda x: x.mul_(x),
    lambda x: x.mul_(x + 1),
    lambda x: x.new_empty_strided((4, 1), (1, 7)).fill_(1),
    lambda x: x.new_empty_strided((4, 1), (2, 7)).fill_(1),
    lambda x: x[:0] + 1,
    lambda x: x.max(0).indices,
]


@pytest.mark.usefixtures("torch_device")
def test_calls_that_are_nearly_the_same_are_told_apart():
    for turn in range(3):
        for call in NEIGHBOURS:
            x = torch.arange(16.0).view(4, 4) + turn
            actual, expected = call(x.to(DEVICE)), call(x)
            assert actual.stride() == expected.stride()
            torch.testing.assert_close(actual.cpu(), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.usefixtures("torch_device")
def test_a_repeated_call_follows_the_default_dtype():
    x = torch.arange(3, device=DEVICE)
    assert [(x / 2).dtype for _ in range(2)] == [torch.float32] * 2
    torch.set_default_dtype(torch.float16)
    try:
        assert (x / 2).dtype is torch.float16
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.usefixtures("torch_device")
def test_a_repeated_call_keeps_no_argument_alive():
    for _ in range(3):
        x = torch.ones(2, 2, device=DEVICE)
        tensor, storage = weakref.ref(x), weakref.ref(x.untyped_storage())
        with torch.autocast(DEVICE, torch.bfloat16):
            results = torch.cat([x, x]), x @ x, x.add_(1) + 1
        del x
        assert tensor() is storage() is None
        assert results[2].tolist() == [[3, 3], [3, 3]]


@pytest.mark.usefixtures("torch_device")
def test_an_error_in_a_repeated_call_keeps_its_type():
    (torch.ones(2, device=DEVICE) + 1).tolist()
    lost, huge = torch.ones(2, device=DEVICE), torch.ones(2**45, device=DEVICE)
    with pytest.raises(MemoryError):
        winesap.torch.synchronize()
    with pytest.raises(ws.errors.DeviceError, match="the work that computed it failed"):
        lost + 1
    del huge
    assert (torch.ones(2, device=DEVICE) + 1).tolist() == [2, 2]


TRAINING = """
import torch, winesap.torch
torch.manual_seed(0)
model = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).to("winesap")
optimizer, x = torch.optim.AdamW(model.parameters()), torch.randn(2, 5, 8).to("winesap")
for _ in range(4):
    optimizer.zero_grad()
    with torch.autocast("winesap", torch.bfloat16):
        loss = model(x)[:, 1:].reshape(-1, 4).square().mean()
    loss.backward()
    optimizer.step()
print(loss.item(), model.linear1.weight.tolist())
"""


def test_the_python_kernels_alone_train_to_the_same_bits():
    def train(native):
        settings = os.environ | {"WINESAP_TORCH_NATIVE": native, "WINESAP_DEVICE": "cpu"}
        return subprocess.check_output([sys.executable, "-c", TRAINING], env=settings, timeout=120)

    assert train("0") == train("1")
