"""Keras's steps on batches of ever new sizes, against the same steps run eagerly."""

import winesap.keras

# isort: split
import keras
import numpy as np
import pytest
import winesap as ws
from keras import layers, ops
from numpy.testing import assert_allclose

# Batch, length or height, and width. Odd and even ones pad differently.
SIZES = [(3, 40, 37), (5, 47, 60), (4, 33, 42), (7, 64, 51), (2, 54, 34), (6, 59, 63), (3, 42, 45)]


class Positions(layers.Layer):
    supports_masking = True

    def call(self, x):
        length = ops.shape(x)[1]
        places = ops.cast(ops.arange(length), x.dtype) / ops.cast(length, x.dtype)
        return x + ops.reshape(places, (1, length, 1))


def transformer(tokens):
    x = Positions()(layers.Embedding(9, 8, mask_zero=True)(tokens))
    attended = layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)
    x = layers.LayerNormalization()(x + layers.Dropout(0.1, seed=1)(attended))
    return layers.GlobalAveragePooling1D()(layers.Dense(8, activation="gelu")(x))


def recurrent(tokens):
    x = layers.Embedding(9, 4, mask_zero=True)(tokens)
    return layers.GRU(4)(layers.Bidirectional(layers.LSTM(3, return_sequences=True))(x))


def text_convolution(tokens):
    x = layers.Conv1D(4, 3, padding="causal")(layers.Embedding(9, 4)(tokens))
    x = layers.TimeDistributed(layers.Dense(4))(layers.MaxPooling1D()(x))
    return layers.GlobalMaxPooling1D()(layers.Reshape((-1, 2))(x))


def residual(images):
    x = layers.BatchNormalization()(layers.Conv2D(4, 3, strides=2, padding="same")(images))
    x = layers.MaxPooling2D(3, 2, "same")(layers.ReLU()(x))
    x = layers.SeparableConv2D(4, 3, 2, "same")(x) + layers.Conv2D(4, 1, 2)(x)
    return layers.GlobalAveragePooling2D()(layers.GroupNormalization(2)(x))


def upsampling(images):
    x = layers.AveragePooling2D(2, padding="same")(layers.Conv2D(2, 3)(images))
    x = layers.UpSampling2D()(layers.Cropping2D(1)(layers.ZeroPadding2D(2)(x)))
    return layers.GlobalMaxPooling2D()(layers.Conv2DTranspose(2, 3, 2, "same")(x))


BODIES = [transformer, recurrent, text_convolution, residual, upsampling]


def takes_images(body):
    return body in (residual, upsampling)


def model_of(body, **options):
    keras.utils.set_random_seed(0)
    x = keras.Input((None, None, 2)) if takes_images(body) else keras.Input((None,), dtype="int32")
    model = keras.Model(x, layers.Dense(1, activation="sigmoid")(body(x)))
    metrics = ["accuracy", keras.metrics.AUC(num_thresholds=5), keras.metrics.Precision()]
    model.compile(keras.optimizers.SGD(0.05), "binary_crossentropy", metrics=metrics, **options)
    return model


class Batches(keras.utils.PyDataset):
    def __init__(self, body):
        super().__init__()
        self.takes_images = takes_images(body)

    def __len__(self):
        return len(SIZES)

    def __getitem__(self, index):
        generator, (batch, length, width) = np.random.default_rng(index), SIZES[index]
        if self.takes_images:
            x = generator.random((batch, length, width, 2), np.float32)
        else:
            is_present = np.arange(length) < generator.integers(1, length + 1, (batch, 1))
            x = generator.integers(1, 9, (batch, length)) * is_present
        return x, generator.integers(0, 2, (batch, 1)), generator.random(batch)


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("body", BODIES)
def test_fit_takes_a_few_traces_for_any_sizes(device, body):
    eager, compiled, traces = model_of(body, run_eagerly=True), model_of(body), []
    count = keras.callbacks.LambdaCallback(
        on_batch_end=lambda batch, logs: traces.append(ws.compile_stats()["traces"])
    )
    ours = compiled.fit(Batches(body), shuffle=False, verbose=0, callbacks=[count]).history
    theirs = eager.fit(Batches(body), shuffle=False, verbose=0).history
    assert traces[2] == traces[-1]
    assert_allclose([*ours.values()], [*theirs.values()], rtol=1e-4)
    for a, b in zip(compiled.get_weights(), eager.get_weights(), strict=True):
        assert_allclose(a, b, rtol=1e-3, atol=1e-5)


@pytest.mark.slow_on_gpu
def test_a_label_for_each_token(device):
    def train(**options):
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.Input((None,)), layers.Embedding(9, 4, mask_zero=True)])
        model.add(layers.TimeDistributed(layers.BatchNormalization()))
        model.add(layers.Dense(1, activation="sigmoid"))
        metrics = ["accuracy", keras.metrics.Recall()]
        model.compile("sgd", "binary_crossentropy", metrics=metrics, **options)
        tokens = [Batches(transformer)[i][0][:, :length] for i, length in enumerate([5, 7, 4, 9])]
        logs = [model.train_on_batch(x, x[..., None] % 2) for x in tokens]
        return np.concatenate([*logs, *(weight.ravel() for weight in model.get_weights())])

    expected, before = train(run_eagerly=True), ws.compile_stats()["traces"]
    assert_allclose(train(), expected, rtol=1e-3, atol=1e-5)
    assert ws.compile_stats()["traces"] - before <= 3


@pytest.mark.slow_on_gpu
def test_the_other_loops_take_a_few_traces_too(device):
    eager, compiled = model_of(transformer, run_eagerly=True), model_of(transformer)
    data = Batches(transformer)
    loops = [
        lambda model: model.evaluate(data, verbose=0),
        lambda model: model.predict(data, verbose=0),
        lambda model: [model.train_on_batch(*data[i][:2]) for i in range(len(data))],
    ]
    for loop in loops:
        before = ws.compile_stats()["traces"]
        ours = loop(compiled)
        assert ws.compile_stats()["traces"] - before <= 3
        assert_allclose(ours, loop(eager), rtol=1e-4)


def attending_model():
    keras.utils.set_random_seed(0)
    x = keras.Input((None, 8))
    y = layers.MultiHeadAttention(1, 8)(x, x, use_causal_mask=True)
    model = keras.Model(x, y)
    model.compile("adam", "mse")
    model.optimizer.build(model.trainable_variables)
    return model


def whole_file(model, folder):
    model.save(folder / "model.keras")
    return keras.saving.load_model(folder / "model.keras")


def weights_file(model, folder):
    model.save_weights(folder / "model.weights.h5")
    loaded = attending_model()
    loaded.load_weights(folder / "model.weights.h5")
    return loaded


def saved_twice_in_shards(model, folder):
    whole_file(model, folder).save_weights(folder / "model.weights.json", max_shard_size=2e-6)
    loaded = attending_model()
    loaded.load_weights(folder / "model.weights.json")
    return loaded


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize(
    ("reload", "stop"), [(whole_file, 1), (weights_file, 3), (saved_twice_in_shards, 2)]
)
def test_a_run_whose_sizes_vary_resumes_bit_for_bit(device, reload, stop, tmp_path):
    def train(model, lengths):
        batches = [np.random.default_rng(n).random((2, n, 8), np.float32) for n in lengths]
        before = ws.compile_stats()["traces"]
        losses = [model.fit(x, x, shuffle=False, verbose=0).history for x in batches]
        return losses, ws.compile_stats()["traces"] - before

    lengths, unbroken = [200, 180, 230, 150, 256], attending_model()
    train(unbroken, lengths[:stop])
    resumed = reload(unbroken, tmp_path)
    losses, traces = train(resumed, lengths[stop:])
    assert traces == 1
    assert losses == train(unbroken, lengths[stop:])[0]
    for ours, theirs in zip(resumed.get_weights(), unbroken.get_weights(), strict=True):
        assert np.array_equal(ours, theirs)


def test_the_history_of_sizes_is_no_weight_to_the_file_editor(tmp_path):
    trained, x = attending_model(), np.ones((2, 3, 8), np.float32)
    trained.train_on_batch(x, x)
    trained.save(tmp_path / "model.keras")
    editor = keras.saving.KerasFileEditor(str(tmp_path / "model.keras"))
    assert sorted(editor.weights_dict) == ["layers", "optimizer"]
