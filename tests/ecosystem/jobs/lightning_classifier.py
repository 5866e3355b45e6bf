"""Trains a small convolutional network with Lightning, on images of noisy stripes."""

import argparse
import json

import lightning
import torch
import torchmetrics
from torch import nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

CLASSES = 4


def stripes(count, side):
    labels = torch.randint(CLASSES, [count])
    angles = (labels * torch.pi / CLASSES).view(-1, 1, 1, 1)
    places = torch.arange(side)
    phases = places.view(-1, 1) * angles.cos() + places * angles.sin()
    images = (phases + 6 * torch.rand(count, 1, 1, 1)).sin() + 2 * torch.randn(count, 3, side, side)
    return TensorDataset(images, labels)


def block(inputs, outputs):
    convolution = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.GELU())


class Classifier(lightning.LightningModule):
    def __init__(self, widths):
        super().__init__()
        self.save_hyperparameters()
        self.features = nn.Sequential(*map(block, [3, *widths], widths))
        self.head = nn.Linear(widths[-1], CLASSES)
        self.train_accuracy = torchmetrics.Accuracy("multiclass", num_classes=CLASSES)
        self.accuracy = torchmetrics.Accuracy("multiclass", num_classes=CLASSES, average="macro")
        self.losses = []

    def forward(self, images):
        return self.head(self.features(images).mean((2, 3)))

    def training_step(self, batch):
        images, labels = batch
        logits = self(images)
        loss = nn.functional.cross_entropy(logits, labels)
        self.train_accuracy(logits, labels)
        self.log_dict({"loss": loss, "train_accuracy": self.train_accuracy}, prog_bar=True)
        return loss

    def on_train_batch_end(self, outputs, batch, index):
        self.losses.append(outputs["loss"].item())

    def validation_step(self, batch):
        images, labels = batch
        logits = self(images)
        self.accuracy(logits, labels)
        self.log("val_loss", nn.functional.cross_entropy(logits, labels), sync_dist=True)
        self.log("val_accuracy", self.accuracy)

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), 3e-3)
        steps = self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--precision", default="bf16-mixed")
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    widths, side, batch, steps = ([64, 128, 256], 32, 128, 60) if options.large else ([8], 8, 16, 3)

    lightning.seed_everything(0)
    trainer = lightning.Trainer(
        precision=options.precision,
        max_epochs=2,
        gradient_clip_val=0.5,
        sync_batchnorm=True,
        logger=lightning.pytorch.loggers.CSVLogger("logs"),
        log_every_n_steps=2,
    )
    # With this sampler, any number of ranks make up the same batches.
    training, own = stripes(steps * batch, side), batch // trainer.world_size
    sampler = DistributedSampler(training, trainer.world_size, trainer.global_rank)
    loaders = DataLoader(training, own, sampler=sampler), DataLoader(stripes(2 * batch, side), own)
    model = Classifier(widths)
    trainer.fit(model, *loaders)

    results = {name: trainer.callback_metrics[name].item() for name in ("val_loss", "val_accuracy")}
    best = Classifier.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    results["loaded"] = torch.equal(best.head.weight.cpu(), model.head.weight)
    results |= {"first_loss": model.losses[0], "last_loss": model.losses[-1]}
    trainer.print("\n" + json.dumps(results))


if __name__ == "__main__":
    main()
