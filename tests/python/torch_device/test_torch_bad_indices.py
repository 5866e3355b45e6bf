"""On the winesap device, a bad index or label changes no tensor that was there before."""

import copy

import pytest
import torch
import winesap.torch
from torch import nn
from torch.nn import functional
from winesap.torch._device import optimizers

from processes import run_alone

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"
GOOD, BAD_LABEL, BAD_SYMBOL = ([0, 3], [1, 2]), ([0, 3], [1, 3]), ([4, 3], [1, 2])


def on_device(values):
    return torch.tensor(values, device=DEVICE)


class Functional(torch.optim.Optimizer):
    """Replaces its state and its parameters' data, and counts in Python."""

    def __init__(self, parameters):
        super().__init__(parameters, {"steps": 0})

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        group["steps"] += 1
        for x in group["params"]:
            self.state[x]["total"] = self.state[x].get("total", 0) + x.grad
            x.data = x - self.state[x]["total"] / group["steps"]


OPTIMIZERS = {
    "SGD": lambda x: torch.optim.SGD(x, 0.1, momentum=0.9, weight_decay=0.1),
    "AdamW": lambda x: torch.optim.AdamW(x, 0.1),
    "fused Adam": lambda x: torch.optim.Adam(x, 0.1, fused=True),
    "Adamax": lambda x: torch.optim.Adamax(x, 0.1),
    "NAdam": lambda x: torch.optim.NAdam(x, 0.1),
    # It reads norms in the middle of its step.
    "Adafactor": lambda x: torch.optim.Adafactor(x, 0.1, weight_decay=0.1),
    "functional": Functional,
}


class Training:
    def __init__(self, name, device=DEVICE):
        torch.manual_seed(0)
        self.model = nn.Sequential(nn.Embedding(4, 2), nn.Linear(2, 3)).to(device)
        # Its gradient owes nothing to the batch.
        self.model.spare = nn.Parameter(torch.ones(1, device=device))
        self.optimizer = OPTIMIZERS[name](self.model.parameters())
        self.forward, self.device = self.model, device

    def loss(self, batch):
        symbols, labels = (torch.tensor(x, device=self.device) for x in batch)
        return functional.cross_entropy(self.forward(symbols), labels) + self.model.spare.sum()

    def backward(self, batch):
        loss = self.loss(batch)
        loss.backward()
        return loss

    def step(self, batch):
        self.optimizer.zero_grad()
        loss = self.backward(batch)
        self.optimizer.step()
        return loss

    def state(self):
        saved = self.optimizer.state_dict()
        counts = [group.get("steps", 0) for group in saved["param_groups"]]
        return copy.deepcopy([self.model.state_dict(), saved["state"], counts])


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


ON_THE_HOST = ("Adamax", "NAdam", "Adafactor", "functional")


@pytest.mark.parametrize(
    "name",
    [pytest.param(x, marks=pytest.mark.slow_on_gpu) if x in ON_THE_HOST else x for x in OPTIMIZERS],
)
def test_a_bad_step_changes_no_parameter_and_no_state(name):
    training, reference = Training(name), Training(name, "cpu")
    # The first step makes the state, and the later ones are replayed.
    for bad in (BAD_LABEL, BAD_SYMBOL, BAD_LABEL):
        before = training.state()
        with pytest.raises(IndexError):
            training.step(bad).item()
        assert_same(training.state(), before)
        training.step(GOOD)
        reference.step(GOOD)
    torch.testing.assert_close(training.state(), reference.state(), check_device=False)


@pytest.mark.parametrize("compiled", [False, True])
def test_good_steps_train_while_the_error_waits_for_its_read(compiled):
    training, reference = Training("AdamW"), Training("AdamW", "cpu")
    if compiled:
        training.forward = torch.compile(training.model, backend="winesap")
    total = torch.zeros((), device=DEVICE)
    for batch in (GOOD, BAD_SYMBOL, GOOD, BAD_LABEL, GOOD):
        total += training.step(batch).detach()
    expected = sum(reference.step(GOOD).item() for _ in range(3))
    with pytest.raises(IndexError):
        winesap.torch.synchronize()
    torch.testing.assert_close(training.state(), reference.state(), check_device=False)
    assert total.item() == pytest.approx(expected)


def test_late_steps_wait_for_nothing_and_are_counted_right_in_the_end(device):
    training = Training("AdamW")
    training.step(GOOD)
    training.state()
    count = training.optimizer.state[training.model.spare]["step"]
    for state in training.optimizer.state.values():
        state["step"].fill_(1000)
    for batch in (BAD_LABEL, GOOD, BAD_LABEL, GOOD):
        training.step(batch)
    assert len(optimizers._unsettled) == (1 if device.kind == "cpu" else 4)
    with pytest.raises(IndexError):
        training.model.spare.tolist()
    assert count == 1002


@pytest.mark.parametrize("name", ["AdamW", "Adamax"])
def test_steps_that_are_queued_behind_a_skipped_one_have_the_right_bias_correction(name):
    training, reference = Training(name), Training(name, "cpu")
    for one in (training, reference):
        one.step(GOOD)
        # Here a count that is one too high changes Adam's update by 1%.
        for state in one.optimizer.state.values():
            state["step"].fill_(40)
    for batch in (GOOD, BAD_LABEL, GOOD, BAD_SYMBOL, GOOD, GOOD):
        training.step(batch)
        if batch is GOOD:
            reference.step(batch)
    with pytest.raises(IndexError):
        winesap.torch.synchronize()
    torch.testing.assert_close(training.state(), reference.state(), check_device=False)


def test_what_a_hook_changes_in_a_skipped_step_of_adam_is_taken_back():
    training = Training("AdamW")
    group = training.optimizer.param_groups[0]
    training.step(GOOD)
    training.step(GOOD)
    rate = group["lr"]
    training.optimizer.register_step_pre_hook(lambda *_: group.update(lr=group["lr"] / 2))
    with pytest.raises(IndexError):
        training.step(BAD_LABEL).item()
    assert group["lr"] == rate


def test_a_parameter_that_sat_out_a_skipped_step_keeps_its_count():
    training, reference = Training("AdamW"), Training("AdamW", "cpu")
    for batch in (GOOD, GOOD, BAD_LABEL, GOOD, GOOD):
        training.model.spare.requires_grad_(batch is GOOD)
        training.step(batch)
        if batch is GOOD:
            reference.step(batch)
    with pytest.raises(IndexError):
        winesap.torch.synchronize()
    torch.testing.assert_close(training.state(), reference.state(), check_device=False)


def test_a_bad_part_of_an_accumulated_gradient_stops_the_step():
    training = Training("SGD")
    training.step(GOOD)
    before = training.state()
    training.optimizer.zero_grad(set_to_none=False)
    for batch in (GOOD, BAD_LABEL):
        loss = training.backward(batch)
    with pytest.raises(IndexError):
        loss.item()
    training.optimizer.step()
    with pytest.raises(IndexError):
        winesap.torch.synchronize()
    assert_same(training.state(), before)
    training.optimizer.zero_grad(set_to_none=False)
    training.backward(GOOD)
    training.optimizer.step()
    assert training.model.spare.item() < before[0]["spare"].item()


def test_a_closure_that_meets_a_bad_label_changes_nothing():
    training = Training("AdamW")
    training.step(GOOD)
    before = training.state()
    training.optimizer.zero_grad()
    with pytest.raises(IndexError):
        training.optimizer.step(lambda: training.backward(BAD_LABEL)).item()
    assert_same(training.state(), before)


def test_a_loss_scaler_goes_on_after_a_bad_step():
    training, reference = Training("SGD"), Training("SGD", "cpu")
    scaler = torch.amp.GradScaler(DEVICE, init_scale=8.0)

    def step(batch):
        training.optimizer.zero_grad()
        scaler.scale(training.loss(batch)).backward()
        scaler.step(training.optimizer)
        scaler.update()

    with pytest.raises(IndexError):
        step(BAD_LABEL)
    step(GOOD)
    reference.step(GOOD)
    torch.testing.assert_close(training.state(), reference.state(), check_device=False)


WRITES = {
    "index_put": lambda x, index: x.__setitem__(index, 9.0),
    "through a view": lambda x, index: x[1:].index_add_(0, index, x[:2].clone()),
    "scatter": lambda x, index: x.scatter_(0, index, 9.0),
    "a bad operand": lambda x, index: x[:2].add_(x[index]),
    "out": lambda x, index: torch.index_select(x + 1, 0, index, out=x[:2]),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_target_keeps_its_value_and_the_skipped_write_raises_once(name):
    other = torch.zeros(1, device=DEVICE)
    for turn in range(3):
        x = torch.arange(3.0, device=DEVICE)
        x += 1
        WRITES[name](x, on_device([1, 5]))
        x *= 2
        # Enough for the tape to be recorded.
        for _ in range(12):
            other += 1
        assert other.item() == 12 * (turn + 1)
        with pytest.raises(IndexError):
            x.tolist()
        assert x.tolist() == [2, 4, 6]


def test_every_read_of_a_value_from_a_bad_index_raises_until_it_is_overwritten():
    bad = torch.ones(1, 3, device=DEVICE)[:, on_device([0, 3])]
    # This copies into a temporary.
    doubled = functional.pad(bad, (1, 1), "circular") * 2
    for read in (bad.tolist, bad.cpu, bad.add_(1).sum().item, doubled.tolist, doubled.tolist):
        with pytest.raises(IndexError):
            read()
    assert bad.zero_().tolist() == [[0, 0]]


def gradient_of(function):
    leaf = torch.ones(3, device=DEVICE, requires_grad=True)
    function(leaf).sum().backward()
    return leaf.grad


# PyTorch computes these by writes into new tensors. Each takes a good tensor and a bad index.
BUILT_IN_PLACE = {
    "one_hot": lambda x, index: functional.one_hot(index, 3),
    "structured": lambda x, index: functional.elu(x[index]),
    "out": lambda x, index: torch.index_select(x, 0, index, out=x.new_empty(2)),
    "loss": lambda x, index: functional.binary_cross_entropy_with_logits(x[:2], x[index]),
    "padding": lambda x, index: functional.pad(x[None, index], (1, 1), "circular"),
    "sequences": lambda x, index: nn.utils.rnn.pad_sequence([x, x[index]]),
    "product": lambda x, index: x.scatter_reduce(0, index, x, "prod"),
    "gradient of an index": lambda x, index: gradient_of(lambda leaf: leaf[index]),
    "gradient of a gather": lambda x, index: gradient_of(lambda leaf: leaf.gather(0, index)),
}


@pytest.mark.parametrize("name", BUILT_IN_PLACE)
def test_an_unfinished_result_is_never_read(name):
    result = BUILT_IN_PLACE[name](torch.ones(3, device=DEVICE), on_device([1, 5]))
    for _ in range(2):
        with pytest.raises(IndexError):
            result.tolist()


def test_a_target_that_began_empty_keeps_what_it_was_given():
    x = torch.empty(2, device=DEVICE).fill_(1)
    x.copy_(x[on_device([1, 5])])
    with pytest.raises(IndexError):
        x.tolist()
    assert x.tolist() == [1, 1]


KEPT = []


def leave_a_write_on_the_tape():
    KEPT.append(torch.zeros(3, device=DEVICE).index_fill_(0, on_device([5]), 9))


def test_a_bad_write_that_never_started_is_reported_at_exit(device):
    assert run_alone(leave_a_write_on_the_tape, device).count("index 5 is out of range") == 1


def test_unpooling_stays_in_its_channel():
    with pytest.raises(IndexError):
        functional.max_unpool1d(on_device([[1.0], [2.0]]), on_device([[2], [0]]), 2).tolist()


@pytest.mark.skipif(not hasattr(functional, "linear_cross_entropy"), reason="an older PyTorch")
@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_a_chunked_loss_of_a_bad_label_raises_at_every_read(reduction):
    options = nn.LinearCrossEntropyOptions(batch_chunk_size=1)
    features, weight = torch.ones(2, 2, device=DEVICE), torch.ones(3, 2, device=DEVICE)
    loss = functional.linear_cross_entropy(
        features, weight, on_device([1, 3]), reduction=reduction, options=options
    )
    for _ in range(3):
        with pytest.raises(IndexError):
            loss.tolist()
