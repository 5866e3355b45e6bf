"""What tensors and devices tell the script, `Tensor.cuda`, and types such as `cuda.FloatTensor`."""

from __future__ import annotations

import functools
import sys
from typing import Any

import torch
from torch.nn.utils.rnn import PackedSequence

from winesap import _core
from winesap.torch._adapters import replace
from winesap.torch._device.memory import NAME
from winesap.torch._redirect.askers import is_script_asking, script_modules
from winesap.torch._redirect.names import aliases, name_type_in, note_alias

_KINDS = ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")


class TensorType(type):
    """The class of `torch.cuda.FloatTensor` and its like."""

    dtype: torch.dtype
    is_cuda, is_sparse, layout = True, False, torch.strided

    def __call__(cls, *args: Any, device: object = None, size: Any = None) -> Any:
        note_alias("cuda")
        args = args if size is None else (torch.Size(size),)
        if args and (isinstance(args[0], torch.Size) or all(type(x) is int for x in args)):
            return torch.empty(*args, dtype=cls.dtype, device=NAME)
        if len(args) == 1 and isinstance(args[0], torch.Tensor):
            return args[0].to(NAME, cls.dtype)
        return getattr(torch, cls.__name__)(*args).to(NAME)

    def __instancecheck__(cls, x: Any) -> bool:
        return isinstance(x, torch.Tensor) and (x.device.type, x.dtype) == (NAME, cls.dtype)


def true_type_name(kind: Any) -> Any:
    """What `Tensor.type` takes in place of a CUDA or MPS type, or of its name."""
    if isinstance(kind, TensorType):
        return f"torch.{NAME}.{kind.__name__}"
    if isinstance(kind, str) and kind.startswith(("torch.cuda.", "torch.mps.")):
        return f"torch.{NAME}.{kind.split('.', 2)[2]}"
    return kind


def _told(text: str) -> str:
    """For the code that has called the caller."""
    return name_type_in(sys._getframe(2).f_code.co_filename)(text) if NAME in text else text


def _amend_name(device: torch.device, text: str) -> str:
    return _told(text)


def is_called(alias: str, device: torch.device) -> bool:
    return device.type == NAME and alias in aliases()


def _amend_flag(alias: str, tensor: torch.Tensor, answer: bool) -> bool:
    return answer or (not tensor.is_cpu and is_called(alias, tensor.device))


def _cuda(
    self: Any,
    device: object = None,
    non_blocking: bool = False,
    memory_format: Any = torch.preserve_format,
) -> Any:
    note_alias("cuda")
    return self.to(NAME, non_blocking=non_blocking, memory_format=memory_format)


def _type(self: Any, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
    if dtype is not None:
        return torch._C.TensorBase.type(self, true_type_name(dtype), *args, **kwargs)
    name = torch._C.TensorBase.type(self)
    return _told(name) if is_script_asking() else name


def _holder_is_cuda(self: Any) -> bool:
    device = self.data.device if isinstance(self, PackedSequence) else self.device
    return is_script_asking() and is_called("cuda", device)


def _new_on_device(cls: type, *args: Any, **kwargs: Any) -> Any:
    """`torch.Tensor(...)` heeds the default type, and not the default device."""
    made = torch._C.TensorBase.__new__(cls, *args, **kwargs)
    is_alias = any(isinstance(x, torch.Tensor) for x in args)
    return made if cls is not torch.Tensor or is_alias or kwargs else made.to(NAME)


def _with_default_device(theirs: Any) -> Any:
    def set_default_tensor_type(kind: Any) -> None:
        name = true_type_name(kind)
        if "__new__" in vars(torch.Tensor):
            del torch.Tensor.__new__
            torch.set_default_device(None)
        if isinstance(name, str) and name.startswith(f"torch.{NAME}."):
            theirs(name.replace(f".{NAME}", ""))
            torch.set_default_device(NAME)
            torch.Tensor.__new__ = staticmethod(_new_on_device)
        else:
            theirs(kind)

    return set_default_tensor_type


def apply() -> None:
    for target in (torch.device, vars(torch.device)["type"]):
        _core.intercept_torch_answers(target, _amend_name, script_modules)
    for alias in ("cuda", "mps"):
        flag = vars(torch._C.TensorBase)[f"is_{alias}"]
        _core.intercept_torch_answers(flag, functools.partial(_amend_flag, alias), script_modules)
    for holder in (torch.UntypedStorage, torch.TypedStorage, PackedSequence):
        holder.is_cuda = property(_holder_is_cuda)
    replace(torch.Tensor, "cuda", lambda theirs: _cuda)
    replace(torch.Tensor, "type", lambda theirs: _type)
    replace(torch, "set_default_tensor_type", _with_default_device)
    for name in (f"{kind}Tensor" for kind in _KINDS):
        members = {"dtype": getattr(torch, name).dtype, "__module__": "torch.cuda"}
        setattr(torch.cuda, name, TensorType(name, (), members))
