"""Keras's optimizers, outside a compiled step."""

from __future__ import annotations

import functools
from typing import Any

from keras.src.optimizers.base_optimizer import BaseOptimizer

from winesap import Array, _core


def make_steps_atomic() -> None:
    """Gradients that came from a bad index then change no variable, not even the step count."""
    theirs = BaseOptimizer.apply

    @functools.wraps(theirs)
    def apply(optimizer: Any, grads: Any, trainable_variables: Any = None) -> None:
        def step() -> list[Array]:
            theirs(optimizer, grads, trainable_variables)
            return [x for x in grads if isinstance(x, Array)]

        _core.as_one_step(step)

    BaseOptimizer.apply = apply
