"""What PyTorch's CPU refuses is refused by each route, at a first size and at a later one."""

import itertools
import warnings

import pytest
import torch
import winesap.torch
from torch.nn import functional
from winesap.torch._checks import meta, miniature
from winesap.torch._table import TABLE, Entry

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"


def halves(shapes, device):
    return [torch.full(x, 0.5, device=device) if isinstance(x, tuple) else x for x in shapes]


def zeros_like(x):
    return torch.zeros_like(x, dtype=torch.int64)


# A function, and its arguments for a size, with tuples for tensors. Then good sizes and a bad one.
CASES = {
    "crop": (lambda x: functional.pad(x, (-50, 40)), lambda n: [(2, n)], (90, 70, 60), 45),
    "crop by": (lambda x, n: functional.pad(x, (-n, 8)), lambda n: [(2, 9), n], (3, 4, 5), 11),
    "weight": (
        lambda x, weight: functional.binary_cross_entropy(x, x, weight),
        lambda n: [(1, 30), (n, 30)],
        (1,),
        20,
    ),
    "range": (lambda x, n: x.clone().uniform_(4, n) * 0, lambda n: [(3,), n], (8, 7), 3),
    "source": (
        lambda x, source: x.index_add(0, zeros_like(source[:, 0]), source),
        lambda n: [(30, 20), (40, n)],
        (20,),
        1,
    ),
}


def assert_refused_as_on_the_cpu(function, ours, arguments, device):
    with pytest.raises(RuntimeError) as expected:
        function(*halves(arguments, "cpu"))
    with pytest.raises(RuntimeError) as actual:
        ours(*halves(arguments, device))
    return str(actual.value), str(expected.value)


@pytest.mark.parametrize("name", CASES)
def test_the_device_raises_the_cpus_error_and_goes_on(name):
    function, arguments, good, bad = CASES[name]
    for size in (bad, *good, bad, good[0] + (len(good) > 1)):
        if size == bad:
            actual, expected = assert_refused_as_on_the_cpu(
                function, function, arguments(size), DEVICE
            )
            assert actual == expected
        else:
            results = (function(*halves(arguments(size), x)) for x in (DEVICE, "cpu"))
            torch.testing.assert_close(*results, check_device=False)


@pytest.mark.slow_on_gpu
@pytest.mark.filterwarnings("ignore::winesap.torch.FallbackWarning")
@pytest.mark.parametrize("place", ["cpu", DEVICE])
@pytest.mark.parametrize("name", CASES)
def test_a_compiled_function_refuses_it_too(name, place):
    winesap.torch.set_strict(False)
    function, arguments, good, bad = CASES[name]
    compiled = torch.compile(function, backend="winesap")
    for size in good:
        actual = compiled(*halves(arguments(size), place))
        torch.testing.assert_close(actual.cpu(), function(*halves(arguments(size), "cpu")))
    assert_refused_as_on_the_cpu(function, compiled, arguments(bad), place)


@pytest.mark.parametrize("follows_symbols", [True, False])
def test_an_entry_need_not_repeat_a_check_of_the_meta_kernel(follows_symbols, monkeypatch):
    from winesap.torch._device.operations import operations

    op = torch.ops.aten.reflection_pad1d.default
    careless = Entry(TABLE[torch.ops.aten.replication_pad1d.default].function)
    monkeypatch.setattr(operations()[op], "entry", careless)
    if not follows_symbols:
        monkeypatch.delattr(meta._Node, "add")
    for length in (90, 80, 41):
        assert op(torch.ones(1, length, device=DEVICE), (40, 0)).shape == (1, length + 40)
    with pytest.raises(RuntimeError, match="Padding size"):
        op(torch.ones(1, 40, device=DEVICE), (40, 0))


# A function, and the shapes of its arguments for three lengths.
UNEXPLORED = {
    "add_": (lambda x, y: x.add_(y), lambda a, b, c: [(a, b), (c,)]),
    "batch_norm": (functional.batch_norm, lambda a, b, c: [(3, a), (b,), (c,)]),
    "bmm": (torch.bmm, lambda a, b, c: [(a, 3, b), (c, 3, 2)]),
    "cat": (lambda *parts: torch.cat(parts), lambda a, b, c: [(a, b), (3, c)]),
    "conv": (functional.conv1d, lambda a, b, c: [(2, a, b), (3, 3, c)]),
    "grouped": (lambda *x: functional.conv1d(*x, groups=3), lambda a, b, c: [(2, a, 3), (b, 1, c)]),
    "layer_norm": (
        lambda x, *rest: functional.layer_norm(x, x.shape[1:], *rest),
        lambda a, b, c: [(2, a), (b,), (c,)],
    ),
    "linear": (functional.linear, lambda a, b, c: [(2, a), (3, b), (c,)]),
    "nll_loss": (
        lambda x, y, weight: functional.nll_loss(x, zeros_like(y), weight),
        lambda a, b, c: [(a, 3), (b,), (c,)],
    ),
}


@pytest.mark.filterwarnings("ignore::winesap.torch.FallbackWarning")
@pytest.mark.parametrize("name", UNEXPLORED)
def test_a_rule_that_keeps_only_equalities_refuses_what_the_cpu_does(name):
    winesap.torch.set_strict(False)
    function, shapes = UNEXPLORED[name]

    def outcome(lengths, device):
        try:
            return function(*halves(shapes(*lengths), device)).shape
        except (RuntimeError, ValueError):
            return None

    for lengths in itertools.product((3, 12, 2, 10), repeat=3):
        assert outcome(lengths, DEVICE) == outcome(lengths, "cpu"), lengths


def test_a_call_is_not_refused_for_its_miniature_or_for_made_up_elements():
    weights, counts = torch.ones(2, 300, device=DEVICE), torch.full((20,), 6, device=DEVICE)
    assert torch.multinomial(weights, 200).shape == (2, 200)
    assert (counts // counts + counts % counts).tolist() == [1] * 20


def test_checks_draw_none_of_the_cpus_random_numbers():
    before = torch.get_rng_state()
    torch.randn(5, 3, device=DEVICE).uniform_(0.25, 0.625).bernoulli().cauchy_().cpu()
    assert torch.equal(torch.get_rng_state(), before)


def test_checks_neither_give_warnings_nor_repeat_the_programs():
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("default")
        for rank in (5, 6, 7):
            warnings.warn("once", stacklevel=1)
            # The CPU warns of the variance of one element.
            miniature.check_on_cpu(torch.ops.aten.var.correction, [torch.ones([1] * rank)], {})
    assert [str(x.message) for x in shown] == ["once"]
