"""A taught head on the frozen PP-OCRv6 recogniser, which votes where the built-in network is in doubt.

The head's logits are added to the stock ones, and start at zero, so it learns only the corrections.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import softmax
from glyphlearn.lines.alphabet import base_of
from glyphlearn.lines.confusion import ConfusionNetwork, merged, vote
from glyphlearn.lines.engine import Hypothesis, LineEngine
from glyphlearn.lines.geometry import LineGeometry, quantiles
from glyphlearn.lines.network import Architecture, Network
from glyphlearn.lines.normalise import MARGIN, THICKEST, Normalisation
from glyphlearn.pretrained.recogniser import CONTEXT_SIZE, FRAME_WIDTH, HEIGHT, LOCAL_SIZE, Backbone
from glyphlearn.pretrained.source import other_weights
from glyphlearn.stored import Stored, as_array

ARCHITECTURE = Architecture(
    LOCAL_SIZE + CONTEXT_SIZE, stride=1, stem_taps=3, width=96, blocks=1, taps=5, embedding=128
)
ZOOM = 1.4  # the backbone's pixels along the line for each normalised one, which gives a character 17 to 22
REACH = 17, 24  # normalised pixels that it sees above and below the centre of a long line, and of a short one
SHORT = 15  # characters; a shorter line is taken as it lies, as its measured slope is not to be trusted
CONTEXT = 30  # normalised pixels that it sees on each side of a doubt
STRANGER = -4, -12  # the logit of a symbol that it lacks: against its base letter's, or else the blank's


def line_image(
    geometry: LineGeometry, normalisation: Normalisation, rng: np.random.Generator | None = None
) -> NDArray[np.uint8]:
    """Return a line as the backbone takes it, with its contrast stretched. With `rng`, it is distorted."""
    grey, short = geometry.grey, bool(geometry.length < SHORT)
    middle, reach = geometry.centre.mean(), REACH[short] * normalisation.down
    middle = len(grey) / 2 if normalisation.level else middle
    top, bottom = max(middle - reach, 0), min(middle + reach, len(grey))
    wide, high, lift, shear, tone, blur = rng.uniform(-1, 1, 6) if rng else np.zeros(6)
    width = int(np.clip(grey.shape[1] / normalisation.across * ZOOM * np.exp(0.15 * wide), 2, 32_000))
    scale = HEIGHT / max(bottom - top, 1) * np.exp(0.12 * high)
    height = int(np.clip(len(grey) * scale, 2, 20 * HEIGHT))
    shrinking = width * height < grey.size
    image = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
    columns = np.arange(width, dtype=np.float32)
    rows = np.arange(HEIGHT, dtype=np.float32)[:, None] - HEIGHT / 2
    offsets = geometry.centre - geometry.centre.mean()
    bend = np.interp(columns, np.linspace(0, width, len(offsets)), offsets)
    centre = ((top + bottom) / 2 + bend * (not short)) * height / len(grey) + 2.5 * lift
    across, down = columns + np.float32(0.12 * shear) * rows, centre.astype(np.float32) + rows
    image = cv2.remap(image, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_CONSTANT, quantiles(image, 0.5))
    if normalisation.floor:
        image = _without_faint_ink(image, normalisation)
    # The tones come from the text's own rows and columns, which leaves out a bezel.
    left, right = (np.array([geometry.left, geometry.right]) * width / grey.shape[1]).astype(int)
    low, high = quantiles(image[HEIGHT // 4 : -HEIGHT // 4, min(left, width - 1) : right + 1], 0.02, 0.98)
    levels = (image.astype(np.float32) - low) / max(high - low, 8)
    if rng:
        noise = rng.normal(0, 0.04 * rng.random(), image.shape)
        levels = cv2.GaussianBlur(levels, (5, 5), 0.3 + max(blur, 0)) + noise
    return (255 * (0.08 + 0.84 * levels).clip(0, 1) ** np.exp(0.4 * tone)).astype(np.uint8)


def _without_faint_ink(image: NDArray, normalisation: Normalisation) -> NDArray:
    """Take the floor off all ink, as the built-in network's input does, so that unlit segments vanish."""
    hat = cv2.MORPH_TOPHAT if normalisation.light else cv2.MORPH_BLACKHAT
    ink = cv2.morphologyEx(image, hat, np.ones((round(THICKEST * ZOOM),) * 2, np.uint8))
    faint = ink.clip(0, min(round(normalisation.floor), 255))
    return image - faint if normalisation.light else image + faint


class Opinion(NamedTuple):
    """The head's reading of a stretch. It counts between the columns `left` and `right`."""

    left: float
    right: float
    slots: ConfusionNetwork


@dataclass(frozen=True)
class Head:
    """The `network` has the built-in engine's `classes`, a reject class and a blank. It takes the backbone's
    features less `scaling[0]` and over `scaling[1]`.

    `extras` are further characters of a large script, which only the backbone reads; they follow the first
    `symbols` classes. `weight` is its share of the vote, and `fingerprint` identifies the backbone's weights.
    """

    backbone: Backbone
    classes: list[str]
    symbols: int
    extras: list[str]
    scaling: NDArray
    network: Network
    fingerprint: str
    weight: float = 0.5

    def check(self) -> None:
        """Load the backbone, and raise if it cannot be had or is not the one that was taught with."""
        if self.backbone.load().fingerprint != self.fingerprint:
            raise other_weights(self.backbone.setting)

    @cached_property
    def _stock_layer(self) -> NDArray:
        """The backbone's output layer with its bias, cut down to the classes and then the extras."""
        backbone = self.backbone
        places = {character: place for place, character in enumerate(backbone.characters)}
        wanted = [
            *self.classes,
            "\0",
            "",
            *self.extras,
        ]  # the backbone has no reject class, and "" is its blank
        columns = [places.get(symbol, places.get(symbol and base_of(symbol), 0)) for symbol in wanted]
        layer = np.vstack([backbone.output_weights[:, columns], backbone.output_bias[columns]])
        lacking = np.array([symbol not in places for symbol in wanted])
        layer[-1] += lacking * np.where(columns, *STRANGER)
        return layer

    def inputs(self, features: NDArray, extras: bool) -> tuple[NDArray, NDArray]:
        """Return the head's input and the stock logits, for (frames, features) of the backbone."""
        layer = self._stock_layer[:, : None if extras else self.network.classes]
        stock = features[:, LOCAL_SIZE:] @ layer[:-1] + layer[-1]
        return (features - self.scaling[0]) / self.scaling[1], stock

    def read(self, image: NDArray[np.uint8], left: float, step: float) -> ConfusionNetwork:
        """Read a `line_image` or a part of one, which starts at the column `left`, with `step` to a frame."""
        frames, logits = self.inputs(np.hstack(self.backbone(image)), extras=True)
        count = self.network.classes
        logits[:, :count] += self.network(frames)
        logits = np.hstack([logits[:, : self.symbols], logits[:, count:], logits[:, self.symbols : count]])
        return ConfusionNetwork.from_frames(
            softmax(logits), self.symbols + len(self.extras), left + step / 2, step
        )

    def opinions(self, geometry: LineGeometry, hypothesis: Hypothesis, doubt: float) -> list[Opinion]:
        """Read the stretches of a line in which a slot is less certain than `doubt`."""
        slots, width = hypothesis.slots, hypothesis.normalised.ink.shape[1] - 2 * MARGIN
        places, _ = slots.best_path()
        doubts = slots.columns[slots.certainty() < doubt]
        if len(places) and not len(doubts):
            return []
        image = line_image(geometry, hypothesis.normalisation)
        zoom = image.shape[1] / width

        def read(first: float, last: float) -> ConfusionNetwork:
            start = min(max(int((first - MARGIN) * zoom), 0), image.shape[1] - 1)
            stop = max(int((last - MARGIN) * zoom), start + 1)
            return self.read(image[:, start:stop], MARGIN + start / zoom, FRAME_WIDTH / zoom)

        if len(places) < SHORT or len(doubts) > len(places) / 3:
            # It makes characters up in a long empty stretch, such as a display's unlit cells leave.
            inked = np.flatnonzero(hypothesis.normalised.contrast >= hypothesis.normalisation.floor / 4)
            is_trimmed = hypothesis.normalisation.floor and len(inked)
            first, last = inked[[0, -1]] if is_trimmed else (0, width + 2 * MARGIN)
            return [Opinion(-np.inf, np.inf, read(first - CONTEXT / 2, last + CONTEXT / 2))]
        # A stretch ends midway between two characters, so that both networks agree on what is inside it.
        centres = slots.columns[places]
        ends, opinions = np.r_[-np.inf, (centres[1:] + centres[:-1]) / 2, np.inf], []
        for group in np.split(doubts, np.flatnonzero(np.diff(doubts) > 2.5 * CONTEXT) + 1):
            first, last = group[[0, -1]]
            left, right = ends[np.searchsorted(ends, [first - CONTEXT / 4, last + CONTEXT / 4]) - [1, 0]]
            seen = read(first - CONTEXT, last + CONTEXT)
            opinions.append(Opinion(max(left, first - CONTEXT / 2), min(right, last + CONTEXT / 2), seen))
        return opinions

    def revised(self, slots: ConfusionNetwork, opinions: list[Opinion], weight: float) -> ConfusionNetwork:
        """Return the built-in network's slots, with a vote of this `weight` in each opinion's stretch."""
        slots = slots.widened(self.symbols + len(self.extras))
        for left, right, read in opinions:
            near = (slots.columns > left - CONTEXT) & (slots.columns < right + CONTEXT)
            voted = vote(slots.within(near), read, weight)
            outside = (slots.columns <= left) | (slots.columns >= right)
            slots = merged(
                slots.within(outside), voted.within((voted.columns > left) & (voted.columns < right))
            )
        return slots

    def to_arrays(self) -> dict[str, NDArray]:
        texts = {"extras": as_array("".join(self.extras)), "fingerprint": as_array(self.fingerprint)}
        return texts | {
            "scaling": self.scaling,
            "weights": self.network.weights,
            "weight": np.array(self.weight),
        }

    @classmethod
    def from_arrays(cls, stored: Stored, engine: LineEngine, setting: str | None) -> Self:
        count = engine.network.classes
        scaling = stored.take("scaling", np.float32, (2, ARCHITECTURE.inputs), (-1e4, 1e4))
        stored.require(scaling[1].min() > 0, "scaling")
        weights = stored.take("weights", np.float32, (ARCHITECTURE.weight_count(count),), (-100, 100))
        return cls(
            Backbone(setting),
            engine.alphabet + engine.outsiders,
            len(engine.alphabet),
            list(stored.text("extras")),
            scaling,
            Network(ARCHITECTURE, count, weights),
            stored.text("fingerprint"),
            float(stored.take("weight", np.float64, (), (0, 1))),
        )
