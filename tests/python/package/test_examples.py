"""The examples run as their headers say, at a small size."""

from __future__ import annotations

import json
import re
import runpy
import sys
from pathlib import Path
from typing import Any

import nbclient
import nbformat
import numpy as np
import pytest
import torch
import transformers
import winesap as ws

EXAMPLES = Path(__file__).resolve().parents[3] / "examples/python"


def run_example(monkeypatch: pytest.MonkeyPatch, name: str, *arguments: object) -> None:
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_the_image_classifier_learns(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    clothes = ws.data.load_images("fashion-mnist")
    arrays: dict[str, ws.Array] = {}
    for split, (images, labels) in (("train", clothes.train[:1920]), ("test", clothes.test[:500])):
        arrays |= {f"x_{split}": ws.round(images * 255).astype(ws.uint8), f"y_{split}": labels}
    ws.save(tmp_path / "few.npz", arrays)
    weights = tmp_path / "weights.safetensors"
    run_example(
        monkeypatch,
        "image_classifier.py",
        "--data",
        tmp_path / "few.npz",
        "--epochs",
        3,
        "--out",
        weights,
    )
    assert float(capsys.readouterr().out.split()[-1]) > 0.7
    assert "0.1.running_mean" in ws.load(weights)


def test_the_notebook_runs_and_its_model_cell_does_not_leak(tmp_path: Path) -> None:
    notebook = nbformat.reads((EXAMPLES / "table_regression.ipynb").read_text("utf-8"), 4)
    (model_cell,) = (cell.source for cell in notebook.cells if cell.id == "model")
    # With the collector off, a model that only a cycle keeps would show.
    measure = (
        "import gc, psutil; gc.disable()\n"
        "print([ws.memory_stats()['current_bytes'], psutil.Process().memory_info().rss])"
    )
    shorter = model_cell.replace("trange(20", "trange(2").replace("128", "1024")
    notebook.cells += [nbformat.v4.new_code_cell(source) for source in [shorter, measure] * 6]
    nbclient.NotebookClient(
        notebook, timeout=300, resources={"metadata": {"path": tmp_path}}
    ).execute()

    shown = {cell.id: json.dumps(cell.get("outputs")) for cell in notebook.cells}
    assert "20/20" in shown["model"]
    assert "image/png" in shown["curve"]
    assert float(re.findall(r"held-out rows: ([-\d.]+)", shown["result"])[0]) > 0.97
    device_bytes, process_bytes = zip(
        *(json.loads(cell.outputs[0].text) for cell in notebook.cells if cell.source == measure),
        strict=True,
    )
    assert len(set(device_bytes)) == 1
    assert process_bytes[-1] - process_bytes[1] < device_bytes[0]


@pytest.fixture(scope="module")
def lora() -> dict[str, Any]:
    return runpy.run_path(str(EXAMPLES / "lora_gpt2.py"))


def differs_by(actual: list[Any], expected: list[Any]) -> float:
    flat = [np.concatenate([np.ravel(x) for x in arrays]) for arrays in (actual, expected)]
    return float(np.linalg.norm(flat[0] - flat[1]) / np.linalg.norm(flat[1]))


def test_distilgpt2_matches_transformers_and_its_fine_tuning_tracks_pytorch(
    lora: dict[str, Any],
) -> None:
    theirs: Any = transformers.GPT2LMHeadModel.from_pretrained(lora["MODEL"])
    theirs.eval().requires_grad_(False)
    tokenizer = lora["Tokenizer"].from_file(str(lora["fetch"](lora["MODEL"], "tokenizer.json")))
    tokens = np.array(tokenizer.encode((EXAMPLES.parents[1] / "LICENSE").read_text()).ids)
    batches = tokens[500:][: 20 * 2 * 17].reshape(20, 2, 17)
    ours = lora["load_pretrained"](lora["MODEL"])
    sample = batches[:2].reshape(1, -1)
    np.testing.assert_allclose(
        ours(ws.asarray(sample)), theirs(torch.tensor(sample)).logits, rtol=0, atol=1e-3
    )

    # Adam's first update is the gradient's sign, and PyTorch's float32 softmax over 50,257 classes
    # is rough enough to flip a few. So the reference is float64, and Winesap stays float32.
    theirs.double()
    named_adapters = lora["add_adapters"](ours, rank=4)
    adapters = list(named_adapters.values())
    weights = [torch.tensor(np.array(adapter, float), requires_grad=True) for adapter in adapters]
    for block, down, up in zip(theirs.transformer.h, weights[::2], weights[1::2], strict=True):
        block.attn.c_attn.register_forward_hook(
            lambda _, inputs, output, down=down, up=up: output + 2 * inputs[0] @ down.T @ up.T
        )
    their_optimizer = torch.optim.AdamW(weights, lr=1e-3)
    our_optimizer = ws.optim.AdamW(adapters, lr=1e-3)

    @ws.compile
    def step(batch: ws.Array) -> Any:
        loss, by_name = ws.nn.value_and_grad(ours, lora["next_token_loss"])(ours, batch)
        gradients = [by_name[name] for name in named_adapters]
        our_optimizer.step(gradients)
        return loss, gradients

    for batch in batches:
        before = [weight.detach().clone() for weight in weights]
        our_loss, our_gradients = step(batch)
        their_optimizer.zero_grad()
        logits = theirs(torch.tensor(batch[:, :-1])).logits.flatten(0, 1)
        loss: Any = torch.nn.functional.cross_entropy(logits, torch.tensor(batch[:, 1:]).ravel())
        loss.backward()
        their_optimizer.step()

        assert float(our_loss) == pytest.approx(loss.item(), rel=1e-4)
        assert differs_by(our_gradients, [weight.grad for weight in weights]) < 0.01
        our_moves = [np.asarray(x) - old.numpy() for x, old in zip(adapters, before, strict=True)]
        their_moves = [x.detach() - old for x, old in zip(weights, before, strict=True)]
        assert differs_by(our_moves, their_moves) < 0.01

        # Correct runs drift apart, so each step starts from the reference's state.
        state: dict[str, object] = dict(our_optimizer.state_dict())
        for number, (adapter, weight) in enumerate(zip(adapters, weights, strict=True)):
            adapter.assign(ws.asarray(weight.detach().float()))
            for moment in ("exp_avg", "exp_avg_sq"):
                state[f"0.{number}.{moment}"] = their_optimizer.state[weight][moment].float()
        our_optimizer.load_state_dict(state)


def test_lora_fine_tuning_learns_a_phrase(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    (tmp_path / "text").write_text("Winesap is an apple. " * 40)
    adapters = tmp_path / "adapters.safetensors"
    options = ["--steps", 15, "--batch", 2, "--context", 12, "--length", 3]
    run_example(monkeypatch, "lora_gpt2.py", tmp_path / "text", *options, "--out", adapters)
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+)", capsys.readouterr().out)]
    assert losses[-1] < 0.7 * losses[0]
    assert sum(weight.size for weight in ws.load(adapters).values()) == 6 * 8 * 4 * 768
