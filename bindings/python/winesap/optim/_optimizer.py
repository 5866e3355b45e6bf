"""What all optimizers share: groups of parameters, each with an optimizer of the library."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, overload

from winesap import _core
from winesap._array import Array, Variable
from winesap._autodiff import Result
from winesap._compile import compile
from winesap._creation import asarray
from winesap.errors import UsageError

Params: TypeAlias = Iterable[Variable] | Iterable[Mapping[str, Any]]
Factory: TypeAlias = Callable[..., _core.Optimizer]


class ParamGroup(dict[str, Any]):
    """Some parameters and their options. Of the options, only "lr" can be changed."""

    def __init__(self, options: dict[str, Any], factory: Factory) -> None:
        super().__init__(options)
        self.native = factory(**options)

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

    @overload
    def step(self, loss: Callable[[], Array], /) -> Array: ...
    @overload
    def step(self, gradients: Sequence[Array] | Mapping[str, Array], /) -> None: ...
    def step(
        self, given: Callable[[], Array] | Sequence[Array] | Mapping[str, Array], /
    ) -> Array | None:
        """Differentiates a function that computes the loss, updates, and returns that loss.

        It also takes the gradients themselves, one for each parameter and in their order.
        """
        loss = None
        if callable(given):
            loss, gradients = _core.value_and_grad_of_variables(
                lambda: Result(False).loss(given()), self._parameters
            )
        else:
            gradients = list(given.values() if isinstance(given, Mapping) else given)
        if len(gradients) != len(self._parameters):
            raise UsageError(
                f"optimizer: {len(gradients)} gradients for {len(self._parameters)} parameters"
            )
        remaining = iter(gradients)
        for group in self.param_groups:
            group.native.step([next(remaining) for _ in group["params"]])
        # Ending the graph here gives every step the same one, and so the same cached plan.
        if not _core.in_transform():
            results = [] if loss is None else [loss]
            _core.evaluate([*results, *self._parameters, *self.state_dict().values()])
        return loss

    def compile_step(self, loss: Callable[..., Array]) -> Callable[..., Array]:
        """A compiled function that takes the arguments of `loss`, updates, and returns the loss."""
        return compile(lambda *args, **kwargs: self.step(lambda: loss(*args, **kwargs)))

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
