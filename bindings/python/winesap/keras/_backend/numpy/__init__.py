"""The back end's half of `keras.ops.numpy`, a module for each family."""

# ruff: noqa: F403
from winesap.keras._backend.numpy.arithmetic import *
from winesap.keras._backend.numpy.comparisons import *
from winesap.keras._backend.numpy.counting import *
from winesap.keras._backend.numpy.creation import *
from winesap.keras._backend.numpy.elementary import *
from winesap.keras._backend.numpy.joining import *
from winesap.keras._backend.numpy.manipulation import *
from winesap.keras._backend.numpy.ordering import *
from winesap.keras._backend.numpy.products import *
from winesap.keras._backend.numpy.reductions import *
from winesap.keras._backend.numpy.skipping_nan import *
