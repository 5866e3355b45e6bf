"""Hugging Face models with random weights, saved so that they can be loaded by path."""

import functools
import tempfile
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    BertConfig,
    LlamaConfig,
    PreTrainedTokenizerFast,
)

WORDS = ["[PAD]", "[END]", "an", "apple", "pear", "is", "ripe", "sour", "sweet", "not", "very"]
SENTENCES = ["an apple is ripe", "an pear is not very sweet", "very sour", "apple is not pear"]
_SIZES = {"vocab_size": len(WORDS), "hidden_size": 32, "intermediate_size": 64, "pad_token_id": 0}
_SIZES |= {"num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.2}
_folder = tempfile.TemporaryDirectory()


def tokenizer():
    splitter = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "[PAD]"))
    splitter.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=splitter, pad_token="[PAD]", eos_token="[END]")


def _saved(name, kind, config):
    path = str(Path(_folder.name, name))
    torch.manual_seed(0)
    kind.from_config(config).save_pretrained(path)
    tokenizer().save_pretrained(path)
    return path


@functools.cache
def bert():
    rates = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    return _saved("bert", AutoModelForSequenceClassification, BertConfig(**_SIZES, **rates))


@functools.cache
def llama():
    options = {"num_key_value_heads": 1, "eos_token_id": 1, "tie_word_embeddings": True}
    return _saved("llama", AutoModelForCausalLM, LlamaConfig(**_SIZES, **options))


@functools.cache
def ddpm():
    from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel

    path = str(Path(_folder.name, "ddpm"))
    blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"]}
    sizes = {"block_out_channels": [8], "layers_per_block": 1, "norm_num_groups": 2}
    unet = UNet2DModel(sample_size=4, add_attention=False, **blocks, **sizes)
    DDPMPipeline(unet, DDPMScheduler()).save_pretrained(path)
    return path
