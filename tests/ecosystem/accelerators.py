"""Makes PyTorch report accelerators, with the answers that libraries ask for before they choose.

No tensor can be put on one, so a library that takes it fails.
"""

import functools

import torch


def _answer(module, **answers):
    for name, answer in answers.items():
        # Dynamo's tables hold some of these, and ask for `__wrapped__`.
        setattr(module, name, functools.wraps(getattr(module, name))(_constant(answer)))


def _constant(answer):
    return lambda *args, **kwargs: answer


def report(present):
    """A Mac's own MPS is hidden unless it is listed."""
    _answer(torch.backends.mps, is_available="mps" in present)
    _answer(torch.mps, is_available="mps" in present, device_count=int("mps" in present))
    if "mps" in present:
        _answer(torch.backends.mps, is_built=True, is_macos_or_newer=True, is_macos13_or_newer=True)
        _answer(torch.mps, empty_cache=None, synchronize=None, recommended_max_memory=2**34)
        _answer(torch.mps, current_allocated_memory=0, driver_allocated_memory=0)
    if "cuda" in present and not torch.cuda.is_available():
        _answer(torch.cuda, is_available=True, device_count=2, current_device=0, set_device=None)
        _answer(torch.cuda, is_bf16_supported=True, is_current_stream_capturing=False)
        _answer(torch.cuda, get_device_name="NVIDIA H100", get_device_capability=(9, 0))
        _answer(torch.cuda, empty_cache=None, synchronize=None)
        _answer(torch.cuda.random, get_rng_state=torch.zeros(16, dtype=torch.uint8))
