"""Views and in-place writes on the winesap device alias exactly as on PyTorch's CPU."""

import random

import pytest
import torch
import winesap.torch
from torch.nn import functional

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"


def on_device(values):
    return torch.tensor(values, dtype=torch.float32, device=DEVICE)


def assert_near(actual, expected):
    torch.testing.assert_close(actual.detach().cpu(), torch.tensor(expected), rtol=0, atol=1e-4)


@pytest.mark.parametrize("form", [{"foreach": False}, {"foreach": True}, {"fused": True}])
def test_adam_updates_a_transposed_parameter_in_place(form):
    base = on_device([[1, 2, 3], [4, 5, 6]])
    parameter = torch.nn.Parameter(base.t())
    parameter.grad = on_device([[1, -2], [3, -4], [-5, 6]])
    optimizer = torch.optim.Adam([parameter], lr=0.5, **form)
    optimizer.step()
    assert optimizer.state[parameter]["exp_avg"].stride() == parameter.stride() == (1, 3)
    assert_near(parameter, [[0.5, 4.5], [1.5, 5.5], [3.5, 5.5]])
    assert_near(base, [[0.5, 1.5, 3.5], [4.5, 5.5, 5.5]])


def test_a_convolution_reads_weights_that_are_a_slice():
    x = on_device(range(18)).view(1, 2, 3, 3)
    weights = on_device(range(16)).view(1, 2, 2, 4).requires_grad_()
    output = functional.conv2d(x, weights[..., 1::2])
    output.sum().backward()
    assert output.tolist() == [[[[588, 652], [780, 844]]]]
    assert weights.grad.flatten().tolist() == [
        0,
        8,
        0,
        12,
        0,
        20,
        0,
        24,
        0,
        44,
        0,
        48,
        0,
        56,
        0,
        60,
    ]


def test_a_gapped_view_is_copied_into_a_gapped_view_on_the_host():
    host = torch.full((3, 4), -1.0)
    host[:, 1:3].copy_(on_device(range(12)).view(3, 4)[:, 1:3])
    assert host.tolist() == [[-1, 1, 2, -1], [-1, 5, 6, -1], [-1, 9, 10, -1]]


def test_batch_norm_has_the_right_gradients_channels_last():
    stored = on_device([1, 10, 1, 14, 3, 10, 3, 14]).view(2, 1, 2, 2)
    x = stored.permute(0, 3, 1, 2).requires_grad_()
    norm = torch.nn.BatchNorm2d(2).to(DEVICE)
    norm(x).backward(on_device([1, 2, 4, 0, 3, 6, 0, 2]).view(2, 2, 1, 2))
    assert_near(norm.weight.grad, [6.0, -2.0])
    assert_near(norm.bias.grad, [12.0, 6.0])
    assert_near(x.grad.flatten(), [-0.5, 0.5, 1, -0.5, -1.5, 1.5, -1, 0.5])


@pytest.mark.parametrize("compiled", [False, True])
def test_a_reversed_result_fills_a_reversed_slice(compiled):
    def function(x):
        # PyTorch has no negative steps, so reversing is a flip, or a list of places.
        y = 3 * x.flip(0) + 1
        z = torch.zeros_like(x)
        z[torch.arange(4, -1, -1, device=x.device)] = y
        return y, z

    run = torch.compile(function, backend="winesap", fullgraph=True) if compiled else function
    y, z = run(on_device([1, 2, 3, 4, 5]))
    assert (y.tolist(), z.tolist()) == ([16, 13, 10, 7, 4], [4, 7, 10, 13, 16])


def random_view(chooser, x):
    """A function that takes some view of a tensor with the shape of `x`."""
    axis, other = (chooser.randrange(x.ndim) for _ in range(2))
    length = x.shape[axis]
    start, step = chooser.randrange(length), chooser.randint(1, 3)
    order = chooser.sample(range(x.ndim), x.ndim)
    return chooser.choice(
        [
            lambda t: t.permute(order),
            lambda t: t[(slice(None),) * axis + (slice(start, None, step),)],
            lambda t: t.narrow(axis, 0, start + 1),
            lambda t: t.select(axis, start).unsqueeze(0),
            lambda t: t.diagonal(0, axis, other) if axis != other else t.detach(),
            lambda t: t.unfold(axis, min(step, length), step),
            # These are views or copies, as the strides decide.
            lambda t: t.reshape(-1, length),
            lambda t: t.contiguous(),
            lambda t: t + 1,
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_views_and_writes_agree_with_the_cpu(seed):
    chooser = random.Random(seed)
    first = torch.arange(120.0).view(4, 5, 6)
    pairs = [(first, first.to(DEVICE))]
    for turn in range(10):
        host, ours = chooser.choice(pairs)
        view = random_view(chooser, host)
        host, ours = view(host), view(ours)
        pairs.append((host, ours))
        values = torch.arange(float(host.numel())).view(host.shape)
        write = chooser.choice(["copy_", "add_", "maximum"])
        getattr(host, write)(values)
        getattr(ours, write)(values.to(DEVICE))
        if turn % 4 == 3:
            winesap.torch.synchronize()
    for host, ours in pairs:
        assert torch.equal(ours.cpu(), host)


def test_overlapping_and_stretched_views_are_read():
    host = torch.arange(13.0)
    for view in (lambda x: x.as_strided((4, 3), (2, 3), 0), lambda x: x[3:6].expand(2, 3)):
        assert torch.equal(view(host.to(DEVICE)).clone().cpu(), view(host))


def test_a_write_to_a_stretched_view_is_refused_and_changes_nothing():
    x = on_device([1, 2, 3])
    with pytest.raises(RuntimeError, match="single memory location"):
        x.expand(2, 3).add_(1)
    assert x.tolist() == [1, 2, 3]


def test_one_foreach_op_writes_several_views_of_a_storage():
    flat = torch.zeros(6, device=DEVICE)
    torch._foreach_add_([flat[:2], flat[4:], flat[1:3]], [1.0, 2.0, 4.0])
    assert flat.tolist() == [1, 5, 4, 0, 2, 2]


def test_a_tensor_prints_as_on_the_cpu():
    x = torch.arange(6.0).view(2, 3).t() / 4
    assert repr(x.to(DEVICE)) == repr(x)[:-1] + ", device='winesap:0')"


def test_a_view_as_another_dtype_shares_the_bits():
    x = on_device([1, -2])
    bits = x.view(torch.int32)
    bits &= 0x7FFFFFFF
    assert (x + bits.sign()).tolist() == [2, 3]


def test_a_resized_tensor_keeps_its_elements_and_its_views():
    x = on_device([1, 2, 3])
    head = x[:2]
    x.resize_(2, 3)[1].fill_(7)
    head.neg_()
    assert x.tolist() == [[-1, -2, 3], [7, 7, 7]]
    out = torch.empty(0, device=DEVICE)
    assert torch.add(x, 1, out=out) is out
    assert out.tolist() == [[0, -1, 4], [8, 8, 8]]


def outcome(take, x):
    try:
        view = take(x)
    except RuntimeError:
        return None
    return view.shape, view.stride(), view.storage_offset(), view.tolist()


def test_views_take_and_refuse_what_the_cpu_does(capfd):
    chooser, bases = random.Random(0), (torch.arange(48), torch.arange(48).to(DEVICE))

    def draw(choices, count):
        return chooser.choices(choices, k=count)

    refused = 0
    for _ in range(600):
        rank = chooser.randint(0, 3)
        shape = draw([chooser.choice([-1, 0]), 1, 1, 2, 2, 2, 3, 3, 4, 4], rank)
        strides = draw([-1, 0, 1, 1, 1, 2, 2, 3, 4, 4, 6, 8, 12], rank + (chooser.random() < 0.05))
        geometry = shape, strides, chooser.choice([None, None, -1, 0, 5, 40])
        new_shape = chooser.sample([-1, *draw([0, 1, 1, 2, 2, 3, 4, -1], 2)], chooser.randint(1, 3))
        for take in (
            lambda x, g=geometry: x[2:].as_strided(*g),
            lambda x, g=geometry, s=new_shape: x[2:].as_strided(*g).view(s),
            lambda x, g=geometry, s=new_shape: x[2:].as_strided(*g).reshape(s),
        ):
            expected, actual = (outcome(take, base) for base in bases)
            assert actual == expected, (geometry, new_shape)
            refused += expected is None
    assert 300 < refused < 1500
    assert "aoti" not in capfd.readouterr().err


def test_a_view_is_an_inference_tensor_if_its_base_is():
    usual = torch.ones(2, 3, device=DEVICE)
    with torch.inference_mode():
        inferred = usual + 1
        assert not any(x.is_inference() for x in (usual.t(), usual.view(6), usual.reshape(3, 2)))
    assert all(x.is_inference() for x in (inferred.t(), inferred.view(6), inferred.reshape(3, 2)))
