"""`torch.Generator("winesap")`, and the device's own generator.

PyTorch lets Python make no generator but the CPU's. So each is one of those, which passes through
the dispatcher, with the device's state beside it. Ops on CPU tensors draw from the CPU's part.
"""

from __future__ import annotations

import contextlib
import ctypes
import struct
import weakref
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from winesap._core import TorchRandomState
from winesap.torch._device.memory import DEVICE
from winesap.torch._device.tape import tape

# The seed, and how many ops have drawn since it was set.
_STATE = struct.Struct("<QQ")

# A kernel gets another Python object for the same generator, so they are known by address.
_by_address: weakref.WeakValueDictionary[int, Generator] = weakref.WeakValueDictionary()


def _as_tensor(data: bytes) -> torch.Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


class Generator(torch.Generator):
    """With the same seed, it draws what the device's own generator does."""

    device = DEVICE

    def __new__(cls, device: object = None) -> Any:
        generator = super().__new__(cls)
        generator._state = TorchRandomState()
        _by_address[generator._cdata] = generator
        return generator.manual_seed(torch.Generator.initial_seed(generator))

    def _host_state(self) -> bytes:
        """It runs no op, so no tracer sees it."""
        state = super().get_state()
        return ctypes.string_at(state.data_ptr(), state.numel())

    def manual_seed(self, seed: int) -> Generator:
        super().manual_seed(seed)
        self._state.seed, self._state.draws = super().initial_seed(), 0
        self._seeded_host_state = self._host_state()
        return self

    def seed(self) -> int:
        return self.manual_seed(super().seed()).initial_seed()

    def initial_seed(self) -> int:
        return int(self._state.seed)

    def get_offset(self) -> int:
        return int(self._state.draws)

    def set_offset(self, offset: int) -> Generator:
        self._state.draws = offset
        return self

    def get_state(self) -> torch.Tensor:
        """The CPU's part follows only once it has been drawn from."""
        own, host = _STATE.pack(self._state.seed, self._state.draws), self._host_state()
        return _as_tensor(own if host == self._seeded_host_state else own + host)

    def set_state(self, new_state: torch.Tensor) -> Generator:
        shapes = (_STATE.size,), (_STATE.size + len(self._seeded_host_state),)
        is_bytes = isinstance(new_state, torch.Tensor) and new_state.dtype is torch.uint8
        if not is_bytes or new_state.shape not in shapes:
            raise ValueError(
                "this is not a state from torch.winesap.get_rng_state or from a generator of the "
                "device; one of another device cannot be carried over, so seed it instead"
            )
        data = bytes(new_state.tolist())
        seed, draws = _STATE.unpack_from(data)
        self.manual_seed(seed).set_offset(draws)
        if len(data) > _STATE.size:
            super().set_state(_as_tensor(data[_STATE.size :]))
        return self

    def clone_state(self) -> Generator:
        clone: Generator = Generator()
        clone.set_state(self.get_state())
        return clone

    def __reduce__(self) -> Any:
        return torch.Generator, (self.device,), self.get_state()

    def __setstate__(self, state: Any) -> None:
        self.set_state(state)


_default: Generator = Generator()
_default._state = tape.random
default_generators = (_default.manual_seed(torch.initial_seed()),)


def keep_out_of_graphs() -> None:
    """Dynamo breaks its graph at a generator, but takes a subclass for an opaque input."""
    registry: Any = torch._library.opaque_object
    if theirs := getattr(registry, "_resolve_opaque_type_info", None):
        registry._resolve_opaque_type_info = lambda x: None if x is Generator else theirs(x)


def state_of(generator: torch.Generator) -> TorchRandomState | None:
    """None for a generator of another device."""
    own = _by_address.get(generator._cdata)
    return None if own is None else own._state


@contextlib.contextmanager
def using(state: TorchRandomState) -> Iterator[None]:
    earlier = tape.draw_from(state)
    try:
        yield
    finally:
        tape.draw_from(earlier)


@contextlib.contextmanager
def seeding_the_cpu() -> Iterator[None]:
    """For an op that the CPU runs in the device's place. It counts as one draw of the device."""
    kept = torch.get_rng_state()
    # The CPU takes 32 bits of a seed, and the seed 0 must not repeat the CPU's own numbers.
    torch.default_generator.manual_seed(zlib.crc32(tape.next_random_key().to_bytes(8, "little")))
    try:
        yield
    finally:
        torch.set_rng_state(kept)


def manual_seed(seed: int) -> None:
    _default.manual_seed(int(seed) % 2**64)


def manual_seed_all(seed: int) -> None:
    manual_seed(seed)


def seed() -> None:
    _default.seed()


def seed_all() -> None:
    seed()


def initial_seed() -> int:
    return _default.initial_seed()


def get_rng_state(device: object = None) -> torch.Tensor:
    return _default.get_state()


def set_rng_state(new_state: torch.Tensor, device: object = None) -> None:
    _default.set_state(new_state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state()]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    for state in new_states:
        set_rng_state(state)
