"""The small convolutional network that teaching is compared with, trained from nothing on the CPU."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

CHANNELS = 1, 16, 32, 64
HIDDEN = 128
BATCH, READING_BATCH = 128, 256
RATE = 0.01
AFFINE_NOISE = [[0.12, 0.2, 0.1], [0.15, 0.12, 0.1]]


class Network:
    """Three convolution blocks and a hidden layer; AdamW on a one-cycle schedule, with affine distortions."""

    def __init__(self, images: NDArray[np.uint8], classes: NDArray, steps: int, seed: int = 0) -> None:
        torch.manual_seed(seed)
        inputs, targets = _scaled(images), torch.tensor(classes, dtype=torch.long)
        self.layers = _layers(images.shape[1:], int(classes.max()) + 1)
        optimiser = torch.optim.AdamW(self.layers.parameters(), lr=RATE, weight_decay=0.02)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, max_lr=RATE, total_steps=steps)
        criterion, noise = nn.CrossEntropyLoss(label_smoothing=0.05), torch.tensor(AFFINE_NOISE)
        for _ in range(steps):
            chosen = torch.randint(len(inputs), (BATCH,))
            maps = torch.eye(2, 3) + noise * (2 * torch.rand(BATCH, 2, 3) - 1)
            points = nn.functional.affine_grid(maps, [BATCH, *inputs.shape[1:]], align_corners=False)
            distorted = nn.functional.grid_sample(
                inputs[chosen], points, padding_mode="border", align_corners=False
            )
            optimiser.zero_grad()
            criterion(self._scores(distorted), targets[chosen]).backward()
            optimiser.step()
            schedule.step()
        self.layers.eval()

    def predict(self, images: NDArray[np.uint8]) -> NDArray:
        with torch.no_grad():
            return torch.cat(
                [self._scores(batch).argmax(1) for batch in _scaled(images).split(READING_BATCH)]
            ).numpy()

    def _scores(self, batch: torch.Tensor) -> torch.Tensor:
        return self.layers(batch.contiguous(memory_format=torch.channels_last))


def _scaled(images: NDArray[np.uint8]) -> torch.Tensor:
    return torch.tensor(images).unsqueeze(1) / 255


def _layers(shape: tuple[int, ...], count: int) -> nn.Module:
    layers = nn.Sequential()
    for depth in range(3):
        layers.append(nn.Conv2d(CHANNELS[depth], CHANNELS[depth + 1], kernel_size=3, padding=1, bias=False))
        layers.extend([nn.BatchNorm2d(CHANNELS[depth + 1]), nn.ReLU(inplace=True), nn.MaxPool2d(2)])
    layers.extend([nn.Flatten(), nn.Linear(CHANNELS[-1] * (shape[0] // 8) * (shape[1] // 8), HIDDEN)])
    layers.extend([nn.BatchNorm1d(HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, count)])
    return layers.to(memory_format=torch.channels_last)
