"""What a script for CUDA or MPS does with a device's name. It never spells the true one."""

import copy
import io
import json
import pickle

import pytest
import torch
import yaml
from checking import is_here, plain_name, run_as
from torch import nn
from winesap.errors import UsageError

pytestmark = pytest.mark.usefixtures("torch_device", "no_aliases")
NAMES = ["cuda", "cuda:0", "cuda:3", "mps", "mps:0", 0, 2]


def test_every_name_means_the_device_wherever_one_is_taken():
    host = torch.ones(2)
    for device in [*NAMES, *map(torch.device, NAMES), torch.device("cuda", 1)]:
        bound = host.to
        made = [
            *(host.to(device), host.to(device=device), bound(device, torch.half)),
            *(torch.zeros(2, device=device), torch.tensor([1], device=device)),
            *(torch.as_tensor(host, device=device), torch.asarray([1], device=device)),
            *(torch.ones_like(host, device=device), torch.randint(3, [2], device=device)),
            *(host.new_zeros(2, device=device), host.new_tensor([1], device=device)),
            *(torch.fft.fftfreq(4, device=device), torch.normal(0, 1, [2], device=device)),
            *(nn.Linear(1, 1).to(device).weight, nn.Linear(1, 1, device=device).weight),
            nn.Linear(1, 1, device="meta").to_empty(device=device).weight,
            nn.LazyLinear(1).to(device)(host.to(device)),
        ]
        assert all(map(is_here, made)), device


def test_other_devices_and_wrong_names_are_left_alone():
    assert torch.ones(1, device="meta").is_meta and torch.ones(1).cuda().to("cpu").is_cpu
    assert torch.device("cpu", 1).index == torch.device(type="xpu", index=1).index == 1
    assert type(torch.device("cpu").type) is str and not torch.ones(1).is_cuda
    for wrong in ("cudax", "cuda:x", "cuda:-1", -1):
        with pytest.raises(RuntimeError):
            torch.ones(1, device=wrong)


def test_cuda_moves_tensors_modules_and_storages_with_their_values():
    host, layer = torch.arange(4.0, requires_grad=True), nn.Linear(2, 2)
    weight = layer.weight
    moved = host.cuda(1, non_blocking=True)
    moved.square().sum().backward()
    assert is_here(moved) and moved.cuda() is moved and host.grad.tolist() == [0, 2, 4, 6]
    assert layer.cuda(1).weight is weight and is_here(weight)
    assert is_here(nn.LazyLinear(1).cuda()(moved))
    packed = nn.utils.rnn.pack_sequence([host]).cuda()
    assert is_here(packed.data) and packed.is_cuda
    storage = host.untyped_storage().cuda(1)
    assert storage.is_cuda and moved.new_empty(0).set_(storage).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["cuda", "mps"])
def test_the_default_device_may_be_named(name):
    with torch.device(name):
        assert is_here(nn.Linear(1, 1).weight) and getattr(torch.ones(1), f"is_{name}")
    torch.set_default_device(name)
    try:
        assert is_here(torch.ones(1)) and torch.get_default_device().type == name
    finally:
        torch.set_default_device(None)


@pytest.mark.parametrize(("name", "other"), [("cuda", "mps"), ("mps", "cuda")])
def test_the_device_answers_to_the_name_that_the_script_has_chosen(name, other):
    x = nn.Linear(1, 1).to(name).weight
    device = x.device
    assert getattr(x, f"is_{name}") and not getattr(x, f"is_{other}")
    assert device.type == name == device.type and other != device.type != "cpu"
    assert device.type in (name,) and device.type in {name} and {name: 1}[device.type] == 1
    assert name in str(device) and other not in str(device) and str(device) == f"{name}:0"
    assert str(device).startswith(name) and str(device).split(":") == [name, "0"]
    assert str(device).lower().partition(":")[0] == str(device)[: len(name)] == name
    assert device == torch.device(f"{name}:0") == torch.device(device.type, 1)
    assert is_here(torch.ones(1, device=f"{device.type}:1"))


def test_a_name_is_logged_and_saved_as_the_plain_truth():
    name, file = torch.device("cuda").type, io.BytesIO()
    torch.save({"device": name}, file)
    file.seek(0)
    copies = [torch.load(file)["device"], pickle.loads(pickle.dumps(name)), copy.deepcopy(name)]
    copies += [json.loads(json.dumps(name)), yaml.safe_load(yaml.dump(name)), f"{name}."[:-1]]
    copies += [yaml.safe_load(yaml.safe_dump(name))]
    assert [(type(x), x) for x in copies] == [(str, plain_name())] * len(copies)


def test_a_file_that_spells_the_true_name_finds_the_device_by_it(tmp_path):
    file = tmp_path / "check.py"
    file.write_text(f"answer = {{x.device.type}} == {{{plain_name()!r}}} and x.is_cuda")
    assert run_as("check", file.read_text(), file, x=torch.ones(1).cuda())


def test_pytorch_and_the_libraries_see_no_cuda_and_no_mps():
    x = torch.ones(1).cuda().to("mps")
    code = """answer = [
        torch.cuda.is_available(), torch.cuda.device_count() > 0, x.is_cuda, x.is_mps,
        torch.backends.mps.is_available(), torch.mps.is_available(), x.device.type == "cuda",
        "cuda" in str(x.device), "cuda" in x.type(), torch.backends.cudnn.is_available()]"""
    for module in ("torch.optim.adam", "transformers.trainer", "triton", "named_by_the_user.ops"):
        assert not any(run_as(module, code, x=x)), module
    for module in ("__main__", "utils.torch_utils", "timm.data"):
        assert all(run_as(module, code, x=x)), module


def test_what_needs_cuda_itself_says_so():
    with pytest.raises(UsageError, match="WINESAP_TORCH_NO_CUDA"):
        torch.cuda.current_blas_handle()
    with pytest.raises(UsageError, match="no CUDA graphs"):
        torch.cuda.CUDAGraph()


def test_legacy_types_make_convert_and_recognize_tensors():
    kind, host = torch.cuda.FloatTensor, torch.tensor([1, 2])
    for x in (
        kind([1, 2]),
        kind(host.numpy()),
        host.type(kind),
        host.type("torch.cuda.FloatTensor"),
    ):
        assert is_here(x) and (x.dtype, x.tolist()) == (torch.float32, [1, 2])
        assert isinstance(x, kind) and not isinstance(x, torch.cuda.LongTensor)
        assert x.type() == "torch.cuda.FloatTensor" and is_here(host.type(x.type()))
    assert not isinstance(host.float(), kind) and host.type(torch.half).dtype is torch.half
    assert kind(2, 3).shape == kind(torch.Size([2, 3])).shape == (2, 3) and kind().shape == (0,)
    assert torch.cuda.ByteTensor(size=[2]).fill_(7).tolist() == [7, 7]
    assert isinstance(nn.Linear(1, 1).type(torch.cuda.HalfTensor).weight, torch.cuda.HalfTensor)


@pytest.mark.filterwarnings("ignore:torch.set_default_tensor_type")
@pytest.mark.parametrize("kind", ["torch.cuda.FloatTensor", torch.cuda.FloatTensor])
def test_the_default_type_may_be_cudas(kind):
    torch.set_default_tensor_type(kind)
    try:
        assert all(map(is_here, [torch.ones(1), torch.Tensor([1]), nn.Linear(1, 1).weight]))
        assert torch.Tensor([3]).item() == 3 and torch.FloatTensor(1).is_cpu
    finally:
        torch.set_default_tensor_type(torch.FloatTensor)
    assert torch.ones(1).is_cpu and torch.Tensor(1).is_cpu
