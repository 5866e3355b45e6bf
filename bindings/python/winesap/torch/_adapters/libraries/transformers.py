"""transformers has a list of devices in each place that chooses one, and MPS is in all of them."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import torch

from winesap.torch._adapters import adapts, is_automatic, is_named, replace
from winesap.torch._adapters.choice import accelerate_takes_device, built_in_accelerator
from winesap.torch._device.memory import NAME


@adapts("transformers.training_args", entry="TrainingArguments.__post_init__")
def _train_where_accelerate_does(module: Any) -> None:
    def wrap_setup(theirs: Any) -> Any:
        find = theirs.func

        def setup_devices(arguments: Any) -> Any:
            device, state = find(arguments), arguments.distributed_state
            if state is None or not is_named(state.device):
                return device
            # More than one would multiply the batch, and bring in `DataParallel`.
            arguments._n_gpu = 1
            return torch.device(NAME, 0)

        return functools.cached_property(setup_devices)

    def wrap_check(theirs: Any) -> Any:
        return lambda: accelerate_takes_device() or theirs()

    replace(module.TrainingArguments, "_setup_devices", wrap_setup)
    replace(module, "is_torch_bf16_gpu_available", wrap_check)
    # TF32 only allows a lower precision, so float32 serves.
    replace(module, "is_torch_tf32_available", wrap_check)


def _is_for_device(model: Any, device: object) -> bool:
    """Whether a pipeline runs on it, where they would look up an index in their list."""
    if device is None:
        return is_automatic() or is_named(model.device)
    if not isinstance(device, int) or device < 0 or not is_automatic():
        return False
    return device == 0 or not torch.cuda.is_available()


@adapts("transformers.pipelines.base", entry="Pipeline")
def _choose_for_pipelines(module: Any) -> None:
    def wrap(theirs: Any) -> Any:
        signature = inspect.signature(theirs)

        def initialize(pipeline: Any, *args: Any, **kwargs: Any) -> None:
            call = signature.bind(pipeline, *args, **kwargs)
            model = call.arguments["model"]
            device_map = getattr(model, "hf_device_map", None)
            if device_map is None and _is_for_device(model, call.arguments.get("device")):
                call.arguments["device"] = torch.device(NAME, 0)
            theirs(*call.args, **call.kwargs)
            # A model that is spread over devices may be given none.
            if device_map and isinstance(next(iter(device_map.values())), int):
                pipeline.device = torch.device(_indexed(next(iter(device_map.values()))))

        return initialize

    replace(module.Pipeline, "__init__", wrap, takes=["model", "device"])


def _indexed(index: int) -> str:
    """The device that accelerate means by an index."""
    kind = NAME if accelerate_takes_device() else built_in_accelerator() or NAME
    return f"{kind}:{index}"


@adapts("transformers.integrations.accelerate")
def _leave_device_maps_alone(module: Any) -> None:
    """PyTorch takes a bare index for the device's, even where accelerate has counted CUDA's."""

    def wrap(theirs: Any) -> Any:
        def get_device_map(*args: Any, **kwargs: Any) -> Any:
            found = theirs(*args, **kwargs)
            if not found or accelerate_takes_device():
                return found
            return {name: _indexed(x) if isinstance(x, int) else x for name, x in found.items()}

        return get_device_map

    replace(module, "_get_device_map", wrap)
