"""The four small workloads and the matrix product in JAX. bench/compare.py runs this."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from timing import BATCH, DENSE_WIDTHS, MATMUL_SIDE, Job, Timing, measure, serve

Layers = list[tuple[Array, Array]]
Loss = Callable[[Array, Array], Array]


class State(NamedTuple):
    layers: Layers
    means: Layers
    squares: Layers
    steps: Array


def weight_shapes(workload: str) -> list[tuple[int, ...]]:
    if workload == "mlp":
        return [(784, 128), (128, 10)]
    if workload == "cnn":
        return [(3, 3, 3, 32), (3, 3, 32, 64), (3, 3, 64, 64), (1024, 64), (64, 10)]
    width = DENSE_WIDTHS[workload]
    return [(1000, width), (width, width), (width, 1)]


def new_layer(key: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    bound = 1 / math.sqrt(math.prod(shape[:-1]))
    return jax.random.uniform(key, shape, minval=-bound, maxval=bound), jnp.zeros(shape[-1])


def forward(layers: Layers, values: Array) -> Array:
    for position, (weight, bias) in enumerate(layers[:-1]):
        if weight.ndim == 2:
            values = jax.nn.relu(values.reshape(BATCH, -1) @ weight + bias)
            continue
        layouts = ("NHWC", "HWIO", "NHWC")
        values = jax.lax.conv_general_dilated(values, weight, (1, 1), "VALID", None, None, layouts)
        values = jax.nn.relu(values + bias)
        if position < 2:
            window = (1, 2, 2, 1)
            values = jax.lax.reduce_window(values, -jnp.inf, jax.lax.max, window, window, "VALID")
    weight, bias = layers[-1]
    return values @ weight + bias


def cross_entropy(logits: Array, labels: Array) -> Array:
    return -jnp.mean(jax.nn.log_softmax(logits)[jnp.arange(BATCH), labels])


def squared_error(outputs: Array, targets: Array) -> Array:
    return jnp.mean(jnp.square(outputs - targets))


def adam_step(loss: Loss, state: State, inputs: Array, targets: Array) -> State:
    gradients = jax.grad(lambda layers: loss(forward(layers, inputs), targets))(state.layers)
    steps = state.steps + 1
    means = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, state.means, gradients)
    squares = jax.tree.map(lambda old, new: 0.999 * old + 0.001 * new**2, state.squares, gradients)

    def update(weight: Array, mean: Array, square: Array) -> Array:
        spread = jnp.sqrt(square / (1 - 0.999**steps)) + 1e-8
        return weight - 1e-3 / (1 - 0.9**steps) * mean / spread

    return State(jax.tree.map(update, state.layers, means, squares), means, squares, steps)


def measure_training(workload: str) -> Timing:
    shapes = weight_shapes(workload)
    input_key, target_key, *keys = jax.random.split(jax.random.key(0), len(shapes) + 2)
    sample = (32, 32, 3) if workload == "cnn" else shapes[0][:1]
    inputs = jax.random.uniform(input_key, (BATCH, *sample))
    loss: Loss = cross_entropy
    targets = jax.random.randint(target_key, (BATCH,), 0, 10)
    if workload in DENSE_WIDTHS:
        loss, inputs = squared_error, jnp.round(inputs)
        targets = jax.random.uniform(target_key, (BATCH, 1))

    layers = list(map(new_layer, keys, shapes))
    means, squares = (jax.tree.map(jnp.zeros_like, layers) for _ in range(2))
    state = State(layers, means, squares, jnp.zeros((), jnp.float32))
    compiled = jax.jit(partial(adam_step, loss), donate_argnums=0)

    def step() -> None:
        nonlocal state
        state = compiled(state, inputs, targets)

    return measure(step, lambda: jax.block_until_ready(state))


def measure_matmul() -> Timing:
    shape = (3, MATMUL_SIDE, MATMUL_SIDE)
    left, right, product = jax.random.uniform(jax.random.key(0), shape, minval=-1)

    def step() -> None:
        nonlocal product
        product = left @ right

    return measure(step, lambda: jax.block_until_ready(product))


def run(job: Job) -> tuple[str, Timing]:
    device = jax.devices("gpu" if job.on_gpu else "cpu")[0]
    # "highest" rules out TF32.
    with jax.default_device(device), jax.default_matmul_precision("highest"):
        timing = measure_matmul() if job.workload == "matmul" else measure_training(job.workload)
    return f"JAX {jax.__version__} on {device.device_kind}", timing


if __name__ == "__main__":
    serve(run)
