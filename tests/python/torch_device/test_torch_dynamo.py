"""Plain `torch.compile` on the device: the choice of back end, graph breaks and checkpointing."""

import copy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import winesap.torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from winesap.torch._compile import backend

pytestmark = [pytest.mark.usefixtures("torch_device"), pytest.mark.slow_on_gpu]
DEVICE = "winesap"


@pytest.fixture
def graphs(monkeypatch):
    """Those that have reached the back end."""
    seen, real = [], backend.compile_graph
    monkeypatch.setattr(backend, "compile_graph", lambda *x: seen.append(x[0]) or real(*x))
    return seen


def assert_follows_the_cpu(function, **options):
    x, found = torch.randn(4, 4, generator=torch.Generator().manual_seed(0)), []
    for run, given in ((torch.compile(function, **options), x.to(DEVICE)), (function, x)):
        output = run(given.requires_grad_())
        found.append([output, *torch.autograd.grad(output.sin().sum(), given)])
    torch.testing.assert_close(*found, check_device=False, rtol=1e-4, atol=1e-5)


def traced_files():
    codes = (reference() for reference in torch._dynamo.convert_frame.output_codes.seen)
    return {Path(code.co_filename) for code in codes if code is not None}


@pytest.mark.parametrize(
    "options",
    [
        {"fullgraph": True},
        {"mode": "max-autotune", "dynamic": True},
        {"backend": "inductor", "options": {"triton.cudagraphs": True}},
    ],
    ids=str,
)
def test_the_default_back_end_is_winesap_for_its_tensors(options, graphs):
    def function(x):
        is_narrow = torch.winesap.is_available() and torch.winesap.is_bf16_supported()
        return (x @ x).relu() * (2 if is_narrow else 3)

    assert_follows_the_cpu(function, **options)
    assert len(graphs) == 1


def test_a_module_a_factory_and_an_upload_count_as_on_the_device(graphs):
    layer, x = nn.Linear(2, 1).to(DEVICE), torch.ones(2, device=DEVICE)
    model = nn.Sequential(copy.deepcopy(layer))
    model.register_forward_hook(lambda module, given, output: output + 1)
    model.compile()
    torch.testing.assert_close(model(x), layer(x) + 1)
    assert torch.compile(lambda: torch.arange(2, device=DEVICE) + 1)().tolist() == [1, 2]
    assert torch.compile(lambda x: (x.to(DEVICE) * 2).cpu())(torch.ones(1)).tolist() == [2]
    assert len(graphs) == 3


def test_cpu_tensors_still_go_to_inductor(graphs, monkeypatch):
    patches = []

    def compile_fx(module, inputs, config_patches, **options):
        patches.append(config_patches)
        return module.forward

    inductor = SimpleNamespace(compile_fx=compile_fx, get_patched_config_dict=dict)
    monkeypatch.setitem(sys.modules, "torch._inductor.compile_fx", inductor)
    run = torch.compile(lambda x: x + 1, options={"epilogue_fusion": False})
    assert run(torch.ones(1)).item() == run(torch.ones(1, device=DEVICE)).item() == 2
    assert (patches, len(graphs)) == ([{"epilogue_fusion": False}], 1)


@pytest.mark.parametrize("name", ["winesap", "aot_eager"])
def test_no_graph_break_makes_dynamo_trace_the_device(name):
    def function(x):
        y = x[x > 0].sin()
        if y.sum() > 0 and str(y):
            y = y * len(torch.unique(y.detach().round()).tolist())
        torch.winesap.synchronize()
        torch.Generator(DEVICE).manual_seed(1)
        return y + copy.deepcopy(y.detach())

    assert_follows_the_cpu(function, backend=name)
    assert Path(__file__) in traced_files()
    assert not any(x.is_relative_to(Path(winesap.__file__).parent) for x in traced_files())


def test_sizes_that_depend_on_the_data_may_stay_in_the_graph():
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert_follows_the_cpu(lambda x: (x[x > 0] - 1).square().sum() * x, fullgraph=True)


def test_a_whole_step_may_be_compiled():
    def losses(where, wrap):
        torch.manual_seed(0)
        layer, x = nn.Linear(4, 2).to(where), torch.randn(5, 4).to(where)
        optimizer = torch.optim.Adam(layer.parameters(), 0.1)

        @wrap
        def step():
            optimizer.zero_grad()
            loss = layer(x).square().mean()
            loss.backward()
            optimizer.step()
            return loss

        return [step().item() for _ in range(4)]

    assert losses(DEVICE, torch.compile) == pytest.approx(losses("cpu", lambda x: x), rel=1e-4)


@pytest.mark.parametrize("breaks", [False, True])
def test_checkpointing_sees_the_same_draws_backwards(breaks):
    def block(value):
        dropped = functional.dropout(value * torch.rand_like(value), 0.25)
        if breaks:
            torch._dynamo.graph_break()
        blank = torch.zeros_like(value)
        return functional.scaled_dot_product_attention(blank, blank, dropped, dropout_p=0.5)

    run = torch.compile(lambda x: checkpoint(block, x, use_reentrant=False), fullgraph=not breaks)
    value, sums = (torch.arange(128.0).view(1, 2, 16, 4) / 9).to(DEVICE).requires_grad_(), []
    for _ in range(2):
        total = run(value).sum()
        # The block is linear, so this holds exactly when both passes have drawn alike.
        torch.testing.assert_close((torch.autograd.grad(total, value)[0] * value).sum(), total)
        sums.append(total.item())
    assert sums[0] != sums[1]
