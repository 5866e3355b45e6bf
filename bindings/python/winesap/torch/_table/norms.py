"""The norms, kept whole. The compiler shares the moments that they return with the core's own."""

from __future__ import annotations

from collections.abc import Sequence

from winesap import _core
from winesap._array import Array, Variable
from winesap.torch._table.common import pull_back, wanted, wide
from winesap.torch._table.registry import implement

Maybe = Array | None


def _local(value: Array) -> Variable:
    """Assigned before it is read, so that no replay sees what the one before left in it."""
    variable = Variable(value)
    variable._assign(value)
    return variable


def _track(
    x: Array, mean: Array, variance: Array, momentum: float, eps: float
) -> tuple[Array, Array]:
    """The running statistics after this batch."""
    running = _local(mean), _local(variance)
    _core.batch_norm(x, *running, None, None, True, momentum, eps)
    return running[0]._value(), running[1]._value()


def _normalize(
    x: Array, weight: Maybe, bias: Maybe, mean: Maybe, variance: Maybe, training: bool, eps: float
) -> Array:
    if training or mean is None or variance is None:
        return _core.batch_norm(x, None, None, weight, bias, True, 0.0, eps)
    return _core.batch_norm(x, _local(mean), _local(variance), weight, bias, False, 0.0, eps)


@implement("native_batch_norm.default _native_batch_norm_legit.default", writes=(3, 4))
def batch_norm(
    x: Array,
    weight: Maybe,
    bias: Maybe,
    mean: Maybe,
    variance: Maybe,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[tuple[Array, Array, Array], Sequence[Maybe]]:
    y = _normalize(x, weight, bias, mean, variance, training, eps)
    if not training:
        nothing = _core.full([0], 0, x.dtype)
        return (y, nothing, nothing), (None, None)
    channels_last = _core.permute_dims(wide(x), [0, *range(2, x.ndim), 1])
    moments = _core.mean_and_rstd(channels_last, range(x.ndim - 1), eps)
    average, scale = (_core.reshape(moment, [x.shape[1]]) for moment in moments)
    if mean is None or variance is None:
        return (y, average, scale), (None, None)
    return (y, average, scale), _track(x, mean, variance, momentum, eps)


@implement("_native_batch_norm_legit_functional")
def batch_norm_functional(
    x: Array, weight: Maybe, bias: Maybe, mean: Array, variance: Array, *options: float
) -> tuple[Maybe, ...]:
    training, momentum, eps = options
    results, running = batch_norm(x, weight, bias, mean, variance, bool(training), momentum, eps)
    return (*results, *(running if training else (mean, variance)))


implement("_native_batch_norm_legit.no_stats")(
    lambda x, weight, bias, *options: batch_norm(x, weight, bias, None, None, *options)[0]
)
implement("_native_batch_norm_legit_no_training")(
    lambda x, weight, bias, mean, variance, momentum, eps: batch_norm(
        x, weight, bias, mean, variance, False, momentum, eps
    )[0]
)


@implement("native_batch_norm_backward", ignores=(5, 6))
def batch_norm_backward(
    gradient: Array,
    x: Array,
    weight: Maybe,
    mean: Maybe,
    variance: Maybe,
    saved_mean: Maybe,
    saved_scale: Maybe,
    training: bool,
    eps: float,
    mask: Sequence[bool],
) -> tuple[Maybe, ...]:
    def forward(x: Array, weight: Array, bias: Array) -> Array:
        return _normalize(x, weight, bias, mean, variance, training, eps)

    ones = wide(_core.full([x.shape[1]], 1, x.dtype))
    return wanted(pull_back(forward, [x, ones if weight is None else weight, ones], gradient), mask)


@implement("native_layer_norm")
def layer_norm(
    x: Array, shape: Sequence[int], weight: Maybe, bias: Maybe, eps: float
) -> tuple[Array, ...]:
    axes = range(x.ndim - len(shape), x.ndim)
    return _core.layer_norm(x, shape, weight, bias, eps), *_core.mean_and_rstd(wide(x), axes, eps)


@implement("native_layer_norm_backward")
def layer_norm_backward(
    gradient: Array,
    x: Array,
    shape: Sequence[int],
    mean: Array,
    scale: Array,
    weight: Maybe,
    bias: Maybe,
    mask: Sequence[bool],
) -> tuple[Maybe, ...]:
    rows, axes = range(x.ndim - len(shape)), range(x.ndim - len(shape), x.ndim)
    return wanted(_core.norm_backward(gradient, x, mean, scale, weight, axes, rows), mask)


@implement("native_group_norm")
def group_norm(
    x: Array,
    weight: Maybe,
    bias: Maybe,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
) -> tuple[Array, ...]:
    moments = _core.mean_and_rstd(
        _core.reshape(wide(x), [batch, groups, channels // groups * area]), [2], eps
    )
    y = _core.group_norm(x, groups, weight, bias, eps)
    return y, *(_core.squeeze(moment, 2) for moment in moments)


@implement("native_group_norm_backward.default")
def group_norm_backward(
    gradient: Array,
    x: Array,
    mean: Array,
    scale: Array,
    weight: Maybe,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    mask: Sequence[bool],
) -> tuple[Maybe, ...]:
    shape = [batch, groups, channels // groups, area]
    mean, scale = (_core.reshape(moment, [batch, groups, 1, 1]) for moment in (mean, scale))
    gradient, grouped = (_core.reshape(part, shape) for part in (gradient, x))
    weight = None if weight is None else _core.reshape(weight, [*shape[1:3], 1])
    source, *sums = _core.norm_backward(gradient, grouped, mean, scale, weight, [2, 3], [0, 3])
    return wanted([source.reshape(x.shape), *(part.reshape(channels) for part in sums)], mask)


implement("_weight_norm_interface")(_core.weight_norm)


@implement("_weight_norm_interface_backward", ignores=(3,))
def weight_norm_backward(
    gradient: Array, v: Array, g: Array, norms: Array, dim: int
) -> tuple[Array, ...]:
    return tuple(pull_back(lambda v, g: _core.weight_norm(v, g, dim)[0], [v, g], gradient))
