"""The mechanism of the adapters, on a library that is made up here, and that of safetensors."""

import importlib
import sys
import uuid
import warnings
from types import SimpleNamespace

import pytest
import torch
from winesap.torch import AdapterError, AdapterWarning
from winesap.torch._adapters import adapts, is_automatic, replace

DEVICES = """
def best(index=0):
    return "mps"

class Trainer:
    choice = property(lambda self: best())

    def __init__(self, device=None, use_cpu=False):
        self.device = "cpu" if use_cpu else device or best()

    @staticmethod
    def kinds():
        return ["mps"]
"""


@pytest.fixture
def library(tmp_path, monkeypatch):
    name = f"library_{uuid.uuid4().hex}"
    (tmp_path / name).mkdir()
    (tmp_path / name / "__init__.py").write_text("__version__ = '7.1'")
    (tmp_path / name / "devices.py").write_text(DEVICES)
    (tmp_path / name / "user.py").write_text("from .devices import best as choose")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("WINESAP_TORCH_AUTO", raising=False)
    return SimpleNamespace(name=name, load=lambda x: importlib.import_module(f"{name}.{x}"))


def choose(module):
    replace(module, "best", lambda theirs: lambda: "winesap" if is_automatic() else theirs())
    replace(module.Trainer, "kinds", lambda theirs: lambda: ["winesap", *theirs()])


@pytest.mark.parametrize("is_imported", [False, True])
def test_an_adapter_applies_in_either_order(library, is_imported, monkeypatch):
    if is_imported:
        library.load("user")
    adapts(f"{library.name}.devices")(choose)
    assert (library.name in sys.modules) == is_imported
    devices = library.load("devices")
    assert library.load("user").choose() == devices.Trainer().device == "winesap"
    assert devices.Trainer().kinds() == ["winesap", "mps"]
    assert type(devices.__loader__) is type(devices.__spec__.loader) is type(torch.__loader__)
    monkeypatch.setenv("WINESAP_TORCH_AUTO", "0")
    assert devices.Trainer().device == "mps"


@pytest.mark.parametrize(
    ("name", "takes", "cause"),
    [("worst", [], "devices.worst is gone"), ("best", ["rank"], "best no longer takes `rank`")],
)
def test_a_changed_library_refuses_only_the_device(library, name, takes, cause, monkeypatch):
    @adapts(f"{library.name}.devices", entry="Trainer")
    def outdated(module):
        replace(module.Trainer, "kinds", lambda theirs: list)
        replace(module, name, lambda theirs: theirs, takes)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        trainer = library.load("devices").Trainer
    assert trainer.kinds() == ["mps"]
    assert trainer("cpu").device == trainer(use_cpu=True).device == "cpu"
    with pytest.raises(AdapterError, match=f"{library.name} 7.1 .*{cause}"):
        trainer()
    monkeypatch.setenv("WINESAP_TORCH_AUTO", "0")
    assert trainer().device == "mps"
    with pytest.raises(AdapterError, match=cause):
        trainer(device=torch.device("winesap:0"))


def test_a_property_can_be_what_refuses(library):
    adapts(f"{library.name}.devices", "Trainer.choice")(lambda x: replace(x, "worst", id))
    trainer = library.load("devices").Trainer()
    assert trainer.device == trainer.choice == "mps"
    trainer.device = None
    with pytest.raises(AdapterError, match="worst is gone"):
        _ = trainer.choice


@pytest.mark.parametrize(("module", "entry"), [("devices", None), ("devices", "Gone"), ("old", "")])
def test_with_no_call_to_refuse_the_import_warns(library, module, entry):
    adapts(f"{library.name}.{module}", entry)(lambda x: replace(x, "worst", id))
    with pytest.warns(AdapterWarning, match="is gone"):
        assert library.load("devices").Trainer().device == "mps"


@pytest.mark.usefixtures("torch_device")
@pytest.mark.parametrize("name", ["winesap", "winesap:0", torch.device("winesap")])
def test_safetensors_takes_the_name(name, tmp_path):
    import safetensors.torch

    values, path = torch.arange(6.0).view(3, 2), tmp_path / "values"
    safetensors.torch.save_file({"values": values.to(name)}, path)
    with safetensors.safe_open(path, framework="pt", device=name) as file:
        assert isinstance(file, safetensors.safe_open)
        rows = file.get_slice("values")[1:]
    whole = safetensors.torch.load_file(path, name)["values"]
    assert whole.device.type == rows.device.type == "winesap"
    assert (whole.tolist(), rows.tolist()) == (values.tolist(), values[1:].tolist())
    assert safetensors.torch.load_file(path)["values"].is_cpu
