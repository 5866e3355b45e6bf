"""Prints where each library puts its work: hugging_face_choices.py [--names NAME...] [--dry].

With `--late`, the libraries are imported before the device is.
"""

import argparse
import json
import sys

import torch
from accelerate import Accelerator, PartialState
from accelerate.state import AcceleratorState
from diffusers import DiffusionPipeline
from diffusers.utils.torch_utils import get_device
from peft import LoraConfig, PeftModel, get_peft_model
from peft.utils import infer_device
from safetensors import safe_open
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import get_device_name
from transformers import AutoModelForSequenceClassification, Trainer, TrainingArguments, pipeline
from trl import SFTConfig

import tiny_models

parser = argparse.ArgumentParser()
parser.add_argument("--names", nargs="*", default=[])
parser.add_argument("--late", action="store_true")
parser.add_argument("--dry", action="store_true", help="make no tensor on the chosen device")
options = parser.parse_args()
if options.late:
    assert "winesap" not in sys.modules
    import winesap.torch  # noqa: F401

BERT = tiny_models.bert()
TOKENS = torch.tensor([[2, 3, 5, 6]])


def load(**placement):
    return AutoModelForSequenceClassification.from_pretrained(BERT, **placement)


def runs_on(model):
    return model.eval()(TOKENS.to(model.device)).logits.device


def accelerator(**settings):
    AcceleratorState._reset_state(reset_partial_state=True)
    return Accelerator(**settings).device


def trainer(**settings):
    arguments = TrainingArguments("out", max_steps=1, report_to="none", **settings)
    assert arguments.train_batch_size == arguments.per_device_train_batch_size
    model = load()
    Trainer(model, arguments, train_dataset=[{"input_ids": TOKENS[0], "labels": 1}]).train()
    assert PartialState().device.type == model.device.type
    return model.device


def classifier(**placement):
    classify = pipeline("text-classification", **{"model": BERT} | placement)
    assert classify(tiny_models.SENTENCES[0])[0]["score"] >= 0.5
    assert classify.device.type == classify.model.device.type
    return classify.device


def encoder(**placement):
    return (
        SentenceTransformer(BERT, **placement).encode(["an apple"], convert_to_tensor=True).device
    )


def adapter(name):
    get_peft_model(load(), LoraConfig(target_modules=["query"])).save_pretrained("adapter")
    return runs_on(PeftModel.from_pretrained(load().to(name), "adapter"))


def first_slice(name):
    with safe_open(f"{BERT}/model.safetensors", "pt", name) as file:
        return file.get_slice("classifier.weight")[:1].device


def said():
    return {
        "Accelerator": accelerator(),
        "TrainingArguments": TrainingArguments("out").device,
        "peft": infer_device(),
        "sentence_transformers": get_device_name(),
        "diffusers": get_device(),
    }


def chosen():
    offloaded = DiffusionPipeline.from_pretrained(tiny_models.ddpm(), device_map=get_device())
    return {
        "Trainer": trainer(),
        "SFTConfig": SFTConfig("out", bf16=None if get_device() != "cpu" else False).device,
        "pipeline": classifier(),
        "pipeline of index 0": classifier(device=0),
        "pipeline of device_map": classifier(device_map="auto"),
        "device_map": runs_on(load(device_map="auto")),
        "SentenceTransformer": encoder(),
        "DiffusionPipeline": offloaded.device,
    }


def named(name):
    diffusion = DiffusionPipeline.from_pretrained(tiny_models.ddpm(), device_map=name)
    return {
        "to": runs_on(load().to(name).train()),
        "device_map": runs_on(load(device_map=name)),
        "device_map of parts": runs_on(load(device_map={"": name})),
        "pipeline": classifier(device=name),
        "pipeline of device_map": classifier(device_map=name),
        "SentenceTransformer": encoder(device=name),
        "PeftModel": adapter(name),
        "load_file": load_file(f"{BERT}/model.safetensors", name)["classifier.bias"].device,
        "safe_open": first_slice(name),
        "DiffusionPipeline": diffusion.device,
    }


def asked_for_cpu():
    return {
        "Accelerator": accelerator(cpu=True),
        "Trainer": trainer(use_cpu=True),
        "pipeline of index -1": classifier(device=-1),
    }


results = {"chosen": said()}
if not options.dry:
    results["chosen"] |= chosen()
    results |= {name: named(name) for name in ["cpu", *options.names]}
    results["cpu"] |= asked_for_cpu()
kinds = {x: {y: str(z).partition(":")[0] for y, z in found.items()} for x, found in results.items()}
print(json.dumps(kinds))
