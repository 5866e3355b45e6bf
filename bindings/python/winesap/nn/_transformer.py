"""Multi-head attention and transformers, with PyTorch's arguments and parameter names.

A bool mask is true where attention is forbidden, and a floating one is added to the scores.
`is_causal` needs no mask beside it.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable

from winesap import _core
from winesap._array import Array
from winesap._creation import full, triu, zeros
from winesap._devices import DeviceLike
from winesap._dtypes import DTypeLike
from winesap._statistics import mean
from winesap.errors import ShapeError, UsageError
from winesap.nn import functional, init
from winesap.nn._layers import Linear
from winesap.nn._module import Module, ModuleDict, ModuleList, Parameter
from winesap.nn._normalization import LayerNorm

_Branch = Callable[[Array], Array]
Activation = str | _Branch

INPUT_PROJECTIONS = "q_proj", "k_proj", "v_proj"


class MultiheadAttention(Module):
    """Projects queries, keys and values, attends in `num_heads` heads, and projects the result."""

    # What `apply_lora` adds to the projections, by their names.
    lora_adapters: ModuleDict | None = None

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        if num_heads < 1 or embed_dim < 1 or embed_dim % num_heads != 0:
            raise ShapeError(
                f"MultiheadAttention: {num_heads} heads do not divide {embed_dim} features"
            )
        self.embed_dim, self.num_heads = embed_dim, num_heads
        self.dropout, self.batch_first = dropout, batch_first
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim

        def blank(*shape: int) -> Parameter:
            return Parameter(zeros(shape, dtype=dtype, device=device))

        packed = self.kdim == self.vdim == embed_dim
        self.in_proj_weight = (
            init.xavier_uniform_(blank(3 * embed_dim, embed_dim)) if packed else None
        )
        if not packed:
            self.q_proj_weight = init.xavier_uniform_(blank(embed_dim, embed_dim))
            self.k_proj_weight = init.xavier_uniform_(blank(embed_dim, self.kdim))
            self.v_proj_weight = init.xavier_uniform_(blank(embed_dim, self.vdim))
        self.in_proj_bias = blank(3 * embed_dim) if bias else None
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        if self.out_proj.bias is not None:
            init.zeros_(self.out_proj.bias)

    def forward(
        self,
        query: Array,
        key: Array,
        value: Array,
        key_padding_mask: Array | None = None,
        need_weights: bool = True,
        attn_mask: Array | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Array, Array | None]:
        """Gives the output and the attention weights, from after dropout. The weights cost
        nothing unless they are used.
        """
        adapted, out = self.lora_adapters is not None, self.out_proj
        projections: list[Array] = []
        if adapted:
            query, key, value = self._project([query, key, value])
        elif self.in_proj_weight is None:
            projections = [self.q_proj_weight, self.k_proj_weight, self.v_proj_weight]
        else:
            projections = [self.in_proj_weight]
        output, weights = _core.multi_head_attention(
            query,
            key,
            value,
            self.num_heads,
            projections,
            self.in_proj_bias,
            None if adapted else out.weight,
            out.bias,
            attn_mask,
            key_padding_mask,
            is_causal,
            self.dropout if self.training else 0.0,
            self.batch_first,
        )
        if adapted:
            output = self._adapt("out_proj", output, out(output))
        if not need_weights:
            return output, None
        return output, mean(weights, axis=-3) if average_attn_weights else weights

    def _third(self, packed: Array, number: int) -> Array:
        return packed[number * self.embed_dim : (number + 1) * self.embed_dim]

    def _weights(self) -> dict[str, Array]:
        """The weight of each of the four projections."""
        packed = self.in_proj_weight
        weights = {
            name: getattr(self, f"{name}_weight") if packed is None else self._third(packed, i)
            for i, name in enumerate(INPUT_PROJECTIONS)
        }
        return {**weights, "out_proj": self.out_proj.weight}

    def _adapt(self, name: str, input: Array, plain: Array) -> Array:
        adapters = self.lora_adapters
        return adapters[name](input, plain) if adapters and name in adapters else plain

    def _project(self, inputs: list[Array]) -> list[Array]:
        weights, biases, projected = self._weights(), self.in_proj_bias, []
        for i, (name, x) in enumerate(zip(INPUT_PROJECTIONS, inputs, strict=True)):
            bias = None if biases is None else self._third(biases, i)
            projected.append(self._adapt(name, x, functional.linear(x, weights[name], bias)))
        return projected


def _activation_named(activation: Activation) -> Callable[[Array], Array]:
    if not isinstance(activation, str):
        return activation
    if activation not in ("relu", "gelu"):
        raise UsageError(f"the activation is 'relu', 'gelu' or a function, not {activation!r}")
    return functional.relu if activation == "relu" else functional.gelu


class _Block(Module):
    _attends_to_memory = False

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        def attention() -> MultiheadAttention:
            return MultiheadAttention(
                d_model, nhead, dropout, bias, batch_first=batch_first, device=device, dtype=dtype
            )

        def norm() -> LayerNorm:
            return LayerNorm(d_model, layer_norm_eps, bias=bias, device=device, dtype=dtype)

        self.self_attn = attention()
        if self._attends_to_memory:
            self.multihead_attn = attention()
        self.linear1 = Linear(d_model, dim_feedforward, bias, device, dtype)
        self.linear2 = Linear(dim_feedforward, d_model, bias, device, dtype)
        self.norm1, self.norm2 = norm(), norm()
        if self._attends_to_memory:
            self.norm3 = norm()
        self.dropout, self.norm_first = dropout, norm_first
        self.activation = _activation_named(activation)

    def _run(self, x: Array, attentions: list[_Branch], norms: list[_Branch]) -> Array:
        dropout = self.dropout if self.training else 0.0
        return _core.transformer_layer(
            x,
            attentions,
            norms,
            self.linear1,
            self.activation,
            self.linear2,
            dropout,
            bool(self.norm_first),
        )


def _attending(
    attention: Module, memory: Array | None, mask: Array | None, padding: Array | None, causal: bool
) -> _Branch:
    def attend(query: Array) -> Array:
        source = query if memory is None else memory
        output: Array = attention(query, source, source, padding, False, mask, is_causal=causal)[0]
        return output

    return attend


class TransformerEncoderLayer(_Block):
    """Self-attention and a feed-forward network, each with a residual sum and a norm."""

    def forward(
        self,
        src: Array,
        src_mask: Array | None = None,
        src_key_padding_mask: Array | None = None,
        is_causal: bool = False,
    ) -> Array:
        attend = _attending(self.self_attn, None, src_mask, src_key_padding_mask, is_causal)
        return self._run(src, [attend], [self.norm1, self.norm2])


class TransformerDecoderLayer(_Block):
    """As the encoder's layer, with attention to the encoder's output in the middle."""

    _attends_to_memory = True

    def forward(
        self,
        tgt: Array,
        memory: Array,
        tgt_mask: Array | None = None,
        memory_mask: Array | None = None,
        tgt_key_padding_mask: Array | None = None,
        memory_key_padding_mask: Array | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Array:
        attentions = [
            _attending(self.self_attn, None, tgt_mask, tgt_key_padding_mask, tgt_is_causal),
            _attending(
                self.multihead_attn, memory, memory_mask, memory_key_padding_mask, memory_is_causal
            ),
        ]
        return self._run(tgt, attentions, [self.norm1, self.norm2, self.norm3])


class _Stack(Module):
    def __init__(self, layer: Module, num_layers: int, norm: Module | None) -> None:
        self.layers = ModuleList(copy.deepcopy(layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def _through(self, x: Array, *arguments: object) -> Array:
        for layer in self.layers:
            x = layer(x, *arguments)
        return x if self.norm is None else self.norm(x)


class TransformerEncoder(_Stack):
    """Copies of `encoder_layer`, which start with equal weights, and then `norm`."""

    def __init__(self, encoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(
        self,
        src: Array,
        mask: Array | None = None,
        src_key_padding_mask: Array | None = None,
        is_causal: bool | None = None,
    ) -> Array:
        return self._through(src, mask, src_key_padding_mask, bool(is_causal))


class TransformerDecoder(_Stack):
    """Copies of `decoder_layer`, which start with equal weights, and then `norm`."""

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Array,
        memory: Array,
        tgt_mask: Array | None = None,
        memory_mask: Array | None = None,
        tgt_key_padding_mask: Array | None = None,
        memory_key_padding_mask: Array | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Array:
        masks = tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask
        return self._through(tgt, memory, *masks, bool(tgt_is_causal), memory_is_causal)


class Transformer(Module):
    """An encoder and a decoder, each ending in a norm."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = "relu",
        *,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        def layer(kind: type[_Block]) -> _Block:
            return kind(
                d_model,
                nhead,
                dim_feedforward,
                dropout,
                activation,
                layer_norm_eps,
                batch_first,
                norm_first,
                bias,
                device,
                dtype,
            )

        def norm() -> LayerNorm:
            return LayerNorm(d_model, layer_norm_eps, bias=bias, device=device, dtype=dtype)

        self.encoder = TransformerEncoder(
            layer(TransformerEncoderLayer), num_encoder_layers, norm()
        )
        self.decoder = TransformerDecoder(
            layer(TransformerDecoderLayer), num_decoder_layers, norm()
        )
        for parameter in self.parameters():
            if parameter.ndim > 1:
                init.xavier_uniform_(parameter)

    def forward(
        self,
        src: Array,
        tgt: Array,
        src_mask: Array | None = None,
        tgt_mask: Array | None = None,
        memory_mask: Array | None = None,
        src_key_padding_mask: Array | None = None,
        tgt_key_padding_mask: Array | None = None,
        memory_key_padding_mask: Array | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Array:
        memory = self.encoder(src, src_mask, src_key_padding_mask, src_is_causal)
        masks = tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask
        output: Array = self.decoder(tgt, memory, *masks, tgt_is_causal, memory_is_causal)
        return output

    @staticmethod
    def generate_square_subsequent_mask(
        sz: int, device: DeviceLike | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Minus infinity above the diagonal, and zero elsewhere."""
        return triu(full((sz, sz), -math.inf, dtype=dtype, device=device), k=1)
