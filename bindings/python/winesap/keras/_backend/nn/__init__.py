"""The back end's half of `keras.ops.nn`, a module for each family."""

# ruff: noqa: F403
from winesap.keras._backend.nn.activations import *
from winesap.keras._backend.nn.attention import *
from winesap.keras._backend.nn.convolution import *
from winesap.keras._backend.nn.ctc import *
from winesap.keras._backend.nn.losses import *
from winesap.keras._backend.nn.normalization import *
from winesap.keras._backend.nn.patches import *
from winesap.keras._backend.nn.pooling import *
