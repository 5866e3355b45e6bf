"""Learning-rate schedules, with the names and the values of `torch.optim.lr_scheduler`.

All but `LambdaLR` compute on the device, so `step` may be called inside a compiled function too.
Each sets the rate outright: join several with `SequentialLR`, and do not step them side by side.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from winesap import _core
from winesap._array import Array, Variable
from winesap._creation import asarray
from winesap._state import Stateful
from winesap.errors import UsageError

if TYPE_CHECKING:
    from winesap.optim._optimizer import Optimizer

__all__ = [
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "OneCycleLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
]


class _Scheduler(Stateful):
    """Holds one of the library's schedulers for each group of parameters."""

    def __init__(self, optimizer: Optimizer, natives: Sequence[Any]) -> None:
        self.optimizer = optimizer
        self._natives = list(natives)
        for group in optimizer.param_groups:
            group.scheduled = True

    def get_last_lr(self) -> list[float]:
        """Reads the rate of each group."""
        return [group["lr"] for group in self.optimizer.param_groups]

    def _state(self) -> dict[str, Variable]:
        state = {
            f"{i}.lr": group.native.lr() for i, group in enumerate(self.optimizer.param_groups)
        }
        for number, native in enumerate(self._natives):
            state.update({f"{number}.{name}": variable for name, variable in native.named_state()})
        return state


def _for_each_group(
    optimizer: Optimizer, make: Callable[..., Any], *arguments: object
) -> list[Any]:
    return [make(group.native, *arguments) for group in optimizer.param_groups]


def _one_a_group(optimizer: Optimizer, name: str, given: Any) -> list[Any]:
    count = len(optimizer.param_groups)
    values = list(given) if isinstance(given, Sequence) else [given] * count
    if len(values) != count:
        raise UsageError(f"lr_scheduler: {name} has {len(values)} entries for {count} groups")
    return values


def _choice(name: str, given: str, usual: str, other: str) -> bool:
    if given not in (usual, other):
        raise UsageError(f"lr_scheduler: {name} is {usual!r} or {other!r}, not {given!r}")
    return given == other


class LRScheduler(_Scheduler):
    """Sets the rates from a count of calls to `step`, which PyTorch calls the epoch."""

    def step(self) -> None:
        """Moves on to the next epoch."""
        for native in self._natives:
            native.step()

    @property
    def last_epoch(self) -> int:
        """Reads the count of steps."""
        return int(self._state()["0.last_epoch"])

    def _on_device(self) -> list[_core.LRScheduler]:
        return self._natives


class LambdaLR(LRScheduler):
    """Multiplies the initial rate by `lr_lambda(epoch)`. That is plain Python on an int, so call
    `step` between compiled steps.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
    ) -> None:
        self.lr_lambdas = _one_a_group(optimizer, "lr_lambda", lr_lambda)
        super().__init__(optimizer, _for_each_group(optimizer, _core.constant_lr, 1.0, 0))
        self._apply_factors()

    def step(self) -> None:
        if _core.in_transform():
            self._on_device()
        super().step()
        self._apply_factors()

    def _apply_factors(self) -> None:
        epoch = self.last_epoch
        for group, factor in zip(self.optimizer.param_groups, self.lr_lambdas, strict=True):
            rate = group.native.lr()
            rate *= asarray(factor(epoch), dtype=rate.dtype, device=rate.device)

    def _on_device(self) -> list[_core.LRScheduler]:
        raise UsageError("LambdaLR runs on the host; call its step by itself, outside compile")


class StepLR(LRScheduler):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1) -> None:
        super().__init__(optimizer, _for_each_group(optimizer, _core.step_lr, step_size, gamma))


class MultiStepLR(LRScheduler):
    """Multiplies the rate by `gamma` at each milestone."""

    def __init__(self, optimizer: Optimizer, milestones: Sequence[int], gamma: float = 0.1) -> None:
        super().__init__(
            optimizer, _for_each_group(optimizer, _core.multi_step_lr, list(milestones), gamma)
        )


class ExponentialLR(LRScheduler):
    """Multiplies the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float) -> None:
        super().__init__(optimizer, _for_each_group(optimizer, _core.exponential_lr, gamma))


class ConstantLR(LRScheduler):
    """Multiplies the rate by `factor` for the first `total_iters` epochs."""

    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5) -> None:
        super().__init__(
            optimizer, _for_each_group(optimizer, _core.constant_lr, factor, total_iters)
        )


class LinearLR(LRScheduler):
    """Moves the factor on the rate in a straight line: a warm-up, or a linear decay."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
    ) -> None:
        super().__init__(
            optimizer,
            _for_each_group(optimizer, _core.linear_lr, start_factor, end_factor, total_iters),
        )


class PolynomialLR(LRScheduler):
    """Decays to 0 at `total_iters`."""

    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0) -> None:
        super().__init__(
            optimizer, _for_each_group(optimizer, _core.polynomial_lr, total_iters, power)
        )


class CosineAnnealingLR(LRScheduler):
    """Half a cosine wave down to `eta_min` at `T_max`, after which it rises again."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0) -> None:
        super().__init__(optimizer, _for_each_group(optimizer, _core.cosine_lr, T_max, eta_min))


class CosineAnnealingWarmRestarts(LRScheduler):
    """Cosine decays of `T_0` epochs, `T_0 * T_mult` epochs, and so on."""

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0
    ) -> None:
        super().__init__(
            optimizer, _for_each_group(optimizer, _core.warm_restarts_lr, T_0, T_mult, eta_min)
        )


class OneCycleLR(LRScheduler):
    """Rises to `max_lr`, falls, and stays at its last value. It leaves the momentum alone."""

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        *,
        cycle_momentum: bool = False,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
    ) -> None:
        if cycle_momentum:
            raise UsageError("OneCycleLR: an optimizer's momentum is fixed; drop cycle_momentum")
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise UsageError("OneCycleLR: give total_steps, or epochs and steps_per_epoch")
            total_steps = epochs * steps_per_epoch
        linear = _choice("anneal_strategy", anneal_strategy, "cos", "linear")
        peaks = zip(optimizer.param_groups, _one_a_group(optimizer, "max_lr", max_lr), strict=True)
        shape = total_steps, pct_start, linear, div_factor, final_div_factor
        super().__init__(
            optimizer, [_core.one_cycle_lr(group.native, peak, *shape) for group, peak in peaks]
        )


class SequentialLR(LRScheduler):
    """Changes to the next scheduler at each milestone, and starts it from its epoch 0."""

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int]
    ) -> None:
        if any(scheduler.optimizer is not optimizer for scheduler in schedulers):
            raise UsageError("SequentialLR: a scheduler belongs to another optimizer")
        natives = [
            _core.sequential_lr(
                group.native, [one._on_device()[i] for one in schedulers], list(milestones)
            )
            for i, group in enumerate(optimizer.param_groups)
        ]
        super().__init__(optimizer, natives)


class ReduceLROnPlateau(_Scheduler):
    """Lowers the rate once a metric has not improved for more than `patience` calls."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0.0,
    ) -> None:
        maximize = _choice("mode", mode, "min", "max")
        relative = not _choice("threshold_mode", threshold_mode, "rel", "abs")
        floors = zip(optimizer.param_groups, _one_a_group(optimizer, "min_lr", min_lr), strict=True)
        options = maximize, factor, patience, threshold, relative, cooldown
        super().__init__(
            optimizer, [_core.plateau_lr(group.native, *options, least) for group, least in floors]
        )

    def step(self, metrics: Array | float) -> None:
        """Takes the latest value of the metric."""
        for group, native in zip(self.optimizer.param_groups, self._natives, strict=True):
            rate = group.native.lr()
            native.step(asarray(metrics, dtype=rate.dtype, device=rate.device))
