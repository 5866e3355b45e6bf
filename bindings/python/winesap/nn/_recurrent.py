"""Recurrent layers, with PyTorch's equations, gate order and parameter names. Each layer and
direction is one loop, so one compiled program serves sequences of many lengths.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from winesap import _core
from winesap._array import Array
from winesap._core import RNNMode
from winesap._creation import asarray, astype
from winesap._devices import DeviceLike, placed_on
from winesap._dtypes import DTypeLike
from winesap.errors import UsageError
from winesap.nn._module import Module, Parameter

_STEMS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr")


def _plain_mode(nonlinearity: str) -> RNNMode:
    if nonlinearity not in ("tanh", "relu"):
        raise UsageError(f"RNN: the nonlinearity is 'tanh' or 'relu', not {nonlinearity!r}")
    return RNNMode[nonlinearity]


class _Recurrent(Module):
    def __init__(self, mode: RNNMode, input_size: int, hidden_size: int) -> None:
        self._mode = mode
        self.input_size, self.hidden_size = input_size, hidden_size

    def _draw(
        self, options: _core.RNNOptions, device: DeviceLike | None, dtype: DTypeLike | None
    ) -> dict[str, Parameter]:
        with placed_on(device):
            drawn = _core.rnn_parameters(self._mode, self.input_size, self.hidden_size, options)
        return {name: Parameter(astype(value, dtype or float)) for name, value in drawn}

    def _weights(self, suffixes: Sequence[str]) -> list[Array | None]:
        return [getattr(self, stem + suffix, None) for suffix in suffixes for stem in _STEMS]

    def _parts(self, hx: Any) -> list[Array]:
        return [] if hx is None else list(hx) if isinstance(hx, tuple | list) else [hx]

    def _whole(self, parts: Sequence[Array]) -> Any:
        return tuple(parts) if self._mode == RNNMode.lstm else parts[0]


class _Layers(_Recurrent):
    def __init__(
        self,
        mode: RNNMode,
        input_size: int,
        hidden_size: int,
        num_layers: int,
        bias: bool,
        batch_first: bool,
        dropout: float,
        bidirectional: bool,
        proj_size: int,
        device: DeviceLike | None,
        dtype: DTypeLike | None,
    ) -> None:
        super().__init__(mode, input_size, hidden_size)
        self.num_layers, self.bias, self.batch_first = num_layers, bias, batch_first
        self.dropout, self.bidirectional, self.proj_size = dropout, bidirectional, proj_size
        for name, parameter in self._draw(self._options(), device, dtype).items():
            setattr(self, name, parameter)

    def _options(self) -> _core.RNNOptions:
        return _core.RNNOptions(
            self.num_layers,
            self.bias,
            self.batch_first,
            self.dropout,
            self.bidirectional,
            self.proj_size,
        )

    def forward(
        self, input: Array, hx: Any = None, lengths: Array | Sequence[int] | None = None
    ) -> tuple[Array, Any]:
        """Gives the last layer's output at each time, and the last state.

        With `lengths`, each sequence ends at its own length, as a packed one does in PyTorch: its
        later outputs are zeros, and its state stays.
        """
        directions = ("", "_reverse") if self.bidirectional else ("",)
        weights = self._weights(
            [f"_l{i}{way}" for i in range(self.num_layers) for way in directions]
        )
        ends = None if lengths is None else asarray(lengths, device=asarray(input).device)
        output, state = _core.rnn(
            self._mode, input, self._parts(hx), weights, self._options(), self.training, ends
        )
        return output, self._whole(state)


class RNN(_Layers):
    """Elman layers. The state is [layers * directions, batch, hidden size]."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(
            _plain_mode(nonlinearity),
            input_size,
            hidden_size,
            num_layers,
            bias,
            batch_first,
            dropout,
            bidirectional,
            0,
            device,
            dtype,
        )


class LSTM(_Layers):
    """Long short-term memory. The state is a pair (hidden, cell)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(
            RNNMode.lstm,
            input_size,
            hidden_size,
            num_layers,
            bias,
            batch_first,
            dropout,
            bidirectional,
            proj_size,
            device,
            dtype,
        )


class GRU(_Layers):
    """Gated recurrent units. The state is [layers * directions, batch, hidden size]."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(
            RNNMode.gru,
            input_size,
            hidden_size,
            num_layers,
            bias,
            batch_first,
            dropout,
            bidirectional,
            0,
            device,
            dtype,
        )


class _Cell(_Recurrent):
    def __init__(
        self,
        mode: RNNMode,
        input_size: int,
        hidden_size: int,
        bias: bool,
        device: DeviceLike | None,
        dtype: DTypeLike | None,
    ) -> None:
        super().__init__(mode, input_size, hidden_size)
        self.bias = bias
        options = _core.RNNOptions(1, bias, False, 0.0, False, 0)
        for name, parameter in self._draw(options, device, dtype).items():
            setattr(self, name.removesuffix("_l0"), parameter)

    def forward(self, input: Array, hx: Any = None) -> Any:
        """The next state, from `input` [batch, features] and the state, by default zeros."""
        return self._whole(_core.rnn_cell(self._mode, input, self._parts(hx), self._weights([""])))


class RNNCell(_Cell):
    """One step of an `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(_plain_mode(nonlinearity), input_size, hidden_size, bias, device, dtype)


class LSTMCell(_Cell):
    """One step of an `LSTM`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(RNNMode.lstm, input_size, hidden_size, bias, device, dtype)


class GRUCell(_Cell):
    """One step of a `GRU`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(RNNMode.gru, input_size, hidden_size, bias, device, dtype)
