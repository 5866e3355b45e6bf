"""sentence-transformers has its own list of devices. Its trainers are those of transformers."""

from __future__ import annotations

from typing import Any

from winesap.torch._adapters import adapts, is_automatic, replace
from winesap.torch._device.memory import NAME


@adapts("sentence_transformers", entry="SentenceTransformer")
def _choose(module: Any) -> None:
    def wrap(theirs: Any) -> Any:
        return lambda: NAME if is_automatic() else theirs()

    replace(module.util, "get_device_name", wrap)
