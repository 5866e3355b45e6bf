"""The loops over epochs and batches."""

from __future__ import annotations

import warnings
from typing import Any

from keras.src import tree
from keras.src.backend import config
from keras.src.optimizers import Optimizer
from keras.src.trainers.data_adapters import array_slicing, data_adapter_utils
from keras.src.utils.traceback_utils import filter_traceback

import winesap as ws
from winesap.errors import UsageError
from winesap.keras._backend.core import compute_output_spec, convert_to_numpy
from winesap.keras._backend.trainer._batches import Batches, to_device
from winesap.keras._backend.trainer._functions import Kind, StepFunction
from winesap.keras._backend.trainer._reports import (
    BatchHooks,
    Predictions,
    as_callback_list,
    read_logs,
)
from winesap.keras._backend.trainer._size_history import SizeHistory
from winesap.keras._backend.trainer._steps import Steps

Logs = dict[str, Any]


def _capped(epochs: int) -> int:
    most: int | None = config.max_epochs()
    if most and most < epochs:
        warnings.warn(f"Limiting epochs to {most}", stacklevel=4)
        return most
    return epochs


class Trainer(Steps):
    def __init__(self) -> None:
        super().__init__()
        self.train_function = self.test_function = self.predict_function = None
        self._eval_epoch_iterator: Any = None
        self.winesap_sizes = SizeHistory(self)

    def _make_function(self, kind: Kind, force: bool) -> Any:
        name = f"{kind}_function"
        if force or getattr(self, name) is None:
            setattr(self, name, StepFunction(self, kind))
        function = getattr(self, name)
        if isinstance(function, StepFunction):
            function.prepare()
            if kind == "train":
                self.winesap_sizes.hand_to(function)
        return function

    def make_train_function(self, force: bool = False) -> Any:
        return self._make_function("train", force)

    def make_test_function(self, force: bool = False) -> Any:
        return self._make_function("test", force)

    def make_predict_function(self, force: bool = False) -> Any:
        return self._make_function("predict", force)

    def _run_epoch(self, kind: Kind, batches: Batches, callbacks: Any, stop_flag: str) -> Logs:
        function, hooks = self._make_function(kind, False), BatchHooks(callbacks, kind)
        logs: Logs = {}
        for first, last, execution in batches:
            hooks.begin(first)
            # A callback may have compiled the model anew.
            if getattr(self, f"{kind}_function") is not function:
                function = self._make_function(kind, False)
            logs = function(execution)
            hooks.end(last, logs)
            if getattr(self, stop_flag):
                break
        ws.synchronize()
        return read_logs(self._get_metrics_result_or_logs(logs))

    def _batches(self, x: Any, **options: Any) -> Batches:
        return Batches(x, steps_per_execution=self.steps_per_execution, **options)

    def _build_for(self, batches: Batches) -> None:
        self._symbolic_build(iterator=batches)
        batches.reset()

    @filter_traceback
    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: str | int = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool | str = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | list[int] = 1,
    ) -> Any:
        self._assert_compile_called("fit")
        epochs = _capped(epochs)
        if validation_data is None and validation_split:
            parts = array_slicing.train_validation_split((x, y, sample_weight), validation_split)
            (x, y, sample_weight), validation_data = parts
        validation = None
        if validation_data is not None:
            size = validation_batch_size or batch_size
            validation = _Validation(self, validation_data, size, validation_steps)
        batches = self._batches(
            x,
            y=y,
            sample_weight=sample_weight,
            class_weight=class_weight,
            batch_size=batch_size,
            steps_per_epoch=steps_per_epoch,
            shuffle=shuffle,
        )
        self._build_for(batches)
        callbacks = as_callback_list(
            callbacks, self, verbose, add_history=True, epochs=epochs, steps=batches.num_batches
        )
        self.make_train_function()
        self.stop_training = False
        logs: Logs = {}
        callbacks.on_train_begin()
        try:
            for epoch in range(self._initial_epoch or initial_epoch, epochs):
                self.reset_metrics()
                callbacks.on_epoch_begin(epoch)
                logs = self._run_epoch("train", batches, callbacks, "stop_training")
                if validation is not None and self._should_eval(epoch, validation_freq):
                    logs |= validation.run(callbacks)
                callbacks.on_epoch_end(epoch, logs)
                if self.stop_training:
                    break
        finally:
            self._eval_epoch_iterator = None
            if epochs > 0 and isinstance(self.optimizer, Optimizer):
                self.optimizer.finalize_variable_values(self.trainable_weights)
        callbacks.on_train_end(logs)
        return self.history

    @filter_traceback
    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: str | int = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
        **kwargs: Any,
    ) -> Any:
        self._assert_compile_called("evaluate")
        if kwargs.keys() - {"_use_cached_eval_dataset"}:
            raise UsageError(f"Arguments not recognized: {kwargs}")
        if kwargs.get("_use_cached_eval_dataset"):
            batches = self._eval_epoch_iterator
        else:
            batches = self._batches(
                x, y=y, sample_weight=sample_weight, batch_size=batch_size, steps_per_epoch=steps
            )
        self._build_for(batches)
        callbacks = as_callback_list(callbacks, self, verbose, epochs=1, steps=batches.num_batches)
        self.make_test_function()
        self.stop_evaluating = False
        callbacks.on_test_begin()
        self.reset_metrics()
        logs = self._run_epoch("test", batches, callbacks, "stop_evaluating")
        callbacks.on_test_end(logs)
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    @filter_traceback
    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: str | int = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> Any:
        batches = self._batches(x, batch_size=batch_size, steps_per_epoch=steps)
        callbacks = as_callback_list(callbacks, self, verbose, epochs=1, steps=batches.num_batches)
        self.stop_predicting = False
        callbacks.on_predict_begin()
        hooks, predictions = BatchHooks(callbacks, "predict"), Predictions()
        function = None
        for first, last, execution in batches:
            function = function or self._predictor_for(execution[0])
            hooks.begin(first)
            outputs = function(execution)
            predictions.add(outputs)
            hooks.end(last, {"outputs": outputs})
            if self.stop_predicting:
                break
        joined = predictions.joined()
        callbacks.on_predict_end()
        return joined

    def _predictor_for(self, batch: Any) -> Any:
        if not all(layer.built for layer in self._flatten_layers()):
            x = data_adapter_utils.unpack_x_y_sample_weight(batch)[0]
            compute_output_spec(self, x)
        return self.make_predict_function()

    def _run_batch(self, kind: Kind, batch: Any, return_dict: bool) -> Any:
        self._assert_compile_called(f"{kind}_on_batch")
        batch = to_device(batch)
        self._symbolic_build(data_batch=batch)
        function = self._make_function(kind, False)
        self.reset_metrics()
        logs = read_logs(function([batch]))
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Any = None,
        return_dict: bool = False,
    ) -> Any:
        if class_weight is not None and sample_weight is not None:
            raise UsageError(
                "`sample_weight` and `class_weight` cannot be specified at the same time; "
                "multiply the class weights into the sample weights"
            )
        if class_weight is not None:
            sample_weight = data_adapter_utils.class_weight_to_sample_weights(y, class_weight)
        return self._run_batch("train", (x, y, sample_weight), return_dict)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        return self._run_batch("test", (x, y, sample_weight), return_dict)

    def predict_on_batch(self, x: Any) -> Any:
        batch = to_device((x,))
        outputs = self._predictor_for(batch)([batch])
        return tree.map_structure(convert_to_numpy, outputs, none_is_leaf=False)


class _Validation:
    """Goes through the model's `evaluate`, which may be overridden, with batches that are kept."""

    def __init__(self, model: Any, data: Any, batch_size: int | None, steps: int | None) -> None:
        x, y, sample_weight = data_adapter_utils.unpack_x_y_sample_weight(data)
        self._model, self._steps = model, steps
        self._data = {"x": x, "y": y, "sample_weight": sample_weight, "batch_size": batch_size}
        self._batches = model._batches(**self._data, steps_per_epoch=steps)

    def run(self, callbacks: Any) -> Logs:
        self._model._eval_epoch_iterator = self._batches
        logs = self._model.evaluate(
            **self._data,
            steps=self._steps,
            callbacks=callbacks,
            return_dict=True,
            _use_cached_eval_dataset=True,
        )
        return {f"val_{name}": value for name, value in logs.items()}
