"""What all optimizers share: groups of parameters, each with an optimizer of the library."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, TypeAlias, overload

from winesap import _core
from winesap._array import Array, Variable
from winesap._atomic import as_one_step
from winesap._autodiff import Result
from winesap._core import DType
from winesap._creation import asarray
from winesap._dtypes import DTypeLike
from winesap._parameter_names import by_parameter
from winesap._watcher import depend_on
from winesap.errors import UsageError
from winesap.optim._groups import Factory, FixedList, ParamGroup
from winesap.optim._step import CompiledStep
from winesap.optim.lr_scheduler import LRScheduler

Params: TypeAlias = (
    Iterable[Variable] | Iterable[tuple[str, Variable]] | Iterable[Mapping[str, Any]]
)
Gradients: TypeAlias = (
    Sequence[Array | None] | Mapping[str, Array | None] | Mapping[Variable, Array | None]
)


def _entries_in(params: Any) -> list[tuple[str | None, Variable]]:
    """Each parameter, with its name if it came with one."""
    given: list[Any] = [params] if isinstance(params, Array) else list(params)
    entries = [entry if isinstance(entry, tuple) else (None, entry) for entry in given]
    for _, variable in entries:
        if not isinstance(variable, Variable):
            kind = type(variable).__name__
            raise TypeError(f"optimizer: a {kind} cannot be trained; use nn.Parameter")
    return entries


class Optimizer:
    """Updates parameters from their gradients. Its state is in variables, so a step compiles."""

    def __init__(self, params: Params, factory: Factory, **defaults: Any) -> None:
        self.defaults = defaults
        self._factory = factory
        self._groups: FixedList[ParamGroup] = FixedList()
        self._parameters: dict[Variable, str | None] = {}
        given: list[Any] = [params] if isinstance(params, Array) else list(params)
        for group in given if given and isinstance(given[0], Mapping) else [{"params": given}]:
            self.add_param_group(group)

    @property
    def param_groups(self) -> list[ParamGroup]:
        """The groups, whose options can be read and changed as those of dicts."""
        return self._groups

    def add_param_group(self, param_group: Mapping[str, Any]) -> None:
        """Adds "params", with any options that differ from the optimizer's defaults."""
        if unknown := param_group.keys() - self.defaults.keys() - {"params"}:
            raise UsageError(f"{type(self).__name__} has no options {sorted(unknown)}")
        entries = _entries_in(param_group["params"])
        if any(variable in self._parameters for _, variable in entries):
            raise UsageError("optimizer: a parameter is in more than one group")
        options = {name: param_group.get(name, value) for name, value in self.defaults.items()}
        group = ParamGroup([variable for _, variable in entries], options, self._factory)
        natives = [one.native for one in (*self._groups, group)]
        self._native = natives[0] if len(natives) == 1 else _core.join_optimizers(natives)
        list.append(self._groups, group)
        self._parameters.update({variable: name for name, variable in entries})

    def differentiate(self, loss: Callable[[], Array], /) -> tuple[Array, list[Any]]:
        """The loss, and its gradient for each parameter: None for one that is frozen."""
        return as_one_step(lambda: self._differentiate(loss))

    def _differentiate(self, loss: Callable[[], Array]) -> tuple[Array, list[Any]]:
        return _core.differentiate(self._watched(), lambda: Result(False).loss(loss()))

    @overload
    def step(self, loss: Callable[[], Array], /) -> Array: ...
    @overload
    def step(self, gradients: Gradients, /) -> None: ...
    def step(self, given: Callable[[], Array] | Gradients, /) -> Array | None:
        """Differentiates a function that computes the loss, updates, and returns that loss.

        It also takes the gradients themselves: a list in the order of the parameters, or a dict by
        their names or by the parameters. A parameter stays as it is, and so does its state, if it
        is frozen, if the loss does not use it, or if its gradient is None or left out.
        """
        if not callable(given):
            self._watched().step(self._listed(given))
            self._end_step()
            return None

        # What the loss writes, such as a batch norm's statistics, is part of the step.
        def whole() -> Array:
            value, gradients = self._differentiate(given)
            self._watched().step(gradients)
            return value

        loss = as_one_step(whole)
        self._end_step(loss)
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

        With `distributed`, the ranks under mpirun start from rank 0's variables, and `loss` sees
        the whole batch: the arrays of all ranks, joined along their first axis. The gradients
        travel as bfloat16 if that is the `exchange_precision`.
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
        depend_on(self, "_native")
        return self._native

    def _listed(self, gradients: Gradients) -> list[Array | None]:
        if not isinstance(gradients, Mapping):
            return list(gradients)
        named = [(name, x) for x, name in self._parameters.items() if name is not None]
        given = dict(named)
        found = by_parameter(gradients, self._parameters, given if len(given) == len(named) else {})
        return [found.get(parameter) for parameter in self._parameters]

    def _end_step(self, *results: Array) -> None:
        """Ending the graph here gives every step the same one, and so the same cached plan."""
        if not _core.in_transform():
            state = [x for group in self._groups for x in group.native.values_in_use()]
            _core.evaluate([*results, *state])

    def state_dict(self) -> dict[str, Array]:
        """Each group's options, step counts and moments, under names such as "0.1.exp_avg"."""
        return {
            f"{number}.{name}": value
            for number, group in enumerate(self.param_groups)
            for name, value in group.native.state_dict().items()
        }

    def load_state_dict(self, state_dict: Mapping[str, object]) -> None:
        """Restores what `state_dict` gave. If this raises, nothing has changed."""
        states: dict[str, dict[str, Array]] = {str(i): {} for i in range(len(self._groups))}
        for name, value in state_dict.items():
            number, _, rest = name.partition(".")
            if number not in states:
                raise UsageError(f"load_state_dict: {name!r} differs; is this another optimizer's?")
            states[number][rest] = asarray(value)
        with ExitStack() as undo:
            for group, state in zip(self._groups, states.values(), strict=True):
                before = group.native.state_dict()
                group.native.load_state_dict(state)
                undo.callback(group.native.load_state_dict, before)
            undo.pop_all()

    def __getstate__(self) -> dict[str, Any]:
        own = {name: x for name, x in vars(self).items() if name != "_native"}
        groups = [{**group, "params": list(group["params"])} for group in self._groups]
        return {**own, "_factory": self._factory.__name__, "_groups": (groups, self.state_dict())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _factory=getattr(_core, state["_factory"]))
        self._groups, self._parameters = FixedList(), {}
        groups, stored = state["_groups"]
        for group in groups:
            self.add_param_group({name: group[name] for name in ("params", *self.defaults)})
            self._groups[-1].update(group)
        self._parameters = dict(state["_parameters"])
        self.load_state_dict(stored)
