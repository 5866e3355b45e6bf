"""Arrays and variables."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from types import ModuleType, NotImplementedType
from typing import Any, SupportsIndex, TypeAlias, TypeVar, Union

import numpy as np
from numpy.typing import NDArray

import winesap as ws
from winesap import _core, _devices
from winesap._core import DType
from winesap._devices import Device, DeviceLike
from winesap._dtypes import FLOATING, INTEGRAL, DTypeLike
from winesap._shapes import Ints
from winesap._views import Links, Loop, View, linked, stores_in_place
from winesap.errors import DTypeError, ShapeError, UsageError

Operand: TypeAlias = Union["Array", float]
Op: TypeAlias = Callable[[Any, Any], "Array"]
Self = TypeVar("Self", bound="Array")
Method: TypeAlias = Callable[["Array", Operand], "Array"]

_OPERAND_TYPES = (_core.Handle, int, float)
_HOST_TYPES = (np.ndarray, np.generic, list, tuple)
_API_VERSIONS = (None, "2021.12", "2022.12", "2023.12", "2024.12")
_DLPACK_CPU = (1, 0)

_SELECTION = View(lambda x, key: x[key], lambda x, key, part: ws._indexing.replace(x, key, part))
_TRANSPOSE = View(lambda x, _: x.mT, lambda x, _, part: part.mT)
_RESHAPE = View(lambda x, shape: x.reshape(shape), lambda x, _, part: part.reshape(x.shape))


def _beside(x: Array, data: object) -> Array:
    return ws.asarray(data, device=x._device_id)


def _operators(op: Op) -> tuple[Method, Method, Callable[[Self, Operand], Self]]:
    """The plain, the reflected and the in-place form of an operator."""

    def plain(self: Array, other: Operand, /) -> Array | NotImplementedType:
        if isinstance(other, _OPERAND_TYPES):
            return op(self, other)
        return op(self, _beside(self, other)) if isinstance(other, _HOST_TYPES) else NotImplemented

    def reflected(self: Array, other: Operand, /) -> Array | NotImplementedType:
        if isinstance(other, _OPERAND_TYPES):
            return op(other, self)
        return op(_beside(self, other), self) if isinstance(other, _HOST_TYPES) else NotImplemented

    def in_place(self: Self, other: Operand, /) -> Self:
        result = op(self, other if isinstance(other, _OPERAND_TYPES) else _beside(self, other))
        if result.shape != self.shape:
            raise ShapeError(
                f"an in-place op cannot turn the shape {self.shape} into {result.shape}"
            )
        if (result.dtype in FLOATING) != (self.dtype in FLOATING):
            raise DTypeError(
                f"an in-place op cannot store {result.dtype.name} in {self.dtype.name}"
            )
        self._assign(_core.astype(result, self.dtype))
        return self

    return plain, reflected, in_place


def _unpickle(
    kind: type[Self], elements: NDArray[Any], dtype: DType, device_id: str, trains: bool | None
) -> Self:
    """Goes to the default device if this machine lacks the array's own."""
    is_here = any(device.id == device_id for device in ws.devices())
    array = kind.__new__(kind)
    value = ws.asarray(elements, dtype=dtype, device=device_id if is_here else None)
    _core.Handle.__init__(array, value, variable=trains is not None)
    if isinstance(array, Variable):
        _core.set_requires_grad(array, bool(trains))
    return array


class Array(_core.Handle):
    """Elements of one dtype on a device. The work behind them runs when they are read.

    No two arrays alias: assignment to an array, or to a part of it, changes no other. A part that
    has no name, as in `x[0][1] = 5`, is no array of its own, and nor is the row of a `for` loop.
    """

    # Keras notes a tensor's mask in a table of weak references.
    __slots__ = ("__weakref__", "_links", "_loop", "_rebinds")
    _links: Links
    _loop: Loop
    _rebinds: bool
    # Makes `ndarray + array` an op of this library.
    __array_priority__ = 100

    __add__, __radd__, __iadd__ = _operators(_core.add)
    __sub__, __rsub__, __isub__ = _operators(_core.subtract)
    __mul__, __rmul__, __imul__ = _operators(_core.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(_core.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(_core.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(_core.remainder)
    __pow__, __rpow__, __ipow__ = _operators(_core.pow)
    __matmul__, __rmatmul__, __imatmul__ = _operators(_core.matmul)
    __and__, __rand__, __iand__ = _operators(_core.bitwise_and)
    __or__, __ror__, __ior__ = _operators(_core.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(_core.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _operators(_core.bitwise_left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators(_core.bitwise_right_shift)
    __lt__, __gt__ = _operators(_core.less)[:2]
    __le__, __ge__ = _operators(_core.less_equal)[:2]
    __eq__ = _operators(_core.equal)[0]  # type: ignore[assignment]
    __ne__ = _operators(_core.not_equal)[0]  # type: ignore[assignment]

    def __neg__(self) -> Array:
        return _core.negative(self)

    def __pos__(self) -> Array:
        return self._value()

    def __abs__(self) -> Array:
        return _core.abs(self)

    def __invert__(self) -> Array:
        return _core.bitwise_invert(self)

    @property
    def device(self) -> Device:
        return _devices.device(self._device_id)

    @property
    def __numpy_dtype__(self) -> np.dtype[Any]:
        """For `numpy.result_type` and its like, from NumPy 2.4 on."""
        return np.dtype("float32" if self.dtype is DType.bfloat16 else self.dtype.name)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * _core.size_bytes(self.dtype)

    @property
    def T(self) -> Array:
        if self.ndim != 2:
            raise ShapeError(f"T: {self.shape} is not a matrix; use mT or permute_dims")
        return self.mT

    @property
    def mT(self) -> Array:
        return linked(_core.matrix_transpose(self), self, _TRANSPOSE, None)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return Loop(self, _SELECTION).rows(len(self))

    def __getitem__(self, key: object, /) -> Array:
        view = _core.plain_view(self, key)
        return linked(
            ws._indexing.select(self, key) if view is None else view, self, _SELECTION, key
        )

    @stores_in_place
    def __setitem__(self, key: object, value: object, /) -> None:
        self._assign(ws._indexing.replace(self, key, value))

    def _assign(self, value: Array, /) -> None:
        if hasattr(self, "_loop"):
            self._loop.write_row(value)
        _core.Handle._assign(self, value)

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> Array:
        """The same elements on `device`."""
        return _core.to_device(self, str(device))

    def astype(self, dtype: DTypeLike) -> Array:
        return ws.astype(self, dtype)

    def reshape(self, *shape: Ints) -> Array:
        lengths = [length for part in shape for length in ws._shapes.as_ints(part)]
        return linked(ws.reshape(self, lengths), self, _RESHAPE, lengths)

    def flatten(self) -> Array:
        return self.reshape(self.size)

    def _reduce(self, name: str, axis: Ints | None, keepdims: bool, options: Any) -> Array:
        """`numpy.sum` and its like call the method of their name, with options of their own."""
        given = {option: value for option, value in options.items() if value is not None}
        if not given:
            reduced: Array = getattr(ws, name)(self, axis=axis, keepdims=keepdims)
        elif isinstance(given.get("dtype"), DType):
            reduced = self.astype(given.pop("dtype"))._reduce(name, axis, keepdims, given)
            reduced = reduced.astype(options["dtype"])
        else:
            reduced = getattr(np, name)(self._elements(), axis, keepdims=keepdims, **given)
        return reduced

    def sum(self, axis: Ints | None = None, *, keepdims: bool = False, **options: Any) -> Array:
        return self._reduce("sum", axis, keepdims, options)

    def mean(self, axis: Ints | None = None, *, keepdims: bool = False, **options: Any) -> Array:
        return self._reduce("mean", axis, keepdims, options)

    def max(self, axis: Ints | None = None, *, keepdims: bool = False, **options: Any) -> Array:
        return self._reduce("max", axis, keepdims, options)

    def min(self, axis: Ints | None = None, *, keepdims: bool = False, **options: Any) -> Array:
        return self._reduce("min", axis, keepdims, options)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Array:
        return ws.argmax(self, axis=axis, keepdims=keepdims)

    def item(self) -> Any:
        """Waits, and gives the only element as a Python number."""
        if self.size != 1:
            raise ShapeError(f"an array of shape {self.shape} is not one number; reduce it first")
        return self._elements().item()

    def tolist(self) -> Any:
        """Waits, and gives the elements as nested lists."""
        return self._elements().tolist()

    def numpy(self) -> NDArray[Any]:
        """Waits, and gives a copy of the elements, as `numpy.asarray` does."""
        return self.__array__()

    def _without_gradient(self) -> Array:
        """For reads that can lose no gradient: to print, or to take a step function's value."""
        return _core.stop_gradient(self) if _core.in_gradient() else self

    def __bool__(self) -> bool:
        return bool(self._without_gradient().item())

    def __int__(self) -> int:
        return int(self._without_gradient().item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __round__(self, ndigits: int | None = None) -> Array:
        """As Python's `round`, halves go to even, and without `ndigits` the result is integral."""
        rounded = _core.round_decimals(self, ndigits or 0)
        return (
            rounded.astype(DType.int64) if ndigits is None and self.dtype in FLOATING else rounded
        )

    def __index__(self) -> int:
        if self.dtype not in INTEGRAL or self.ndim != 0:
            raise TypeError(f"{self.dtype.name}{list(self.shape)} is not a single integer")
        return int(self)

    def _export(self, copy: bool | None, refusal: type[Exception]) -> Any:
        shared = None if copy else _core.share_elements(self)
        if shared is None and copy is False:
            raise refusal(f"the elements are on {self.device}, and cannot be shared without a copy")
        return _core.copy_elements(self) if shared is None else shared

    def _elements(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """A read-only view where there can be one."""
        if self.dtype is DType.bfloat16:
            if copy is False:
                raise UsageError("NumPy has no bfloat16, so the elements must be copied")
            return self.astype(DType.float32)._elements(dtype, copy)
        return np.asarray(self._export(copy, UsageError), dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        elements = self._elements(dtype, copy)
        if copy is None and not elements.flags.writeable:
            # `torch.from_numpy` ignores the flag. NumPy still refuses a write that would be lost.
            elements = elements.copy()
            elements.flags.writeable = False
        return elements

    def __dlpack__(
        self,
        /,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[SupportsIndex, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if stream is not None or dl_device not in (None, _DLPACK_CPU):
            raise BufferError("arrays are exported only to the host's memory, with no stream")
        # PyTorch ignores the read-only flag, so the elements are shared only on demand.
        if copy is not False:
            exported = _core.copy_elements(self).__dlpack__(max_version=max_version)
            _core.mark_as_copy(exported)
            return exported
        if sys._getframe(1).f_globals.get("__name__", "").startswith("torch."):
            raise BufferError(
                "PyTorch has no read-only tensors, and a write would change every array that "
                "shares these elements; leave out copy=False"
            )
        # Before version 1, there is no such flag.
        if max_version is None or max_version[0] < 1:
            raise BufferError("sharing the elements needs DLPack 1.0 or later")
        return self._export(copy, BufferError).__dlpack__(max_version=max_version)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in _API_VERSIONS:
            raise UsageError(f"the array API is at {_API_VERSIONS[-1]} here, not {api_version}")
        return ws

    def __copy__(self) -> Array:
        return self._value()

    def __deepcopy__(self, memo: object) -> Array:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        trains = _core.requires_grad(self) if isinstance(self, Variable) else None
        arguments = type(self), self.numpy(), self.dtype, self._device_id, trains
        return _unpickle, arguments, getattr(self, "__dict__", None)

    def __repr__(self) -> str:
        start = f"{type(self).__name__}("
        if self._traced:
            elements = f"traced, shape={self.shape}"
        else:
            elements = np.array2string(
                self._without_gradient()._elements(), separator=", ", prefix=start
            )
        return f"{start}{elements}, dtype={self.dtype.name}, device={self._device_id!r})"

    def __format__(self, specification: str) -> str:
        return (
            format(self._without_gradient().item(), specification) if specification else repr(self)
        )


class Variable(Array):
    """An array whose changes `compile` records: a parameter, a running mean, a counter.

    Its shape, dtype and device are fixed. `assign`, `+=` and item assignment change its value.
    """

    __slots__ = ()
    __hash__ = object.__hash__

    def __init__(self, value: object) -> None:
        super().__init__(ws.asarray(value), variable=True)

    @property
    def value(self) -> Array:
        """The present value, which later assignments leave as it is."""
        return self._value()

    def assign(self, value: object) -> None:
        """Takes a value of the same shape, converted to this variable's dtype and device."""
        self._assign(ws.asarray(value, dtype=self.dtype, device=self._device_id))

    def __copy__(self) -> Array:
        return type(self)(self)
