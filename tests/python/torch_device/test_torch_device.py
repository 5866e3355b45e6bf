"""The winesap device in an ordinary PyTorch program."""

import copy
import io
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import winesap.torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from winesap.torch import _strict
from winesap.torch._device import replay
from winesap.torch._device.tape import tape

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"


def small_network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 3))


def batch(device, size=16):
    generator = torch.Generator().manual_seed(1)
    x = torch.randn(size, 6, generator=generator)
    return x.to(device), x[:, :3].argmax(1).to(device)


def train(model, optimizer, steps, after_backward=lambda: None, after_step=lambda: None):
    x, labels = batch(next(model.parameters()).device)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = functional.cross_entropy(model(x), labels)
        loss.backward()
        after_backward()
        optimizer.step()
        after_step()
        losses.append(loss.detach())
    return torch.stack(losses).cpu()


@pytest.fixture
def graphs_built(monkeypatch):
    """Grows whenever a tape is turned into a graph, which a replay does not need."""
    built, original = [], replay._storages
    monkeypatch.setattr(replay, "_storages", lambda tape: built.append(1) or original(tape))
    return built


def test_the_device_is_there_and_prints():
    assert torch.winesap.is_available()
    assert winesap.device().id in torch.winesap.get_device_name()
    assert repr(torch.ones(2).winesap() / 2) == "tensor([0.5000, 0.5000], device='winesap:0')"
    with torch.device(DEVICE):
        assert nn.Linear(2, 2).weight.device == torch.device("winesap:0")


OPTIMIZERS = {
    "SGD": {"lr": 0.1, "momentum": 0.9, "nesterov": True, "weight_decay": 0.01},
    "SGD fused": {"lr": 0.1, "momentum": 0.9, "dampening": 0.1, "maximize": True, "fused": True},
    "Adam": {"lr": 0.01, "weight_decay": 0.1, "foreach": False},
    "Adam fused": {"lr": 0.01, "weight_decay": 0.1, "amsgrad": True, "fused": True},
    "AdamW": {"lr": 0.01, "eps": 1e-4},
    "AdamW fused": {"lr": 0.01, "eps": 1e-4, "fused": True},
    **{name: {"weight_decay": 0.1} for name in ("Adadelta", "Adagrad", "Adamax", "NAdam", "RAdam")},
    "RMSprop": {"weight_decay": 0.1, "centered": True, "momentum": 0.5},
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizers_with_clipping_and_a_schedule_follow_the_cpu(name):
    def run(device):
        model = small_network().to(device)
        optimizer = getattr(torch.optim, name.split()[0])(model.parameters(), **OPTIMIZERS[name])
        schedule = torch.optim.lr_scheduler.StepLR(optimizer, 4, 0.5)
        losses = train(
            model,
            optimizer,
            6,
            lambda: nn.utils.clip_grad_norm_(model.parameters(), 0.5),
            schedule.step,
        )
        return losses, {key: value.cpu() for key, value in model.state_dict().items()}

    torch.testing.assert_close(run(DEVICE), run("cpu"), rtol=1e-3, atol=1e-4)


def test_repeated_steps_build_no_more_graphs_though_numbers_and_batches_change(graphs_built):
    model = small_network().to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 20)
    x, labels = batch(DEVICE, 160)
    counts = []
    for start in range(0, 160, 16):
        optimizer.zero_grad()
        rows = slice(start, start + 16)
        functional.cross_entropy(model(x[rows]), labels[rows]).backward()
        optimizer.step()
        schedule.step()
        counts.append(len(graphs_built))
    assert counts[:3] == [1, 2, 3]
    assert counts[-1] == 3


def test_a_loop_with_no_optimizer_and_no_read_is_cut_into_equal_programs(graphs_built, monkeypatch):
    monkeypatch.setattr(tape, "long_weight", 30)
    weight = torch.ones(3, device=DEVICE, requires_grad=True)
    for _ in range(100):
        (weight * weight).sum().backward()
        with torch.no_grad():
            weight -= 0.01 * weight.grad
        weight.grad = None
    assert 1 < len(graphs_built) <= 4
    assert weight.tolist() == pytest.approx([0.98**100] * 3, rel=1e-4)


def test_a_step_updates_weights_in_place_but_never_a_copy_of_them():
    model = nn.Linear(1000, 1000, bias=False).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters())
    x = torch.ones(2, 1000, device=DEVICE)

    def step():
        optimizer.zero_grad()
        model(x).square().sum().backward()
        optimizer.step()

    for _ in range(40):
        step()
    optimizer.zero_grad()
    held = torch.winesap.memory_allocated()
    torch.winesap.reset_peak_memory_stats()
    step()
    # The gradient, and no second weight or moments.
    assert torch.winesap.max_memory_allocated() - held < 1.5 * model.weight.nbytes
    snapshot = copy.deepcopy(model)
    before = snapshot.weight.cpu()
    step()
    assert torch.equal(snapshot.weight.cpu(), before)
    assert not torch.equal(model.weight.cpu(), before)


def through_file(value, **options):
    file = io.BytesIO()
    torch.save(value, file)
    file.seek(0)
    return torch.load(file, **options)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, through_file, lambda value: pickle.loads(pickle.dumps(value))]
)
def test_copies_and_files_keep_values_and_strides(duplicate):
    base = torch.arange(12.0, device=DEVICE).view(3, 4).t() * 2
    given = [base, base[1:, ::2], torch.tensor(True, device=DEVICE), base[:0].long()]
    copies = duplicate(given)
    for new, old in zip(copies, given, strict=True):
        assert (new.device, new.stride(), new.tolist()) == (old.device, old.stride(), old.tolist())
    copies[0].zero_()
    assert base.sum().item() == 132
    if duplicate in (copy.deepcopy, through_file):
        assert not copies[1].any()


def test_a_checkpoint_resumes_on_either_device():
    model = small_network().to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, 0.9)
    train(model, optimizer, 3)
    state = copy.deepcopy([model.state_dict(), optimizer.state_dict()])
    expected = train(model, optimizer, 3)
    for device in ("cpu", DEVICE):
        weights, moments = through_file(
            through_file(state, map_location="cpu"), map_location=device
        )
        assert weights["0.weight"].device.type == device
        resumed = small_network().to(device)
        resumed.load_state_dict(weights)
        optimizer = torch.optim.SGD(resumed.parameters())
        optimizer.load_state_dict(moments)
        torch.testing.assert_close(train(resumed, optimizer, 3), expected)


def test_the_seed_fixes_random_numbers_wherever_results_are_read():
    def draw(seed, reads):
        torch.manual_seed(seed)
        first = torch.rand(100, device=DEVICE)
        if reads:
            first.sum().item()
        return torch.stack([first, torch.rand(100, device=DEVICE)]).cpu()

    assert torch.equal(draw(3, False), draw(3, True))
    assert len(torch.cat([draw(3, False), draw(4, False)]).unique()) > 390


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [
        (lambda x: x.uniform_(2, 4), 3, 3**-0.5),
        (lambda x: x.normal_(1, 2), 1, 2),
        (lambda x: x.bernoulli_(0.2), 0.2, 0.4),
        (lambda x: x.exponential_(2), 0.5, 0.5),
        (lambda x: x.random_(-1, 2), 0, (2 / 3) ** 0.5),
        (lambda x: functional.dropout(x + 1, 0.2), 1, 0.5),
        (lambda x: torch.multinomial(x.new_tensor([1, 0, 1]), len(x), True), 1, 1),
    ],
)
def test_random_ops_have_their_distributions(draw, mean, deviation):
    torch.manual_seed(0)
    found = torch.std_mean(draw(torch.zeros(20000, device=DEVICE)).float().cpu())
    assert [x.item() for x in found] == pytest.approx([deviation, mean], abs=0.04 * deviation)


def test_checkpointing_draws_the_same_dropout_again():
    x = torch.ones(200, device=DEVICE, requires_grad=True)
    masks = []
    for _ in range(4):
        y = checkpoint(lambda x: functional.dropout(x, 0.5).square(), x, use_reentrant=False)
        assert torch.equal(torch.autograd.grad(y.sum(), x)[0], 2 * y)
        masks.append(tuple(y.tolist()))
    assert len(set(masks)) == 4


def test_a_data_loader_with_workers_and_pinned_memory_feeds_it():
    torch.ones(1, device=DEVICE).item()
    data = torch.utils.data.TensorDataset(torch.arange(20.0))
    loader = torch.utils.data.DataLoader(data, 6, shuffle=True, num_workers=1, pin_memory=True)
    assert sum(x.to(DEVICE, non_blocking=True).sum() for (x,) in loader).item() == 190


def test_autocast_and_a_loss_scaler_train_and_skip_overflows():
    model = small_network().to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), 0.5)
    scaler = torch.amp.GradScaler(DEVICE, init_scale=2.0**24)
    x, labels = batch(DEVICE)
    losses = []
    for _ in range(25):
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.float16):
            scores = model(x)
            loss = functional.cross_entropy(scores, labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert (scores.dtype, loss.dtype) == (torch.float16, torch.float32)
    assert losses[1] == losses[0] > 3 * losses[-1]
    assert scaler.get_scale() < 2.0**24


@pytest.mark.parametrize(("fused", "enabled"), [(False, True), (True, True), (False, False)])
def test_a_loss_scaler_unscales_for_clipping_and_grows_as_on_the_cpu(fused, enabled):
    def run(device):
        model = small_network().to(device)
        optimizer = torch.optim.SGD(model.parameters(), 0.5, fused=fused)
        scaler = torch.amp.GradScaler(device, init_scale=24.0, growth_interval=2, enabled=enabled)
        x, labels = batch(device)
        for _ in range(3):
            optimizer.zero_grad()
            scaler.scale(functional.cross_entropy(model(x), labels)).backward()
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            scaler.step(optimizer)
            scaler.update()
        return scaler.state_dict(), [x.cpu() for x in model.parameters()]

    torch.testing.assert_close(run(DEVICE), run("cpu"))


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM, nn.RNN])
def test_recurrent_layers_take_packed_sequences(kind):
    torch.manual_seed(0)
    layer, x = kind(3, 4, bidirectional=True), torch.randn(4, 2, 3)

    def run(device):
        moved = copy.deepcopy(layer).to(device)
        packed = nn.utils.rnn.pack_padded_sequence(x.to(device), [2, 4], enforce_sorted=False)
        output = nn.utils.rnn.pad_packed_sequence(moved(packed)[0])[0]
        gradients = torch.autograd.grad(output.sin().sum(), list(moved.parameters()))
        return [part.cpu() for part in (output, *gradients)]

    torch.testing.assert_close(run(DEVICE), run("cpu"))


def test_a_transformer_evaluates_a_padded_batch():
    torch.manual_seed(0)
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 2).eval()
    x, padding = torch.randn(2, 5, 8), torch.arange(5) >= torch.tensor([[5], [3]])
    expected = model(x, src_key_padding_mask=padding)
    with torch.no_grad():
        actual = model.to(DEVICE)(x.to(DEVICE), src_key_padding_mask=padding.to(DEVICE))
    torch.testing.assert_close(actual.cpu(), expected)


def test_a_missing_op_runs_on_the_cpu_with_one_warning(monkeypatch):
    monkeypatch.setattr(_strict, "_announced", set())
    matrix = torch.tensor([[2.0, 1.0], [1.0, 2.0]], device=DEVICE)
    with pytest.raises(NotImplementedError, match=r"aten\._linalg_eigh"):
        torch.linalg.eigvalsh(matrix)
    winesap.torch.set_strict(False)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        results = [torch.linalg.eigvalsh(matrix) for _ in range(2)]
    assert [x.category for x in seen] == [winesap.torch.FallbackWarning]
    assert "aten._linalg_eigh" in str(seen[0].message)
    assert results[1].device == matrix.device
    assert results[1].tolist() == pytest.approx([1, 3])


@pytest.mark.filterwarnings("ignore::winesap.torch.FallbackWarning")
def test_complex_numbers_are_held_and_computed_on_the_cpu():
    winesap.torch.set_strict(False)

    def run(device):
        x = torch.arange(8.0, device=device).sin().requires_grad_()
        spectrum = torch.fft.rfft(x)[1:] * torch.view_as_complex(x.view(4, 2)).conj()
        loss = spectrum.abs().sum() + spectrum.conj().imag.sum()
        return [part.cpu() for part in (spectrum, loss, *torch.autograd.grad(loss, x))]

    torch.testing.assert_close(run(DEVICE), run("cpu"))


def test_a_storage_can_be_made_on_the_device():
    storage = torch.UntypedStorage([1, 2, 3], device=DEVICE)
    assert (storage.device.type, storage.cpu().tolist()) == (DEVICE, [1, 2, 3])


@pytest.mark.parametrize(
    ("mistake", "kind", "message"),
    [
        (lambda x: x + torch.ones(3), RuntimeError, "same device"),
        (lambda x: x + x[:2], RuntimeError, "size of tensor a"),
        (lambda x: torch._foreach_add_([x.long()], 0.5), RuntimeError, "can't be cast"),
        (lambda x: x.to(torch.float8_e5m2), TypeError, "no torch.float8_e5m2"),
        (lambda x: x.untyped_storage().resize_(0), NotImplementedError, "cannot be resized"),
        (lambda x: x.to("winesap:1"), RuntimeError, "one winesap device"),
        (lambda x: x[torch.tensor([3])].tolist(), IndexError, "out of range"),
        (lambda x: x.gather(0, -x.long()).tolist(), IndexError, "out of range"),
    ],
)
def test_a_mistake_raises_and_loses_nothing(mistake, kind, message):
    x = torch.arange(3.0, device=DEVICE)
    with pytest.raises(kind, match=message):
        mistake(x)
    assert (x + 1).tolist() == [1, 2, 3]


def test_work_that_fails_leaves_older_tensors_as_they_were():
    kept = torch.ones(3).to(DEVICE)
    kept += 1
    huge = torch.ones(2**45, device=DEVICE)
    with pytest.raises(MemoryError):
        winesap.torch.synchronize()
    assert kept.tolist() == [1, 1, 1]
    with pytest.raises(RuntimeError, match="the work that computed it failed"):
        huge.sum()


def test_threads_share_the_device():
    def count(step):
        total = torch.zeros((), device=DEVICE)
        return [total.add_(step).item() for _ in range(50)][-1]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(count, (1, 2, 3))) == [50, 100, 150]


def test_remainders_of_large_quotients_are_exact():
    a, b = torch.tensor([1000.1, -1e8, 1e10, 1]), torch.tensor([0.1, 7, -7, 0.1])
    for function in (torch.remainder, torch.fmod, torch.floor_divide):
        assert function(a.to(DEVICE), b.to(DEVICE)).tolist() == function(a, b).tolist()


def test_scattered_sums_and_means_of_float16_are_taken_in_float32():
    places = torch.zeros(4096, dtype=torch.int64, device=DEVICE)
    blank = torch.zeros(1, dtype=torch.float16, device=DEVICE)
    ones = torch.ones(4096, dtype=torch.float16, device=DEVICE)
    assert blank.index_add(0, places, ones).item() == 4096
    assert blank.scatter_reduce(0, places, 32 * ones, "mean", include_self=False).item() == 32
