"""Dense and embedding layers, and those that only reshape or drop."""

from __future__ import annotations

import math
from collections.abc import Sequence

from winesap import random
from winesap._array import Array
from winesap._devices import DeviceLike, placed_on
from winesap._dtypes import DTypeLike
from winesap._manipulation import reshape
from winesap._shapes import from_front
from winesap.errors import ShapeError
from winesap.nn import functional
from winesap.nn._module import Module, Parameter


def draw_weight_and_bias(
    shape: Sequence[int], outputs: int | None, device: DeviceLike | None, dtype: DTypeLike | None
) -> tuple[Parameter, Parameter | None]:
    """As PyTorch draws them: uniform within 1 / sqrt(fan in)."""
    fan_in = math.prod(shape[1:])
    bound = 1 / math.sqrt(fan_in) if fan_in > 0 else 0

    def draw(lengths: Sequence[int]) -> Parameter:
        with placed_on(device):
            return Parameter(random.uniform(lengths, -bound, bound, dtype=dtype or float))

    return draw(shape), None if outputs is None else draw([outputs])


class Linear(Module):
    """input @ weight.T + bias, with a weight of [out features, in features]."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        self.weight, self.bias = draw_weight_and_bias(
            (out_features, in_features), out_features if bias else None, device, dtype
        )

    def forward(self, input: Array) -> Array:
        return functional.linear(input, self.weight, self.bias)


class Embedding(Module):
    """A row of standard normal values for each symbol. That of `padding_idx` stays zero."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = padding_idx
        with placed_on(device):
            self.weight = Parameter(
                random.normal((num_embeddings, embedding_dim), dtype=dtype or float)
            )
        if padding_idx is not None:
            self.weight[padding_idx] = 0

    def forward(self, input: Array) -> Array:
        return functional.embedding(input, self.weight, self.padding_idx)


class Dropout(Module):
    """Zeroes each element with the probability `p` in training mode."""

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        self.p, self.inplace = p, inplace

    def forward(self, input: Array) -> Array:
        return functional.dropout(input, self.p, self.training, self.inplace)


class Flatten(Module):
    """Merges the axes from `start_dim` to `end_dim`, both included."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Array) -> Array:
        first, last = (
            from_front("Flatten", axis, input.ndim) for axis in (self.start_dim, self.end_dim)
        )
        if first > last:
            raise ShapeError(f"Flatten: start_dim comes after end_dim in {input.shape}")
        shape = input.shape
        return reshape(
            input, (*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :])
        )


class Identity(Module):
    """Gives its input."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def forward(self, input: Array) -> Array:
        return input
