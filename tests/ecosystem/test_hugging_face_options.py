"""Options of Hugging Face's libraries that name devices, or that their adapters take part in."""

import contextlib
import json
import math

import pytest
import torch
import winesap as ws
import winesap.torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from accelerate.utils import get_max_memory
from datasets import Dataset
from diffusers import DiffusionPipeline
from sentence_transformers import (
    CrossEncoder,
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
)
from sentence_transformers.sentence_transformer.losses import CachedMultipleNegativesRankingLoss
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    MixtralConfig,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    pipeline,
)
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

import tiny_models
from tiny_models import SENTENCES

QUIET = {"report_to": "none", "disable_tqdm": True, "save_strategy": "no", "logging_steps": 1}
EXAMPLES = [{"input_ids": [2, 3 + i % 2, 5, 6 + i % 3], "labels": i % 2} for i in range(8)]


@pytest.fixture(autouse=True)
def _fresh_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    AcceleratorState._reset_state(reset_partial_state=True)
    winesap.torch.set_strict(True)
    yield
    winesap.torch.set_strict(False)


def logged(trainer, name="loss"):
    return [x[name] for x in trainer.state.log_history if name in x]


def train(kind=Trainer, callbacks=None, examples=EXAMPLES, **settings):
    arguments = TrainingArguments(
        "out", **{"max_steps": 3, "learning_rate": 1e-3} | QUIET | settings
    )
    model = AutoModelForSequenceClassification.from_pretrained(tiny_models.bert())
    trainer = kind(model, arguments, train_dataset=examples, callbacks=callbacks)
    trainer.train()
    assert model.device.type == ("cpu" if arguments.use_cpu else "winesap")
    return trainer


@pytest.mark.parametrize(("option", "dtype"), [("bf16", torch.bfloat16), ("fp16", torch.float16)])
def test_trainer_mixes_precisions(option, dtype):
    trainer, seen = train(**{option: True}), []
    trainer.model.classifier.register_forward_hook(lambda *call: seen.append(call[-1].dtype))
    trainer.predict(EXAMPLES)
    assert seen == [dtype]
    assert (trainer.accelerator.scaler is not None) == (option == "fp16")
    expected = logged(train(use_cpu=True))
    assert logged(trainer) == pytest.approx(expected, abs=4 * torch.finfo(dtype).eps)


def test_trainer_takes_options_that_were_meant_for_cuda():
    options = {"tf32": True, "torch_empty_cache_steps": 1, "skip_memory_metrics": False}
    try:
        trainer = train(**options, activation_checkpointing=True, dataloader_num_workers=1)
    finally:
        torch.backends.fp32_precision = "none"
    assert logged(trainer) == pytest.approx(logged(train(use_cpu=True)), rel=1e-4)


def test_trainer_compiles_with_the_back_end():
    trainer = train(torch_compile_backend="winesap")
    assert isinstance(trainer.model_wrapped, torch._dynamo.OptimizedModule)
    assert logged(trainer) == pytest.approx(logged(train(use_cpu=True)), rel=1e-4)


def test_a_variable_of_accelerate_comes_first(monkeypatch):
    monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", "cpu")
    assert Accelerator().device.type == "cpu"
    monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", "winesap")
    monkeypatch.setenv("WINESAP_TORCH_AUTO", "0")
    assert train(fp16=True).accelerator.scaler._device == "winesap"


class SpoilsItsThirdLoss(Trainer):
    def training_step(self, *args, **kwargs):
        loss = super().training_step(*args, **kwargs)
        return loss * math.nan if self.state.global_step == 2 else loss


def test_a_loss_that_is_not_finite_is_logged_as_on_the_cpu():
    expected = logged(train(SpoilsItsThirdLoss, logging_steps=3, use_cpu=True))
    trainer = train(SpoilsItsThirdLoss, logging_steps=3)
    assert logged(trainer) == pytest.approx(expected, rel=1e-4)
    assert "training_step" not in vars(trainer)
    unfiltered = train(SpoilsItsThirdLoss, logging_steps=3, logging_nan_inf_filter=False)
    assert math.isnan(logged(unfiltered)[0])


class Watch(TrainerCallback):
    """Notes whether matmuls ran before each update and within it, and the programs after it."""

    def __init__(self):
        self.multiplied, self.programs, self.stack = [], [], contextlib.ExitStack()

    def _begin(self):
        self.profile = self.stack.enter_context(ws.profile())

    def _end(self):
        self.stack.close()
        self.multiplied.append(any("matmul" in x.name for x in self.profile.kernels))

    def on_step_begin(self, *args, **kwargs):
        self._begin()

    def on_pre_optimizer_step(self, *args, **kwargs):
        self._end()
        self._begin()

    def on_optimizer_step(self, *args, **kwargs):
        self._end()
        self.programs.append(ws.compile_stats()["programs"])


def fine_tune(callbacks=None, **settings):
    arguments = SFTConfig("out", **{"max_steps": 3} | QUIET | settings)
    texts = Dataset.from_dict({"text": SENTENCES})
    trainer = SFTTrainer(tiny_models.llama(), arguments, train_dataset=texts, callbacks=callbacks)
    trainer.train()
    return trainer


@pytest.mark.parametrize("run", [train, fine_tune])
def test_a_step_is_one_program_that_is_compiled_early(run):
    watch = Watch()
    run(callbacks=[watch], max_steps=12, logging_steps=3)
    assert watch.multiplied == [False, True] * 12
    assert watch.programs[4] == watch.programs[-1]


def test_sft_logs_its_metrics_as_on_the_cpu():
    trainer, reference = (fine_tune(bf16=False, use_cpu=x, logging_steps=3) for x in (False, True))
    assert (trainer.model.device.type, reference.model.device.type) == ("winesap", "cpu")
    for name in ("loss", "entropy", "mean_token_accuracy", "num_tokens"):
        assert logged(trainer, name) == pytest.approx(logged(reference, name), rel=1e-4)
    json.dumps(trainer.state.log_history)


def test_dpo_logs_what_the_cpu_does():
    def losses(**settings):
        arguments = DPOConfig(
            "out", max_steps=2, learning_rate=1e-3, bf16=False, **QUIET, **settings
        )
        pairs = {
            "prompt": ["an apple ", "very "],
            "chosen": SENTENCES[:2],
            "rejected": SENTENCES[2:],
        }
        trainer = DPOTrainer(tiny_models.llama(), None, arguments, None, Dataset.from_dict(pairs))
        trainer.train()
        return logged(trainer), trainer.model.device.type

    assert losses() == (pytest.approx(losses(use_cpu=True)[0], rel=1e-3), "winesap")


def test_accelerate_saves_the_random_state():
    accelerator = Accelerator()
    torch.rand(3, device=accelerator.device)
    accelerator.save_state("state")
    expected = torch.rand(3, device="winesap").tolist()
    accelerator.load_state("state")
    assert torch.rand(3, device="winesap").tolist() == expected


def test_trainer_shrinks_a_batch_that_does_not_fit():
    examples = [{"input_ids": x["input_ids"] * 16, "labels": x["labels"]} for x in EXAMPLES] * 16
    ws.set_memory_limit(torch.winesap.memory_allocated() + 8 * 2**20)
    try:
        trainer = train(
            examples=examples, per_device_train_batch_size=128, auto_find_batch_size=True
        )
    finally:
        ws.set_memory_limit(None)
    size = trainer.state.train_batch_size
    assert size < 128
    expected = train(examples=examples, per_device_train_batch_size=size, use_cpu=True)
    assert logged(trainer) == pytest.approx(logged(expected), rel=1e-4)


def test_a_model_that_is_too_large_is_spread_over_the_device_and_the_cpu():
    assert get_max_memory()[0] > 0
    whole = AutoModelForCausalLM.from_pretrained(tiny_models.llama())
    room = {0: whole.get_memory_footprint() * 3 // 4, "cpu": 2**30}
    spread = AutoModelForCausalLM.from_pretrained(
        tiny_models.llama(), device_map="auto", max_memory=room
    )
    assert set(spread.hf_device_map.values()) == {0, "cpu"}
    write = pipeline("text-generation", spread, tokenizer=tiny_models.tokenizer())
    assert write.device.type == "winesap"
    expected = pipeline("text-generation", whole, tokenizer=tiny_models.tokenizer(), device="cpu")
    options = {"max_new_tokens": 3, "do_sample": False}
    assert write(SENTENCES[0], **options) == expected(SENTENCES[0], **options)


def test_a_mixture_of_experts_has_the_gradients_of_the_cpu():
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "vocab_size": 9}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
    config = MixtralConfig(num_local_experts=3, output_router_logits=True, **sizes, **heads)
    model, tokens = AutoModelForCausalLM.from_config(config), torch.arange(9)[None]

    def gradients(device):
        loss = model.to(device)(tokens.to(device), labels=tokens.to(device)).loss
        return [x.cpu() for x in torch.autograd.grad(loss, list(model.parameters()))]

    torch.testing.assert_close(gradients("winesap"), gradients("cpu"), rtol=1e-3, atol=1e-6)


def test_a_pipeline_scores_batches_as_on_the_cpu():
    def scores(**placement):
        classify = pipeline("text-classification", tiny_models.bert(), batch_size=2, **placement)
        return [x["score"] for x in classify(SENTENCES)]

    assert scores() == pytest.approx(scores(device="cpu"), rel=1e-4)


def test_sentences_are_encoded_and_ranked_as_on_the_cpu():
    def outputs(**placement):
        vectors = SentenceTransformer(tiny_models.bert(), **placement).encode(SENTENCES)
        ranker = CrossEncoder(tiny_models.bert(), **placement)
        return vectors, ranker.predict([SENTENCES[:2], SENTENCES[2:]])

    torch.testing.assert_close(outputs(), outputs(device="cpu"), rtol=1e-4, atol=1e-5)


def test_a_sentence_encoder_trains_as_on_the_cpu():
    def losses(use_cpu):
        model = SentenceTransformer(tiny_models.bert(), device="cpu" if use_cpu else None)
        settings = {"max_steps": 2, "learning_rate": 1e-3, "use_cpu": use_cpu}
        arguments = SentenceTransformerTrainingArguments("out", **settings, **QUIET)
        pairs = Dataset.from_dict({"anchor": SENTENCES, "positive": SENTENCES[::-1]})
        loss = CachedMultipleNegativesRankingLoss(model, mini_batch_size=2)
        trainer = SentenceTransformerTrainer(model, arguments, pairs, loss=loss)
        trainer.train()
        return logged(trainer), model.device.type

    assert losses(False) == (pytest.approx(losses(True)[0], rel=1e-3), "winesap")


@pytest.mark.parametrize("offload", ["enable_model_cpu_offload", "enable_sequential_cpu_offload"])
def test_diffusers_offloads_from_the_device(offload):
    plain, offloaded = (DiffusionPipeline.from_pretrained(tiny_models.ddpm()) for _ in range(2))
    getattr(offloaded, offload)()
    noise = torch.randn(1, 3, 4, 4)
    with torch.no_grad():
        actual = offloaded.unet(noise.to(offloaded._execution_device), 5).sample
        assert actual.device.type == "winesap"
        torch.testing.assert_close(actual.cpu(), plain.unet(noise, 5).sample, rtol=1e-4, atol=1e-5)
