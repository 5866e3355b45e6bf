"""Prints what still works with a transformers whose private names have changed."""

import json

from transformers import AutoModel, Seq2SeqTrainingArguments, Trainer, TrainingArguments

import tiny_models

TrainingArguments._setup_devices = property(TrainingArguments._setup_devices.func)
del Trainer._load_rng_state

import winesap.torch  # noqa: E402

model = AutoModel.from_pretrained(tiny_models.bert())
results = {"cpu": Trainer(model, Seq2SeqTrainingArguments("out", use_cpu=True)).args.device.type}
results["own loop"] = model.to("winesap").train().device.type
try:
    Seq2SeqTrainingArguments("out")
except winesap.torch.AdapterError as error:
    results["error"] = str(error)
print(json.dumps(results))
