"""Products of matrices and vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from winesap import _core
from winesap._array import Array, Operand
from winesap.torch._table.common import equals, pull_back, scaled, wanted
from winesap.torch._table.registry import implement, implement_all


def _added(multiply: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    def entry(x: Array, a: Array, b: Array, beta: Operand, alpha: Operand) -> Array:
        product = scaled(multiply(a, b), alpha)
        # With a factor of 0, even a NaN in `x` does not count.
        return product if equals(beta, 0) else product + scaled(x, beta)

    return entry


implement_all(
    {
        "mm.default bmm.default mv dot vdot": _core.matmul,
        "addmm.default baddbmm.default addmv": _added(_core.matmul),
        "addbmm": _added(lambda a, b: _core.sum(a @ b, [0], False)),
    }
)


@implement("linear.default")
def linear(x: Array, weight: Array, bias: Array | None = None) -> Array:
    product = x @ (weight.mT if weight.ndim > 1 else weight)
    return product if bias is None else product + bias


@implement("linear_backward")
def linear_backward(
    x: Array, gradient: Array, weight: Array, mask: Sequence[bool]
) -> tuple[Array | None, ...]:
    bias = _core.full(weight.shape[:-1], 0, gradient.dtype)
    return wanted(pull_back(linear, [x, weight, bias], gradient), mask)
