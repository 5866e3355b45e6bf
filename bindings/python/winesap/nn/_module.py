"""Modules: trees of named parameters and buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar, overload

from winesap import _core
from winesap._array import Array, Variable
from winesap._atomic import as_one_step
from winesap._autodiff import Result
from winesap._creation import asarray
from winesap._devices import Device, DeviceLike
from winesap._dtypes import FLOATING, DTypeLike, as_dtype
from winesap._parameter_names import NamedGradients, remember_names
from winesap._state import follow_move
from winesap._views import call_in_place
from winesap._watcher import Watched, attributes_of, depend_on_members
from winesap.errors import DTypeError, ShapeError, UsageError

Self = TypeVar("Self", bound="Module")


class Parameter(Variable):
    """A variable that an optimizer trains. As an attribute of a module it is found by itself."""

    __slots__ = ()

    def __init__(self, data: object, requires_grad: bool = True) -> None:
        super().__init__(data)
        if self.dtype not in FLOATING:
            raise DTypeError(f"Parameter: {self.dtype.name} has no gradient; use a Variable")
        _core.set_requires_grad(self, requires_grad)

    @property
    def requires_grad(self) -> bool:
        """Off, the parameter is frozen: optimizers neither differentiate nor change it."""
        return _core.requires_grad(self)

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        _core.set_requires_grad(self, bool(value))

    def requires_grad_(self, requires_grad: bool = True) -> Parameter:
        self.requires_grad = requires_grad
        return self

    def __copy__(self) -> Array:
        return type(self)(self, self.requires_grad)


class UnmatchedKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


def _members_of(name: str, value: object) -> Iterator[tuple[str, Module | Variable]]:
    if isinstance(value, Module | Variable):
        yield name, value
    elif isinstance(value, list | tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _members_of(f"{name}.{key}", item)


def _members_in(attributes: Mapping[str, object]) -> Iterator[tuple[str, Module | Variable]]:
    for name, value in attributes.items():
        yield from _members_of(name, value)


class Module(Watched):
    """The base of layers and models. A subclass sets attributes and defines `forward`.

    Attributes that are parameters, variables (the buffers) or modules belong to the module, and so
    do those within lists, tuples and dicts.
    """

    training = True
    _unsaved: frozenset[str] = frozenset()

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if type(self)._works_in_place(self):
            return call_in_place(self.forward, args, kwargs)
        return self.forward(*args, **kwargs)

    def _works_in_place(self) -> bool:
        """Looked up so that a trace gains no guard for it."""
        return attributes_of(self).get("inplace") is True

    def __setattr__(self, name: str, value: object) -> None:
        present = attributes_of(self).get(name)
        # Replacing a variable by a plain array would drop it from the state in silence.
        if isinstance(present, Variable) and type(value) is Array:
            present.assign(value)
            return
        super().__setattr__(name, value)

    def register_buffer(self, name: str, tensor: object, persistent: bool = True) -> None:
        """Adds state that is not trained. Unless it is `persistent`, it is not saved either."""
        setattr(self, name, None if tensor is None else Variable(tensor))
        self._unsaved = self._unsaved - {name} if persistent else self._unsaved | {name}

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        setattr(self, name, param)

    def add_module(self, name: str, module: Module) -> None:
        if not isinstance(module, Module):
            raise TypeError(f"{type(self).__name__}: a {type(module).__name__} is not a Module")
        setattr(self, name, module)

    def _members(self) -> Iterator[tuple[str, Module | Variable]]:
        depend_on_members(self, _members_in)
        return _members_in(attributes_of(self))

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return ((name, member) for name, member in self._members() if isinstance(member, Module))

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def _walk(
        self, prefix: str = "", above: tuple[Module, ...] = ()
    ) -> Iterator[tuple[str, Module]]:
        """Every path, so a shared module comes more than once. A way back up is not followed."""
        yield prefix, self
        for name, child in self.named_children():
            if not any(child is module for module in (self, *above)):
                yield from child._walk(f"{prefix}{name}.", (self, *above))

    def named_modules(self) -> Iterator[tuple[str, Module]]:
        """This module, under the name "", and all below it."""
        return _distinct((prefix[:-1], module) for prefix, module in self._walk())

    def modules(self) -> Iterator[Module]:
        return (module for _, module in self.named_modules())

    def _variables(self, saved_only: bool = False) -> Iterator[tuple[str, Variable]]:
        for prefix, module in self._walk():
            for name, member in module._members():
                if isinstance(member, Variable) and not (saved_only and name in module._unsaved):
                    yield prefix + name, member

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Under dotted names such as "0.weight". A shared parameter is listed once."""
        named = dict(_distinct((n, x) for n, x in self._variables() if isinstance(x, Parameter)))
        remember_names(self, named)
        return iter(named.items())

    def parameters(self) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters())

    def named_buffers(self) -> Iterator[tuple[str, Variable]]:
        return _distinct((name, x) for name, x in self._variables() if not isinstance(x, Parameter))

    def buffers(self) -> Iterator[Variable]:
        return (buffer for _, buffer in self.named_buffers())

    def state_dict(self) -> dict[str, Array]:
        """The present values of the parameters and buffers. Later training leaves them alone."""
        return {name: variable.value for name, variable in self._variables(saved_only=True)}

    def load_state_dict(
        self, state_dict: Mapping[str, object], strict: bool = True
    ) -> UnmatchedKeys:
        """Copies values in, from arrays of any library. If this raises, nothing has changed."""
        own = dict(self._variables(saved_only=True))
        unmatched = UnmatchedKeys(
            [name for name in own if name not in state_dict],
            [name for name in state_dict if name not in own],
        )
        if strict and any(unmatched):
            missing, unexpected = unmatched
            raise UsageError(f"load_state_dict: missing {missing}, and unexpected {unexpected}")
        values = {}
        for name in own.keys() & state_dict.keys():
            variable = own[name]
            values[name] = asarray(state_dict[name], dtype=variable.dtype, device=variable.device)
            if values[name].shape != variable.shape:
                shapes = f"{values[name].shape}, and {variable.shape} is needed"
                raise ShapeError(f"load_state_dict: {name!r} has shape {shapes}")
        for name, value in values.items():
            own[name].assign(value)
        return unmatched

    def train(self: Self, mode: bool = True) -> Self:
        """Sets the mode of this module and of all below it."""
        for module in self.modules():
            module.training = mode
        return self

    def eval(self: Self) -> Self:
        return self.train(False)

    def requires_grad_(self: Self, requires_grad: bool = True) -> Self:
        """Thaws or freezes every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    def apply(self: Self, fn: Callable[[Module], object]) -> Self:
        """Calls `fn` on each module, after those below it."""
        for module in reversed(list(self.modules())):
            fn(module)
        return self

    def to(
        self: Self, device: DeviceLike | DTypeLike | None = None, dtype: DTypeLike | None = None
    ) -> Self:
        """Moves the state to a device, or converts its floats. Optimizers' state goes along."""
        if device is None or isinstance(device, Device | str):
            place = device
        else:
            place, dtype = None, device
        origins = set()
        for _, variable in _distinct(self._variables()):
            origins.add(variable.device)
            wanted = variable.dtype if dtype is None or variable.dtype not in FLOATING else dtype
            _core.move_variable(variable, as_dtype(wanted), str(place or variable.device))
        if place is not None and not _core.in_transform():
            follow_move(origins, str(place))
        return self

    def extra_repr(self) -> str:
        """The settings to show in `repr`."""
        settings = vars(self).items()
        return ", ".join(
            f"{name}={value!r}"
            for name, value in settings
            if isinstance(value, int | float | str | tuple)
            and name != "training"
            and name[0] != "_"
        )

    def __repr__(self) -> str:
        lines = [
            f"({name}): {child!r}".replace("\n", "\n  ") for name, child in self.named_children()
        ]
        inside = "".join(f"\n  {line}" for line in lines) + "\n" if lines else self.extra_repr()
        return f"{type(self).__name__}({inside})"


Member = TypeVar("Member")


def _distinct(entries: Iterable[tuple[str, Member]]) -> Iterator[tuple[str, Member]]:
    first: dict[int, tuple[str, Member]] = {}
    for entry in entries:
        first.setdefault(id(entry[1]), entry)
    return iter(first.values())


class ModuleList(Module):
    """Modules under the names "0", "1" and so on."""

    def __init__(self, modules: Iterable[Module] = ()) -> None:
        self.extend(modules)

    def append(self: Self, module: Module) -> Self:
        self.add_module(str(len(list(self.children()))), module)
        return self

    def extend(self, modules: Iterable[Module]) -> None:
        for module in modules:
            self.append(module)

    def __iter__(self) -> Iterator[Module]:
        return self.children()

    def __len__(self) -> int:
        return len(list(self.children()))

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> Sequential: ...
    def __getitem__(self, index: int | slice) -> Any:
        return Sequential(*list(self)[index]) if isinstance(index, slice) else list(self)[index]

    def __setitem__(self, index: int, module: Module) -> None:
        self.add_module(list(self.named_children())[index][0], module)


class Sequential(ModuleList):
    """Applies its modules in order. They may also come as one dict, which names them."""

    def __init__(self, *args: Module | Mapping[str, Module]) -> None:
        for given in args:
            for name, module in (
                given.items() if isinstance(given, Mapping) else [(str(len(self)), given)]
            ):
                self.add_module(name, module)

    def _works_in_place(self) -> bool:
        first = next((x for x in attributes_of(self).values() if isinstance(x, Module)), None)
        return first is not None and type(first)._works_in_place(first)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input


class ModuleDict(Module):
    """Modules by name."""

    def __init__(self, modules: Mapping[str, Module] | None = None) -> None:
        for name, module in (modules or {}).items():
            self[name] = module

    def __getitem__(self, name: str) -> Any:
        return dict(self.named_children())[name]

    def __setitem__(self, name: str, module: Module) -> None:
        self.add_module(name, module)

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self.named_children())

    def __len__(self) -> int:
        return len(list(self.children()))


def value_and_grad(
    model: Module, fun: Callable[..., Any], has_aux: bool = False
) -> Callable[..., tuple[Any, dict[str, Array]]]:
    """A function that gives the value of `fun`, and its gradient by the model's parameter names.

    A parameter that `fun` does not use gets zeros, which an optimizer takes for no gradient.
    """

    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, dict[str, Array]]:
        parameters = dict(model.named_parameters())
        result = Result(has_aux)
        value, gradients = as_one_step(
            lambda: _core.value_and_grad_of_variables(
                lambda: result.loss(fun(*args, **kwargs)), list(parameters.values())
            )
        )
        if not any(map(_core.has_gradient, gradients)):
            raise UsageError(
                "value_and_grad: the loss depends on none of the model's parameters; compute it "
                "inside the function that you give, from that model"
            )
        return result.with_aux(value), NamedGradients(parameters, gradients)

    return differentiated
