"""What device-neutral code, and code that was written for CUDA, asks of a device."""

import gc
import json
import threading
import time

import pytest
import torch
import winesap as ws
import winesap.torch
from torch import nn
from torch.profiler import ProfilerActivity, profile, record_function

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"
MIB = 2**20


def poll(event):
    event.record()
    assert event.query()


WAITS = {
    "accelerator": torch.accelerator.synchronize,
    "named device": lambda: torch.accelerator.synchronize(DEVICE),
    "current stream": lambda: torch.accelerator.current_stream().synchronize(),
    "new stream": lambda: torch.Stream().synchronize(),
    "event": lambda: torch.Stream(DEVICE).record_event().synchronize(),
    "polled event": lambda: poll(torch.Event()),
    "timed event": lambda: torch.winesap.Event(True).record(),
}


@pytest.mark.parametrize("wait", WAITS)
def test_a_wait_runs_the_work_and_raises_its_errors(wait):
    x = torch.ones(3).to(DEVICE)
    with ws.profile() as ran:
        doubled = x * 2
        WAITS[wait]()
    assert len(ran.kernels) == 1
    spoiled = doubled[torch.tensor([3])]
    with pytest.raises(IndexError, match="out of range"):
        WAITS[wait]()
    del spoiled


def test_ordering_streams_and_emptying_the_cache_leave_a_step_whole():
    x, side = torch.ones(3).to(DEVICE), torch.winesap.Stream()
    with ws.profile() as ran:
        side.wait_stream(torch.winesap.current_stream())
        with torch.winesap.stream(side):
            y = x * 2
            y.record_stream(side)
        side.record_event().wait()
        torch.winesap.current_stream().wait_event(side.record_event())
        torch.accelerator.empty_cache()
    assert not ran.kernels
    assert y.tolist() == [2, 2, 2]


def test_each_thread_selects_its_stream():
    first, side, seen = torch.winesap.default_stream(), torch.Stream(), []
    assert isinstance(side, torch.Stream)
    assert side != first == torch.accelerator.current_stream()
    with side:
        assert torch.accelerator.current_stream() == torch.winesap.current_stream() == side
        thread = threading.Thread(target=lambda: seen.append(torch.winesap.current_stream()))
        thread.start()
        thread.join()
        torch.accelerator.set_stream(first)
        assert torch.winesap.current_stream() == first
    assert seen == [first] == [torch.winesap.current_stream()]
    assert type(torch.Stream("cpu")) is torch.Stream


def test_events_enclose_the_time_of_the_kernels_even_for_a_dropped_result():
    x = torch.ones(64, 64).to(DEVICE)
    start, end = (torch.Event(enable_timing=True) for _ in "ab")
    with pytest.raises(ValueError, match="record both"):
        start.elapsed_time(end)
    before = time.perf_counter()
    start.record()
    with ws.profile() as ran:
        x @ x
        end.record()
    whole = time.perf_counter() - before
    assert 0 < sum(x.seconds for x in ran.kernels) <= start.elapsed_time(end) / 1000 <= whole
    with pytest.raises(ValueError, match="enable_timing"):
        start.elapsed_time(torch.Event())


@pytest.mark.parametrize("calls", [torch.accelerator, torch.winesap])
def test_the_memory_calls_follow_a_tensor_and_the_cache(calls):
    gc.collect()
    held = calls.memory_allocated()
    calls.empty_cache()
    calls.reset_peak_memory_stats()
    reserved = calls.memory_reserved()
    x = torch.ones(12 * MIB).to(DEVICE)
    assert calls.memory_allocated() == calls.memory_stats()["allocated_bytes.all.current"]
    assert calls.memory_reserved() >= calls.memory_allocated() == held + x.nbytes
    del x
    assert calls.memory_allocated() == held
    assert calls.memory_reserved() >= held + 48 * MIB
    calls.empty_cache()
    assert calls.memory_reserved() <= reserved
    assert calls.max_memory_reserved() >= calls.max_memory_allocated() == held + 48 * MIB
    calls.reset_peak_memory_stats()
    assert calls.max_memory_reserved() == calls.memory_reserved()


def test_the_free_memory_is_what_a_limit_leaves(device):
    properties = torch.winesap.get_device_properties(0)
    assert properties.total_memory == device.memory_bytes
    assert properties.multi_processor_count >= 1
    assert device.name in properties.name
    assert "reserved" in torch.winesap.memory_summary()
    torch.winesap.set_per_process_memory_fraction(1 / 16)
    try:
        free, total = torch.accelerator.get_memory_info()
        assert (free, total) == torch.winesap.mem_get_info()
        assert free + torch.winesap.memory_allocated() == total // 16
        with pytest.raises(torch.OutOfMemoryError) as caught:
            torch.arange(total // 64, device=DEVICE).cpu()
        assert isinstance(caught.value, torch.winesap.OutOfMemoryError)
    finally:
        torch.winesap.set_per_process_memory_fraction(0)


def test_the_device_tells_its_dtypes(device):
    dtypes = torch.accelerator.get_device_capability.__wrapped__()["supported_dtypes"]
    assert torch.winesap.is_bf16_supported()
    assert {torch.bfloat16, torch.int64} <= dtypes
    assert (torch.float64 in dtypes) == (device.kind == "cpu")


@pytest.mark.parametrize(
    "make",
    [
        lambda **pin: torch.empty(2, **pin).fill_(3),
        lambda **pin: torch.zeros(2, 3, dtype=torch.int64, **pin),
        lambda **pin: torch.tensor([1.0, 2.0], **pin),
        lambda **pin: torch.arange(4, **pin),
        lambda **pin: torch.ones_like(torch.zeros(2, device=DEVICE), device="cpu", **pin),
        lambda **pin: torch.zeros(1).new_full((2,), 7, **pin),
        lambda **pin: torch.ones(2).pin_memory() if pin else torch.ones(2),
    ],
)
def test_pinned_tensors_are_made_and_uploaded(make):
    pinned, plain = make(pin_memory=True), make()
    assert [x.is_pinned() for x in (pinned, pinned[1:], plain)] == [True, True, False]
    assert pinned.pin_memory() is pinned
    uploaded = pinned.to(DEVICE, non_blocking=True)
    pinned.zero_()
    assert uploaded.tolist() == plain.tolist()
    assert not uploaded.is_pinned()


def test_the_profiler_shows_the_kernels_in_its_table_and_trace(tmp_path):
    x = torch.ones(64, 64).to(DEVICE)
    with ws.profile() as own, profile(acc_events=True) as found:
        with record_function("reading"):
            (x @ x).cpu()
        x.exp()
    rows = {row.key: row for row in found.key_averages()}
    assert len(own.kernels) == 2
    for kernel in own.kernels:
        microseconds = pytest.approx(kernel.seconds * 1e6, abs=0.01)
        assert rows[kernel.name].self_device_time_total == microseconds
    assert 0 < rows["reading"].device_time_total < rows["reading"].cpu_time_total
    assert "Self WINESAP time total" in found.key_averages().table("self_device_time_total")
    found.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    kernels = [x for x in events if x.get("cat") == "kernel"]
    reading = next(x for x in events if x["name"] == "reading")
    assert {x["name"] for x in kernels} == {x.name for x in own.kernels}
    assert reading["ts"] < kernels[0]["ts"] < reading["ts"] + reading["dur"] < kernels[1]["ts"]


@pytest.mark.parametrize("activity", [ProfilerActivity.CPU, ProfilerActivity.PrivateUse1])
def test_the_profiler_follows_its_schedule_and_activities(activity):
    x, schedule = torch.ones(3).to(DEVICE), torch.profiler.schedule(wait=1, warmup=1, active=2)
    with profile(activities=[activity], schedule=schedule, acc_events=True) as found:
        for _ in range(5):
            x.exp().cpu()
            found.step()
    kernels = [x for x in found.events() if x.device_type != torch.autograd.DeviceType.CPU]
    assert len(kernels) == (0 if activity == ProfilerActivity.CPU else 2)


@pytest.mark.parametrize(
    "moves", [[DEVICE], [DEVICE, "cpu"], [DEVICE, torch.float16, torch.float32]]
)
def test_lazy_modules_move_before_their_first_pass(moves):
    model = nn.Sequential(nn.LazyLinear(3), nn.LazyBatchNorm1d())
    for move in moves:
        model.to(move)
    place, x = "cpu" if "cpu" in moves else DEVICE, torch.arange(8.0).view(4, 2).sin()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    output = model(x.to(place))
    assert {tensor.device.type for tensor in model.state_dict().values()} == {place}
    twin = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))
    twin.load_state_dict(model.state_dict())
    torch.testing.assert_close(output.cpu(), twin(x))
    output.sum().backward()
    optimizer.step()
    assert model[1].bias.tolist() == pytest.approx([-0.4] * 3)


@pytest.mark.parametrize(
    "make", [lambda: nn.LazyLinear(3, device=DEVICE), lambda: nn.LazyLinear(3).winesap()]
)
def test_a_lazy_module_is_made_and_loaded_on_the_device(make):
    trained, lazy = nn.Linear(2, 3), make()
    lazy.load_state_dict(trained.state_dict())
    assert (lazy.weight.device.type, lazy.weight.tolist()) == (DEVICE, trained.weight.tolist())


@pytest.mark.parametrize("source", ["cpu", DEVICE])
@pytest.mark.parametrize("target", ["cpu", DEVICE])
@pytest.mark.parametrize("kind", [nn.Parameter, torch.clone])
def test_data_is_assigned_in_every_direction(source, target, kind):
    x = kind(torch.ones(2, device=target))
    data = torch.arange(6.0, device=source).half().view(2, 3).t()
    x.data = data
    assert (x.device, x.dtype, x.stride()) == (data.device, data.dtype, data.stride())
    data += 1
    x.requires_grad_().square().sum().backward()
    assert x.grad.device == data.device
    assert x.grad.tolist() == [[2, 8], [4, 10], [6, 12]]


@pytest.mark.parametrize("place", ["cpu", DEVICE])
def test_data_parallel_leaves_a_module_where_it_is(place, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    layer, x = nn.Linear(2, 1, device=place), torch.ones(3, 2, device=place)
    result = nn.DataParallel(layer)(x)
    assert result.device.type == layer.weight.device.type == place
    torch.testing.assert_close(result, layer(x))
