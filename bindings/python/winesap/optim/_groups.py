"""Groups of parameters. Each is a view of the options of one of the library's optimizers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any, NoReturn, TypeAlias, TypeVar

from winesap import _core
from winesap._array import Array, Variable
from winesap._watcher import depend_on
from winesap.errors import UsageError

Factory: TypeAlias = Callable[..., _core.Optimizer]
Item = TypeVar("Item")

_FLAGS = {"maximize", "nesterov", "amsgrad", "centered", "decoupled_weight_decay"}


def _refuse_change(*_: object, **__: object) -> NoReturn:
    raise UsageError(
        "optimizer: its groups and their parameters are fixed; add some with add_param_group, "
        "or freeze them with requires_grad"
    )


class FixedList(list[Item]):
    """A list whose changes would not reach the optimizer, and so are refused."""

    def __setitem__(self, index: Any, item: Any) -> None:
        # `groups[0] |= options` puts the same group back.
        if self[index] is not item:
            _refuse_change()

    __delitem__ = __iadd__ = __imul__ = _refuse_change
    append = extend = insert = pop = remove = clear = reverse = sort = _refuse_change


class ParamGroup(MutableMapping[str, Any]):
    """Some parameters and their options, as a dict. Every step follows a change of an option, even
    a compiled one. Keys that are no options are the user's own.
    """

    def __init__(self, params: list[Variable], options: dict[str, Any], factory: Factory) -> None:
        self.native = factory(params, **{k: v for k, v in options.items() if k != "maximize"})
        self.native.set_option("maximize", float(options["maximize"]))
        self._options = ["params", *options]
        self._params = FixedList(params)
        self._others: dict[str, Any] = {}
        # The rate that the latest scheduler starts from.
        self._initial_lr: Variable | None = None

    def _schedule_from(self, initial_lr: Variable) -> None:
        if self._initial_lr is None:
            self._options.append("initial_lr")
            if "initial_lr" in self._others:
                initial_lr.assign(self._others.pop("initial_lr"))
        self._initial_lr = initial_lr

    def _read(self, name: str) -> Any:
        traced = self.native.traced_option(name)
        return self.native.option(name) if traced is None else traced

    def _write(self, name: str, value: Any) -> None:
        if isinstance(value, Array) and _core.in_transform():
            self.native.assign_option(name, value)
        else:
            self.native.set_option(name, float(value))

    def __getitem__(self, name: str) -> Any:
        if name not in self._options:
            depend_on(self, "_others")
            return self._others[name]
        if name == "params":
            return self._params
        if name == "initial_lr" and self._initial_lr is not None:
            return self._initial_lr.value if _core.in_transform() else float(self._initial_lr)
        if name == "betas":
            return self._read("beta1"), self._read("beta2")
        return bool(self._read(name)) if name in _FLAGS else self._read(name)

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self._options:
            self._others[name] = value
        elif name == "params":
            if list(map(id, value)) != list(map(id, self._params)):
                _refuse_change()
        elif name == "initial_lr" and self._initial_lr is not None:
            self._initial_lr.assign(value)
        elif name == "betas":
            first, second = value
            self._write("beta1", first)
            self._write("beta2", second)
        else:
            self._write(name, value)

    def __delitem__(self, name: str) -> None:
        if name in self._options:
            raise UsageError(f"optimizer: a group needs its {name!r}; set it instead")
        del self._others[name]

    def __contains__(self, name: object) -> bool:
        return name in self._options or name in self._others

    def __iter__(self) -> Iterator[str]:
        return iter([*self._options, *self._others])

    def __len__(self) -> int:
        return len(self._options) + len(self._others)

    def copy(self) -> dict[str, Any]:
        return dict(self)

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __ior__(self, other: Mapping[str, Any]) -> ParamGroup:
        self.update(other)
        return self

    def __repr__(self) -> str:
        return repr(dict(self))
