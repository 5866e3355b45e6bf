"""The ops on lists of tensors that `torch.optim`, clipping and loss scaling call."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from winesap import _core
from winesap._array import Array
from winesap.torch._table import creation, elementwise, reductions, views  # noqa: F401
from winesap.torch._table.common import as_array, wide
from winesap.torch._table.registry import TABLE, find_ops, implement

Arrays = Sequence[Array]


def _for_each(function: Callable[..., Array]) -> Callable[..., list[Array]]:
    def entry(*args: Any, **kwargs: Any) -> list[Array]:
        columns = [x if isinstance(x, list | tuple) else None for x in args]
        count = len(next(column for column in columns if column is not None))
        if any(column is not None and len(column) != count for column in columns):
            raise ValueError("the lists of a foreach op must have one length")
        return [
            function(
                *(x if c is None else c[row] for x, c in zip(args, columns, strict=True)), **kwargs
            )
            for row in range(count)
        ]

    return entry


_MAPPED = """abs add addcdiv addcmul clamp_max clamp_min copy.default div exp lerp log maximum
minimum mul neg pow reciprocal rsqrt sigmoid sign sqrt sub tanh zero"""
for _name in _MAPPED.split():
    _single = TABLE[next(find_ops(_name))]
    for _op in find_ops("_foreach_" + _name):
        # These take their numbers as one tensor on the CPU.
        if not (_name.startswith("addc") and _op._overloadname == "Tensor"):
            TABLE[_op] = dataclasses.replace(_single, function=_for_each(_single.function))

implement("_foreach_norm")(_for_each(reductions.vector_norm))


def _prepare(gradient: Array, options: dict[str, Any]) -> tuple[Array, Array | None]:
    """The gradient to descend, and its new value if it was scaled."""
    unscaled = None if options["grad_scale"] is None else wide(gradient) / options["grad_scale"]
    gradient = wide(gradient) if unscaled is None else unscaled
    return -gradient if options["maximize"] else gradient, unscaled


def _unless_skipped(
    rows: Sequence[Sequence[Array | None]], old: Sequence[Arrays], found_inf: Array | None
) -> tuple[None, list[list[Array | None]]]:
    """From the new values of each parameter's tensors to those of each list."""

    def settle(new: Array | None, before: Array) -> Array | None:
        if new is None or found_inf is None:
            return new
        return _core.where(_core.reshape(found_inf, []) != 0, before, new)

    return None, [
        [settle(row[column], before) for row, before in zip(rows, arrays, strict=False)]
        for column, arrays in enumerate(old)
    ]


def _adam(decoupled: bool, *lists: Arrays, **options: Any) -> tuple[None, object]:
    weights, gradients, means, squares, peaks, steps = lists
    beta1, beta2, eps, decay = (options[name] for name in ("beta1", "beta2", "eps", "weight_decay"))
    rows = []
    for place, weight in enumerate(map(wide, weights)):
        gradient, unscaled = _prepare(gradients[place], options)
        peak = wide(peaks[place]) if options["amsgrad"] else None
        state = weight, wide(means[place]), wide(squares[place]), peak
        rate = as_array(options["lr"], weight.dtype)
        weight, *moments = _core.adam_update(
            *state, gradient, steps[place], rate, beta1, beta2, eps, decay, decoupled
        )
        rows.append((weight, unscaled, *moments))
    return _unless_skipped(rows, lists[:5], options["found_inf"])


for _name, _decoupled in (("_fused_adam_", False), ("_fused_adamw_", True)):
    implement(f"{_name}.default {_name}.tensor_lr", takes_data=True, writes=(0, 1, 2, 3, 4))(
        functools.partial(_adam, _decoupled)
    )


@implement("_fused_sgd_.default _fused_sgd_.tensor_lr", takes_data=True, writes=(0, 1, 2))
def sgd(weights: Arrays, gradients: Arrays, buffers: Arrays, **options: Any) -> tuple[None, object]:
    rows = []
    for place, weight in enumerate(map(wide, weights)):
        gradient, unscaled = _prepare(gradients[place], options)
        buffer = wide(buffers[place]) if buffers else None
        intake = as_array(1 - options["dampening"], weight.dtype)
        if buffers and options["is_first_step"]:
            buffer, intake = _core.full_like(weight, 0), as_array(1, weight.dtype)
        rate = as_array(options["lr"], weight.dtype)
        settings = options["weight_decay"], options["momentum"], options["nesterov"]
        weight, buffer = _core.sgd_update(weight, buffer, gradient, intake, rate, *settings)
        rows.append((weight, unscaled, buffer))
    return _unless_skipped(rows, (weights, gradients, buffers), options["found_inf"])


@implement("_amp_foreach_non_finite_check_and_unscale_.default", writes=(0, 1))
def unscale(gradients: Arrays, found_inf: Array, factor: Array) -> tuple[None, object]:
    for gradient in gradients:
        found_inf = _core.where(
            _core.all(_core.isfinite(gradient), range(gradient.ndim), False), found_inf, 1
        )
    return None, ([wide(x) * _core.reshape(factor, []) for x in gradients], found_inf)


@implement("_amp_update_scale_.default", writes=(0, 1))
def update_scale(
    scale: Array, streak: Array, found_inf: Array, growth: float, backoff: float, interval: int
) -> tuple[None, object]:
    is_finite = _core.reshape(found_inf, []) == 0
    return None, _core.next_loss_scale(scale, streak, is_finite, growth, backoff, interval)
