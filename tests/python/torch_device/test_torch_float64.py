"""float64, which a GPU only holds. The CPU computes with it."""

import copy
import io
import warnings

import pytest
import torch
import winesap as ws
import winesap.torch
from torch import nn
from torch.nn import functional
from winesap.torch import _strict

pytestmark = [
    pytest.mark.usefixtures("torch_device"),
    pytest.mark.filterwarnings("ignore:.*has no float64"),
]
DEVICE = "winesap"


def table(device):
    """float32 would lose the small part of each number."""
    return (torch.arange(1, 13, dtype=torch.float64).view(3, 4) / 7 + 1e-11).to(device)


def assert_as_on_cpu(run):
    torch.manual_seed(0)
    expected = run("cpu")
    torch.manual_seed(0)
    actual = run(DEVICE)
    assert {x.device.type for x in actual} == {DEVICE}
    torch.testing.assert_close([x.cpu() for x in actual], expected, rtol=1e-12, atol=1e-12)


def written_through_views(x):
    x[1].mul_(x[0])
    x.t()[2, 1:] = 1 / 3
    x[x > 1.5] = -1e-200
    x[0].copy_(torch.arange(4, device=x.device))
    x[2, :2] = torch.tensor([0.1, 0.2], dtype=torch.float64)
    torch._foreach_add_([x[:, 0], x[:, 3]], 1e-9)
    return x


USES = {
    "creation": lambda x: torch.linspace(0, 1, 7, dtype=x.dtype, device=x.device) + x.new_ones(7),
    "from numbers": lambda x: torch.tensor([0.1, 1e300], dtype=x.dtype, device=x.device),
    "from integers": lambda x: (torch.arange(3, device=x.device) + 2**40).double() / 3,
    "to narrower": lambda x: torch.cat([x.float(), x.bfloat16(), (x * 9).long(), x > 1]),
    "into narrower": lambda x: torch.ones(4, 3, device=x.device).t().copy_(x).add_(x),
    "bits": lambda x: (x.view(torch.int64) + 1).view(torch.float64) - x,
    "views": lambda x: x.t()[1:, ::2].reshape(-1).expand(2, 6).contiguous(),
    "writes": written_through_views,
    "out": lambda x: torch.mul(x, x, out=x.new_empty(0)),
    "promotion": lambda x: x.float() @ x.float().t() * 0 + (x @ x.t()).cumsum(0),
    "summed wide": lambda x: x.float().sum(0, dtype=torch.float64),
    "items": lambda x: x.new_tensor([x[1, 2].item(), *x[0].tolist()]),
    "shapes from data": lambda x: torch.cat([x[x > 1], x.unique(), x.sort(0, True).values[0]]),
    "host scalar": lambda x: x * torch.tensor(0.1, dtype=torch.float64),
    "host scalar, integers": lambda x: x.long() * torch.tensor(0.1, dtype=torch.float64),
    "host scalar, scalar": lambda x: x[0, 0].float() * torch.tensor(0.1, dtype=torch.float64),
    "attention": lambda x: functional.scaled_dot_product_attention(*[x[None]] * 3),
}


@pytest.mark.parametrize("name", USES)
def test_float64_gives_what_the_cpu_does_even_when_strict(name):
    assert_as_on_cpu(lambda device: [USES[name](table(device))])


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.Linear(4, 3, bias=False), nn.BatchNorm1d(3), nn.GELU()),
        lambda: nn.LSTM(4, 2),
        lambda: nn.GRUCell(4, 2),
    ],
)
def test_a_model_in_float64_trains(make):
    def run(device):
        model = make().double().to(device)
        optimizer = torch.optim.Adam(model.parameters(), 0.1, eps=0.1)
        for _ in range(2):
            optimizer.zero_grad()
            model(table(device))[0].square().sum().backward()
            optimizer.step()
        return list(model.state_dict().values())

    assert_as_on_cpu(run)


def test_gradients_pass_through_float64_and_match_finite_differences():
    x = table(DEVICE)[:2, :2].clone().requires_grad_()
    assert torch.autograd.gradcheck(lambda x: (x @ x).softmax(0), x)
    narrow = torch.tensor([1.0, 2.0], device=DEVICE, requires_grad=True)
    narrow.double().square().sum().backward()
    assert (narrow.grad.dtype, narrow.grad.tolist()) == (torch.float32, [2, 4])


def test_float64_is_saved_copied_and_printed():
    x, file = table(DEVICE), io.BytesIO()
    torch.save([x, x.t()[1]], file)
    for place in ("cpu", DEVICE):
        file.seek(0)
        whole, part = copy.deepcopy(torch.load(file, map_location=place))
        part += 1
        assert whole.device.type == place
        assert whole.tolist() == (table("cpu") + torch.tensor([0, 1, 0, 0])).tolist()
    assert repr(x[0, :1]) == "tensor([0.1429], device='winesap:0', dtype=torch.float64)"


def test_float64_may_be_the_default_dtype():
    def run(device):
        counts = torch.arange(3, device=device)
        return [counts / 7, counts.exp(), torch.full((2,), 0.1, device=device), counts * 2]

    torch.set_default_dtype(torch.float64)
    try:
        assert_as_on_cpu(run)
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.filterwarnings("ignore::winesap.torch.FallbackWarning")
def test_complex128_is_held_too():
    def run(device):
        x = table(device).requires_grad_()
        turns = torch.polar(torch.ones_like(x), x)
        turns = torch.cat([turns[1:], torch.fft.fft(x).conj()]).clone()
        turns[0] = turns[2] * 2
        gradient = torch.autograd.grad(turns.imag.sum(), x)
        return [turns, turns.conj(), copy.deepcopy(turns.detach()), turns.cfloat(), *gradient]

    winesap.torch.set_strict(False)
    assert_as_on_cpu(run)


def test_a_gpu_warns_once(device, monkeypatch):
    monkeypatch.setattr(_strict, "_announced", set())
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        table(DEVICE).exp().sum().float()
    assert [x.category for x in seen] == [winesap.torch.FallbackWarning] * (device.kind != "cpu")


def test_a_table_in_float64_and_its_scalars_leave_a_step_whole():
    x = torch.ones(2, 4).to(DEVICE).requires_grad_()
    with ws.profile() as ran:
        y = x.exp()
        levels = torch.arange(4, dtype=torch.float64, device=DEVICE).sqrt()
        y = y * levels.float() * levels[2] * torch.tensor(0.5, dtype=torch.float64)
        y.sum().backward()
    assert not ran.kernels
    expected = torch.e * torch.arange(4.0).sqrt().expand(2, 4) * 0.5**0.5
    torch.testing.assert_close(x.grad.cpu(), expected)


def test_a_compiled_function_may_make_a_table_in_float64():
    def turned(x):
        angles = 1e9 / 3 * torch.arange(4, dtype=torch.float64, device=x.device)
        return (x * angles.cos().float()).sum()

    x = torch.ones(4).to(DEVICE).requires_grad_()
    torch.compile(turned, backend="winesap")(x).backward()
    expected = (1e9 / 3 * torch.arange(4, dtype=torch.float64)).cos().float()
    torch.testing.assert_close(x.grad.cpu(), expected)
