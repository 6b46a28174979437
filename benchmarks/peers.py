"""What people would pick instead: HOG with an SVM, a frozen ResNet-18, a small network."""

from functools import cache

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from skimage.feature import hog
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from benchmarks.common import timed
from benchmarks.network import Network
from glyphlearn.glyphs import framing
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import MAX_SIDE, ImageBatch
from glyphlearn.images.load import load_pages
from glyphlearn.images.warp import REACH, cut

SIDE = 32
STEPS = 400


def best_peer(
    train: list[str], labels: list[str], test: list[str], truth: list[str]
) -> tuple[float, str, float]:
    """The least error of any peer, chosen on the test images; its name; and the network's teaching time.

    HOG and the network get both the whole frame and the normalised ink, and keep whichever does better.
    """
    names, classes = np.unique(labels, return_inverse=True)
    pictures = [next(load_pages(file, MAX_SIDE)) for file in train + test]
    taught, guesses, seconds = len(train), [], []
    for images in _normalised(ForegroundMaps(ImageBatch.of(pictures))):
        gradients = np.array([hog(image, pixels_per_cell=(4, 4), cells_per_block=(2, 2)) for image in images])
        for machine in LinearSVC(), SVC(C=10):
            guesses.append(("HOG", machine.fit(gradients[:taught], classes).predict(gradients[taught:])))
        network, took = timed(Network, images[:taught], classes, STEPS)
        guesses.append(("CNN", network.predict(images[taught:])))
        seconds.append(took)
    for features in _resnet_features([picture.pixels for picture in pictures]):
        machine = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        guesses.append(("ResNet", machine.fit(features[:taught], classes).predict(features[taught:])))
    error, name = min((float(np.mean(names[guess] != truth)), name) for name, guess in guesses)
    return error, name, min(seconds)


def _normalised(maps: ForegroundMaps) -> list[NDArray[np.uint8]]:
    rim = round(SIDE * (REACH - 1) / 2)
    whole, ink = (
        cut(plane, maps.layout, frames, SIDE + 2 * rim, fade=plane is maps.ink)[:, rim:-rim, rim:-rim]
        for plane, frames in (framing.whole(maps), framing.ink(maps, upright=0))
    )
    centred = whole - whole.mean(axis=(1, 2), keepdims=True)
    return [
        (128 + 50 * centred / (centred.std(axis=(1, 2), keepdims=True) + 1)).clip(0, 255).astype(np.uint8),
        ink,
    ]


@cache
def _resnet() -> torch.nn.Module:
    return timm.create_model(
        "resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=(3, 4)
    ).eval()


def _resnet_features(images: list[NDArray[np.uint8]]) -> list[NDArray]:
    """The third stage pooled to 2x2, and the last pooled whole."""
    resized = np.array([Image.fromarray(image).convert("RGB").resize((128, 128)) for image in images])
    third, last = [], []
    with torch.no_grad():
        for batch in torch.tensor(resized).split(64):
            scaled = (batch / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
            stages = _resnet()(scaled.permute(0, 3, 1, 2))
            third.append(torch.nn.functional.adaptive_avg_pool2d(stages[0], 2).flatten(1))
            last.append(stages[1].mean(dim=(2, 3)))
    return [torch.cat(third).numpy(), torch.cat(last).numpy()]
