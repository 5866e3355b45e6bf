"""ultralytics takes each device that it does not know for CUDA's, and has no way to add one."""

from __future__ import annotations

import inspect
import re
from typing import Any

import torch

from winesap.torch._adapters import adapts, is_automatic, is_named, replace
from winesap.torch._adapters.choice import built_in_accelerator
from winesap.torch._device.memory import NAME, home, is_ours
from winesap.torch._redirect import is_redirected

# Its ways to ask for CUDA's devices, such as 0, -1, "0,1", [0, 1] and "cuda:0,1".
_INDICES = re.compile(r"[\[(]?('?(cuda:)?-?\d+'?[, ]*)+[\])]?")


def _asks_for_device(request: Any) -> bool:
    text = str(request).lower()
    return is_named(text) or (is_redirected() and _INDICES.fullmatch(text) is not None)


@adapts("ultralytics.utils.torch_utils", entry="select_device")
def _choose(module: Any) -> None:
    def parsing(theirs: Any) -> Any:
        return lambda device="": NAME if _asks_for_device(device) else theirs(device)

    def selecting(theirs: Any) -> Any:
        def select_device(device: Any = "", newline: bool = False, verbose: bool = True) -> Any:
            if not (_asks_for_device(device) or (device in ("", None) and is_automatic())):
                return theirs(device, newline, verbose)
            if verbose:
                name = torch.get_device_module(NAME).get_device_name()
                module.LOGGER.info(f"Ultralytics {module.__version__} on {NAME}: {name}")
            return torch.device(NAME, 0)

        return select_device

    def casting(theirs: Any) -> Any:
        def autocast(enabled: Any, device: str = "cuda") -> Any:
            if isinstance(enabled, torch.dtype) and is_named(device):
                return torch.autocast(NAME, enabled)
            return theirs(enabled, device)

        return autocast

    replace(module, "parse_device", parsing, takes=["device"])
    replace(module, "select_device", selecting, takes=["device", "newline", "verbose"])
    replace(module, "autocast", casting, takes=["enabled", "device"])


@adapts("ultralytics.utils.checks")
def _allow_mixed_precision(module: Any) -> None:
    """Its own check downloads a model, to find the NVIDIA cards whose float16 is faulty."""

    def wrap(theirs: Any) -> Any:
        return lambda model: (
            home().kind != "cpu" if is_ours(next(model.parameters())) else theirs(model)
        )

    replace(module, "check_amp", wrap, takes=["model"])


@adapts("ultralytics.engine.trainer", entry="BaseTrainer.train")
def _scale_gradients(module: Any) -> None:
    """It asks for CUDA's scaler, which is off without CUDA. Small gradients would then vanish."""

    def wrap(theirs: Any) -> Any:
        def set_up(trainer: Any, *args: Any, **kwargs: Any) -> Any:
            scaler = torch.amp.GradScaler
            if is_named(trainer.device):
                torch.amp.GradScaler = lambda device, **options: scaler(NAME, **options)
            try:
                return theirs(trainer, *args, **kwargs)
            finally:
                torch.amp.GradScaler = scaler

        return set_up

    replace(module.BaseTrainer, "_setup_train", wrap)


@adapts("ultralytics.utils.ops")
def _wait_before_timing(module: Any) -> None:
    def wrap(theirs: Any) -> Any:
        def init(profile: Any, *args: Any, **kwargs: Any) -> None:
            theirs(profile, *args, **kwargs)
            if is_named(profile.device):
                profile.accelerator = torch.get_device_module(NAME)

        return init

    replace(module.Profile, "__init__", wrap, takes=["device"])


@adapts("ultralytics.nn.autobackend", entry="AutoBackend")
def _leave_exported_models(module: Any) -> None:
    """Another runtime, such as ONNX's or Core ML, does their work."""

    def wrap(theirs: Any) -> Any:
        def init(*args: Any, **kwargs: Any) -> None:
            call = inspect.signature(theirs).bind(*args, **kwargs)
            model = call.arguments.get("model", ".pt")
            is_exported = not isinstance(model, torch.nn.Module) and not str(model).endswith(".pt")
            if is_exported and is_named(call.arguments.get("device")):
                has_cuda = built_in_accelerator() == "cuda"
                call.arguments["device"] = torch.device("cuda:0" if has_cuda else "cpu")
            theirs(*call.args, **call.kwargs)

        return init

    replace(module.AutoBackend, "__init__", wrap, takes=["model", "device"])
