"""`torch.compile(backend="winesap")`, with tensors on the CPU and on the device."""

import copy
import os
import subprocess
import sys
import warnings

import pytest
import torch
import winesap.torch
from torch import nn
from torch.nn import functional
from winesap import _core
from winesap.torch import _exchange as exchange
from winesap.torch import _strict

pytestmark = pytest.mark.usefixtures("torch_device")
everywhere = pytest.mark.parametrize("place", ["cpu", "winesap"])


def compiled(function, **options):
    return torch.compile(function, backend="winesap", fullgraph=True, **options)


def on_cpu(values):
    return [x.detach().cpu() for x in values]


@everywhere
def test_batches_and_lengths_change_and_buffers_are_updated(place):
    torch.manual_seed(0)
    reference = nn.Sequential(
        nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.ReLU(True), nn.MaxPool1d(2), nn.Flatten()
    )
    model = copy.deepcopy(reference).to(place)
    run = compiled(model, dynamic=True)
    for shape in [(3, 2, 9), (5, 2, 12), (3, 2, 9), (6, 2, 7)]:
        x = torch.randn(shape)
        found = []
        for module, output in ((model, run(x.to(place))), (reference, reference(x))):
            gradients = torch.autograd.grad(output.sin().mean(), list(module.parameters()))
            found.append(on_cpu([output, *gradients, *module.buffers()]))
        torch.testing.assert_close(*found)


@everywhere
def test_outputs_alias_and_inputs_change_as_they_would_uncompiled(place):
    def function(x):
        x[1:].mul_(2)
        y = x.t() + 1
        return x[:, 1], y, y[1:], y.clone(), y.as_strided((2,), (2,), 1)

    def run(function, device):
        x = torch.arange(6.0).view(2, 3).to(device)
        outputs = function(x)
        for step, output in enumerate(outputs):
            output += 10**step
        return on_cpu([x, *outputs]), [output.stride() for output in outputs]

    torch.testing.assert_close(run(compiled(function), place), run(function, "cpu"))


@everywhere
def test_writes_through_views_and_the_gradients_of_diagonals(place):
    def function(x):
        y = x * 1
        y.diagonal(1, 2, 0).add_(x.diagonal(1, 2, 0), alpha=0.5)
        y.diagonal(9).zero_()
        y[0].diagonal().fill_(3)
        y.transpose(0, 2)[1:, ::2].mul_(2)
        return y + x.diagonal(-1, 1, 2).sum()

    x, found = torch.randn(3, 4, 5), []
    for run, given in ((compiled(function), x.to(place)), (function, x.clone())):
        output = run(given.requires_grad_())
        found.append(on_cpu([output, *torch.autograd.grad(output.sin().sum(), given)]))
    torch.testing.assert_close(*found)


@everywhere
def test_dropout_is_fresh_seeded_and_the_same_backwards(place):
    drop = compiled(lambda x: functional.dropout(x, 0.25))
    x = torch.ones(1000, device=place, requires_grad=True)
    masks = []
    for seed in (1, None, None, 1):
        if seed:
            torch.manual_seed(seed)
        y = drop(x)
        assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
        masks.append(tuple(y.tolist()))
    assert masks[0] == masks[3]
    assert len(set(masks)) == 3
    assert 200 < masks[0].count(0) < 300


@everywhere
def test_autocast_narrows_products(place):
    torch.manual_seed(0)
    layer, x = nn.Linear(16, 4).to(place), torch.randn(8, 16).to(place)
    with torch.autocast(place, torch.bfloat16):
        y = compiled(layer)(x)
    y.float().sum().backward()
    assert (y.dtype, layer.weight.grad.dtype) == (torch.bfloat16, torch.float32)
    torch.testing.assert_close(y.float().cpu(), layer(x).cpu(), rtol=0.02, atol=0.02)
    torch.testing.assert_close(layer.weight.grad[0].cpu(), x.sum(0).cpu(), rtol=0.02, atol=0.03)


@everywhere
def test_attention_the_norms_and_convolution_reach_the_core_whole(place, monkeypatch):
    called = set()
    attention = "attention" if place == "cpu" else "attention_with_statistics"
    for name in (attention, "conv", "group_norm", "layer_norm"):
        real = getattr(_core, name)
        monkeypatch.setattr(_core, name, lambda *x, n=name, f=real: called.add(n) or f(*x))

    def function(x):
        x = functional.layer_norm(functional.group_norm(functional.conv2d(x, x, padding=2), 2), [5])
        return functional.scaled_dot_product_attention(x, x.cos(), x.sin(), is_causal=True)

    x = torch.randn(4, 2, 3, 4, requires_grad=True)
    x = functional.pad(x, (0, 0, 0, 1))
    found = []
    for run, given in ((compiled(function), x.detach().to(place)), (function, x.detach())):
        output = run(given.requires_grad_())
        found.append(on_cpu([output, *torch.autograd.grad(output.exp().sum(), given)]))
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-4)
    assert len(called) == 4


@everywhere
def test_a_missing_op_in_a_graph_runs_on_the_cpu(place, monkeypatch):
    monkeypatch.setattr(_strict, "_announced", set())

    def function(x):
        return torch.linalg.eigvalsh(x @ x.T).exp().sum()

    x = torch.tensor([[1.0, 0.5], [0.0, 0.7]], requires_grad=True)
    given = x.detach().to(place).requires_grad_()
    winesap.torch.set_strict(False)
    with pytest.raises(Exception, match=r"lacks aten\._linalg_eigh"):
        compiled(function, options={"strict": True})(given)
    torch.compiler.reset()
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        for _ in range(2):
            (gradient,) = torch.autograd.grad(compiled(function)(given), given)
    assert sum(x.category is _strict.FallbackWarning for x in seen) == 1
    torch.testing.assert_close(gradient.cpu(), torch.autograd.grad(function(x), x)[0])


def test_the_cpu_shares_memory_and_sees_every_change_of_a_weight(monkeypatch):
    layer, x = nn.Linear(3, 1, bias=False), torch.ones(2, 3)
    run = compiled(layer, options={"device": "cpu"})
    run(x)
    for copying in ("import_elements", "copy_elements"):
        monkeypatch.delattr(_core, copying)
    layer.weight.detach().numpy()[:] = 2
    y = run(x)
    y.backward(torch.ones(2, 1))
    assert y.tolist() == [[6], [6]]
    assert layer.weight.grad.tolist() == [[2, 2, 2]]


def test_hooks_on_saved_tensors_see_real_elements():
    x = torch.tensor([0.5, 1.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.tolist, torch.tensor):
        y = compiled(lambda x: x.exp().sin())(x)
    torch.testing.assert_close(torch.autograd.grad(y.sum(), x)[0], x.exp().cos() * x.exp())


def test_on_the_device_a_compiled_step_moves_no_tensor(monkeypatch):
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 1)).to("winesap")
    optimizer, x = torch.optim.SGD(model.parameters(), 0.1), torch.ones(2, 4, device="winesap")
    run, losses = compiled(model), []
    with monkeypatch.context() as patch:
        for moving in ("upload", "download"):
            patch.delattr(exchange, moving)
        for _ in range(5):
            optimizer.zero_grad()
            losses.append((run(x) - 3).square().mean())
            losses[-1].backward()
            optimizer.step()
    assert losses[-1].item() < losses[0].item() / 10


def test_float64_is_right_and_no_lack_on_any_device():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", _strict.FallbackWarning)
        for place in ("cpu", "winesap"):
            x = torch.ones(2, device=place)
            assert compiled(lambda x: (x.double() + 2**-40 - 1).float())(x).tolist() == [2**-40] * 2


def test_an_unknown_option_is_named():
    with pytest.raises(Exception, match=r"strict and device, not .*speed"):
        compiled(torch.sin, options={"speed": 11})(torch.ones(1))


@pytest.mark.slow
def test_the_back_end_needs_no_import_and_registers_no_device():
    script = """import torch
assert torch.compile(lambda x: x + 1, backend="winesap")(torch.ones(2)).tolist() == [2, 2]
assert not hasattr(torch, "winesap")
import winesap.torch
assert torch.compile(lambda x: x + 2, backend="winesap")(torch.ones(1).winesap()).item() == 3"""
    subprocess.run([sys.executable, "-c", script], env=os.environ, check=True)
