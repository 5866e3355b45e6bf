"""`fit`, `evaluate` and `predict`, each a loop around one compiled step."""

from winesap.keras._backend.trainer._loops import Trainer

__all__ = ["Trainer"]
