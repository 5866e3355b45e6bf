"""Which parameter a name such as "0.weight" means. An optimizer gets parameters without their
names, so the modules whose parameters have been listed are remembered here, weakly.
"""

from __future__ import annotations

import weakref
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Protocol

from winesap._array import Array, Variable
from winesap.errors import UsageError


class _Model(Protocol):
    def named_parameters(self) -> Iterator[tuple[str, Variable]]: ...


_listed: dict[int, tuple[weakref.ref[_Model], frozenset[str]]] = {}


def remember_names(model: _Model, names: Iterable[str]) -> None:
    key, listed = id(model), _listed
    listed[key] = weakref.ref(model, lambda _: listed.pop(key, None)), frozenset(names)


class NamedGradients(dict[str, Array]):
    """Gradients that know their parameters, even where two models have the same names."""

    def __init__(self, parameters: Mapping[str, Variable], gradients: Iterable[Array]) -> None:
        super().__init__(zip(parameters, gradients, strict=True))
        self.parameters = parameters

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _readings(
    names: Collection[str], own: Collection[Variable], given: Mapping[str, Variable]
) -> list[Mapping[str, Variable]]:
    """The namings that have all of `names`. Those with no other names come before the rest."""
    if given and all(name in given for name in names):
        return [given]
    models = [model() for model, known in _listed.copy().values() if known.issuperset(names)]
    namings = [dict(model.named_parameters()) for model in models if model is not None]
    fitting: list[Mapping[str, Variable]] = [
        naming
        for naming in namings
        if all(name in naming for name in names) and any(x in own for x in naming.values())
    ]
    return [naming for naming in fitting if len(naming) == len(names)] or fitting


def by_parameter(
    gradients: Mapping[Any, Array | None], own: Collection[Variable], given: Mapping[str, Variable]
) -> dict[Variable, Array | None]:
    """Replaces names by parameters, for an optimizer of `own` that was `given` some names."""
    names = [key for key in gradients if not isinstance(key, Variable)]
    if isinstance(gradients, NamedGradients) and all(x in gradients.parameters for x in names):
        namings = [gradients.parameters]
    else:
        namings = _readings(names, own, given) if names else [{}]
    remedy = "use the parameters as the keys, or give the optimizer (name, parameter) pairs"
    if not namings:
        raise UsageError(f"optimizer: no model of its parameters has the names {names}; {remedy}")
    naming = namings[0]
    if any(other[name] is not naming[name] for other in namings for name in names):
        raise UsageError(f"optimizer: several of its models have the names {names}; {remedy}")
    found = {key if isinstance(key, Variable) else naming[key]: x for key, x in gradients.items()}
    if not any(parameter in own for parameter in found):
        raise UsageError("optimizer: none of the gradients is of a parameter of this optimizer")
    return found
