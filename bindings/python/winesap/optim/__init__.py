"""Optimizers, with PyTorch's names, defaults and update rules."""

from winesap.optim._optimizer import Optimizer
from winesap.optim._rules import SGD, Adam, AdamW

__all__ = ["SGD", "Adam", "AdamW", "Optimizer"]
