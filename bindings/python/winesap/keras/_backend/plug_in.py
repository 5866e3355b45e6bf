"""The back end in the layout of Keras 3.16. The package itself has that of 3.15."""

import importlib
from types import SimpleNamespace

from winesap.keras._backend import (
    IS_THREAD_SAFE,
    SUPPORTS_COMPLEX_DTYPES,
    SUPPORTS_RAGGED_TENSORS,
    SUPPORTS_SPARSE_TENSORS,
    Variable,
    compute_output_spec,
    core,
    device_scope,
    distribution_lib,
    image,
    linalg,
    math,
    name_scope,
    nn,
    numpy,
    random,
)

SUPPORTS_GRADIENT = True

# In the package, the function of this name hides the module.
rnn = importlib.import_module("winesap.keras._backend.rnn")

ops = SimpleNamespace(
    core=core,
    image=image,
    linalg=linalg,
    math=math,
    nn=nn,
    numpy=numpy,
    **{name: getattr(core, name) for name in core.__all__},
)

__all__ = [
    "IS_THREAD_SAFE",
    "SUPPORTS_COMPLEX_DTYPES",
    "SUPPORTS_GRADIENT",
    "SUPPORTS_RAGGED_TENSORS",
    "SUPPORTS_SPARSE_TENSORS",
    "Variable",
    "compute_output_spec",
    "device_scope",
    "distribution_lib",
    "name_scope",
    "ops",
    "random",
    "rnn",
]
