"""The starter: the line network as trained beforehand on text drawn in many open fonts."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn.files import replacing
from glyphlearn.lines.alphabet import base_of
from glyphlearn.lines.features import CHANNELS, ZONES
from glyphlearn.lines.network import Architecture, Network
from glyphlearn.lines.twins import TWINS

FILE = Path(__file__).with_name("starter.npz")
# A frame's logits depend on 108 pixels, which is about four characters on either side.
ARCHITECTURE = Architecture(
    ZONES * CHANNELS, stride=2, stem_taps=3, width=128, blocks=4, taps=7, embedding=96
)


class Starter(NamedTuple):
    """The `network`'s classes are the `alphabet`, the reject class and the blank. `widths` are in pixels."""

    alphabet: list[str]
    widths: NDArray
    network: Network

    def adapted(self, symbols: Sequence[str]) -> tuple[Network, NDArray]:
        """Return the network with these symbols for its alphabet, and their widths.

        A new symbol starts as its base letter, if that is known, and otherwise as the mean of all.
        """
        output = self.network.layers[-1]
        output = np.column_stack([output, output[:, 1:-2].mean(axis=1)])
        places = {symbol: place for place, symbol in enumerate(self.alphabet)}
        places |= {twin: places[shape] for twin, shape in TWINS.items()}
        columns = np.array([places.get(symbol, places.get(base_of(symbol)) or -1) for symbol in symbols])
        widths = np.append(self.widths, np.median(self.widths))[columns].clip(1)
        widths[[unicodedata.category(symbol) in ("Mn", "Me", "Cf") for symbol in symbols]] = 1
        output = output[:, [*columns, -3, -2]]
        output[-1, :-2] -= (columns >= 0) * np.array([symbol not in places for symbol in symbols])
        return self.network.with_output(output), widths

    def only(self, alphabet: list[str]) -> "Starter":
        network, widths = self.adapted(alphabet)
        return Starter(alphabet, widths, network)

    def save(self, path: Path) -> None:
        with replacing(path) as file:
            weights = self.network.weights.astype(np.float16)
            np.savez(file, alphabet=np.array(self.alphabet), widths=self.widths, weights=weights)


@cache
def load_starter() -> Starter:
    with np.load(FILE) as file:
        alphabet, weights = file["alphabet"].tolist(), file["weights"].astype(np.float32)
        return Starter(alphabet, file["widths"], Network(ARCHITECTURE, len(alphabet) + 2, weights))
