"""One training step: mixed precision, accumulation, clipping, the update and the schedule."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from winesap import _core
from winesap._array import Array, Variable
from winesap._autodiff import Result
from winesap._compile import compile
from winesap._core import DType
from winesap._dtypes import DTypeLike, as_dtype
from winesap._state import Stateful
from winesap._trees import flatten
from winesap.errors import UsageError
from winesap.optim.lr_scheduler import LRScheduler

if TYPE_CHECKING:
    from winesap.optim._optimizer import Optimizer


def _count_samples(arguments: object) -> int:
    batches = (x for x in flatten(arguments)[0] if isinstance(x, Array) and x.ndim and x.size)
    return next((batch.shape[0] for batch in batches), 1)


class CompiledStep(Stateful):
    """What `Optimizer.compile_step` gives. Its state is the loss scale and the gradients gathered
    so far. The optimizer and the scheduler keep their own.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        loss: Callable[..., Any],
        *,
        has_aux: bool = False,
        precision: DTypeLike = DType.float32,
        max_grad_norm: float | None = None,
        accumulation_steps: int = 1,
        scheduler: LRScheduler | None = None,
        distributed: bool = False,
        exchange_precision: DTypeLike = DType.float32,
    ) -> None:
        if scheduler is not None and not isinstance(scheduler, LRScheduler):
            raise UsageError(
                f"compile_step: a {type(scheduler).__name__} must be stepped by itself"
            )
        schedulers = [] if scheduler is None else scheduler._on_device()
        stepped = optimizer._watched()
        native = _core.new_step(
            stepped,
            as_dtype(precision),
            max_grad_norm,
            accumulation_steps,
            schedulers,
            distributed,
            as_dtype(exchange_precision),
        )

        def step(*args: Any, **kwargs: Any) -> Any:
            if optimizer._watched() is not stepped:
                raise UsageError("step: the optimizer has gained a group; call compile_step again")
            result = Result(has_aux)
            samples = _count_samples([args, kwargs])
            return result.with_aux(native.run(lambda: result.loss(loss(*args, **kwargs)), samples))

        self._native = native
        self._compiled = compile(step)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Takes a step, and gives the loss from before it, or with `has_aux` the loss and aux."""
        return self._compiled(*args, **kwargs)

    def _state(self) -> dict[str, Variable]:
        return dict(self._native.named_state())
