"""Reductions and running totals. With no `axis`, a reduction covers all the elements."""

from __future__ import annotations

import math

from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap._creation import asarray
from winesap._dtypes import FLOATING, UNSIGNED, DTypeLike, as_dtype
from winesap._manipulation import flatten_unless
from winesap._shapes import Ints, axes_or_all, from_front, only_axis
from winesap.errors import UsageError


def _for_totals(x: Array, dtype: DTypeLike | None) -> Array:
    x = asarray(x)
    if dtype is not None:
        return _core.astype(x, as_dtype(dtype))
    if x.dtype in FLOATING:
        return x
    return _core.astype(x, DType.uint64 if x.dtype in UNSIGNED else DType.int64)


def sum(
    x: Array, /, *, axis: Ints | None = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Array:
    """The sum. Bools and integers are summed in 64 bits."""
    terms = _for_totals(x, dtype)
    return _core.astype(_core.sum(terms, axes_or_all(axis, x.ndim), keepdims), terms.dtype)


def prod(
    x: Array, /, *, axis: Ints | None = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Array:
    """The product. Bools and integers are multiplied in 64 bits."""
    terms = _for_totals(x, dtype)
    return _core.astype(_core.prod(terms, axes_or_all(axis, x.ndim), keepdims), terms.dtype)


def max(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The largest element, or NaN if there is one. Ties share the gradient."""
    return _core.max(x, axes_or_all(axis, x.ndim), keepdims)


def min(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The smallest element, or NaN if there is one. Ties share the gradient."""
    return _core.min(x, axes_or_all(axis, x.ndim), keepdims)


def mean(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The mean, or NaN of no elements."""
    return _core.mean(x, axes_or_all(axis, x.ndim), keepdims)


def all(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """Whether no element is zero."""
    return _core.all(x, axes_or_all(axis, x.ndim), keepdims)


def any(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """Whether some element is not zero."""
    return _core.any(x, axes_or_all(axis, x.ndim), keepdims)


def logsumexp(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """log(sum(exp(x))), without overflow."""
    return _core.logsumexp(x, axes_or_all(axis, x.ndim), keepdims)


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The first position of the largest element, or of a NaN."""
    found = _core.argmax(flatten_unless(axis, x), axis or 0, keepdims)
    return _core.reshape(found, [1] * x.ndim) if keepdims and axis is None else found


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The first position of the smallest element, or of a NaN."""
    found = _core.argmin(flatten_unless(axis, x), axis or 0, keepdims)
    return _core.reshape(found, [1] * x.ndim) if keepdims and axis is None else found


def count_nonzero(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """How many elements are not zero."""
    return sum(_core.astype(x, DType.bool), axis=axis, keepdims=keepdims)


def var(
    x: Array, /, *, axis: Ints | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The variance: the squared deviations over their count less `correction`."""
    axes = axes_or_all(axis, x.ndim)
    variance = _core.var(x, axes, keepdims, correction)
    undefined = math.prod(x.shape[one] for one in axes) <= correction
    return _core.full_like(variance, math.nan) if undefined else variance


def std(
    x: Array, /, *, axis: Ints | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The square root of `var`."""
    return _core.sqrt(var(x, axis=axis, correction=correction, keepdims=keepdims))


def _with_initial(x: Array, axis: int, initial: int) -> Array:
    return _core.pad(x, [(int(one == axis), 0) for one in range(x.ndim)], initial)


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sum along an axis, after a 0 if `include_initial` is set."""
    along, terms = only_axis("cumulative_sum", axis, x.ndim), _for_totals(x, dtype)
    totals = _core.astype(_core.cumulative_sum(terms, along), terms.dtype)
    return _with_initial(totals, along, 0) if include_initial else totals


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running product along an axis, after a 1 if `include_initial` is set."""
    along, terms = only_axis("cumulative_prod", axis, x.ndim), _for_totals(x, dtype)
    totals = _core.astype(_core.cumulative_prod(terms, along), terms.dtype)
    return _with_initial(totals, along, 1) if include_initial else totals


def cumulative_max(x: Array, /, *, axis: int | None = None) -> Array:
    """The running maximum along an axis. From a NaN on, all is NaN."""
    return _core.cumulative_max(x, only_axis("cumulative_max", axis, x.ndim))


def cumulative_min(x: Array, /, *, axis: int | None = None) -> Array:
    """The running minimum along an axis. From a NaN on, all is NaN."""
    return _core.cumulative_min(x, only_axis("cumulative_min", axis, x.ndim))


def cumulative_logsumexp(x: Array, /, *, axis: int | None = None) -> Array:
    """The logarithm of the running sum of `exp(x)` along an axis, with no overflow."""
    return _core.cumulative_logsumexp(x, only_axis("cumulative_logsumexp", axis, x.ndim))


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """The differences between neighbours, taken `n` times."""
    if n < 0:
        raise UsageError(f"diff: n must be 0 or more, and is {n}")
    along = from_front("diff", axis, x.ndim)
    x = _core.concat([part for part in (prepend, x, append) if part is not None], along)
    for _ in range(n):
        later, earlier = (
            _core.slice(x, along, 1, x.shape[along], 1),
            _core.slice(x, along, 0, -1, 1),
        )
        x = later ^ earlier if x.dtype is DType.bool else later - earlier
    return x
