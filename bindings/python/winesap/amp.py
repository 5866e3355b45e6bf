"""Mixed precision: products in a 16-bit type, from weights that stay float32.

`optimizer.compile_step(loss, precision=ws.float16)` does all of this by itself.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from winesap import _core
from winesap._array import Array, Variable
from winesap._core import DType
from winesap._devices import DeviceLike, placed_on
from winesap._dtypes import DTypeLike, as_dtype
from winesap._state import Rebuilt, followers
from winesap._trees import flatten, unflatten
from winesap.optim._optimizer import Gradients, Optimizer

__all__ = ["GradScaler", "autocast"]


@contextmanager
def autocast(dtype: DTypeLike = DType.bfloat16, enabled: bool = True) -> Iterator[None]:
    """Within it, matmuls and convolutions convert their operands to `dtype`, and losses convert
    theirs to float32. Other ops follow their inputs. It also serves as a decorator.
    """
    scope = _core.Autocast()
    scope.open(as_dtype(dtype) if enabled else DType.float32)
    try:
        yield
    finally:
        scope.close()


class GradScaler(Rebuilt):
    """Dynamic loss scaling, which keeps small gradients from vanishing in float16. It never waits
    for the device, so it works inside `compile`. Its state moves with the model.
    """

    def __init__(
        self,
        device: DeviceLike | None = None,
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
    ) -> None:
        with placed_on(device):
            self._native = _core.grad_scaler(
                init_scale, growth_factor, backoff_factor, growth_interval
            )
        followers[self] = None

    def scale(self, loss: Array) -> Array:
        """`loss` times the scale, in at least float32."""
        return self._native.scale(loss)

    def unscale(self, gradients: Any) -> Any:
        """The gradients of a scaled loss, in any nesting, divided by the scale."""
        leaves, structure = flatten(gradients)
        return unflatten(structure, self._native.unscale(leaves))

    def step(self, optimizer: Optimizer, gradients: Gradients) -> Array:
        """Applies unscaled gradients if all are finite, adjusts the scale, and tells if it did."""
        applied = self._native.step(optimizer._watched(), optimizer._listed(gradients))
        followers[self] = optimizer._groups[0].native.lr()
        optimizer._end_step(applied, *self._state().values())
        return applied

    def get_scale(self) -> float:
        """Reads the scale."""
        return float(self._state()["scale"])

    def _state(self) -> dict[str, Variable]:
        return dict(self._native.named_state())
