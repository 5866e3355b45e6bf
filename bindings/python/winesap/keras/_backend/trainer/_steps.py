"""What one batch does to a model, with the stateless signatures of Keras's JAX back end."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from keras.src import tree
from keras.src.backend.common.stateless_scope import StatelessScope
from keras.src.trainers import trainer as keras_trainer
from keras.src.trainers.data_adapters.data_adapter_utils import unpack_x_y_sample_weight

import winesap as ws
from winesap import Array

Values = Sequence[Array]
State = Sequence[Values]

# Keras 3.16 renamed it.
_Base: Any = getattr(keras_trainer, "BaseTrainer", None) or keras_trainer.Trainer


def _scope_of(*groups: tuple[Sequence[Any], Values]) -> Any:
    pairs = [pair for variables, values in groups for pair in zip(variables, values, strict=True)]
    return StatelessScope(pairs, collect_losses=True)


def _values_in(scope: Any, variables: Sequence[Any]) -> list[Array]:
    return [scope.get_current_value(variable) for variable in variables]


class Steps(_Base):
    def _forward(self, x: Any, training: bool) -> Any:
        return self(x, training=training) if self._call_has_training_arg else self(x)

    def compute_loss_and_updates(
        self,
        trainable_variables: Values,
        non_trainable_variables: Values,
        metrics_variables: Values,
        x: Any,
        y: Any,
        sample_weight: Any,
        training: bool = False,
        optimizer_variables: Values | None = None,
    ) -> tuple[Array, tuple[Array, Any, Values, Values]]:
        """For `winesap.value_and_grad` with `has_aux`. Gives the loss as the optimizer scales it,
        and beside it the plain loss, the predictions, and the new non-trainable and metric values.
        """
        with _scope_of(
            (self.trainable_variables, trainable_variables),
            (self.non_trainable_variables, non_trainable_variables),
            (self.metrics_variables, metrics_variables),
            (self.optimizer.variables if optimizer_variables else (), optimizer_variables or ()),
        ) as scope:
            predictions = self._forward(x, training)
            loss = self._compute_loss(x, y, predictions, sample_weight, training)
            scaled = self.optimizer.scale_loss(loss) if training and self.optimizer else loss
        changed = [self.non_trainable_variables, self.metrics_variables]
        non_trainable, metrics = (_values_in(scope, variables) for variables in changed)
        return scaled, (loss, predictions, non_trainable, metrics)

    def _update_metrics_variables(
        self, values: Values, loss: Array, x: Any, y: Any, predictions: Any, sample_weight: Any
    ) -> tuple[dict[str, Any], Values]:
        samples = next(leaf.shape[0] for leaf in tree.flatten(x) if leaf is not None)
        with _scope_of((self.metrics_variables, values)) as scope:
            self._loss_tracker.update_state(loss, sample_weight=samples)
            logs = self.compute_metrics(x, y, predictions, sample_weight)
        return logs, _values_in(scope, self.metrics_variables)

    def train_step(self, state: State, data: Any) -> tuple[dict[str, Any], State]:
        """`state` holds the trainable, non-trainable, optimizer and metric values."""
        weights, buffers, moments, metrics = state
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        differentiate = ws.value_and_grad(self.compute_loss_and_updates, has_aux=True)
        (_, (loss, predictions, buffers, metrics)), gradients = differentiate(
            weights, buffers, metrics, x, y, sample_weight, True, moments
        )
        if weights:
            weights, moments = self.optimizer.stateless_apply(moments, gradients, weights)
        else:
            warnings.warn("The model does not have any trainable weights.", stacklevel=2)
        logs, metrics = self._update_metrics_variables(
            metrics, loss, x, y, predictions, sample_weight
        )
        return logs, (weights, buffers, moments, metrics)

    def test_step(self, state: State, data: Any) -> tuple[dict[str, Any], State]:
        """`state` holds the trainable, non-trainable and metric values."""
        weights, buffers, metrics = state
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        _, (loss, predictions, buffers, metrics) = self.compute_loss_and_updates(
            weights, buffers, metrics, x, y, sample_weight
        )
        logs, metrics = self._update_metrics_variables(
            metrics, loss, x, y, predictions, sample_weight
        )
        return logs, (weights, buffers, metrics)

    def predict_step(self, state: State, data: Any) -> tuple[Any, Values]:
        """`state` holds the trainable and non-trainable values. Gives the latter back."""
        groups = (self.trainable_variables, self.non_trainable_variables)
        with _scope_of(*zip(groups, state, strict=True)) as scope:
            predictions = self._forward(unpack_x_y_sample_weight(data)[0], False)
        return predictions, _values_in(scope, self.non_trainable_variables)
