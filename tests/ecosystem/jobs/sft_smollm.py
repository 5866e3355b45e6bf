"""Fine-tunes SmolLM2-135M with LoRA and checkpointing, then saves, loads and generates."""

import argparse
import json

import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import SFTConfig, SFTTrainer

NAME = "HuggingFaceTB/SmolLM2-135M"

parser = argparse.ArgumentParser()
parser.add_argument("--layers", type=int, default=2, help="the whole model has 30")
parser.add_argument("--steps", type=int, default=3)
parser.add_argument("--bf16", action="store_true")
options = parser.parse_args()
has_cuda = torch.cuda.is_available()
set_seed(0)


def base_model():
    dtype = torch.bfloat16 if options.bf16 else torch.float32
    return AutoModelForCausalLM.from_pretrained(NAME, dtype=dtype, num_hidden_layers=options.layers)


fruits = ["pear", "Granny Smith", "plum", "blood orange", "fig", "Cox's Orange Pippin"]
pairs = [{"prompt": f"Is a {x} good?", "completion": " Yes, baked in a pie."} for x in fruits]
tokenizer = AutoTokenizer.from_pretrained(NAME)
arguments = SFTConfig(
    "out",
    max_steps=options.steps,
    per_device_train_batch_size=2,
    pad_to_multiple_of=24,
    learning_rate=1e-3,
    activation_checkpointing=True,
    bf16=options.bf16,
    # Without a GPU, transformers allows bfloat16 only when it is told to use the CPU.
    use_cpu=options.bf16 and not has_cuda,
    logging_steps=1,
    save_strategy="no",
    disable_tqdm=True,
    report_to="none",
)
trainer = SFTTrainer(
    base_model(),
    arguments,
    train_dataset=Dataset.from_list(pairs),
    processing_class=tokenizer,
    peft_config=LoraConfig(r=8, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM"),
)
trainer.train()
trainer.save_model("adapter")

loaded = PeftModel.from_pretrained(base_model().to(arguments.device), "adapter")
trained = trainer.model.state_dict()
prompt = tokenizer("Is a quince good?", return_tensors="pt").to(loaded.device)
tokens = loaded.generate(**prompt, max_new_tokens=6, do_sample=False)[0]
passage = (
    "In 1905 Einstein published four papers that changed how we think of space, time and light."
)
passage += " The quick brown fox jumps over the lazy dog near the old river bank."
words = tokenizer(passage, return_tensors="pt").input_ids.to(loaded.device)
with torch.no_grad():
    logits = loaded(words).logits[0, :-1].float()
    surprises = torch.nn.functional.cross_entropy(logits, words[0, 1:], reduction="none")

history = trainer.state.log_history
logged = ("loss", "entropy", "mean_token_accuracy", "num_tokens")
results = {name: [x[name] for x in history if name in x] for name in logged}
results["is_restored"] = all(x.equal(trained[name]) for name, x in loaded.state_dict().items())
results["token_losses"] = surprises.tolist()
print(json.dumps(results | {"device": tokens.device.type, "text": tokenizer.decode(tokens)}))
