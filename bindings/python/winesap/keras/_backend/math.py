"""The back end's half of `keras.ops.math`."""

from __future__ import annotations

import math

import winesap as ws
from winesap import _core
from winesap._array import Array
from winesap._core import DType, ScatterReduction
from winesap._dtypes import FLOATING
from winesap.errors import ShapeError, UsageError
from winesap.keras._backend.core._tensors import convert_to_indices, whole
from winesap.keras._backend.operands import (
    Axis,
    Data,
    axes_of,
    floating,
    on_floats,
    promoted,
    tensor,
)
from winesap.keras._backend.signal import (  # noqa: F401
    extract_sequences,
    fft,
    fft2,
    ifft2,
    irfft,
    istft,
    rfft,
    stft,
)

erf = on_floats(_core.erf)
erfc = on_floats(_core.erfc)
erfinv = on_floats(_core.erfinv)
rsqrt = on_floats(_core.rsqrt)
lgamma = on_floats(_core.lgamma)
logdet = on_floats(lambda x: _core.slogdet(x)[1])


def gammainc(x1: Data, x2: Data) -> Array:
    return _core.gammainc(*map(floating, promoted(x1, x2)))


class _Segments:
    """Rows with their segments. A row whose segment is out of range goes to a spare last one."""

    def __init__(self, data: Data, segment_ids: Data, num_segments: int | None) -> None:
        values, ids = tensor(data), convert_to_indices(segment_ids)
        if values.shape[: ids.ndim] != ids.shape:
            raise ShapeError(f"the data {values.shape} must start with the ids' shape {ids.shape}")
        if num_segments is None and ids._traced:
            raise UsageError("in a compiled step, a segment op needs `num_segments`")
        self.count = int(ids.max()) + 1 if num_segments is None else whole(num_segments)
        self.rows = values.reshape(ids.size, values.shape[ids.ndim :])
        placed = _core.where((ids >= 0) & (ids < self.count), ids, self.count)
        self.ids = placed.reshape(ids.size, [1] * (self.rows.ndim - 1))

    def reduce(self, reduction: ScatterReduction, neutral: float) -> Array:
        blank = _core.full([self.count + 1, *self.rows.shape[1:]], neutral, self.rows.dtype)
        return _core.scatter_reduce(blank, self.ids, self.rows, 0, reduction, True)[:-1]


def segment_sum(
    data: Data, segment_ids: Data, num_segments: int | None = None, sorted: bool = False
) -> Array:
    return _Segments(data, segment_ids, num_segments).reduce(ScatterReduction.sum, 0)


def segment_prod(
    data: Data, segment_ids: Data, num_segments: int | None = None, sorted: bool = False
) -> Array:
    return _Segments(data, segment_ids, num_segments).reduce(ScatterReduction.prod, 1)


def segment_max(
    data: Data, segment_ids: Data, num_segments: int | None = None, sorted: bool = False
) -> Array:
    segments = _Segments(data, segment_ids, num_segments)
    dtype = segments.rows.dtype
    return segments.reduce(
        ScatterReduction.max, -math.inf if dtype in FLOATING else ws.iinfo(dtype).min
    )


def segment_min(
    data: Data, segment_ids: Data, num_segments: int | None = None, sorted: bool = False
) -> Array:
    segments = _Segments(data, segment_ids, num_segments)
    dtype = segments.rows.dtype
    return segments.reduce(
        ScatterReduction.min, math.inf if dtype in FLOATING else ws.iinfo(dtype).max
    )


def top_k(x: Data, k: int, sorted: bool = True, is_stable: bool = True) -> tuple[Array, Array]:
    values, indices = _core.topk(tensor(x), int(k), -1, True)
    return values, tensor(indices, DType.int32)


def in_top_k(targets: Data, predictions: Data, k: int) -> Array:
    scores = tensor(predictions)
    own = _core.take_along_axis(scores, _core.expand_dims(convert_to_indices(targets), -1), -1)
    return (_core.sum(scores > own, [-1], False) < k) & ~_core.isnan(_core.squeeze(own, -1))


def logsumexp(x: Data, axis: Axis = None, keepdims: bool = False) -> Array:
    array = floating(x)
    return _core.logsumexp(array, axes_of("logsumexp", axis, array.ndim), keepdims)


def cdist(x: Data, y: Data) -> Array:
    first, second = map(floating, promoted(x, y))
    if min(first.ndim, second.ndim) < 2 or first.shape[-1] != second.shape[-1]:
        raise ShapeError(
            f"cdist: {first.shape} and {second.shape} must have rank >= 2, and one last dimension"
        )
    return _core.cdist(first, second, 2)
