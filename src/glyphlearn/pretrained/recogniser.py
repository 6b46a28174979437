"""PP-OCRv6's line recogniser as a frozen backbone, which turns a line into features for each frame."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from glyphlearn.errors import naming
from glyphlearn.pretrained.graph import Graph
from glyphlearn.pretrained.networks import SharedNetwork, checking, faulty
from glyphlearn.pretrained.source import CHARACTERS_FILE, NETWORK_FILE, RECOGNISER

HEIGHT = 48  # pixels
FRAME_WIDTH = 8  # pixels
LOCAL_SIZE, CONTEXT_SIZE = 384, 120
WINDOW = 320  # the most frames in one run, as attention's memory grows with their square
MARGIN = 32  # frames at a window's cut ends that only give context to the others


class Features(NamedTuple):
    """What the backbone sees in each frame, as float32."""

    local: np.ndarray  # (frames, 384), from the convolutions
    context: np.ndarray  # (frames, 120), after attention along the line; the output layer's input


class Backbone(SharedNetwork["_Network"]):
    """The recogniser without its output layer. Its logits are `context @ output_weights + output_bias`."""

    repository = RECOGNISER

    def _open(self, folder: Path) -> "_Network":
        return _Network(folder)

    @property
    def characters(self) -> list[str]:
        """The text of each class: "" for CTC's blank first, and the space last."""
        return self._network().characters

    @property
    def output_weights(self) -> np.ndarray:
        """The output layer's (120, classes) weights."""
        return self._network().output_weights

    @property
    def output_bias(self) -> np.ndarray:
        """The output layer's (classes,) bias."""
        return self._network().output_bias

    @property
    def fingerprint(self) -> str:
        """A hash of the weights, by which a model can tell that it was taught with others."""
        return self._network().fingerprint

    def __call__(self, image: np.ndarray) -> Features:
        """Return the features of a uint8 line, (48, width) grey or (48, width, 3) RGB.

        There are ceil(width / 8) frames. A very wide line is run in overlapping windows.
        """
        shaped = image.ndim > 1 and len(image) == HEIGHT and image.shape[2:] in ((), (3,))
        if image.dtype != np.uint8 or not shaped or not image.size:
            raise ValueError(f"expected a uint8 line {HEIGHT} pixels high, not {image.dtype} {image.shape}")
        network = self._network()
        image = np.pad(np.atleast_3d(image), ((0, 0), (0, -image.shape[1] % FRAME_WIDTH), (0, 0)), "edge")
        frames = image.shape[1] // FRAME_WIDTH
        step = frames if frames <= WINDOW else WINDOW - 2 * MARGIN
        parts = []
        for start in range(0, frames, step):
            left, right = max(start - MARGIN, 0), start + step + MARGIN
            window = network.run(image[:, left * FRAME_WIDTH : right * FRAME_WIDTH])
            parts.append([part[start - left :][:step] for part in window])
        return Features(*map(np.concatenate, zip(*parts, strict=True)))


class _Network:
    """The recogniser's files, opened and checked."""

    def __init__(self, folder: Path) -> None:
        with checking(folder / NETWORK_FILE, "PP-OCRv6's small recogniser"):
            self._open(Graph(folder / NETWORK_FILE))
        self.characters = _read_characters(folder / CHARACTERS_FILE, len(self.output_bias))

    def _open(self, graph: Graph) -> None:
        """Find the tensors by the graph's structure, as exports name them differently, and try them out."""
        (pool,), product = graph.nodes("AveragePool"), graph.nodes("MatMul")[-1]
        (addition,) = (node for node in graph.nodes("Add") if product.output[0] in node.input)
        (bias,) = set(addition.input) - set(product.output)
        context, weights = product.input
        self.output_weights, self.output_bias = graph.weights(weights), graph.weights(bias)
        self.fingerprint = graph.fingerprint()
        graph.cut([pool.output[0], context])
        self._session = graph.session()
        self._input = self._session.get_inputs()[0].name

        arrays = *self.run(np.zeros((HEIGHT, 2 * FRAME_WIDTH, 1), np.uint8)), self.output_weights
        shapes = (2, LOCAL_SIZE), (2, CONTEXT_SIZE), (CONTEXT_SIZE, *self.output_bias.shape)
        for array, shape in zip(arrays, shapes, strict=True):
            if array.shape != shape or not np.isfinite(array).all():
                raise ValueError(f"expected {shape} finite numbers, and got {array.shape}")

    def run(self, image: np.ndarray) -> Features:
        """Run the network on a (48, width, 1 or 3) image, which it takes as BGR planes from -1 to 1."""
        planes = np.empty((1, 3, *image.shape[:2]), np.float32)
        planes[0] = image.transpose(2, 0, 1)[::-1]
        local, context = self._session.run(None, {self._input: planes / 127.5 - 1})
        return Features(np.ascontiguousarray(local[0, :, 0].T), context[0])


def _read_characters(path: Path, classes: int) -> list[str]:
    """Return the text of each class from PaddleOCR's settings, which leave out the blank and the space."""
    import yaml

    with naming(path):
        data = path.read_bytes()
    try:
        # A base loader leaves every scalar a string, and the one written in C is many times faster.
        settings = yaml.load(data, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        listed = settings["PostProcess"]["character_dict"]
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise faulty("damaged, or lacks the list PostProcess.character_dict", path) from error
    if not isinstance(listed, list) or not all(isinstance(entry, str) for entry in listed):
        raise faulty("its character_dict is not a list of characters", path)
    if len(listed) != classes - 2:
        raise faulty(f"lists {len(listed):,} characters, but the network has {classes - 2:,}", path)
    return ["", *listed, " "]
