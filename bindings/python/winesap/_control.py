"""Branches, loops, recomputation, and derivatives of your own. The forms are JAX's."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, ParamSpec, TypeVar

from winesap import _core
from winesap._array import Array
from winesap._creation import asarray
from winesap._shapes import Ints, as_ints
from winesap._trees import Structure, flatten, flatten_like, tree_map, unflatten
from winesap.errors import UsageError

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Carry = TypeVar("Carry")


def _arrays_of(tree: object) -> tuple[list[Array], Structure]:
    leaves, structure = flatten(tree)
    return [asarray(leaf) for leaf in leaves], structure


def _next_carry(
    structure: Structure, before: Sequence[Array], tree: object, what: str
) -> list[Array]:
    leaves = flatten_like(structure, tree, f"{what}: the carries that the body takes and returns")
    if any(isinstance(leaf, list | tuple | dict) for leaf in leaves):
        raise TypeError(f"{what}: the carries that the body takes and returns differ in nesting")
    return [
        leaf if isinstance(leaf, Array) else asarray(leaf, dtype=old.dtype, device=old.device)
        for old, leaf in zip(before, leaves, strict=True)
    ]


def _values_of(arrays: Sequence[Array]) -> list[Array]:
    return [array._value() for array in arrays]


def cond(
    pred: Array | bool,
    true_fun: Callable[..., Returned],
    false_fun: Callable[..., Returned],
    *operands: object,
) -> Returned:
    """The result of the branch that `pred` chooses. Both are traced. Only the chosen one writes
    into variables and arrays, and raises index errors. The other is not computed, unless that is
    cheaper than reading `pred`.
    """
    return cond_with_held(pred, lambda: true_fun(*operands), lambda: false_fun(*operands))[0]


def cond_with_held(
    pred: Array | bool,
    true_fun: Callable[[], Returned],
    false_fun: Callable[[], Returned],
    held: Callable[[], Sequence[Sequence[Array]]] = tuple,
) -> tuple[Returned, list[Array]]:
    """`cond`, which also chooses from each of the pairs that `held` gives once both are traced."""
    structures: list[Structure] = []
    scopes = _core.ArrayScope(), _core.ArrayScope()
    written: dict[int, Array] = {}

    def run(branch: Callable[[], Returned], scope: _core.ArrayScope) -> list[Array]:
        with scope:
            returned = branch()
            structures.append(flatten(returned)[1])
            leaves = flatten_like(structures[0], returned, "cond: the results of the branches")
            return _values_of([asarray(leaf) for leaf in leaves])

    def values_after(scope: _core.ArrayScope) -> list[Array]:
        values = {id(array): value for array, value in scope.writes()}
        return [values[key] if key in values else x._value() for key, x in written.items()]

    def all_held() -> tuple[list[Array], list[Array]]:
        written.update((id(array), array) for scope in scopes for array, _ in scope.writes())
        pairs = held()
        first, second = (values_after(scopes[i]) + [pair[i] for pair in pairs] for i in (0, 1))
        return first, second

    chosen = _core.cond(
        asarray(pred)._value(),
        lambda: run(true_fun, scopes[0]),
        lambda: run(false_fun, scopes[1]),
        all_held,
    )
    count = _leaf_count(structures[0])
    for array, value in zip(written.values(), chosen[count:], strict=False):
        array._assign(value)
    return unflatten(structures[0], chosen[:count]), chosen[count + len(written) :]


@contextmanager
def _loop_body(loop: str) -> Iterator[None]:
    """A body runs once, when it is traced, so a write into an older array would not repeat."""
    scope = _core.ArrayScope()
    with scope:
        yield
    if scope.writes():
        raise UsageError(
            f"{loop}: the body writes into an array from outside the loop; "
            "pass the array in the carry, or make it a Variable"
        )


def scan(
    f: Callable[[Carry, Any], tuple[Carry, Any]],
    init: Carry,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[Carry, Any]:
    """Runs `carry, y = f(carry, x)` along the first axis of `xs`. Gives the last carry, and the
    values of `y` stacked.

    `f` is traced, and compiled once whatever the length. It is called once, or twice if it writes
    variables or draws random numbers. The carry keeps its nesting, shapes and dtypes.
    """
    initial, carry_structure = _arrays_of(init)
    sequences, row_structure = _arrays_of(xs)
    structures: list[Structure] = []

    def body(carry: Sequence[Array], rows: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        with _loop_body("scan"):
            returned = f(
                unflatten(carry_structure, _values_of(carry)),
                unflatten(row_structure, _values_of(rows)),
            )
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise TypeError("scan: the function must return a pair (carry, y); y may be None")
        outputs, structure = _arrays_of(returned[1])
        structures.append(structure)
        return _next_carry(carry_structure, carry, returned[0], "scan"), outputs

    last, stacked = _core.scan(body, initial, sequences, length, reverse)
    return unflatten(carry_structure, last), unflatten(structures[-1], stacked)


def while_loop(
    cond_fun: Callable[[Carry], Array | bool],
    body_fun: Callable[[Carry], Carry],
    init_val: Carry,
    maximum_iterations: int | None = None,
) -> Carry:
    """Replaces the value by `body_fun(value)` while `cond_fun(value)` holds, inside `compile` too.

    The host waits for the device after each iteration. The loop has a derivative only with
    `maximum_iterations`, and under `grad` it then costs that many iterations.
    """
    initial, structure = _arrays_of(init_val)

    def holds(state: Sequence[Array]) -> Array:
        with _loop_body("while_loop"):
            return asarray(cond_fun(unflatten(structure, _values_of(state))))

    def body(state: Sequence[Array]) -> list[Array]:
        with _loop_body("while_loop"):
            returned = body_fun(unflatten(structure, _values_of(state)))
        return _next_carry(structure, state, returned, "while_loop")

    last: Carry = unflatten(structure, _core.while_loop(holds, body, initial, maximum_iterations))
    return last


class _Mixed:
    """A tree of which only the plain arrays pass through the library."""

    def __init__(self, tree: object) -> None:
        self.leaves, self.structure = flatten(tree)
        self.arrays = [leaf for leaf in self.leaves if type(leaf) is Array]

    def filled(self, arrays: Sequence[Array]) -> Any:
        given = iter(arrays)
        return unflatten(
            self.structure, [next(given) if type(x) is Array else x for x in self.leaves]
        )


def checkpoint(fun: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """`fun`, a function or a module, with what it computes from its arguments not kept for the
    backward pass, but computed again there.

    `fun` is still called once: dropout draws the same numbers, and buffers change once.
    """

    @functools.wraps(fun, updated=())
    def recomputed(*args: Any, **kwargs: Any) -> Any:
        if not _core.in_gradient():
            return fun(*args, **kwargs)
        arguments = _Mixed((args, kwargs))
        results: list[_Mixed] = []

        def call(arrays: Sequence[Array]) -> list[Array]:
            positional, named = arguments.filled(arrays)
            results.append(_Mixed(fun(*positional, **named)))
            return results[0].arrays

        outputs = _core.checkpoint(call, arguments.arrays)
        return results[0].filled(outputs)

    return recomputed


def _frozen_in_time(leaf: object) -> object:
    return leaf._value() if isinstance(leaf, Array) else leaf


def _for_forward(argument: object, alias: Array) -> object:
    """The rule gives the first derivative, so `fwd` may read. A second one goes through `fwd`."""
    if not _core.carries_gradient(alias):
        return argument
    return _core.stop_gradient(alias) if _core.gradient_depth() == 1 else alias._value()


class custom_vjp(Generic[Returned]):
    """A function whose derivative is given by `defvjp`. A weight that it captures gets the gradient
    of the ops that use it. The arguments at `nondiff_argnums` may be anything.
    """

    def __init__(self, fun: Callable[..., Returned], nondiff_argnums: Ints = ()) -> None:
        functools.update_wrapper(self, fun, updated=())
        self._fun = fun
        self._fixed = as_ints(nondiff_argnums)
        self._rules: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, fwd: Callable[..., tuple[Returned, Any]], bwd: Callable[..., Any]) -> None:
        """`fwd(*args)` returns the result and residuals. `bwd(*nondiff, residuals, cotangent)`
        returns a tuple with a gradient, or None, for each other argument.
        """
        self._rules = fwd, bwd

    def __call__(self, *args: Any) -> Returned:
        if not _core.in_gradient():
            return self._fun(*args)
        if self._rules is None:
            raise UsageError("custom_vjp: the function has no derivative yet; call defvjp")
        fwd, bwd = self._rules
        fixed = [argument for i, argument in enumerate(args) if i in self._fixed]
        leaves, nesting = flatten(tuple(x for i, x in enumerate(args) if i not in self._fixed))
        # A node of its own tells an argument from the same array where it is captured.
        inputs = [_core.alias(asarray(leaf)) for leaf in leaves]
        given = iter(unflatten(nesting, map(_for_forward, leaves, inputs)))
        returned, residuals = fwd(
            *(x if i in self._fixed else next(given) for i, x in enumerate(args))
        )
        residuals = tree_map(_frozen_in_time, residuals)
        results, structure = _arrays_of(returned)

        def pull_back(cotangents: Sequence[Array]) -> list[Array | None]:
            gradients = bwd(*fixed, residuals, unflatten(structure, cotangents))
            return _gradient_leaves(nesting, gradients)

        result: Returned = unflatten(structure, _core.custom_vjp(inputs, results, pull_back))
        return result


def _leaf_count(structure: Structure) -> int:
    return 1 if structure.kind is None else sum(map(_leaf_count, structure.children))


def _gradient_leaves(nesting: Structure, gradients: object) -> list[Array | None]:
    if not isinstance(gradients, tuple | list) or len(gradients) != len(nesting.children):
        count = len(nesting.children)
        raise TypeError(f"custom_vjp: bwd must return a tuple of {count}, one for each argument")
    leaves: list[Array | None] = []
    for structure, gradient in zip(nesting.children, gradients, strict=True):
        if gradient is None:
            leaves += [None] * _leaf_count(structure)
        else:
            given = flatten_like(structure, gradient, "custom_vjp: an argument and its gradient")
            leaves += [None if leaf is None else asarray(leaf) for leaf in given]
    return leaves
