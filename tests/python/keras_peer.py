"""Models for comparisons with another Keras back end. As a script, it is that other side:

KERAS_BACKEND=jax python keras_peer.py record|exchange FOLDER [MODEL]
"""

import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
from keras import layers

STEPS = 10
CLASSES = 5


def cnn_with_batch_norm():
    blocks = [keras.Input((16, 16, 3))]
    for filters in (16, 32):
        blocks += [layers.Conv2D(filters, 3, padding="same", use_bias=False)]
        blocks += [layers.BatchNormalization(), layers.ReLU(), layers.MaxPooling2D()]
    return keras.Sequential([*blocks, layers.Flatten(), layers.Dense(CLASSES)])


def lstm():
    """The first recurrent layer sees a mask, and the last one does not."""
    tokens = keras.Input((12,), dtype="int32")
    masked = layers.Embedding(50, 16, mask_zero=True)(tokens)
    plain = layers.Embedding(50, 16)(tokens)
    ends = [layers.Bidirectional(layers.LSTM(16))(masked), layers.LSTM(24)(plain)]
    return keras.Model(tokens, layers.Dense(CLASSES)(layers.Concatenate()(ends)))


def transformer_encoder():
    tokens = keras.Input((12,), dtype="int32")
    x = layers.Embedding(50, 32, mask_zero=True)(tokens)
    for _ in range(2):
        x = layers.LayerNormalization()(layers.Add()([x, layers.MultiHeadAttention(4, 8)(x, x)]))
        widened = layers.Dense(64, activation="gelu")(x)
        x = layers.LayerNormalization()(layers.Add()([x, layers.Dense(32)(widened)]))
    return keras.Model(tokens, layers.Dense(CLASSES)(layers.GlobalAveragePooling1D()(x)))


def mobilenet_v2():
    """With offsets of 0, rounding tips so many ReLUs over that one back end's gradient differs from
    itself by up to 2% when the batch is reversed. Offsets of 1 leave room to see a fault.
    """
    model = keras.applications.MobileNetV2(
        (96, 96, 3), weights=None, classes=CLASSES, classifier_activation=None
    )
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.beta.assign(np.ones(layer.beta.shape))
    return model


MODELS = {f.__name__: f for f in (cnn_with_batch_norm, lstm, transformer_encoder, mobilenet_v2)}


def compiled(name):
    keras.utils.set_random_seed(0)
    model = MODELS[name]()
    # Adam's first step keeps only the gradient's signs, so one tipped ReLU moves it by percents.
    optimizer = keras.optimizers.SGD(0.001, momentum=0.9) if name == "mobilenet_v2" else "adam"
    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.optimizer.build(model.trainable_variables)
    return model


def batch_for(model, step, size=8):
    generator = np.random.default_rng(step)
    shape = (size, *model.input_shape[1:])
    if len(shape) == 2:
        present = np.arange(shape[1]) < generator.integers(3, shape[1] + 1, (size, 1))
        x = generator.integers(1, 50, shape) * present
    else:
        x = generator.normal(size=shape)
    return x, generator.integers(0, CLASSES, size)


def state_of(model):
    return [*model.weights, *model.optimizer.variables]


def record(folder, name):
    """Leaves the state before each step, and after the last."""
    model, loss = compiled(name), 0
    for step in range(STEPS + 1):
        np.savez(folder / f"{step}.npz", *[v.numpy() for v in state_of(model)], loss=loss)
        loss = model.train_on_batch(*batch_for(model, step))


def save_both(model, stem):
    model.save(f"{stem}.keras")
    model.save_weights(f"{stem}.weights.h5")
    state = [v.numpy() for v in state_of(model)]
    np.savez(f"{stem}.npz", *state, outputs=model.predict_on_batch(batch_for(model, 9)[0]))


def load_both(name, stem):
    """Checks both files against what the side that wrote them had, and gives one of the models."""
    expected = np.load(f"{stem}.npz")
    from_weights = compiled(name)
    from_weights.load_weights(f"{stem}.weights.h5")
    for model in (from_weights, keras.saving.load_model(f"{stem}.keras")):
        assert len(state_of(model)) == len(expected) - 1
        for place, variable in enumerate(state_of(model)):
            np.testing.assert_array_equal(variable.numpy(), expected[f"arr_{place}"], strict=True)
        outputs = model.predict_on_batch(batch_for(model, 9)[0])
        np.testing.assert_allclose(outputs, expected["outputs"], rtol=1e-4, atol=1e-5)
    return model


def exchange(folder, name):
    model = load_both(name, folder / "ours")
    model.train_on_batch(*batch_for(model, 1))
    save_both(model, folder / "theirs")


def run_on_jax(*arguments):
    settings = {**os.environ, "KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, __file__, *map(str, arguments)], env=settings, check=True)


if __name__ == "__main__":
    assert keras.backend.backend() == "jax"
    {"record": record, "exchange": exchange}[sys.argv[1]](Path(sys.argv[2]), sys.argv[3])
