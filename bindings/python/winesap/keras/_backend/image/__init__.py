"""The back end's half of `keras.ops.image`, a module for each family."""

# ruff: noqa: F403
from winesap.keras._backend.image.colour import *
from winesap.keras._backend.image.filters import *
from winesap.keras._backend.image.resizing import *
from winesap.keras._backend.image.warping import *
