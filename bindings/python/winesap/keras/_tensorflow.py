"""The few TensorFlow names that old Mac scripts use. Only the launcher supplies them, and only
where TensorFlow is not installed.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

import winesap as ws
from winesap.errors import UsageError
from winesap.keras import _hook

_NOTICE = (
    "winesap: TensorFlow is not installed. Winesap supplies tf.keras and a few other names, "
    "and runs the model on {device.id} ({device.name})"
)
_ADVICE = {
    "GradientTape": "take gradients with winesap.value_and_grad, in train_step(self, state, data)",
    "function": "fit, evaluate and predict are compiled already; elsewhere use winesap.compile",
    "data": "pass NumPy arrays, a generator or a keras.utils.PyDataset",
    "device": "use keras.device",
    "random": "use keras.random, and keras.utils.set_random_seed",
    "Variable": "use keras.Variable",
    "constant": "use keras.ops.convert_to_tensor",
    "image": "use keras.ops.image",
    "config": "choose a device with keras.device or WINESAP_DEVICE; memory grows as needed",
    "distribute": "Winesap runs a Keras model on one device, so leave the strategy out",
    "saved_model": "save a .keras file with model.save",
    **dict.fromkeys(("losses", "metrics", "optimizers", "initializers"), "take it from keras"),
    **dict.fromkeys(ws.DType.__members__, "give the dtype's name as a string"),
}
_USUAL_ADVICE = "keras.ops has the functions on tensors"


def is_installed() -> bool:
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return False
    return "tensorflow" in sys.modules or importlib.util.find_spec("tensorflow") is not None


def _refusal(name: str) -> str:
    advice = _ADVICE.get(name.split(".")[1], _USUAL_ADVICE)
    return (
        f"{name} is not among the names that Winesap supplies in the place of TensorFlow: "
        f"{advice}. Or install TensorFlow; the model still runs on Winesap"
    )


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


def _keras_devices(kind: str | None = None) -> list[str]:
    names: list[str] = importlib.import_module("keras").distribution.list_devices(kind)
    return names


def _devices(device_type: str | None) -> list[tuple[str, str]]:
    kinds = [kind for kind in ("CPU", "GPU") if device_type in (None, kind)]
    return [(name.upper(), kind) for kind in kinds for name in _keras_devices(kind)]


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return [PhysicalDevice(f"/physical_device:{x}", kind) for x, kind in _devices(device_type)]


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    return [LogicalDevice(f"/device:{name}", kind) for name, kind in _devices(device_type)]


class _Mode:
    eager = True


def executing_eagerly() -> bool:
    # Keras asks in order to learn whether it runs inside a graph of TensorFlow's. It never does.
    return _Mode.eager or sys._getframe(1).f_globals.get("__name__", "").startswith("keras.")


def disable_eager_execution() -> None:
    """Scripts call this to get compiled steps on the GPU, which they have here either way."""
    _Mode.eager = False


def set_mlc_device(device_name: str = "any") -> None:
    names = {"cpu": "cpu", "gpu": "gpu", "any": "auto"}
    if device_name not in names:
        raise UsageError(f"set_mlc_device: use 'cpu', 'gpu' or 'any', and not {device_name!r}")
    ws.set_default_device(names[device_name])
    print(f"winesap: the model runs on {ws.device().id} ({ws.device().name})", file=sys.stderr)


def is_apple_mlc_enabled() -> bool:
    """Whether work runs on a GPU, which is what scripts want to know."""
    return ws.device().kind in ("discrete", "integrated")


def is_tf_compiled_with_apple_mlc() -> bool:
    """Whether there is a GPU that work can run on."""
    return bool(_keras_devices("gpu"))


_NAMES: dict[str, Sequence[Any]] = {
    "tensorflow": [executing_eagerly],
    "tensorflow.config": [list_physical_devices, list_logical_devices],
    "tensorflow.compat": [],
    "tensorflow.compat.v1": [disable_eager_execution],
    "tensorflow.python": [],
    "tensorflow.python.framework": [],
    "tensorflow.python.framework.ops": [disable_eager_execution],
    "tensorflow.python.compiler": [],
    "tensorflow.python.compiler.mlcompute": [],
    "tensorflow.python.compiler.mlcompute.mlcompute": [
        set_mlc_device,
        is_apple_mlc_enabled,
        is_tf_compiled_with_apple_mlc,
    ],
}


def _is_supplied(name: str) -> bool:
    return name in _NAMES or f"{name}.".startswith("tensorflow.keras.")


def _member(owner: str, name: str) -> ModuleType:
    if not _is_supplied(f"{owner}.{name}"):
        raise AttributeError(_refusal(f"{owner}.{name}"))
    return importlib.import_module(f"{owner}.{name}")


def _keras_module(name: str) -> ModuleType:
    """TensorFlow shows a variant of Keras that keeps some old names."""
    found = importlib.import_module("keras._tf_keras.keras")
    for part in name.split(".")[2:]:
        member = getattr(found, part, None)
        if not isinstance(member, ModuleType):
            member = importlib.import_module(f"{found.__name__}.{part}")
        found = member
    return found


class _Loader(Loader):
    def create_module(self, spec: ModuleSpec) -> None:
        # Keras must finish its own import with no `tensorflow` in sight.
        importlib.import_module("keras")

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name not in _NAMES:
            sys.modules[name] = _keras_module(name)
            return
        vars(module).update({function.__name__: function for function in _NAMES[name]})
        vars(module)["__getattr__"] = functools.partial(_member, name)
        if name == "tensorflow":
            vars(module)["__version__"] = "winesap-" + ws.__version__
            print(_NOTICE.format(device=ws.device()), file=sys.stderr)


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "tensorflow" or _hook.is_importing_keras():
            return None
        if not _is_supplied(name):
            raise ImportError(_refusal(name), name=name)
        return ModuleSpec(name, _Loader(), is_package=True)


class _AbsentTensorFlow:
    """What Keras itself sees, so that it goes on knowing that there is no TensorFlow."""

    def executing_eagerly(self) -> bool:
        return True

    def __getattr__(self, name: str) -> NoReturn:
        raise ImportError("this part of Keras needs TensorFlow itself: pip install tensorflow")


def _hide_from_keras() -> None:
    lazy = importlib.import_module("keras.src.utils.module_utils").tensorflow
    lazy.module, lazy._available = _AbsentTensorFlow(), False


def supply() -> None:
    sys.meta_path.insert(0, _Finder())
    _hook.after_import.append(_hide_from_keras)
