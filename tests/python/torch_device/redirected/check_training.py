"""What a training script for CUDA or MPS asks of PyTorch, beside tensors."""

import functools
import io
import sys
import zipfile

import pytest
import torch
from checking import is_here, plain_name
from torch import nn
from torch.utils.checkpoint import checkpoint

pytestmark = [
    pytest.mark.usefixtures("torch_device", "no_aliases"),
    pytest.mark.filterwarnings("ignore::FutureWarning", "error::UserWarning"),
]

AUTOCASTS = [
    (lambda: torch.autocast("cuda"), torch.float16),
    (lambda: torch.autocast("mps"), torch.float16),
    (lambda: torch.amp.autocast(device_type="cuda", dtype=torch.bfloat16), torch.bfloat16),
    (lambda: torch.autocast(torch.device("cuda").type, torch.bfloat16), torch.bfloat16),
    (torch.cuda.amp.autocast, torch.float16),
    (lambda: torch.cuda.amp.autocast(dtype=torch.bfloat16), torch.bfloat16),
]


def test_autocast_applies_in_all_its_spellings():
    x = torch.ones(2, 2).cuda()
    for autocast, dtype in AUTOCASTS:
        with autocast():
            assert (x @ x).dtype is dtype is torch.get_autocast_gpu_dtype()
            assert torch.is_autocast_enabled() and torch.get_autocast_dtype("cuda") is dtype
            with torch.cuda.amp.autocast(enabled=False):
                assert (x @ x).dtype is torch.float32
        assert autocast()(torch.matmul)(x, x).dtype is dtype and not torch.is_autocast_enabled()


def test_a_custom_function_gets_its_inputs_cast():
    class Square(torch.autograd.Function):
        @staticmethod
        @torch.cuda.amp.custom_fwd(cast_inputs=torch.float32)
        def forward(ctx, x):
            return x @ x

    with torch.autocast("cuda"):
        assert Square.apply(torch.ones(2, 2).cuda().half()).dtype is torch.float32


@pytest.mark.parametrize("fused", [False, True])
def test_a_scaler_scales_and_skips(fused):
    makers = [torch.cuda.amp.GradScaler, torch.amp.GradScaler, lambda: torch.GradScaler("mps")]
    for scaler in (make() for make in makers):
        weight = nn.Parameter(torch.ones(2, device="cuda"))
        optimizer = torch.optim.AdamW([weight], lr=0.5, weight_decay=0, fused=fused)
        for factor in (float("inf"), 1.0):
            optimizer.zero_grad()
            scaler.scale(weight.sum() * factor).backward()
            scaler.step(optimizer)
            scaler.update()
        assert scaler.get_scale() == 2**15 and weight.tolist() == pytest.approx([0.5, 0.5])
        scaler.update(torch.tensor(4.0, device="cuda"))
        assert scaler.get_scale() == 4


def saved_on(location):
    """A file as PyTorch writes it for a tensor on that device."""
    plain, tagged = io.BytesIO(), io.BytesIO()
    torch.save(torch.arange(3.0), plain)
    tag = b"X" + len(location).to_bytes(4, "little") + location.encode()
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(tagged, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"X\x03\x00\x00\x00cpu", tag))
    return io.BytesIO(tagged.getvalue())


def test_checkpoints_load_from_and_to_every_name():
    loaded = [torch.load(saved_on(location)) for location in ("cuda:0", "cuda:5", "mps", "mps:0")]
    maps = ["cuda", "mps", torch.device("cuda:1"), {"cpu": "cuda:1"}, lambda x, tag: x.cuda(1)]
    loaded += [torch.load(saved_on("cpu"), map_location=x) for x in maps]
    assert all(is_here(x) and x.tolist() == [0, 1, 2] for x in loaded)
    file = io.BytesIO()
    torch.save(loaded[0], file)
    for saved in (io.BytesIO(file.getvalue()), saved_on("cuda:0")):
        assert torch.load(saved, map_location={"cuda:0": "cpu"}).is_cpu


@pytest.mark.parametrize("name", ["cuda", "mps"])
def test_the_random_state_is_the_devices(name):
    module = getattr(torch, name)
    module.manual_seed(3)
    state, first = module.get_rng_state(name), torch.rand(4, device=name)
    module.set_rng_state(state)
    with torch.random.fork_rng():
        assert torch.equal(first, torch.rand(4, device=name))
    assert torch.equal(first, torch.rand(4, device=name))
    assert not torch.equal(first, torch.rand(4, device=name))


def test_checkpointing_draws_the_same_mask_again():
    x = torch.ones(64, device="cuda", requires_grad=True)
    with torch.autocast("cuda"):
        y = checkpoint(lambda x: nn.functional.dropout(x * x), x, use_reentrant=False)
    y.sum().backward()
    assert torch.equal(2 * y, x.grad)


def test_data_parallel_runs_on_the_one_device():
    layer, x = nn.Linear(2, 1), torch.ones(4, 2)
    expected = layer(x).detach()
    for ids in (None, [0, 1]):
        wrapped = nn.DataParallel(layer, device_ids=ids)
        results = [wrapped(x), wrapped(input=x.cuda()), nn.parallel.data_parallel(layer, x, ids)]
        for result in results:
            assert is_here(result) and torch.allclose(result.cpu(), expected)
    assert list(wrapped.state_dict()) == ["module.weight", "module.bias"]


def test_settings_and_markers_for_cuda_are_accepted():
    x = torch.ones(1, 1, 4, 8, device="cuda")
    torch.cuda.set_device(1)
    torch.cuda.nvtx.range_push("step")
    with (
        torch.cuda.device_of(x),
        torch.cuda.device(1),
        torch.cuda.nvtx.range("attention"),
        torch.backends.cudnn.flags(benchmark=True),
        torch.backends.cuda.sdp_kernel(enable_math=False),
    ):
        y = nn.functional.scaled_dot_product_attention(x, x, x)
    torch.cuda.nvtx.range_pop()
    torch.cuda.synchronize(1)
    torch.mps.synchronize()
    assert torch.equal(x, y) and torch.cuda.make_graphed_callables(torch.relu, (x,)) is torch.relu
    assert torch.cuda.memory_allocated("cuda:1") == torch.mps.current_allocated_memory() > 0
    assert torch.has_mps and torch.backends.mps.get_name() == torch.cuda.get_device_name(1)
    assert torch.cuda.get_device_capability() >= (8, 0) and torch.cuda.is_bf16_supported()


def test_generators_events_and_streams_are_the_devices():
    makers = [lambda: torch.Generator("cuda:1"), lambda: torch.Generator(device="mps")]
    a, b = (torch.rand(4, device="cuda", generator=make().manual_seed(1)) for make in makers)
    assert torch.equal(a, b) and torch.Generator(a.device).device.type == "cuda"
    for event in (torch.cuda.Event, torch.mps.Event, functools.partial(torch.Event, "cuda")):
        start, end = event(enable_timing=True), event(enable_timing=True)
        start.record()
        end.record()
        assert start.elapsed_time(end) > 0
    for select in (torch.cuda.stream, torch.cuda.StreamContext):
        stream = torch.cuda.Stream(device="cuda:1")
        with select(stream):
            assert torch.cuda.current_stream(1) == stream
            x = torch.ones(2).pin_memory().cuda(non_blocking=True)
        torch.cuda.current_stream().wait_stream(stream)
        x.record_stream(torch.cuda.current_stream())
        assert x.tolist() == [1, 1] and torch.cuda.current_stream() != stream


def test_a_loader_pins_its_batches():
    (batch,) = torch.utils.data.DataLoader(torch.ones(2, 1), 2, pin_memory=True)
    assert batch.is_pinned() and is_here(batch.cuda())


def test_the_memory_is_the_devices():
    torch.cuda.empty_cache()
    properties, (free, total) = torch.cuda.get_device_properties(1), torch.cuda.mem_get_info()
    assert 0 < free <= total == properties.total_memory == torch.mps.recommended_max_memory()
    assert (properties.major, properties.minor) == torch.cuda.get_device_capability()
    with pytest.raises(torch.cuda.OutOfMemoryError) as caught:
        torch.cuda.set_per_process_memory_fraction(2**20 / total)
        try:
            torch.arange(2**22, device="cuda").cpu()
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0)
    assert isinstance(caught.value, torch.OutOfMemoryError)


def test_the_submodules_of_cuda_keep_their_own_members():
    x, memory = torch.ones(2).cuda(), torch.cuda.memory
    memory._record_memory_history(max_entries=10)
    memory._set_allocator_settings("expandable_segments:True")
    assert memory.memory_allocated("cuda:1") == torch.cuda.memory_allocated() >= x.nbytes
    torch.cuda.random.manual_seed(5)
    assert torch.cuda.initial_seed() == 5 and isinstance(memory.MemPool, type)


def test_cuda_time_is_the_devices():
    x, kinds = torch.ones(64, 64).cuda(), torch.profiler.ProfilerActivity
    with torch.profiler.profile(activities=[kinds.CPU, kinds.CUDA], acc_events=True) as profile:
        (x @ x).cpu()
    assert sum(event.device_time_total for event in profile.key_averages()) > 0
    assert "aten::mm" in profile.key_averages().table(sort_by="cuda_time_total")


def test_a_script_may_hide_cuda_from_itself(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert not torch.cuda.is_available() and torch.cuda.device_count() == 0
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    assert torch.cuda.is_available() and torch.cuda.device_count() == 1


def test_a_usual_op_runs_no_python_code_of_the_redirection():
    x, files = torch.ones(2).cuda(), set()
    device = x.device
    sys.setprofile(lambda frame, event, detail: files.add(frame.f_code.co_filename))
    try:
        (torch.zeros(2, device=device) + x.new_ones(2) * x.to(device).to(torch.half)).to("cpu")
    finally:
        sys.setprofile(None)
    assert files and not [file for file in files if "_redirect" in file]


class WrittenForCuda(nn.Module):
    def __init__(self):
        super().__init__()
        self.device = torch.device("cuda")
        self.kind, self.tensor_type = self.device.type, torch.cuda.FloatTensor

    def forward(self, x):
        assert x.is_cuda and not x.is_mps and torch.cuda.is_available()
        assert x.device.type in {"cuda"} and self.device.type == self.kind == "cuda"
        assert "cuda" in str(x.device) and torch.cuda.get_device_properties(0).major >= 8
        torch.cuda.nvtx.range_push("forward")
        with torch.cuda.device(x.device), torch.autocast(self.kind):
            y = x @ torch.ones(2, 2, device="cuda")
            with torch.cuda.amp.autocast(enabled=False):
                z = x @ torch.ones(2, 2).cuda()
        return y, z + torch.arange(2).to("cuda:1").type(self.tensor_type)


def test_compiled_code_gets_the_same_answers_in_one_graph():
    model, x = WrittenForCuda(), torch.ones(2, 2).cuda()
    results = torch.compile(model, backend=plain_name(), fullgraph=True)(x)
    torch.testing.assert_close(results, model(x))
    assert [x.dtype for x in results] == [torch.float16, torch.float32]


def test_compiled_code_leaves_the_graph_for_what_must_happen_at_run_time():
    def draw(x):
        torch.cuda.manual_seed(1)
        y = x + torch.cuda.FloatTensor([1, 2])
        torch.cuda.synchronize()
        return y * 2

    torch.cuda.manual_seed(0)
    assert torch.compile(draw, backend=plain_name())(torch.ones(2).cuda()).tolist() == [4, 6]
    assert torch.cuda.initial_seed() == 1
