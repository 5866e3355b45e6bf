"""Makes libraries that keep their own lists of devices accept this one, and choose it.

Each file of `libraries/` adapts one library, which it must not import at its top:

    @adapts("library.devices", entry="Trainer")
    def _choose(module: Any) -> None:
        def wrap(theirs: Any) -> Any:
            return lambda: NAME if is_automatic() else theirs()

        replace(module, "best_device", wrap)
"""

from __future__ import annotations

import importlib
import pkgutil

from winesap.torch._adapters.adapter import AdapterError, AdapterWarning, adapts
from winesap.torch._adapters.choice import is_automatic, is_named
from winesap.torch._adapters.patching import replace

__all__ = ["AdapterError", "AdapterWarning", "adapts", "is_automatic", "is_named", "replace"]


def adapt_libraries() -> None:
    package = importlib.import_module(f"{__name__}.libraries")
    for file in pkgutil.iter_modules(package.__path__):
        if not file.name.startswith("_"):
            importlib.import_module(f"{package.__name__}.{file.name}")
