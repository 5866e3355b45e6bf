"""Trains DistilBERT with `Trainer` to tell whether a made-up review has more praise than blame."""

import argparse
import hashlib
import json
import random

from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    DataCollatorWithPadding,
    DistilBertConfig,
    DistilBertForSequenceClassification,
    PreTrainedTokenizerFast,
    Trainer,
    TrainingArguments,
    set_seed,
)

SIZES = {
    "small": {"dim": 32, "layers": 2, "words": (9, 16), "batch": 8, "steps": 8, "rate": 1e-3},
    "large": {"dim": 768, "layers": 6, "words": (65, 128), "batch": 32, "steps": 200, "rate": 5e-5},
}

parser = argparse.ArgumentParser()
parser.add_argument("--size", choices=SIZES, default="small")
parser.add_argument("--steps", type=int)
parser.add_argument("--dropout", type=float, default=0.1)
parser.add_argument("--precision", choices=["fp32", "bf16", "fp16"], default="fp32")
parser.add_argument("--resume")
options = parser.parse_args()
size = SIZES[options.size]
steps = options.steps or size["steps"]
set_seed(0)

moods = [[f"{mood}{i}" for i in range(10)] for mood in ("blame", "praise")]
fillers = [f"word{i}" for i in range(10)]
vocabulary = {x: i for i, x in enumerate(["[PAD]", "[CLS]", *moods[0], *moods[1], *fillers])}
splitter = Tokenizer(models.WordLevel(vocabulary))
splitter.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
tokenizer = PreTrainedTokenizerFast(
    tokenizer_object=splitter, pad_token="[PAD]", model_input_names=["input_ids", "attention_mask"]
)


def review():
    label = random.randrange(2)
    words = random.choices(moods[label] + fillers, k=random.randint(*size["words"]) - 1)
    return {**tokenizer(" ".join(["[CLS]", *words])), "label": label}


config = DistilBertConfig(
    vocab_size=len(vocabulary),
    dim=size["dim"],
    hidden_dim=4 * size["dim"],
    n_layers=size["layers"],
    n_heads=max(2, size["dim"] // 64),
    **dict.fromkeys(["dropout", "attention_dropout", "seq_classif_dropout"], options.dropout),
)
arguments = TrainingArguments(
    "out",
    max_steps=steps,
    learning_rate=size["rate"],
    weight_decay=0.01,
    per_device_train_batch_size=size["batch"],
    per_device_eval_batch_size=size["batch"],
    eval_strategy="steps",
    eval_steps=steps // 2,
    save_steps=steps // 2,
    logging_steps=max(2, steps // 10),
    bf16=options.precision == "bf16",
    fp16=options.precision == "fp16",
    disable_tqdm=True,
    report_to="none",
)
trainer = Trainer(
    DistilBertForSequenceClassification(config),
    arguments,
    train_dataset=[review() for _ in range(size["batch"] * (steps * 3 // 4))],
    eval_dataset=[review() for _ in range(size["batch"] * 2)],
    data_collator=DataCollatorWithPadding(tokenizer),
    compute_metrics=lambda x: {"accuracy": (x.predictions.argmax(-1) == x.label_ids).mean()},
)
trainer.train(resume_from_checkpoint=options.resume)

weights = b"".join(x.cpu().numpy().tobytes() for x in trainer.model.state_dict().values())
history = trainer.state.log_history
logged = ("loss", "grad_norm", "eval_loss", "eval_accuracy")
results = {name: [x[name] for x in history if name in x] for name in logged}
print(json.dumps(results | {"weights": hashlib.sha256(weights).hexdigest()}))
