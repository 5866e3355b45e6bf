"""Trains and validates a YOLO nano model on made-up boxes, then loads it and predicts."""

import argparse
import json
import os
from pathlib import Path

# No telemetry, and no downloads: not of the font for its plots either.
SETTINGS = Path("settings").absolute()
(SETTINGS / "Ultralytics").mkdir(parents=True, exist_ok=True)
(SETTINGS / "Ultralytics/Arial.ttf").touch()
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=str(SETTINGS))

import numpy as np  # noqa: E402
from PIL import Image  # noqa: E402
from ultralytics import YOLO, settings  # noqa: E402

SIDE = 64


def make_data(count):
    """Noise, with a red or a green box or two."""
    random = np.random.default_rng(0)
    for name in ("images", "labels"):
        Path("boxes", name).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        image, lines = random.integers(0, 100, (SIDE, SIDE, 3), dtype=np.uint8), []
        for kind in random.integers(0, 2, 1 + number % 2):
            (x, y), (width, height) = random.integers(0, 24, 2), random.integers(20, 40, 2)
            image[y : y + height, x : x + width, kind] += 150
            box = np.array([x + width / 2, y + height / 2, width, height]) / SIDE
            lines.append(" ".join(map(str, [kind, *box])))
        Image.fromarray(image).save(f"boxes/images/{number}.png")
        Path(f"boxes/labels/{number}.txt").write_text("\n".join(lines))
    data = {"path": str(Path("boxes").absolute()), "train": "images", "val": "images"}
    Path("boxes.yaml").write_text(json.dumps(data | {"names": ["red", "green"]}))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--model", default="yolo11n.yaml")
    parser.add_argument("--device")
    parser.add_argument("--amp", action="store_true")
    parser.add_argument("--epochs", type=int, default=1)
    options = parser.parse_args()
    settings.update(sync=False, tensorboard=False)
    make_data(8)
    model = YOLO(options.model)
    model.train(
        data="boxes.yaml",
        device=options.device,
        amp=options.amp,
        epochs=options.epochs,
        imgsz=SIDE,
        batch=4,
        nbs=4,
        workers=0,
        optimizer="SGD",
        warmup_epochs=0,
        plots=False,
        project=str(Path("runs").absolute()),
    )
    loaded = YOLO(model.trainer.last)
    boxes = loaded.predict("boxes/images/0.png", device=options.device, conf=1e-4)[0].boxes
    log = model.trainer.read_results_csv()
    results = {
        "device": boxes.data.device.type,
        "confidences": boxes.conf.tolist(),
        "scale": model.trainer.scaler.get_scale(),
        "losses": {name: x for name, x in log.items() if name.endswith("loss")},
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
