#!/usr/bin/env python3
"""Measures how the first step of a model, which traces and compiles it, grows with its depth.

usage: compile_time.py [DEVICE [MODEL...]]   with the winesap package installed

Each step clips its gradients and updates with AdamW. The layers are narrow, so that running them
takes no time to speak of. The seconds are the processor's, summed over threads.
"""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable, Sequence

import winesap as ws
from winesap import nn

F = nn.functional
WIDTH = 16

Loss = Callable[[ws.Array], ws.Array]
Model = tuple[Sequence[nn.Module], Loss, ws.Array]


def residual(depth: int) -> Model:
    blocks = [(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH)) for _ in range(depth)]

    def loss(x: ws.Array) -> ws.Array:
        for norm, linear in blocks:
            x = x + 0.01 * F.gelu(linear(norm(x)))
        return ws.mean(x * x)

    return [layer for block in blocks for layer in block], loss, ws.random.normal((4, WIDTH))


def convolutional(depth: int) -> Model:
    blocks = [(nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.BatchNorm2d(WIDTH)) for _ in range(depth)]

    def loss(x: ws.Array) -> ws.Array:
        for convolution, norm in blocks:
            x = F.relu(x + norm(convolution(x)))
        return ws.mean(x * x)

    return [layer for block in blocks for layer in block], loss, ws.random.normal((2, WIDTH, 4, 4))


def llama(depth: int) -> Model:
    table = nn.Embedding(32, WIDTH)
    norms = [[nn.RMSNorm(WIDTH) for _ in range(2)] for _ in range(depth)]
    linears = [[nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(7)] for _ in range(depth)]

    def heads(x: ws.Array) -> ws.Array:
        return ws.permute_dims(ws.reshape(x, (2, 8, 2, -1)), (0, 2, 1, 3))

    def loss(tokens: ws.Array) -> ws.Array:
        x = table(tokens)
        for (first, second), (query, key, value, out, gate, up, down) in zip(norms, linears):
            y = first(x)
            y = F.scaled_dot_product_attention(
                heads(query(y)), heads(key(y)), heads(value(y)), is_causal=True
            )
            x = x + out(ws.reshape(ws.permute_dims(y, (0, 2, 1, 3)), x.shape))
            y = second(x)
            x = x + down(F.silu(gate(y)) * up(y))
        return ws.mean(x * x)

    layers: list[nn.Module] = [table]
    layers.extend(norm for block in norms for norm in block)
    layers.extend(linear for block in linears for linear in block)
    return layers, loss, ws.zeros((2, 8), dtype=ws.int32)


MODELS = {"residual": (residual, 100), "convolutional": (convolutional, 50), "llama": (llama, 30)}


def first_step_seconds(name: str, depth: int) -> float:
    layers, loss, batch = MODELS[name][0](depth)
    optimizer = ws.optim.AdamW([weight for layer in layers for weight in layer.parameters()])
    step = optimizer.compile_step(loss, max_grad_norm=1.0)
    start = time.process_time()
    ws.evaluate(step(batch))
    ws.synchronize()
    return time.process_time() - start


def in_fresh_process(device: str, name: str, depth: int) -> float:
    command = [sys.executable, __file__, "--one", device, name, str(depth)]
    return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)


def main() -> None:
    if sys.argv[1:2] == ["--one"]:
        with ws.device(sys.argv[2]):
            print(first_step_seconds(sys.argv[3], int(sys.argv[4])))
        return
    device = sys.argv[1] if sys.argv[1:] else "cpu"
    for name in sys.argv[2:] or MODELS:
        depth = MODELS[name][1]
        in_fresh_process(device, name, depth)  # Fills the driver's cache of kernels.
        few, many = (in_fresh_process(device, name, layers) for layers in (depth, 10 * depth))
        print(
            f"{name}: {depth} layers {few:.2f} s, {10 * depth} layers {many:.2f} s, "
            f"{many / few:.1f} times as long"
        )


if __name__ == "__main__":
    main()
