"""`torch.winesap`, with the names of `torch.cuda`. There is one device, whatever its number."""

from __future__ import annotations

import contextlib
import struct
from contextlib import AbstractContextManager

import torch

import winesap as ws
from winesap.torch._device.memory import home
from winesap.torch._device.optimizers import reading
from winesap.torch._device.tape import tape

_STATE = struct.Struct("<QQ")
# Without this, checkpointing would not save the random state.
_initialized = True


def is_available() -> bool:
    """Always, since without a GPU Winesap has the CPU."""
    return True


def is_initialized() -> bool:
    return True


def _is_in_bad_fork() -> bool:
    return False


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def set_device(device: object) -> None:
    """Does nothing."""


def device(device: object) -> AbstractContextManager[None]:
    return contextlib.nullcontext()


def get_device_name(device: object = None) -> str:
    """What really runs the work."""
    return f"{home().name} ({home().id})"


@reading
def synchronize(device: object = None) -> None:
    """Starts all the queued work, waits for it, and raises its errors."""
    tape.flush()
    ws.synchronize(home())


def memory_allocated(device: object = None) -> int:
    tape.flush()
    return ws.memory_stats(home())["current_bytes"]


def max_memory_allocated(device: object = None) -> int:
    tape.flush()
    return ws.memory_stats(home())["peak_bytes"]


def reset_peak_memory_stats(device: object = None) -> None:
    ws.reset_peak_memory(home())


def manual_seed(seed: int) -> None:
    tape.seed, tape.draws = seed % 2**64, 0


def manual_seed_all(seed: int) -> None:
    manual_seed(seed)


def initial_seed() -> int:
    return int(tape.seed)


def get_rng_state(device: object = None) -> torch.Tensor:
    """The seed, and how many ops have drawn since it was set."""
    return torch.tensor(list(_STATE.pack(tape.seed, tape.draws)), dtype=torch.uint8, device="cpu")


def set_rng_state(new_state: torch.Tensor, device: object = None) -> None:
    if new_state.dtype is not torch.uint8 or new_state.shape != (_STATE.size,):
        raise ValueError("set_rng_state: this is not a state from torch.winesap.get_rng_state")
    tape.seed, tape.draws = _STATE.unpack(bytes(new_state.tolist()))


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]
