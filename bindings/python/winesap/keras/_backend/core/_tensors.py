"""Values on their way in and out.

Host data of 64 bits becomes 32 bits unless a dtype is named, as on the JAX back end: no Mac GPU
has float64. A tensor that is used while another device is current is copied there.
"""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
from keras.src.backend.common import KerasVariable, dtypes, standardize_dtype
from keras.src.backend.config import floatx
from numpy.typing import NDArray

import winesap as ws
from winesap import Array, _core
from winesap._core import DType
from winesap._dtypes import FLOATING
from winesap._numbers import Number
from winesap.errors import DTypeError, UsageError

_BY_NAME = dict(DType.__members__)
_NARROWER = {"int64": "int32", "uint64": "uint32"}
# The bits after the point, the least exponent, the largest value, and what lies beyond it.
_FLOAT8 = {"float8_e4m3fn": (3, -6, 448.0, np.nan), "float8_e5m2": (2, -14, 57344.0, np.inf)}


def to_winesap_dtype(dtype: Any) -> DType:
    """Takes whatever Keras takes for a dtype. None stands for the default float."""
    if isinstance(dtype, DType):
        return dtype
    known = _BY_NAME.get(dtype) or _BY_NAME.get(standardize_dtype(dtype))
    if known is None:
        name = standardize_dtype(dtype)
        raise DTypeError(f"Winesap has no tensors of {name}; use a bool, integer or float dtype")
    return known


def host_dtype(host: NDArray[Any]) -> DType:
    """What data becomes when no dtype is named. Integers stay wide if they need to."""
    name = host.dtype.name
    if name == "float64":
        return DType.float64 if floatx() == "float64" else DType.float32
    if name in _NARROWER:
        limits = np.iinfo(_NARROWER[name])
        if host.size == 0 or (limits.min <= host.min() and host.max() <= limits.max):
            name = _NARROWER[name]
    if name not in _BY_NAME:
        raise DTypeError(f"a tensor holds bools, integers or real floats, and not {host.dtype}")
    return _BY_NAME[name]


def to_host(x: Any) -> NDArray[Any]:
    """Anything that NumPy takes, and PyTorch's tensors wherever they are."""
    if hasattr(x, "detach"):
        x = x.detach().cpu()
        if str(x.dtype) == "torch.bfloat16":
            return np.asarray(x.float()).astype(ml_dtypes.bfloat16)
    return np.asarray(x)


def _from_number(x: float, dtype: DType | None) -> Array:
    """A constant of the graph, which needs no transfer and folds into kernels."""
    if dtype is None and isinstance(x, float):
        dtype = to_winesap_dtype(None)
    elif dtype is None and isinstance(x, bool):
        dtype = DType.bool
    elif dtype is None:
        dtype = DType.int32 if -(2**31) <= x < 2**31 else host_dtype(np.asarray(x))
    # A size that varies, or an argument of a compiled function, stays data.
    return ws.full((), x, dtype=dtype) if isinstance(x, Number) else _core.full((), x, dtype)


def _holds_tensors(x: object) -> bool:
    if isinstance(x, list | tuple):
        return any(type(item) not in (int, float) and _holds_tensors(item) for item in x)
    return isinstance(x, Array | KerasVariable | Number)


def _from_items(items: Any, dtype: DType | None) -> Array:
    if dtype is None:
        items = [x if type(x) in (int, float) else convert_to_tensor(x) for x in items]
        kinds = [x.dtype.name if isinstance(x, Array) else type(x) for x in items]
        dtype = to_winesap_dtype(dtypes.result_type(*kinds) if len(set(kinds)) > 1 else kinds[0])
    return _core.stack([convert_to_tensor(item, dtype) for item in items], 0)


def _from_host(x: Any, dtype: DType | None) -> Array:
    if isinstance(x, np.generic) and x.dtype.kind in "biuf":
        return _from_number(x.item(), dtype or host_dtype(np.asarray(x)))
    if isinstance(x, int | float):
        return _from_number(x, dtype)
    if _holds_tensors(x):
        return _from_items(x, dtype)
    host = to_host(x)
    if dtype is None and isinstance(x, list | tuple) and host.dtype == np.float64:
        dtype = to_winesap_dtype(None)
    if host.dtype.name in ("bfloat16", *_FLOAT8):
        dtype = dtype or _BY_NAME.get(host.dtype.name)
        host = host.astype(np.float32)
    return ws.asarray(host, dtype=dtype or host_dtype(host))


def convert_to_tensor(
    x: Any, dtype: Any = None, sparse: bool | None = None, ragged: bool | None = None
) -> Array:
    if sparse or ragged:
        kind = "sparse" if sparse else "ragged"
        raise UsageError(f"`{kind}=True` is not supported by Winesap; use dense tensors")
    wanted = None if dtype is None else to_winesap_dtype(dtype)
    if type(x) is not Array:
        if not isinstance(x, KerasVariable | ws.Variable):
            return _from_host(x, wanted)
        x = x.value
    tensor: Array = x
    current = _core.default_device().id
    if tensor._device_id != current:
        return ws.astype(tensor, wanted or tensor.dtype, device=current)
    return tensor if wanted is None or wanted is tensor.dtype else _core.astype(tensor, wanted)


def convert_to_indices(x: Any) -> Array:
    """As int32. NaN and what is too large stay out of range, where a cast might land inside it."""
    given, limits = convert_to_tensor(x), np.iinfo(np.int32)
    if given.dtype in (DType.int64, DType.uint32, DType.uint64):
        given = ws.clip(given, limits.min if given.dtype is DType.int64 else 0, limits.max)
    indices = convert_to_tensor(given, DType.int32)
    return ws.where(ws.isnan(given), limits.min, indices) if given.dtype in FLOATING else indices


def convert_to_numpy(x: Any) -> NDArray[Any]:
    """A copy that may be written to."""
    if isinstance(x, KerasVariable):
        x = x.value
    if isinstance(x, Array) and x.dtype is DType.bfloat16:
        return x.numpy().astype(ml_dtypes.bfloat16)
    return np.array(to_host(x))


def _round_to_float8(x: Array, name: str) -> Array:
    """The nearest float8 values, held in float32. The gradient passes unchanged."""
    bits, least, largest, beyond = _FLOAT8[name]
    plain = _core.stop_gradient(x)
    exponent = ws.floor(ws.log2(ws.clip(abs(plain), 2.0**least, largest))).astype(DType.int32)
    spacing = (1 << ws.maximum(exponent - least, 0)).astype(DType.float32) * 2.0 ** (least - bits)
    rounded = ws.round(plain / spacing) * spacing
    return ws.where(abs(rounded) > largest, plain * beyond, rounded + (x - plain))


def cast(x: Any, dtype: Any) -> Array:
    if isinstance(dtype, str) and dtype in _FLOAT8:
        return _round_to_float8(convert_to_tensor(x, DType.float32), dtype)
    return convert_to_tensor(x, dtype)


def whole(x: Any) -> int:
    """As `int`, but a size that varies stays one."""
    size: int = x if x.__class__ is int else int(x)
    return size


def is_tensor(x: object) -> bool:
    return isinstance(x, Array)


def shape(x: Any) -> tuple[int, ...]:
    return tuple(x.shape) if hasattr(x, "shape") else np.shape(x)


def random_seed_dtype() -> str:
    return "uint32"
