"""The methods of Keras that a back end must change, and has no hook for."""

from __future__ import annotations

import contextlib
import functools
import inspect
from typing import Any

from keras.src import tree
from keras.src.layers.attention.grouped_query_attention import GroupedQueryAttention
from keras.src.layers.attention.multi_head_attention import MultiHeadAttention
from keras.src.layers.core.embedding import Embedding
from keras.src.layers.layer import Layer
from keras.src.layers.rnn.rnn import RNN
from keras.src.optimizers.base_optimizer import BaseOptimizer

from winesap import Array, _core
from winesap.keras import _varying_sizes
from winesap.keras._backend.core._tensors import convert_to_indices, convert_to_tensor
from winesap.keras._backend.core._updates import held_losses
from winesap.keras._backend.nn.attention import attend_with_dropout
from winesap.keras._backend.rnn import run_layer


def _make_steps_atomic() -> None:
    """Gradients that came from a bad index then change no variable, not even the step count."""
    theirs = BaseOptimizer.apply

    @functools.wraps(theirs)
    def apply(optimizer: Any, grads: Any, trainable_variables: Any = None) -> None:
        def step() -> list[Array]:
            theirs(optimizer, grads, trainable_variables)
            return [x for x in grads if isinstance(x, Array)]

        _core.as_one_step(step)

    BaseOptimizer.apply = apply


def _hold_losses_of_traced_code() -> None:
    """A branch may not be taken, and a loop's body is traced once for all its iterations."""
    theirs = Layer.add_loss

    @functools.wraps(theirs)
    def add_loss(layer: Any, loss: Any) -> None:
        held = held_losses.get()
        if held is None:
            theirs(layer, loss)
        else:
            held.extend((layer, x) for x in tree.flatten(loss))

    Layer.add_loss = add_loss


def _refuse_negative_tokens() -> None:
    """`Embedding` is defined only from 0 on, but its `take` would count -1 from the end."""

    @functools.wraps(Embedding.call)
    def call(layer: Any, inputs: Any) -> Array:
        rows = _core.embedding(
            convert_to_indices(inputs), convert_to_tensor(layer.embeddings), None
        )
        return convert_to_tensor(rows, layer.compute_dtype)

    theirs = Embedding.quantized_call

    @functools.wraps(theirs)
    def quantized_call(layer: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        # In reverse, a `ReversibleEmbedding` takes features.
        if not (any(args) or kwargs.get("reverse")):
            tokens = _core.arange(layer.input_dim, _core.DType.int32)[:, None]
            inputs = _core.embedding(convert_to_indices(inputs), tokens, None)[..., 0]
        return theirs(layer, inputs, *args, **kwargs)

    Embedding.call, Embedding.quantized_call = call, quantized_call


def _run_usual_cells_in_the_core() -> None:
    theirs = RNN.inner_loop

    @functools.wraps(theirs)
    def inner_loop(
        layer: Any, sequences: Any, initial_state: Any, mask: Any, training: bool = False
    ) -> Any:
        with contextlib.suppress(NotImplementedError):
            return run_layer(layer, sequences, initial_state, mask, training)
        return theirs(layer, sequences, initial_state, mask, training)

    RNN.inner_loop = inner_loop


def _fuse_attention_with_dropout(kind: Any) -> None:
    """With dropout, Keras composes attention of products, which store every score."""
    theirs = kind._compute_attention
    signature = inspect.signature(theirs)

    @functools.wraps(theirs)
    def compute_attention(layer: Any, *args: Any, **kwargs: Any) -> Any:
        given = signature.bind(layer, *args, **kwargs).arguments
        operands, dropout = [given[x] for x in ("query", "key", "value")], layer._dropout_layer
        wants_scores = given.get("return_attention_scores") or getattr(
            layer, "_return_attention_scores", False
        )
        # A subclass may have changed any part of the composition.
        is_plain = type(layer) is kind and len(operands[0].shape) == 4
        if wants_scores or not (is_plain and 0 < dropout.rate < 1):
            return theirs(layer, *args, **kwargs)
        return attend_with_dropout(
            operands,
            given.get("attention_mask"),
            bool(given.get("use_causal_mask")),
            dropout.rate if given.get("training") else 0.0,
            dropout.seed_generator,
        ), None

    kind._compute_attention = compute_attention


def apply() -> None:
    _fuse_attention_with_dropout(MultiHeadAttention)
    _fuse_attention_with_dropout(GroupedQueryAttention)
    _run_usual_cells_in_the_core()
    _varying_sizes.apply()
    _refuse_negative_tokens()
    _make_steps_atomic()
    _hold_losses_of_traced_code()
