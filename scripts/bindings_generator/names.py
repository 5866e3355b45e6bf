"""What each namespace and each kind of handle is called in each language."""

from __future__ import annotations

import re
from typing import NamedTuple


class Namespace(NamedTuple):
    c_prefix: str
    cpp: str
    csharp: str


NAMESPACES = {
    "ops": Namespace("", "winesap", "torch"),
    "random": Namespace("random_", "random", "torch.random"),
    "nn": Namespace("nn_", "nn", "torch.nn"),
    "functional": Namespace("", "nn::functional", "torch.nn.functional"),
    "init": Namespace("init_", "nn::init", "torch.nn.init"),
    "optim": Namespace("optim_", "optim", "torch.optim"),
    "lr_scheduler": Namespace("schedule_", "optim::lr_scheduler", "torch.optim.lr_scheduler"),
    "train": Namespace("train_", "train", "torch.train"),
    "data": Namespace("data_", "data", "torch.utils.data"),
    "safetensors": Namespace("safetensors_", "safetensors", "torch.safetensors"),
    "npy": Namespace("npy_", "npy", "torch.npy"),
}


class Handle(NamedTuple):
    c: str
    csharp: str
    rust: str


HANDLES = {
    "device": Handle("winesap_device", "Device", "Device"),
    "tensor": Handle("winesap_tensor", "Tensor", "Tensor"),
    "variable": Handle("winesap_variable", "Parameter", "Variable"),
    "generator": Handle("winesap_generator", "Generator", "Generator"),
    "compiled": Handle("winesap_compiled", "CompiledFunction", "Compiled<'f>"),
    "module": Handle("winesap_module", "Module", "Registry"),
    "layer": Handle("winesap_module", "Layer", "Builtin"),
    "recurrent": Handle("winesap_module", "Recurrent", "Recurrent"),
    "attention": Handle("winesap_module", "MultiheadAttention", "MultiheadAttention"),
    "encoder": Handle("winesap_module", "TransformerEncoderLayer", "TransformerEncoderLayer"),
    "decoder": Handle("winesap_module", "TransformerDecoderLayer", "TransformerDecoderLayer"),
    "optimizer": Handle("winesap_optimizer", "Optimizer", "Optimizer"),
    "scheduler": Handle("winesap_scheduler", "LRScheduler", "Scheduler"),
    "plateau": Handle("winesap_plateau", "PlateauScheduler", "PlateauScheduler"),
    "dataset": Handle("winesap_dataset", "Dataset", "Dataset"),
    "loader": Handle("winesap_loader", "DataLoader", "Loader"),
}

# Names whose capitals do not mark the starts of words.
WHOLE_WORDS = ["PReLU", "ReLU", "SiLU", "LoRA", "AdamW", "RMSprop", "UInt", "BFloat"]


def snake_case(name: str) -> str:
    for word in WHOLE_WORDS:
        name = name.replace(word, word.capitalize())
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower().rstrip("_")


def pascal_case(name: str) -> str:
    return "".join(word.capitalize() for word in snake_case(name).split("_"))
