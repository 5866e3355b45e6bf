"""Optimizers, with PyTorch's names, defaults and update rules."""

from winesap.optim import lr_scheduler
from winesap.optim._optimizer import Optimizer
from winesap.optim._rules import SGD, Adagrad, Adam, AdamW, Lion, RMSprop
from winesap.optim._step import CompiledStep

__all__ = [
    "SGD",
    "Adagrad",
    "Adam",
    "AdamW",
    "CompiledStep",
    "Lion",
    "Optimizer",
    "RMSprop",
    "lr_scheduler",
]
