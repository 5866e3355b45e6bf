"""Attention layers with dropout, against the composition that Keras takes to return scores."""

import winesap.keras

# isort: split
import keras
import numpy as np
import pytest
import winesap as ws
from keras import layers
from numpy.testing import assert_allclose

pytestmark = pytest.mark.usefixtures("device")
X = np.random.default_rng(0).normal(size=(2, 16, 8)).astype(np.float32)
LAYERS = {
    "multi-head": lambda: layers.MultiHeadAttention(2, 4, dropout=0.25, seed=1),
    "grouped": lambda: layers.GroupQueryAttention(4, 4, 2, dropout=0.25, seed=1),
}


@pytest.mark.parametrize("make", LAYERS.values(), ids=LAYERS)
def test_without_training_it_is_the_composition(make):
    layer, mask = make(), np.random.default_rng(1).random((2, 16, 16)) < 0.7
    mask[1, 3] = False
    for options in ({"attention_mask": mask}, {"use_causal_mask": True}):
        composed, _ = layer(X, X, return_attention_scores=True, **options)
        assert_allclose(layer(X, X, **options), composed, atol=1e-5)


@pytest.mark.parametrize("make", LAYERS.values(), ids=LAYERS)
def test_training_drops_scores_anew_and_keeps_the_mean(make):
    layer = make()
    expected = np.asarray(layer(X, X))
    step = ws.compile(lambda x: layer(x, x, training=True))
    draws = np.stack([step(ws.asarray(X)) for _ in range(200)])
    assert draws.std(axis=0).min() > 0
    assert np.all(abs(draws.mean(axis=0) - expected) < 5 * draws.std(axis=0) / np.sqrt(200))


def test_gradients_meet_the_same_dropped_scores():
    layer = LAYERS["multi-head"]()
    layer(X, X)
    seed = layer._dropout_layer.seed_generator.state
    start = keras.ops.convert_to_numpy(seed)

    def loss(x):
        seed.assign(start)
        return ws.sum(layer(x, x, training=True) ** 2)

    x, change = ws.asarray(X), ws.asarray(X[::-1] * 1e-2)
    slope = float(ws.sum(ws.grad(loss)(x) * change))
    assert float(loss(x + change) - loss(x - change)) / 2 == pytest.approx(slope, rel=1e-2)
