"""Checks of Lightning's adapter that share one process: `lightning_checks.py PACKAGE CHECK...`.

MPS is reported as present. The last of them may redirect cuda and mps, which is for good.
"""

import copy
import importlib
import os
import pickle
import platform
import sys
from unittest import mock

import pytest
import torch
import torchmetrics
import winesap as ws
import winesap.torch
from torch import nn
from torch.testing import assert_close
from torch.utils.data import DataLoader, TensorDataset
from winesap.errors import UsageError
from winesap.torch._device.tape import tape

import accelerators

accelerators.report(["mps"])
platform.processor = lambda: "arm"
FABRICS = {"lightning.pytorch": "lightning.fabric", "pytorch_lightning": "lightning_fabric"}
pl = importlib.import_module(sys.argv[1])
Fabric = importlib.import_module(FABRICS[sys.argv[1]]).Fabric
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


class Model(pl.LightningModule):
    def __init__(self, dropout=0.0):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(
            nn.Linear(4, 8), nn.Tanh(), nn.Dropout(dropout), nn.Linear(8, 3)
        )
        self.f1 = torchmetrics.F1Score("multiclass", num_classes=3, average="macro")
        self.seen = set()

    def forward(self, batch):
        # Monte Carlo dropout, so that the sanity check draws too.
        return self.layers.train()(batch[0])

    def training_step(self, batch):
        logits = self(batch)
        self.seen.add((logits.device.type, logits.dtype))
        loss = nn.functional.cross_entropy(logits, batch[1])
        self.f1(logits, batch[1])
        self.log_dict({"loss": loss, "f1": self.f1}, prog_bar=True, on_step=True, on_epoch=True)
        return loss

    def validation_step(self, batch):
        self.log("held_loss", nn.functional.cross_entropy(self(batch), batch[1]))

    test_step = validation_step

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.01)


def loader(steps=4):
    x = torch.randn(8 * steps, 4, generator=torch.Generator().manual_seed(1))
    return DataLoader(TensorDataset(x, x[:, :3].argmax(1)), 8)


def trainer(**options):
    return pl.Trainer(**{"max_epochs": 1, "enable_checkpointing": False, **QUIET, **options})


def fitted(model, *loaders, **options):
    trainer(**options).fit(model, *(loaders or [loader()]))
    return model


def chosen(**options):
    types = {x.strategy.root_device.type for x in (trainer(**options), Fabric(**options))}
    assert len(types) == 1
    return types.pop()


def choices():
    for accelerator in ("auto", "gpu", "winesap"):
        for devices in ("auto", 1, [0], -1, "1", "0,"):
            assert chosen(accelerator=accelerator, devices=devices) == "winesap"
    assert [chosen(accelerator=name) for name in ("cpu", "mps")] == ["cpu", "mps"]
    assert chosen(strategy="ddp") == "winesap"
    with mock.patch.dict(os.environ, WINESAP_TORCH_AUTO="0"):
        names = ("auto", "gpu", "winesap")
        assert [chosen(accelerator=name) for name in names] == ["mps", "mps", "winesap"]
    with pytest.raises(UsageError, match="mpirun -n 2"):
        trainer(devices=2)
    accelerator = pickle.loads(pickle.dumps(trainer().accelerator))
    assert trainer(accelerator=accelerator).strategy.root_device.type == "winesap"


def precisions():
    expected = fitted(Model(), accelerator="cpu", gradient_clip_val=0.1).state_dict()
    assert_close(fitted(Model(), gradient_clip_val=0.1).state_dict(), expected)
    dtypes = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.float16, "bf16-true": torch.bfloat16}
    for precision, dtype in dtypes.items():
        model = fitted(Model(), precision=precision, gradient_clip_val=0.1)
        assert model.seen == {("winesap", dtype)}
        # The weights move by 0.04 in all.
        assert_close(model.state_dict(), expected, atol=0.01, rtol=0, check_dtype=False)
    plugin = pl.plugins.MixedPrecision("bf16-mixed", "cpu")
    assert fitted(Model(), plugins=plugin).seen == {("winesap", torch.bfloat16)}


def loops():
    outcomes = []
    for accelerator in ("cpu", "winesap"):
        options = {"gradient_clip_algorithm": "value", "gradient_clip_val": 0.05}
        one, model = trainer(accelerator=accelerator, accumulate_grad_batches=2, **options), Model()
        one.fit(model, loader(), loader(2))
        outcomes.append([dict(one.callback_metrics), one.predict(model, loader(2))])
        outcomes[-1] += [loop(model, loader(2), verbose=False) for loop in (one.validate, one.test)]
    assert_close(*outcomes, check_device=False, rtol=1e-5, atol=1e-5)


def resuming():
    saving = pl.callbacks.ModelCheckpoint(".", "{epoch}", save_top_k=-1)
    whole = fitted(Model(), max_epochs=2, callbacks=saving, enable_checkpointing=True)
    trainer(max_epochs=2).fit(resumed := Model(), loader(), ckpt_path="epoch=0.ckpt")
    assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    trainer(max_epochs=2, accelerator="cpu").fit(resumed, loader(), ckpt_path="epoch=0.ckpt")
    assert_close(resumed.state_dict(), whole.state_dict())


def history_survives_a_rebuilt_checkpoint():
    def counted_steps(first, **options):
        tape.reset()
        one = trainer(plugins=pl.plugins.AsyncCheckpointIO(), **options)
        one.fit(Model(), loader(), ckpt_path=first)
        one.save_checkpoint("after.ckpt")
        one.strategy.checkpoint_io.teardown()
        (histories, *_), *_ = tape.save_history()
        return max(runs for _, runs, is_compiled, *_ in histories if is_compiled)

    whole = counted_steps(None, max_epochs=2)
    assert counted_steps(None) < whole == counted_steps("after.ckpt", max_epochs=2)


def sanity_check_draws_nothing():
    runs = [fitted(Model(0.5), loader(), loader(1), num_sanity_val_steps=n) for n in (0, 1)]
    assert_close(runs[0].state_dict(), runs[1].state_dict())


def steps_stay_whole():
    """The forward pass is never started apart, and a later step compiles nothing."""
    early_launches, programs = [], []

    class Watcher(pl.Callback):
        def on_train_batch_start(self, *details):
            self.scope = ws.profile()
            self.profile = self.scope.__enter__()

        def on_before_optimizer_step(self, *details):
            self.scope.__exit__(None, None, None)
            early_launches.append(sum(x.launches for x in self.profile.kernels))
            programs.append(ws.compile_stats()["programs"])

    options = {"precision": "bf16-mixed", "gradient_clip_val": 0.1, "enable_progress_bar": True}
    fitted(Model(), loader(5), max_epochs=5, callbacks=Watcher(), **options)
    assert not any(early_launches), early_launches
    # The work at an epoch's end is compiled when it comes for the second time.
    assert programs[-1] == programs[11], programs


def fabric():
    outcomes = []
    for options in ({"accelerator": "cpu"}, {}, {"strategy": "ddp"}, {"precision": "16-mixed"}):
        one, model = Fabric(**options), Model().layers
        one.launch()
        model, optimizer = one.setup(model, torch.optim.SGD(model.parameters(), 0.1))
        for x, y in one.setup_dataloaders(loader(), use_distributed_sampler=False):
            optimizer.zero_grad()
            one.backward(nn.functional.cross_entropy(model(x), y))
            one.clip_gradients(model, optimizer, max_norm=0.1)
            optimizer.step()
        one.save("fabric.ckpt", {"model": model, "optimizer": optimizer})
        outcomes.append(copy.deepcopy(one.load("fabric.ckpt")["model"]))
        assert x.device.type == options.get("accelerator", "winesap")
    assert_close(outcomes[1:3], outcomes[:1] * 2, check_device=False)
    assert_close(outcomes[3], outcomes[0], check_device=False, atol=1e-3, rtol=0)
    torch.distributed.destroy_process_group()


def redirected():
    winesap.torch.redirect()
    with mock.patch.dict(os.environ, WINESAP_TORCH_AUTO="0"):
        for accelerator in ("cuda", "mps", "gpu", "auto"):
            assert chosen(accelerator=accelerator, devices=[0]) == "winesap"
    assert chosen(accelerator="cpu") == "cpu"
    model = fitted(Model().cuda(), accelerator="cuda", strategy="ddp", precision="16-mixed")
    assert model.seen == {("winesap", torch.float16)}
    assert model.to("cuda:0").device.type == "winesap"


if __name__ == "__main__":
    for name in sys.argv[2:]:
        globals()[name]()
