"""Lengths, batches and offsets that change at each step give right values, and few programs."""

import copy
import random

import pytest
import torch
import winesap as ws
import winesap.torch
from torch import nn
from torch.nn import functional
from winesap.torch._device.calls import Call

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"
ROUTES = {"device": (DEVICE, False), "both": (DEVICE, True), "compile": ("cpu", True)}


@pytest.fixture
def costs(monkeypatch):
    """Gives how many traces there have been, and how often Python has inferred an op's shapes."""
    inferred, infer = [], Call.infer_shapes
    monkeypatch.setattr(Call, "infer_shapes", lambda *x: inferred.append(1) or infer(*x))
    return lambda: (ws.compile_stats()["traces"], len(inferred))


def compile_work():
    """Makes a tape long enough to be compiled."""
    total = torch.zeros(1, device=DEVICE)
    for _ in range(12):
        total = total + 1
    return total


class LanguageModel(nn.Module):
    """It has the views of rotary attention, and a shifted loss."""

    def __init__(self):
        super().__init__()
        self.words, self.norm = nn.Embedding(11, 8), nn.LayerNorm(8)
        self.mix, self.guess = nn.Linear(8, 24, bias=False), nn.Linear(8, 11)
        self.positions = nn.Parameter(torch.randn(1, 100, 8))

    def forward(self, tokens, mask):
        batch, length = tokens.shape
        x = self.norm(self.words(tokens) + self.positions[:, :length])
        query, key, value = self.mix(x).view(batch, length, 3, 2, 4).permute(2, 0, 3, 1, 4)
        query = torch.cat([-query[..., 2:], query[..., :2]], -1)
        places = torch.arange(length, device=tokens.device)
        seen = (places <= places[:, None]) & mask[:, None, None]
        mixed = functional.scaled_dot_product_attention(query, key, value, seen)
        scores = self.guess(x + mixed.transpose(1, 2).flatten(2))
        loss = functional.cross_entropy(scores[:, :-1].flatten(0, 1), tokens[:, 1:].flatten())
        return loss + x.mean() + x[:, -1].sum() * (0.5 / length)


def sentences(length):
    mask = torch.arange(length) < torch.tensor([[length], [length // 2 + 1], [length]])
    return torch.randint(11, (3, length)), mask


class ImageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(2, 4, 3, 2, 1, bias=False), nn.BatchNorm2d(4), nn.Tanh(), nn.AvgPool2d(2)
        )
        self.head = nn.Linear(4, 3)

    def forward(self, images, labels):
        patches = self.body(images).flatten(2).transpose(1, 2)
        return functional.cross_entropy(self.head(patches).mean(1), labels)


def photos(sizes):
    batch, side = sizes
    return torch.randn(batch, 2, side, side), torch.randint(3, (batch,))


def train(make, batches, route, costs):
    """Checks each step against PyTorch's CPU, and gives the costs after each."""
    device, is_compiled = ROUTES[route]
    torch.manual_seed(0)
    reference = make()
    model = copy.deepcopy(reference).to(device)
    forward = torch.compile(model, backend="winesap", fullgraph=True) if is_compiled else model
    optimizers = [torch.optim.AdamW(x.parameters(), 0.01, eps=1e-3) for x in (model, reference)]

    def step(function, optimizer, batch):
        optimizer.zero_grad()
        # As transformers does with a mask. It cuts the tape.
        assert not (batch[1] < 0).any()
        loss = function(*batch)
        loss.backward()
        nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1)
        optimizer.step()
        return loss.item()

    spent = []
    for batch in batches:
        actual = step(forward, optimizers[0], [x.to(device) for x in batch])
        assert actual == pytest.approx(step(reference, optimizers[1], batch), rel=1e-4)
        spent.append(costs())
    found = model.state_dict(), reference.state_dict()
    torch.testing.assert_close(*found, check_device=False, rtol=1e-3, atol=1e-4)
    return spent


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("route", ROUTES)
def test_from_the_fourth_step_on_a_new_length_costs_nothing(route, costs):
    spent = train(LanguageModel, map(sentences, (31, 19, 27, 17, 32, 24, 22, 30)), route, costs)
    # With CPU tensors the backward graph is a program of its own. Its shortest length is that of
    # the shifted loss, which at 17 tokens falls into the octave below.
    assert spent[-1] == (spent[2][0] + (route == "compile"), spent[2][1])


@pytest.mark.slow_on_gpu
def test_many_lengths_take_a_program_for_each_octave(costs):
    lengths = random.Random(0).sample(range(3, 65), 40)
    # A step has two tapes, and the lengths lie in three ranges.
    before = ws.compile_stats()["programs"]
    train(LanguageModel, map(sentences, [*lengths, 2]), "device", costs)
    assert ws.compile_stats()["programs"] - before <= 10


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("route", ROUTES)
def test_the_batch_and_the_image_size_both_vary(route, costs):
    sizes = [(5, 24), (6, 19), (7, 29), (9, 22), (11, 31), (10, 18), (3, 26), (13, 27)]
    spent = train(ImageModel, map(photos, sizes), route, costs)
    # A backward graph by itself sees only activations, whose areas enter octaves of their own.
    assert spent[-1][0] - spent[3][0] <= (2 if route == "compile" else 0)


@pytest.mark.slow_on_gpu
def test_pooling_makes_dynamo_compile_once_for_odd_and_even_sizes():
    graphs = torch._dynamo.utils.counters["stats"]
    pool = torch.compile(nn.MaxPool2d(2), backend="winesap", dynamic=True)
    before = graphs["unique_graphs"]
    for length in (20, 21, 22, 23):
        x = torch.randn(3, 5, length)
        torch.testing.assert_close(pool(x), functional.max_pool2d(x, 2))
    assert graphs["unique_graphs"] == before + 1


@pytest.mark.parametrize("is_static", [False, True])
def test_decoding_with_a_cache_that_grows_or_is_filled(is_static, costs):
    torch.manual_seed(0)
    weight, table, prompt = torch.randn(4, 4), torch.randn(40, 4), torch.randn(2, 17, 4)

    def decode(weight, table, cache):
        if is_static:
            cache = functional.pad(cache, (0, 0, 0, 23))
        x = cache[:, 0] + 0
        for past in range(17, 30):
            x = (x @ weight + table[past] + torch.arange(past, past + 4, device=x.device)).sin()
            if is_static:
                cache[:, past] = x
            else:
                cache = torch.cat([cache, x[:, None]], 1)
            keys = cache[:, : past + 1]
            x = ((x[:, None] @ keys.mT / past).softmax(-1) @ keys)[:, -1].tanh() + keys[:, -1]
            yield x.cpu(), costs()

    actual, spent = zip(*decode(*(x.to(DEVICE) for x in (weight, table, prompt))), strict=True)
    expected = [x for x, _ in decode(weight, table, prompt)]
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)
    assert spent[-1] == spent[3]


def test_work_that_nothing_needs_makes_no_other_program(costs):
    a, b = (torch.ones(2).to(DEVICE) for _ in range(2))
    spent = []
    for step in range(4):
        for _ in range(step):
            (b + torch.rand(2, device=DEVICE)).mul_(a)
        a += 1
        b *= 2
        assert compile_work().item() == 12
        spent.append(costs()[0])
    assert spent[0] + 1 == spent[1] == spent[-1]
    assert (a.tolist(), b.tolist()) == ([5, 5], [16, 16])


VIEWS = [
    lambda x: x.permute(2, 0, 1),
    lambda x: x[1:],
    lambda x: x[:, ::2],
    lambda x: x[:, :, :-1],
    lambda x: x[:, x.shape[1] // 2 :],
    lambda x: x[:, -1, None],
    lambda x: x.flatten(0, 1)[1:, None],
    lambda x: x.diagonal(0, 0, 1)[None],
    lambda x: x.reshape(x.shape[2], x.shape[0], x.shape[1]),
]


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("seed", range(20))
def test_random_views_are_read_and_written_at_every_size(seed):
    chooser = random.Random(seed)
    views = chooser.choices(VIEWS, k=3)

    def run(base):
        view = base = base + 1
        for take in views:
            view = take(view) if view.numel() else view
        view.mul_(2)
        return [base, view - 1, view.unfold(1, min(2, view.shape[1]), 1) + 0]

    for _ in range(8):
        shape = [chooser.randint(1, 9) if seed % 2 else 4, chooser.randint(3, 14), 6]
        base = torch.randint(100, shape)
        actual = [*run(base.to(DEVICE)), compile_work()]
        torch.testing.assert_close(actual[:-1], run(base), check_device=False)


def test_an_input_of_any_length_is_overwritten_in_place_and_its_copy_is_not(costs):
    spent = []
    for length in (5, 9, 7, 12, 3):
        x = torch.arange(length).to(DEVICE)
        snapshot = copy.deepcopy(x)
        x *= length
        assert compile_work().item() == 12
        assert x.tolist() == [n * length for n in range(length)]
        assert snapshot.tolist() == list(range(length))
        spent.append(costs())
    assert spent[-1] == spent[1]


@pytest.mark.parametrize(
    ("function", "wrong"),
    [
        (lambda a, b: a + b, 5),
        (lambda a, b: a @ b, 5),
        (lambda a, b: a.lerp_(b, 0.5), 5),
        (lambda a, b: a.index_add(0, b.long(), a), 1),
        (lambda a, b: a.gather(0, b.long()).add_(a), 7),
    ],
)
def test_a_shape_rule_refuses_what_pytorch_refuses(function, wrong):
    for length in (3, 4, 6):
        function(*torch.ones(2, length, device=DEVICE))
    with pytest.raises((RuntimeError, IndexError)):
        function(torch.ones(6, device=DEVICE), torch.ones(wrong, device=DEVICE))


def test_results_keep_the_strides_that_were_asked_for():
    for shape in ((2, 3), (4, 5), (7, 6)):
        for strides in ((shape[1], 1), (1, shape[0]), (2 * shape[1], 2)):
            made = torch.empty_strided(shape, strides, device=DEVICE)
            assert made.stride() == made.new_empty_strided(shape, strides).stride() == strides


RECURRENT = {
    "LSTM": lambda: nn.LSTM(3, 4, 2, batch_first=True),
    "projected": lambda: nn.LSTM(3, 4, bias=False, bidirectional=True, proj_size=2),
    "GRU": lambda: nn.GRU(3, 4, 2, bidirectional=True),
    "RNN": lambda: nn.RNN(3, 4, nonlinearity="relu"),
}


class Reader(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers = layers

    def forward(self, x, weights):
        output, state = self.layers(x)
        return (output.sum(2) * weights).square().mean() + state[-1].sin().sum()


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("name", RECURRENT)
def test_a_recurrent_layer_is_one_program_for_many_lengths(name, costs):
    def sequences(length):
        shape = (2, length) if name == "LSTM" else (length, 2)
        return torch.randn(*shape, 3), torch.rand(shape)

    batches = map(sequences, (31, 19, 27, 17, 32, 24))
    spent = train(lambda: Reader(RECURRENT[name]()), batches, "device", costs)
    assert spent[-1] == spent[2]


class PackedReader(nn.Module):
    """A sample has as many steps as it has positive weights."""

    def __init__(self):
        super().__init__()
        self.layers = nn.LSTM(3, 4, bidirectional=True)

    def forward(self, x, weights):
        lengths = (weights * torch.ones_like(x[..., 0]) > 0).sum(1).cpu()
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths, True, enforce_sorted=False)
        packed, state = self.layers(packed)
        output = nn.utils.rnn.pad_packed_sequence(packed, True, 0.5, x.shape[1])[0]
        return output.sum(2).square().mean() + state[-1][:, 0].sin().sum()


@pytest.mark.slow_on_gpu
def test_packed_sequences_are_one_program_for_many_lengths(costs):
    def sequences(lengths):
        return torch.randn(3, 33, 3), (torch.arange(33) < torch.tensor(lengths)[:, None]).float()

    varied = (3, 31, 9), (19, 19, 7), (27, 2, 11), (1, 20, 30), (24, 8, 8), (12, 22, 21)
    spent = train(PackedReader, map(sequences, varied), "device", costs)
    assert spent[-1] == spent[3]


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("name", [*RECURRENT, "packed"])
def test_a_recurrent_layer_has_second_derivatives(name):
    torch.manual_seed(0)
    reference = PackedReader() if name == "packed" else Reader(RECURRENT[name]())
    x = torch.randn(3, 2, 3)

    def penalty_gradients(device):
        model, given = copy.deepcopy(reference).to(device), x.to(device).requires_grad_()
        (slope,) = torch.autograd.grad(model(given, 1), given, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), list(model.parameters()))

    torch.testing.assert_close(
        penalty_gradients(DEVICE), penalty_gradients("cpu"), check_device=False
    )


def test_a_new_size_is_checked_as_a_first_one_is():
    def pad(n):
        return torch.nn.functional.pad(torch.ones(1, n, device=DEVICE), (4, 0), mode="reflect")

    assert [pad(n).shape[1] for n in (8, 7)] == [12, 11]
    with pytest.raises(RuntimeError):
        pad(3)
    assert [len(torch.arange(n, 3, -2, device=DEVICE)) for n in (9, 8, 7)] == [3, 3, 2]
    with pytest.raises(RuntimeError):
        torch.arange(2, 3, -2, device=DEVICE)
