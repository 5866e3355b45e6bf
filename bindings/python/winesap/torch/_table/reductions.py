"""Reductions and running totals."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from winesap import _core
from winesap._array import Array
from winesap._core import DType
from winesap._dtypes import FLOATING
from winesap.torch._table.common import Dims, axes_of, promoted, wide, with_axis, working_dtype
from winesap.torch._table.registry import Unsupported, implement, implement_all

Reduce = Callable[[Array, Sequence[int], bool], Array]
_MOST_COMPARED_MEMBERS = 32


def _accumulable(x: Array, dtype: DType | None) -> Array:
    x = _core.astype(x, dtype or (x.dtype if x.dtype in FLOATING else DType.int64))
    return _core.astype(x, working_dtype(x.dtype))


def _total(reduce: Reduce) -> Callable[..., Array]:
    def entry(
        x: Array, dim: Dims = None, keepdim: bool = False, dtype: DType | None = None
    ) -> Array:
        return reduce(_accumulable(x, dtype), axes_of(x, dim), keepdim)

    return entry


def _plain(reduce: Reduce) -> Callable[..., Array]:
    return lambda x, dim=None, keepdim=False: reduce(x, axes_of(x, dim), keepdim)


def _truth(reduce: Reduce) -> Callable[..., Array]:
    def entry(x: Array, dim: Dims = None, keepdim: bool = False) -> Array:
        truths = _core.astype(x, DType.bool)
        reduces_nothing = isinstance(dim, Sequence) and not dim
        return truths if reduces_nothing else reduce(truths, axes_of(x, dim), keepdim)

    return entry


def _place(find: Callable[[Array, int, bool], Array]) -> Callable[..., Array]:
    def entry(x: Array, dim: int | None, keepdim: bool) -> Array:
        if dim is not None:
            return find(with_axis(x), dim, keepdim)
        return _core.reshape(find(_core.reshape(x, [x.size]), 0, False), [1] * x.ndim * keepdim)

    return entry


def _both(first: Callable[..., Array], second: Callable[..., Array]) -> Callable[..., object]:
    return lambda *args, **kwargs: (first(*args, **kwargs), second(*args, **kwargs))


def _var(
    x: Array, dim: Dims = None, correction: float | None = None, keepdim: bool = False
) -> Array:
    return _core.var(wide(x), axes_of(x, dim), keepdim, 1 if correction is None else correction)


def _std(
    x: Array, dim: Dims = None, correction: float | None = None, keepdim: bool = False
) -> Array:
    return _core.sqrt(_var(x, dim, correction, keepdim))


def _mean(x: Array, dim: Dims = None, correction: object = None, keepdim: bool = False) -> Array:
    return _core.mean(wide(x), axes_of(x, dim), keepdim)


implement_all(
    {
        "sum": _total(_core.sum),
        "mean": _total(_core.mean),
        "prod": _total(_core.prod),
        "amax max.default": _plain(_core.max),
        "amin min.default": _plain(_core.min),
        "aminmax": _both(_plain(_core.min), _plain(_core.max)),
        "logsumexp": _plain(lambda x, axes, keepdim: _core.logsumexp(wide(x), axes, keepdim)),
        "all": _truth(_core.all),
        "any": _truth(_core.any),
        "argmax": _place(_core.argmax),
        "argmin": _place(_core.argmin),
        "max.dim": _both(_plain(_core.max), _place(_core.argmax)),
        "min.dim": _both(_plain(_core.min), _place(_core.argmin)),
        "var.correction": _var,
        "std.correction": _std,
        "var_mean.correction": _both(_var, _mean),
        "std_mean.correction": _both(_std, _mean),
        "cumsum": lambda x, dim, dtype: _core.cumulative_sum(
            _accumulable(with_axis(x), dtype), dim
        ),
        "cumprod": lambda x, dim, dtype: _core.cumulative_prod(
            _accumulable(with_axis(x), dtype), dim
        ),
    }
)


@implement("linalg_vector_norm")
def vector_norm(
    x: Array, order: float, dim: Dims = None, keepdim: bool = False, dtype: DType | None = None
) -> Array:
    return _core.vector_norm(_accumulable(x, dtype), order, axes_of(x, dim), keepdim)


@implement("isin.Tensor_Tensor")
def isin(x: Array, members: Array, assume_unique: bool = False, invert: bool = False) -> Array:
    """Each token of `generate` asks this of a few members."""
    if members.size > _MOST_COMPARED_MEMBERS:
        raise Unsupported("so many members are sorted")
    x, members = promoted(x, _core.reshape(members, [members.size]))
    found = _core.any(_core.equal(_core.reshape(x, [*x.shape, 1]), members), [x.ndim], False)
    return _core.logical_not(found) if invert else found
