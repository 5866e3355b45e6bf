"""What one op costs the host on the PyTorch device, beside PyTorch's CPU, in microseconds.

    python bench/torch_ops.py

The tensors are tiny, so PyTorch's time is all dispatch. The device's includes each op's share of
running the tape.
"""

from __future__ import annotations

import time
from collections.abc import Callable

import torch
import winesap.torch
from torch import Tensor
from torch.nn import functional

OPS = 200
ROUNDS = 60


def _chain(step: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    for _ in range(OPS):
        x = step(x)
    return x


def _cases(device: str) -> dict[str, Callable[[], object]]:
    x = torch.ones(4, 8, device=device)
    weight = torch.eye(8, device=device, requires_grad=True)
    bias = torch.zeros(8, device=device, requires_grad=True)

    def differentiate(step: Callable[[Tensor], Tensor], mixed: bool = False) -> object:
        with torch.autocast(device, torch.bfloat16, enabled=mixed):
            y = _chain(step, x + bias)
        return torch.autograd.grad(y.sum(), (weight, bias), allow_unused=True)

    def linear(y: Tensor) -> Tensor:
        return functional.linear(y, weight, bias)

    return {
        "add": lambda: _chain(lambda y: y + x, x),
        "multiply by a number": lambda: _chain(lambda y: y * 0.5, x),
        "view": lambda: _chain(lambda y: y.view(4, 8), x),
        "transpose": lambda: _chain(lambda y: y.transpose(0, 1), x),
        "multiply, with backward": lambda: differentiate(lambda y: y * x),
        "linear, with backward": lambda: differentiate(linear),
        "the same under autocast": lambda: differentiate(linear, mixed=True),
        "sum and item": lambda: [x.sum().item() for _ in range(OPS)],
    }


def _microseconds(case: Callable[[], object], finish: Callable[[], None]) -> float:
    """The best round, which is never one of those that compile."""
    seconds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        results = case()
        finish()
        seconds.append(time.perf_counter() - start)
        del results
    return min(seconds) / OPS * 1e6


def main() -> None:
    torch.set_num_threads(1)
    ours, theirs = _cases("winesap"), _cases("cpu")
    print(f"PyTorch {torch.__version__}, and Winesap on {winesap.device()}")
    print(f"{'':26}{'Winesap':>8}{'CPU':>8}{'ratio':>8}")
    for name, case in ours.items():
        own = _microseconds(case, winesap.torch.synchronize)
        other = _microseconds(theirs[name], lambda: None)
        print(f"{name:26}{own:8.2f}{other:8.2f}{own / other:8.2f}")


if __name__ == "__main__":
    main()
