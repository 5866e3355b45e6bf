"""A model that moves to the winesap device and back keeps all that refers to its parameters."""

import weakref

import pytest
import torch
import winesap.torch  # noqa: F401
from torch import nn

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"


@pytest.mark.parametrize("watched", [False, True])
def test_tied_weights_stay_tied_on_the_way_there_and_back(watched):
    model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5))
    model[1].weight = model[0].weight
    watcher = weakref.ref(model[0].weight) if watched else None
    for device in ("winesap", "cpu"):
        model.to(device)
        assert model[1].weight is model[0].weight
        assert model[0].weight.device.type == device
    del watcher


def test_an_optimizer_from_before_a_move_trains_the_model():
    model = nn.LSTM(2, 2)
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    model(torch.ones(1, 2))[0].sum().backward()
    expected = model.bias_ih_l0.detach() - 2 * model.bias_ih_l0.grad
    model.to("winesap")(torch.ones(1, 2, device="winesap"))[0].sum().backward()
    optimizer.step()
    torch.testing.assert_close(model.bias_ih_l0.detach().cpu(), expected)


def test_hooks_gradients_and_attributes_stay_with_a_parameter():
    layer, calls = nn.Linear(2, 1), []
    weight = layer.weight
    weight.role = "pruned"
    doubling = weight.register_hook(lambda gradient: gradient * 2)
    weight.register_post_accumulate_grad_hook(calls.append)
    # Graphs that are still alive hold the parameter too.
    outputs = []

    def backward(device):
        outputs.append(layer.to(device)(torch.ones(2, device=device)))
        outputs[-1].backward()
        assert layer.weight is weight and calls.pop() is weight and not calls
        assert (weight.role, weight.grad.device.type) == ("pruned", device)
        return weight.grad[0, 0].item()

    assert [backward("cpu"), backward(DEVICE)] == [2, 4]
    weight.register_hook(lambda gradient: gradient * 5)
    assert [backward(DEVICE), backward("cpu")] == [14, 24]
    doubling.remove()
    assert backward(DEVICE) == 29


@pytest.mark.parametrize(
    ("name", "options", "compiled"),
    [
        ("SGD", {"momentum": 0.9}, True),
        ("Adam", {}, False),
        ("Adam", {"fused": True}, False),
        ("NAdam", {}, False),
        # It makes its state at once, and so before the first move.
        ("Adagrad", {}, False),
    ],
)
def test_training_goes_on_through_moves(name, options, compiled):
    def train(devices, compiled):
        torch.manual_seed(0)
        model, x = nn.Linear(4, 2), torch.randn(8, 4)
        optimizer = getattr(torch.optim, name)(model.parameters(), lr=0.1, **options)
        run = torch.compile(model, backend="winesap", fullgraph=True) if compiled else model
        for device in devices:
            model.cpu().to(device)
            optimizer.zero_grad()
            (run(x.to(device)) - 1).square().mean().backward()
            optimizer.step()
        return model.cpu().state_dict()

    moving = train([DEVICE, DEVICE, "cpu", DEVICE], compiled)
    torch.testing.assert_close(moving, train(["cpu"] * 4, False))


def test_data_can_be_assigned_from_another_device_but_not_from_another_layout():
    parameter = nn.Parameter(torch.zeros(2))
    parameter.data = torch.ones(3, device=DEVICE)
    assert (parameter.device.type, (parameter + 1).tolist()) == (DEVICE, [2, 2, 2])
    with pytest.raises(RuntimeError, match="incompatible tensor type"):
        parameter.data = torch.ones(3).to_sparse()


def test_an_optimizer_may_hold_a_lazy_module_that_has_not_run():
    used, unused = nn.LazyLinear(1).to(DEVICE), nn.LazyLinear(1).to(DEVICE)
    optimizer = torch.optim.SGD([*used.parameters(), *unused.parameters()], 0.5)
    x = torch.ones(3).to(DEVICE)
    assert (x / 2).sum().item() == 1.5
    used(x).sum().backward()
    before = used.bias.item()
    optimizer.step()
    assert used.bias.item() == pytest.approx(before - 0.5, abs=1e-6)


def test_a_lazy_module_moves_before_it_has_its_shapes():
    model = nn.Sequential(nn.LazyLinear(2), nn.LazyBatchNorm1d()).to(DEVICE)
    model(torch.ones(4, 3, device=DEVICE)).sum().backward()
    assert (model[0].weight.grad.shape, model[0].weight.device.type) == ((2, 3), DEVICE)
