"""Winesap as the back end of Keras 3.

Import this package before Keras, or run a script with `python -m winesap.keras script.py`.
"""

import importlib

from winesap.keras import _hook, _tensorflow


def _load_images_without_tensorflow() -> None:
    if not _tensorflow.is_installed():
        importlib.import_module("winesap.keras._datasets").replace_tf_data()


_hook.install()
_hook.after_import.append(_load_images_without_tensorflow)
