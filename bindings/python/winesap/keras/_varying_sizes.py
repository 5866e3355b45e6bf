"""The places where Keras reads a size as a plain integer, and would take a trace for each value."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from keras.src.layers import input_spec
from keras.src.layers.rnn.time_distributed import TimeDistributed
from keras.src.metrics import metrics_utils

import winesap as ws
from winesap._numbers import Number, is_formula
from winesap.keras._backend.core import convert_to_tensor, vectorized_map


def _check_inputs_without_pins() -> None:
    """Each layer checks its input's shape through `int`, which would pin a size that varies."""
    owner: Any = input_spec if hasattr(input_spec, "standardize_shape") else input_spec.backend
    theirs = owner.standardize_shape

    @functools.wraps(theirs)
    def standardize_shape(shape: Any) -> Any:
        is_traced = type(shape) is tuple and Number in map(type, shape)
        return shape if is_traced and all(x.__class__ is int for x in shape) else theirs(shape)

    owner.standardize_shape = standardize_shape


def _loop_over_time_on_the_device() -> None:
    """`TimeDistributed` unrolls its layer for each step. A length that varies takes a scan."""
    theirs = TimeDistributed.call

    @functools.wraps(theirs)
    def call(wrapper: Any, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        varies = isinstance(inputs, ws.Array) and inputs.ndim > 1 and is_formula(inputs.shape[1])
        if not varies or (mask is not None and mask.shape[:2] != inputs.shape[:2]):
            return theirs(wrapper, inputs, training=training, mask=mask)
        layer, sequences = wrapper.layer, [inputs]
        if mask is not None and layer._call_has_mask_arg:
            sequences.append(convert_to_tensor(mask))
        options = {"training": training} if layer._call_has_training_arg else {}

        def step(row: list[ws.Array]) -> Any:
            return layer.call(row[0], **options, **({"mask": row[1]} if row[1:] else {}))

        return ws.moveaxis(vectorized_map(step, [ws.moveaxis(x, 1, 0) for x in sequences]), 0, 1)

    TimeDistributed.call = call


class _NumPyOfMetrics:
    """Confusion matrices choose between the count of labels and 1 with `numpy.where`."""

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def where(self, condition: Any, *choices: Any) -> Any:
        if any(map(is_formula, choices)) and np.size(condition) == 1:
            return choices[0] if condition else choices[1]
        return np.where(condition, *choices)


def apply() -> None:
    _check_inputs_without_pins()
    _loop_over_time_on_the_device()
    metrics_utils.np = _NumPyOfMetrics()
