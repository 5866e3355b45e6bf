"""Tensors, variables, control flow and shape inference."""

from winesap.keras._backend.core._control import (
    associative_scan,
    cond,
    fori_loop,
    map,
    scan,
    switch,
    vectorized_map,
    while_loop,
)
from winesap.keras._backend.core._derivatives import custom_gradient, grad, remat, stop_gradient
from winesap.keras._backend.core._inference import compute_output_spec
from winesap.keras._backend.core._slices import (
    scatter,
    scatter_update,
    slice,
    slice_update,
    unstack,
)
from winesap.keras._backend.core._tensors import (
    cast,
    convert_to_numpy,
    convert_to_tensor,
    is_tensor,
    random_seed_dtype,
    shape,
    to_winesap_dtype,
)
from winesap.keras._backend.core._variable import Variable
from winesap.keras._backend.distribution_lib import device_scope

__all__ = [
    "Variable",
    "associative_scan",
    "cast",
    "compute_output_spec",
    "cond",
    "convert_to_numpy",
    "convert_to_tensor",
    "custom_gradient",
    "device_scope",
    "fori_loop",
    "grad",
    "is_tensor",
    "map",
    "random_seed_dtype",
    "remat",
    "scan",
    "scatter",
    "scatter_update",
    "shape",
    "slice",
    "slice_update",
    "stop_gradient",
    "switch",
    "to_winesap_dtype",
    "unstack",
    "vectorized_map",
    "while_loop",
]
