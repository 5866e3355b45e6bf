"""Random numbers of Python and NumPy in a traced function. No trace can draw them again."""

from __future__ import annotations

import pickle
import random
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
Generator: TypeAlias = random.Random | np.random.Generator | np.random.RandomState
# The generators behind the functions of these modules.
_DEFAULTS: dict[str, Generator] = {
    "random": vars(random)["_inst"],
    "numpy.random": vars(np.random.mtrand)["_rand"],
}


def default_generator_of(module: ModuleType) -> Generator | None:
    return _DEFAULTS.get(vars(module).get("__name__", ""))


def _state_of(generator: Generator) -> Any:
    if isinstance(generator, random.Random):
        # The system's generator has no state, and may always have been drawn from.
        is_stateless = isinstance(generator, random.SystemRandom)
        return generator.random() if is_stateless else generator.getstate()
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.get_state(legacy=False)


def _restore(generator: Generator, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    elif not isinstance(generator, random.SystemRandom):
        generator.setstate(state)


class Draws:
    """The generators that a trace can reach, with their states from before it."""

    def __init__(self) -> None:
        self._states: dict[Generator, Any] = {}

    def add(self, generator: Generator) -> None:
        self._states.setdefault(generator, _state_of(generator))

    def take_back(self) -> bool:
        """Whether there were any."""
        drawn = [
            generator
            for generator, state in self._states.items()
            if pickle.dumps(_state_of(generator)) != pickle.dumps(state)
        ]
        for generator in drawn:
            _restore(generator, self._states[generator])
        return bool(drawn)
