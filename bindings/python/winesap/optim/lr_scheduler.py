"""Learning-rate schedules, with the names and the values of `torch.optim.lr_scheduler`.

All but `LambdaLR` compute on the device, so `step` may be called inside a compiled function too.
`LambdaLR`, `CosineAnnealingWarmRestarts` and `OneCycleLR` set the rate outright. The others change
it from what it is, so they compose with each other and with `group["lr"] = ...`.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from winesap import _core
from winesap._array import Array, Variable
from winesap._creation import asarray
from winesap._state import Rebuilt
from winesap.errors import UsageError

if TYPE_CHECKING:
    from winesap.optim._optimizer import Optimizer

__all__ = [
    "ChainedScheduler",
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


class _Scheduler(Rebuilt):
    """Holds one of the library's schedulers for each group of parameters."""

    def __init__(self, optimizer: Optimizer, natives: Sequence[Any]) -> None:
        self.optimizer = optimizer
        self._natives = list(natives)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "optimizer": self.optimizer}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Making a scheduler sets the rate, and may set the momentum.
        before = state["optimizer"].state_dict()
        super().__setstate__(state)
        self.optimizer.load_state_dict(before)

    def _checked_natives(self) -> list[Any]:
        self.optimizer._watched()
        if len(self._natives) != len(self.optimizer.param_groups):
            kind = type(self).__name__
            raise UsageError(f"{kind}: the optimizer has gained a group; make a new scheduler")
        return self._natives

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

    # Whether Python takes part in a step, which then cannot be compiled.
    _on_host = False

    def __init__(self, optimizer: Optimizer, natives: Sequence[Any]) -> None:
        super().__init__(optimizer, natives)
        for group, native in zip(optimizer.param_groups, natives, strict=True):
            group._schedule_from(dict(native.named_state())["initial_lr"])

    def step(self) -> None:
        """Moves on to the next epoch."""
        for native in self._on_device() if _core.in_transform() else self._checked_natives():
            native.step()

    @property
    def last_epoch(self) -> int:
        """Reads the count of steps."""
        return int(self._state()["0.last_epoch"])

    def load_state_dict(self, state_dict: Mapping[str, object]) -> None:
        """Restores what `state_dict` gave. If this raises, nothing has changed."""
        # Before these were stored, nothing but the schedule had a say in the rates.
        rates = {
            f"{name.removesuffix('lr')}last_lr": value
            for name, value in state_dict.items()
            if name.endswith(".lr")
        }
        super().load_state_dict({**rates, **state_dict})

    def _restart(self) -> None:
        for native in self._natives:
            native.restart()

    def _on_device(self) -> list[_core.LRScheduler]:
        """What a compiled function must step, in order."""
        if self._on_host:
            raise UsageError(
                f"this {type(self).__name__} runs on the host; call its step by itself, outside "
                "compile"
            )
        return self._checked_natives()


class LambdaLR(LRScheduler):
    """Multiplies the initial rate by `lr_lambda(epoch)`. That is plain Python on an int, so call
    `step` between compiled steps.
    """

    _on_host = True

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
    ) -> None:
        self.lr_lambdas = _one_a_group(optimizer, "lr_lambda", lr_lambda)
        super().__init__(optimizer, _for_each_group(optimizer, _core.initial_lr))
        self._restart()

    def step(self) -> None:
        super().step()
        self._apply_factors()

    def _restart(self) -> None:
        super()._restart()
        self._apply_factors()

    def _apply_factors(self) -> None:
        epoch = self.last_epoch
        for group, factor in zip(self.optimizer.param_groups, self.lr_lambdas, strict=True):
            rate = group.native.lr()
            rate *= asarray(factor(epoch), dtype=rate.dtype, device=rate.device)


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
    """Rises to `max_lr`, falls, and stays at its last value. The momentum, or the first of the
    betas, goes the other way.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
    ) -> None:
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise UsageError("OneCycleLR: give total_steps, or epochs and steps_per_epoch")
            total_steps = epochs * steps_per_epoch
        linear = _choice("anneal_strategy", anneal_strategy, "cos", "linear")
        shape = total_steps, pct_start, linear, div_factor, final_div_factor, cycle_momentum
        settings = zip(
            optimizer.param_groups,
            _one_a_group(optimizer, "max_lr", max_lr),
            _one_a_group(optimizer, "base_momentum", base_momentum),
            _one_a_group(optimizer, "max_momentum", max_momentum),
            strict=True,
        )
        natives = [
            _core.one_cycle_lr(group.native, peak, *shape, low, high)
            for group, peak, low, high in settings
        ]
        super().__init__(optimizer, natives)


class _Composite(LRScheduler):
    """Counts the epochs and leaves the rates to its members."""

    def __init__(self, optimizer: Optimizer, members: Sequence[LRScheduler]) -> None:
        kind = type(self).__name__
        for member in members:
            if not isinstance(member, LRScheduler):
                raise UsageError(f"{kind}: a {type(member).__name__} must be stepped by itself")
            if member.optimizer is not optimizer:
                raise UsageError(f"{kind}: a scheduler belongs to another optimizer")
        self._members = list(members)
        super().__init__(optimizer, _for_each_group(optimizer, _core.constant_lr, 1.0, 0))

    def _state(self) -> dict[str, Variable]:
        state = super()._state()
        for number, member in enumerate(self._members):
            state.update({f"schedulers.{number}.{name}": x for name, x in member._state().items()})
        return state


class ChainedScheduler(_Composite):
    """Steps each of `schedulers` in turn."""

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        if not schedulers:
            raise UsageError("ChainedScheduler: give at least one scheduler")
        super().__init__(optimizer or schedulers[0].optimizer, schedulers)

    def step(self) -> None:
        for native in self._checked_natives():
            native.step()
        for member in self._members:
            member.step()

    def _restart(self) -> None:
        raise UsageError("SequentialLR: put it inside the ChainedScheduler, and not around it")

    def _on_device(self) -> list[_core.LRScheduler]:
        return [*super()._on_device(), *(x for one in self._members for x in one._on_device())]


class SequentialLR(_Composite):
    """Changes to the next scheduler at each milestone, and starts it from its epoch 0 and its
    initial rate. With a `LambdaLR` among them, it too runs between compiled steps.
    """

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int]
    ) -> None:
        if schedulers and isinstance(schedulers[0], SequentialLR):
            raise UsageError(
                "SequentialLR: the first scheduler is a SequentialLR too, which PyTorch switches "
                "an epoch before its milestones; list all schedulers and milestones in one"
            )
        super().__init__(optimizer, schedulers)
        self._milestones = list(milestones)
        # Whatever would refuse at its milestone refuses now.
        for member in schedulers:
            member._restart()
        on_device = [
            _core.sequential_lr(
                group.native, [one._natives[i] for one in schedulers], self._milestones
            )
            for i, group in enumerate(optimizer.param_groups)
        ]
        self._on_host = any(member._on_host for member in schedulers)
        if not self._on_host:
            self._natives, self._members = on_device, []
        self._restart()

    def step(self) -> None:
        super().step()
        self._move_member()

    def _restart(self) -> None:
        super()._restart()
        self._move_member()

    def _move_member(self) -> None:
        if not self._on_host:
            return
        epoch = self.last_epoch
        member = self._members[bisect_right(self._milestones, epoch)]
        if epoch in (0, *self._milestones):
            member._restart()
        else:
            member.step()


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
        eps: float = 1e-8,
    ) -> None:
        maximize = _choice("mode", mode, "min", "max")
        relative = not _choice("threshold_mode", threshold_mode, "rel", "abs")
        floors = zip(optimizer.param_groups, _one_a_group(optimizer, "min_lr", min_lr), strict=True)
        options = maximize, factor, patience, threshold, relative, cooldown, eps
        super().__init__(
            optimizer, [_core.plateau_lr(group.native, *options, least) for group, least in floors]
        )

    def step(self, metrics: Array | float) -> None:
        """Takes the latest value of the metric."""
        for group, native in zip(self.optimizer.param_groups, self._checked_natives(), strict=True):
            rate = group.native.lr()
            native.step(asarray(metrics, dtype=rate.dtype, device=rate.device))
