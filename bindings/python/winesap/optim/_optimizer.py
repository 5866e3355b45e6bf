"""What all optimizers share: groups of parameters, each with an optimizer of the library."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, overload

from winesap import _core
from winesap._array import Array, Variable
from winesap._autodiff import Result
from winesap._core import DType
from winesap._creation import asarray
from winesap._dtypes import DTypeLike
from winesap.errors import UsageError
from winesap.optim._step import CompiledStep
from winesap.optim.lr_scheduler import LRScheduler

Params: TypeAlias = Iterable[Variable] | Iterable[Mapping[str, Any]]
Gradients: TypeAlias = Sequence[Array | None] | Mapping[str, Array | None]
Factory: TypeAlias = Callable[..., _core.Optimizer]


class ParamGroup(dict[str, Any]):
    """Some parameters and their options. Of the options, only "lr" can be changed."""

    def __init__(self, options: dict[str, Any], factory: Factory) -> None:
        super().__init__(options)
        self.native = factory(**options)
        # Whether a scheduler changes the rate on the device.
        self.scheduled = False

    def __getitem__(self, name: str) -> Any:
        if name == "lr" and self.scheduled:
            return float(self.native.lr())
        return super().__getitem__(name)

    def _state_in_use(self) -> list[Array]:
        """The moments of a frozen parameter are left pending, and so take no memory."""
        frozen = {str(i) for i, x in enumerate(self["params"]) if not _core.requires_grad(x)}
        return [
            x for name, x in self.native.state_dict().items() if name.split(".")[0] not in frozen
        ]

    def __setitem__(self, name: str, value: Any) -> None:
        if name == "lr":
            self.native.set_lr(float(value))
        elif name in self:
            raise UsageError(f"optimizer: {name!r} is fixed; make a new optimizer to change it")
        super().__setitem__(name, value)


def _variables_in(params: Any) -> list[Variable]:
    variables: list[Any] = [params] if isinstance(params, Array) else list(params)
    for variable in variables:
        if not isinstance(variable, Variable):
            kind = type(variable).__name__
            raise TypeError(f"optimizer: a {kind} cannot be trained; use nn.Parameter")
    return variables


class Optimizer:
    """Updates parameters from their gradients. Its state is in variables, so a step compiles."""

    def __init__(self, params: Params, factory: Factory, **defaults: Any) -> None:
        given: list[Any] = [params] if isinstance(params, Array) else list(params)
        groups = given if given and isinstance(given[0], Mapping) else [{"params": given}]
        self.param_groups: list[ParamGroup] = []
        for group in groups:
            if unknown := group.keys() - defaults.keys() - {"params"}:
                raise UsageError(f"{type(self).__name__} has no options {sorted(unknown)}")
            options = {**defaults, **group, "params": _variables_in(group["params"])}
            self.param_groups.append(ParamGroup(options, factory))
        self._parameters = [one for group in self.param_groups for one in group["params"]]
        if len(set(self._parameters)) != len(self._parameters):
            raise UsageError("optimizer: a parameter is in more than one group")
        natives = [group.native for group in self.param_groups]
        self._native = natives[0] if len(natives) == 1 else _core.join_optimizers(natives)

    def differentiate(self, loss: Callable[[], Array], /) -> tuple[Array, list[Any]]:
        """The loss, and its gradient for each parameter: None for one that is frozen."""
        return _core.differentiate(self._watched(), lambda: Result(False).loss(loss()))

    @overload
    def step(self, loss: Callable[[], Array], /) -> Array: ...
    @overload
    def step(self, gradients: Gradients, /) -> None: ...
    def step(self, given: Callable[[], Array] | Gradients, /) -> Array | None:
        """Differentiates a function that computes the loss, updates, and returns that loss.

        It also takes the gradients themselves, one for each parameter and in their order. A
        parameter that is frozen, or whose gradient is None, stays as it is.
        """
        loss, gradients = self.differentiate(given) if callable(given) else (None, given)
        self._watched().step(self._listed(gradients))
        self._end_step(*([] if loss is None else [loss]))
        return loss

    def compile_step(
        self,
        loss: Callable[..., Any],
        *,
        has_aux: bool = False,
        precision: DTypeLike = DType.float32,
        max_grad_norm: float | None = None,
        accumulation_steps: int = 1,
        scheduler: LRScheduler | None = None,
        distributed: bool = False,
        exchange_precision: DTypeLike = DType.float32,
    ) -> CompiledStep:
        """A compiled function that takes the arguments of `loss`, updates, and returns the loss.

        `precision` is the dtype of matmuls and convolutions, and float16 gets loss scaling. Each
        update applies the mean gradient of `accumulation_steps` calls, clipped to `max_grad_norm`,
        and then steps `scheduler`.

        With `distributed`, the ranks under mpirun start from rank 0's parameters, and average the
        loss and the gradients, each by the length of its first array. The gradients travel as
        bfloat16 if that is the `exchange_precision`.
        """
        return CompiledStep(
            self,
            loss,
            has_aux=has_aux,
            precision=precision,
            max_grad_norm=max_grad_norm,
            accumulation_steps=accumulation_steps,
            scheduler=scheduler,
            distributed=distributed,
            exchange_precision=exchange_precision,
        )

    def _watched(self) -> _core.Optimizer:
        return self._native

    def _listed(self, gradients: Gradients) -> list[Array | None]:
        return list(gradients.values() if isinstance(gradients, Mapping) else gradients)

    def _end_step(self, *results: Array) -> None:
        """Ending the graph here gives every step the same one, and so the same cached plan."""
        if not _core.in_transform():
            state = [x for group in self.param_groups for x in group._state_in_use()]
            _core.evaluate([*results, *self._parameters, *state, self._native.steps()])

    def state_dict(self) -> dict[str, Array]:
        """Each group's rate, step count and moments, under names such as "0.1.exp_avg"."""
        return {
            f"{number}.{name}": value
            for number, group in enumerate(self.param_groups)
            for name, value in group.native.state_dict().items()
        }

    def load_state_dict(self, state_dict: Mapping[str, object]) -> None:
        """Restores what `state_dict` gave. If this raises, nothing has changed."""
        own = self.state_dict()
        values = {name: asarray(value) for name, value in state_dict.items()}
        for name in sorted(own.keys() | values.keys()):
            if name not in own or name not in values or own[name].shape != values[name].shape:
                raise UsageError(f"load_state_dict: {name!r} differs; is this another optimizer's?")
        for number, group in enumerate(self.param_groups):
            native = group.native
            native.load_state_dict(
                {name: values[f"{number}.{name}"] for name in native.state_dict()}
            )
            dict.__setitem__(group, "lr", float(native.lr()))
