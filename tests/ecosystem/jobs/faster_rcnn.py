"""Trains and evaluates a small Faster R-CNN on made-up boxes, as torchvision's references do."""

import argparse
import json
from collections import OrderedDict

import torch
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=3)
parser.add_argument("--amp", choices=["float16", "bfloat16"])
args = parser.parse_args()
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
torch.manual_seed(0)


class Backbone(nn.Module):
    out_channels = 8

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.MaxPool2d(2))
        self.stage = nn.Sequential(nn.Conv2d(8, 16, 3, 2, 1), nn.ReLU())
        self.pyramid = FeaturePyramidNetwork([8, 16], self.out_channels)

    def forward(self, images):
        fine = self.stem(images)
        return self.pyramid(OrderedDict(fine=fine, coarse=self.stage(fine)))


def sample(height, width):
    image = torch.rand(3, height, width) * 0.3
    corners = torch.rand(2, 2) * 16
    boxes = torch.cat([corners, corners + 12 + torch.rand(2, 2) * 20], 1)
    labels = torch.tensor([1, 2])
    for (left, top, right, bottom), label in zip(boxes.int().tolist(), labels, strict=True):
        image[label, top:bottom, left:right] += 0.7
    return image, {"boxes": boxes, "labels": labels}


model = FasterRCNN(
    Backbone(),
    min_size=64,
    max_size=96,
    rpn_anchor_generator=AnchorGenerator(((16,), (32,)), ((0.5, 1.0, 2.0),) * 2),
    box_roi_pool=MultiScaleRoIAlign(["fine", "coarse"], 3, 2, canonical_scale=24),
    box_head=TwoMLPHead(8 * 3 * 3, 32),
    box_predictor=FastRCNNPredictor(32, 3),
    rpn_post_nms_top_n_test=20,
    box_detections_per_img=5,
).to(device)
batches = [[sample(48, 60), sample(56, 50)] for _ in range(args.steps)]
optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9, weight_decay=1e-4)
scaler = torch.amp.GradScaler(device.type, init_scale=256, enabled=args.amp == "float16")
precision = getattr(torch, args.amp or "bfloat16")

model.train()
for batch in batches:
    images = [image.to(device) for image, _ in batch]
    targets = [{name: x.to(device) for name, x in target.items()} for _, target in batch]
    with torch.autocast(device.type, precision, enabled=args.amp is not None):
        losses = model(images, targets)
        loss = sum(losses.values())
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    print({name: round(x.item(), 4) for name, x in losses.items()})

model.eval()
with torch.inference_mode(), torch.autocast(device.type, precision, enabled=args.amp is not None):
    found = model([image.to(device) for image, _ in batches[0]])
print(json.dumps({name: [one[name].tolist() for one in found] for name in found[0]}))
