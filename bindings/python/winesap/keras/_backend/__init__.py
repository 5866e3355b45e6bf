"""What Keras asks of a back end. Its tensors are plain Winesap arrays."""

import sys

from keras.src.backend.common.name_scope import name_scope

from winesap.keras._backend import core, distribution_lib, image, linalg, math, nn, numpy, random
from winesap.keras._backend.core import (
    Variable,
    cast,
    compute_output_spec,
    cond,
    convert_to_numpy,
    convert_to_tensor,
    device_scope,
    is_tensor,
    random_seed_dtype,
    scatter,
    shape,
    stop_gradient,
    vectorized_map,
)
from winesap.keras._backend.core._operators import mark_results_of
from winesap.keras._backend.rnn import (
    bidirectional_gru,
    bidirectional_lstm,
    cudnn_ok,
    gru,
    lstm,
    rnn,
)

mark_results_of(core, image, linalg, math, nn, numpy, random)
mark_results_of(sys.modules[__name__], sys.modules[f"{__name__}.rnn"])

IS_THREAD_SAFE = True
SUPPORTS_COMPLEX_DTYPES = False
SUPPORTS_RAGGED_TENSORS = False
SUPPORTS_SPARSE_TENSORS = False

__all__ = [
    "IS_THREAD_SAFE",
    "SUPPORTS_COMPLEX_DTYPES",
    "SUPPORTS_RAGGED_TENSORS",
    "SUPPORTS_SPARSE_TENSORS",
    "Variable",
    "bidirectional_gru",
    "bidirectional_lstm",
    "cast",
    "compute_output_spec",
    "cond",
    "convert_to_numpy",
    "convert_to_tensor",
    "core",
    "cudnn_ok",
    "device_scope",
    "distribution_lib",
    "gru",
    "image",
    "is_tensor",
    "linalg",
    "lstm",
    "math",
    "name_scope",
    "nn",
    "numpy",
    "random",
    "random_seed_dtype",
    "rnn",
    "scatter",
    "shape",
    "stop_gradient",
    "vectorized_map",
]
