"""New arrays. They go to the default device unless `device` is given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from winesap import _core, _devices
from winesap._array import Array, Variable
from winesap._core import DType
from winesap._devices import DeviceLike, placed_on
from winesap._dtypes import INTEGRAL, DTypeLike, as_dtype, dtype_of_number, iinfo
from winesap._numbers import Number, as_size, is_formula
from winesap._shapes import Ints, as_ints, count_steps, with_length
from winesap._watcher import depend_on_elements, stands_for_host_array
from winesap.errors import DTypeError, ShapeError, UsageError

_ON_DEVICE = (Array, Number)
_SHARING_RULE = (
    'the elements must be copied, as only the device "cpu" shares host memory, and only that of a '
    "contiguous array of the same dtype; leave out copy=False"
)


def astype(
    x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None
) -> Array:
    """Converts the elements. A float becomes an integer by truncation."""
    wanted = as_dtype(dtype)
    stays = device is None or _devices.device(device) == x.device
    if stays:
        return x if not copy and wanted is x.dtype else _core.astype(x, wanted)
    # Either device may lack float64, so the conversion runs on the one that must have it.
    if wanted is DType.float64:
        return _core.astype(_core.to_device(x, str(device)), wanted)
    return _core.to_device(_core.astype(x, wanted), str(device))


def _holds_arrays(items: object) -> bool:
    if not isinstance(items, list | tuple) or not items:
        return isinstance(items, _ON_DEVICE)
    return _holds_arrays(items[0]) or any(isinstance(item, _ON_DEVICE) for item in items)


def _is_python_data(source: object) -> bool:
    while isinstance(source, list | tuple | range) and source:
        source = source[0]
    return type(source) in (bool, int, float, list, tuple, range)


def _upload(source: object, dtype: DType | None) -> Array:
    host = np.asarray(source)
    depend_on_elements(host, source)
    if host.dtype.kind == "c" or (host.dtype.kind not in "biuf" and dtype is None):
        raise DTypeError(f"asarray: elements must be real numbers or bools, and are {host.dtype}")
    if dtype is None:
        narrows = host.dtype.kind == "f" and _is_python_data(source)
        dtype = DType.float32 if narrows else as_dtype(host.dtype)
    carrier = np.dtype("float32" if dtype is DType.bfloat16 else dtype.name)
    # From the source again, so that NumPy checks Python's integers against the dtype.
    exact = source if dtype in INTEGRAL and _is_python_data(source) else host
    return _core.astype(_core.import_elements(np.asarray(exact, carrier, order="C")), dtype)


def _borrow(source: object, device: DeviceLike | None) -> Array | None:
    if isinstance(source, np.ndarray) and not (source.dtype.isnative and source.flags.aligned):
        return None
    with placed_on(device):
        return _core.borrow_elements(source)


def asarray(
    obj: object,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Array:
    """An array from numbers, nested lists, or anything that NumPy takes.

    Python's floats become float32 and its integers int64. Typed data keeps its dtype. Host memory
    is copied unless `copy` is False: see `from_dlpack`.
    """
    wanted = None if dtype is None else as_dtype(dtype)
    if isinstance(obj, Array):
        copies = stands_for_host_array(obj) if copy is None else copy
        result = astype(obj, wanted or obj.dtype, copy=copies, device=device)
        if copy is False and result is not obj:
            raise UsageError("asarray: another dtype or device needs a copy")
        return result
    if type(obj) is Number:
        plain = asarray(obj._present, dtype=wanted, device=device, copy=copy)
        return obj._as_data(plain.dtype, plain._device_id)
    if copy is False:
        shared = None if _is_python_data(obj) else _borrow(np.asarray(obj), device)
        if shared is None or shared.dtype is not (wanted or shared.dtype):
            raise UsageError(f"asarray: {_SHARING_RULE}")
        return shared
    if _holds_arrays(obj):
        assert isinstance(obj, Sequence)
        return _core.stack([asarray(item, dtype=wanted, device=device) for item in obj], 0)
    with placed_on(device):
        return _upload(obj, wanted)


def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Array:
    """Another library's array in host memory. It is copied unless `copy` is False.

    Shared memory is never written. Work reads it when it runs, so `evaluate` what depends on it
    before you change it.
    """
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: {type(x).__name__} has no __dlpack__; use asarray")
    if x.__dlpack_device__()[0] != 1:
        raise BufferError("from_dlpack: the array must be in host memory; move it there first")
    if copy is False:
        shared = _borrow(x, device)
        if shared is None:
            raise BufferError(f"from_dlpack: {_SHARING_RULE}")
        return shared
    with placed_on(device):
        return _core.import_elements(x)


def full(
    shape: Ints,
    fill_value: float,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """`fill_value` at every position. It takes no memory until it is read."""
    if not isinstance(fill_value, int | float):
        return _core.broadcast_to(asarray(fill_value, dtype=dtype, device=device), as_ints(shape))
    wanted = dtype_of_number(fill_value) if dtype is None else as_dtype(dtype)
    if wanted in INTEGRAL and not iinfo(wanted).min <= fill_value <= iinfo(wanted).max:
        raise DTypeError(f"full: {fill_value} does not fit in {wanted.name}")
    with placed_on(device):
        if isinstance(fill_value, Number):
            single = fill_value._as_data(wanted, _core.default_device().id)
            return _core.broadcast_to(single, as_ints(shape))
        return _core.full(as_ints(shape), fill_value, wanted)


def full_like(
    x: Array,
    /,
    fill_value: float,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """As `full`, with the shape of `x`, and by default its dtype and device."""
    wanted = x.dtype if dtype is None else dtype
    return full(x.shape, fill_value, dtype=wanted, device=device or x.device)


def zeros(
    shape: Ints, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """Zeros."""
    return full(shape, 0.0, dtype=dtype, device=device)


def zeros_like(
    x: Array, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """Zeros with the shape of `x`, and by default its dtype and device."""
    return full_like(x, 0, dtype=dtype, device=device)


def ones(shape: Ints, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> Array:
    """Ones."""
    return full(shape, 1.0, dtype=dtype, device=device)


def ones_like(
    x: Array, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """Ones with the shape of `x`, and by default its dtype and device."""
    return full_like(x, 1, dtype=dtype, device=device)


def empty(
    shape: Ints, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """Zeros, which cost no more than unset elements would."""
    return full(shape, 0.0, dtype=dtype, device=device)


def empty_like(
    x: Array, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """Zeros with the shape of `x`, and by default its dtype and device."""
    return full_like(x, 0, dtype=dtype, device=device)


def _is_whole_float(value: float) -> bool:
    return type(value) is float and value.is_integer() and abs(value) < 2**31


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Values `step` apart, from `start` up to and not including `stop`."""
    if stop is None:
        start, stop = 0, start
    if step == 0:
        raise UsageError("arange: the step cannot be 0")
    bounds = start, stop, step
    if Number in map(type, bounds) and any(map(_is_whole_float, bounds)):
        start, stop, step = (int(x) if _is_whole_float(x) else x for x in bounds)
        dtype = DType.float32 if dtype is None else dtype
    if not (isinstance(start, int) and isinstance(stop, int) and isinstance(step, int)):
        values = np.arange(start, stop, step)
        usual = DType.float32 if values.dtype.kind == "f" else DType.int64
        return asarray(values, dtype=usual if dtype is None else dtype, device=device)
    with placed_on(device):
        counts = _core.arange(count_steps(start, stop, step), DType.int64)
    return astype(counts * step + start, DType.int64 if dtype is None else dtype)


def linspace(
    start: float,
    stop: float,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced values from `start` to `stop`."""
    wanted = DType.float32 if dtype is None else as_dtype(dtype)
    count = as_size(num)
    are_numbers = isinstance(start, int | float) and isinstance(stop, int | float)
    if not is_formula(count) or wanted is not DType.float32 or not are_numbers or count < 2:
        values = np.linspace(start, stop, count, endpoint=endpoint)
        return asarray(values, dtype=wanted, device=device)
    # The count varies, so the device computes them. Each half starts from its own end.
    intervals = count - 1 if endpoint else count
    steps, step = arange(count, device=device), (stop - start) / intervals
    rising, falling = start + steps * step, stop - (intervals - steps) * step
    return _core.where(2 * steps < intervals, rising, falling)


def _diagonal_numbers(rows: int, columns: int, device: DeviceLike | None) -> Array:
    with placed_on(device):
        down = _core.expand_dims(_core.arange(rows, DType.int32), 1)
        return _core.arange(columns, DType.int32) - down


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """A matrix with ones on the diagonal `k` places above the main one."""
    diagonals = _diagonal_numbers(n_rows, n_rows if n_cols is None else n_cols, device)
    return astype(_core.equal(diagonals, k), DType.float32 if dtype is None else dtype)


def _diagonals_of(op: str, x: Array) -> Array:
    if x.ndim < 2:
        raise ShapeError(f"{op}: {x.shape} has fewer than two axes")
    return _diagonal_numbers(x.shape[-2], x.shape[-1], x.device)


def tril(x: Array, /, *, k: int = 0) -> Array:
    """Each matrix, with zeros above its diagonal `k`."""
    return _core.where(_diagonals_of("tril", x) <= k, x, False)


def triu(x: Array, /, *, k: int = 0) -> Array:
    """Each matrix, with zeros below its diagonal `k`."""
    return _core.where(_diagonals_of("triu", x) >= k, x, False)


def meshgrid(*arrays: Array, indexing: str = "xy") -> list[Array]:
    """Each vector, stretched along the axes of the others. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise UsageError(f"meshgrid: indexing is 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    shape = [arrays[axis].size for axis in axes]
    return [
        _core.broadcast_to(_core.reshape(x, with_length([1] * len(axes), axis, x.size)), shape)
        for axis, x in zip(axes, arrays, strict=True)
    ]


_core.set_package_objects(Array, Variable, Number, asarray)
