"""Winesap as the back end of Keras 3.

Import this package before Keras, or run a script with `python -m winesap.keras script.py`.
"""

from winesap.keras import _hook

_hook.install()
