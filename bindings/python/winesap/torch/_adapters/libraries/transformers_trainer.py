"""`Trainer` saves the device's random state, and leaves each step whole."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch

from winesap.torch._adapters import adapts, is_named, replace
from winesap.torch._adapters.choice import accelerate_takes_device
from winesap.torch._adapters.patching import overriding
from winesap.torch._device import module as device
from winesap.torch._device.memory import NAME, is_ours


def _state_file(trainer: Any, folder: str) -> Path:
    return Path(folder, f"rng_state_{NAME}_{trainer.args.process_index}.pth")


@adapts("transformers.trainer", entry="Trainer")
def _keep_random_state(module: Any) -> None:
    def wrap_save(theirs: Any) -> Any:
        def save(trainer: Any, output_dir: str) -> None:
            theirs(trainer, output_dir)
            if is_named(trainer.args.device):
                torch.save(device.get_rng_state(), _state_file(trainer, output_dir))

        return save

    def wrap_load(theirs: Any) -> Any:
        def load(trainer: Any, checkpoint: str | None) -> None:
            theirs(trainer, checkpoint)
            if checkpoint is not None and (file := _state_file(trainer, checkpoint)).is_file():
                device.set_rng_state(torch.load(file, weights_only=True))

        return load

    replace(module.Trainer, "_save_rng_state", wrap_save, takes=["output_dir"])
    replace(module.Trainer, "_load_rng_state", wrap_load, takes=["checkpoint"])


class _Finite(torch.Tensor):
    """A scalar that is known to be finite, so nobody need wait for it to ask."""

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in (torch.isnan, torch.isinf):
            return torch.tensor(False, device="cpu")
        with torch._C.DisableTorchFunctionSubclass():
            return function(*args, **(kwargs or {}))


def _filtered(trainer: Any, loss: Any) -> Any:
    """What `logging_nan_inf_filter` adds to the logged sum: the loss, or else the mean so far."""
    total: Any = getattr(trainer, "_tr_loss", None)
    if not (trainer.args.logging_nan_inf_filter and is_ours(total) and is_ours(loss)):
        return loss
    steps = 1 + trainer.state.global_step - trainer._globalstep_last_logged
    return torch.where(loss.isfinite(), loss, total / float(steps)).as_subclass(_Finite)


@adapts("transformers.trainer", entry="Trainer")
def _filter_losses_without_reading(module: Any) -> None:
    """Their filter reads the loss before the update, which cuts the step and stalls the host."""

    def wrap(theirs: Any) -> Any:
        def train(trainer: Any, *args: Any, **kwargs: Any) -> Any:
            if not is_named(trainer.args.device):
                return theirs(trainer, *args, **kwargs)
            step = trainer.training_step

            def filtered_step(*given: Any, **options: Any) -> Any:
                return _filtered(trainer, step(*given, **options))

            # On the instance, so that a subclass's own step still sees the true loss.
            with overriding(trainer, "training_step", filtered_step):
                return theirs(trainer, *args, **kwargs)

        return train

    replace(module.Trainer, "train", wrap)


@adapts("transformers.trainer_utils")
def _measure_no_other_gpu(module: Any) -> None:
    """With `skip_memory_metrics=False`, an idle MPS or CUDA would pass for the run's GPU."""

    def wrap(theirs: Any) -> Any:
        def initialize(tracker: Any, *args: Any, **kwargs: Any) -> None:
            theirs(tracker, *args, **kwargs)
            if accelerate_takes_device():
                tracker.torch = None

        return initialize

    replace(module.TrainerMemoryTracker, "__init__", wrap)
