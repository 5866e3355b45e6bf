"""Lightning takes an accelerator through its registry. But its choice of one, the device of its
plain strategy and that of its mixed precision all come from fixed lists.

Its trainer and Fabric each have a connector that makes these choices, in two packages each.
"""

from __future__ import annotations

import functools
import importlib
from typing import Any

import torch

from winesap.errors import OutOfMemoryError
from winesap.torch._adapters import adapts, is_automatic, is_named, replace
from winesap.torch._adapters.libraries._lightning_accelerator import (
    Accelerator,
    accelerator_class,
    count_devices,
)
from winesap.torch._device import module as device_module
from winesap.torch._device.memory import NAME
from winesap.torch._distributed.job import shared_place
from winesap.torch._history import with_history_as_entry
from winesap.torch._redirect import is_redirected

_RANDOM_STATE = f"torch.{NAME}"

_has_asked_for_several = False


def _is_on_device(connector: Any) -> bool:
    flag = connector._accelerator_flag
    return flag == NAME or isinstance(flag, Accelerator)


def _takes_device(accelerator: Any, strategy: Any) -> bool:
    if getattr(strategy, "_accelerator", None) is not None:
        return False
    given = getattr(strategy, "parallel_devices", None) or [getattr(strategy, "_root_device", None)]
    if accelerator == "auto" and given[0] is not None:
        return is_named(given[0])
    if accelerator in ("auto", "gpu"):
        return is_automatic()
    name = accelerator if isinstance(accelerator, str) else type(accelerator).__name__
    return is_redirected() and name in ("cuda", "mps", "CUDAAccelerator", "MPSAccelerator")


def _wrap_choice(theirs: Any) -> Any:
    def check_config(connector: Any, *, strategy: Any, accelerator: Any, **options: Any) -> None:
        chosen = NAME if _takes_device(accelerator, strategy) else accelerator
        theirs(connector, strategy=strategy, accelerator=chosen, **options)

    return check_config


def _wrap_device_count(theirs: Any) -> Any:
    """Under mpirun, a script for one device shares the run too.

    But one that has trained on several may go on to test with `devices=1`, on rank 0 alone.
    """

    def check_devices(connector: Any, devices: Any, num_nodes: int) -> None:
        global _has_asked_for_several
        own = shared_place()
        can_share = connector._accelerator_flag == "cpu" or _is_on_device(connector)
        if own and own.size > 1 and can_share:
            is_open = devices in ("auto", -1, "-1")
            is_single = not is_open and count_devices(devices) == 1 and num_nodes == 1
            if is_open or (is_single and not _has_asked_for_several):
                devices, num_nodes = own.local_size, own.size // own.local_size
            _has_asked_for_several |= not is_single
        theirs(connector, devices, num_nodes)

    return check_devices


def _adapt_strategies(connector_class: Any, single: type) -> None:
    def wrap_choice(theirs: Any) -> Any:
        def choose_strategy(connector: Any) -> Any:
            strategy = theirs(connector)
            is_ours = _is_on_device(connector) and isinstance(strategy, single)
            return single(device=torch.device(NAME, 0)) if is_ours else strategy

        return choose_strategy

    def wrap_init(theirs: Any) -> Any:
        def init_strategy(connector: Any) -> None:
            theirs(connector)
            # No process needs to be spawned or forked, and this method starts none.
            if hasattr(connector.strategy, "_start_method") and (
                _is_on_device(connector) or shared_place()
            ):
                connector.strategy._start_method = "popen"

        return init_strategy

    replace(connector_class, "_choose_strategy", wrap_choice)
    replace(connector_class, "_init_strategy", wrap_init)


def _adapt_precision(connector_class: Any, mixed: Any, name_field: str, plugin_field: str) -> None:
    def wrap(theirs: Any) -> Any:
        def init_precision(connector: Any) -> Any:
            name, plugin = getattr(connector, name_field), getattr(connector, plugin_field)
            # A plug-in for another device would leave this one in float32.
            if type(plugin) is mixed and not is_named(plugin.device):
                name, plugin = plugin.precision, None
            if _is_on_device(connector) and plugin is None and name in ("16-mixed", "bf16-mixed"):
                setattr(connector, plugin_field, mixed(name, NAME))
            return theirs(connector)

        return init_precision

    replace(connector_class, "_check_and_init_precision", wrap)


def _adapt_connector(module: Any, connector_class: Any, *precision_fields: str) -> None:
    choice, count = "_check_config_and_set_final_flags", "_check_device_config_and_set_final_flags"
    replace(connector_class, choice, _wrap_choice, takes=["strategy", "accelerator"])
    replace(connector_class, count, _wrap_device_count, takes=["devices", "num_nodes"])
    _adapt_strategies(connector_class, module.SingleDeviceStrategy)
    _adapt_precision(connector_class, module.MixedPrecision, *precision_fields)


def _wrap_device_ids(theirs: Any) -> Any:
    """With any, they would make a stream of CUDA."""
    return lambda strategy: None if is_named(strategy.root_device) else theirs(strategy)


def _register(registry: Any, package: str) -> None:
    registry.register(NAME, accelerator_class(package), description="Winesap", override=True)


def _report_device(setup: Any) -> None:
    def wrap(theirs: Any) -> Any:
        def log_device_info(trainer: Any) -> None:
            if not is_named(trainer.strategy.root_device):
                theirs(trainer)
                return
            setup.rank_zero_info(f"Using {NAME}: {device_module.get_device_name()}")

        return log_device_info

    replace(setup, "_log_device_info", wrap, takes=["trainer"])


def _adapt_trainer(package: str, trainer: Any) -> None:
    module = importlib.import_module(f"{package}.trainer.connectors.accelerator_connector")
    _adapt_connector(
        module, module._AcceleratorConnector, "_precision_flag", "_precision_plugin_flag"
    )
    replace(module.DDPStrategy, "determine_ddp_device_ids", _wrap_device_ids)
    _report_device(trainer.setup)
    # `AsyncCheckpointIO` rebuilds the checkpoint, and would lose an attribute.
    replace(
        module.Strategy,
        "optimizer_state",
        lambda theirs: lambda *args, **kwargs: with_history_as_entry(theirs(*args, **kwargs)),
    )
    replace(
        importlib.import_module(f"{package}.utilities.memory"),
        "is_oom_error",
        lambda theirs: lambda error: isinstance(error, OutOfMemoryError) or theirs(error),
    )
    _register(module.AcceleratorRegistry, package)


def _keep_random_state(seed: Any) -> None:
    """The sanity check before training must not change what the run draws."""

    def wrap_collect(theirs: Any) -> Any:
        return lambda *args, **kwargs: (
            theirs(*args, **kwargs) | {_RANDOM_STATE: device_module.get_rng_state()}
        )

    def wrap_set(theirs: Any) -> Any:
        def set_rng_states(states: dict[str, Any]) -> None:
            theirs(states)
            if _RANDOM_STATE in states:
                device_module.set_rng_state(states[_RANDOM_STATE])

        return set_rng_states

    replace(seed, "_collect_rng_states", wrap_collect)
    replace(seed, "_set_rng_states", wrap_set)


def _adapt_fabric(package: str, fabric: Any) -> None:
    module = importlib.import_module(f"{package}.connector")
    _adapt_connector(module, module._Connector, "_precision_input", "_precision_instance")
    strategy = importlib.import_module(f"{package}.strategies").DDPStrategy
    replace(strategy, "_determine_ddp_device_ids", _wrap_device_ids)
    _keep_random_state(importlib.import_module(f"{package}.utilities.seed"))
    _register(module.ACCELERATOR_REGISTRY, package)


for _package in ("lightning.pytorch", "pytorch_lightning"):
    adapts(f"{_package}.trainer.trainer", "Trainer")(functools.partial(_adapt_trainer, _package))
for _package in ("lightning.fabric", "lightning_fabric"):
    adapts(f"{_package}.fabric", "Fabric")(functools.partial(_adapt_fabric, _package))
