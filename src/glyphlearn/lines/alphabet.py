"""The symbols that a line network tells apart, and how texts are spelt with them.

A symbol is one code point in NFC, so a cluster of a base and its marks is learnt from its parts.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain

import numpy as np

from glyphlearn.direction import is_right_to_left, to_visual
from glyphlearn.text import characters

VIRAMA = 9  # the combining class of the sign that joins Indic consonants
COMMON = {"Zyyy", "Zinh"}  # the script codes of digits, signs and shared marks


def visual_clusters(text: str, right_to_left: bool) -> list[str]:
    """Return the pieces that a line can be cut into, from left to right: characters, or whole conjuncts."""
    clusters: list[str] = []
    for character in to_visual(characters(text), right_to_left):
        joined = clusters and character != " " and VIRAMA in map(unicodedata.combining, clusters[-1][-2:])
        clusters.append(clusters.pop() + character if joined else character)
    return clusters


def spelt(clusters: Iterable[str], right_to_left: bool) -> str:
    """Return clusters as the network emits them. Right to left, marks come first, as all else is reversed."""
    return "".join(cluster[::-1] if right_to_left else cluster for cluster in clusters)


def scripts_of(symbols: Iterable[str]) -> list[str]:
    from fontTools.unicodedata import script  # Reading does not need it.

    return list(map(script, symbols))


def of_same_scripts(candidates: Sequence[str], taught: Sequence[str]) -> list[str]:
    """Return the candidates that are not taught, but belong to a taught script or to every script."""
    wanted, known = COMMON.union(scripts_of(taught)), set(taught)
    return [
        c
        for c, script in zip(candidates, scripts_of(candidates), strict=True)
        if script in wanted and c not in known
    ]


@cache
def twinned_script(symbol: str) -> int:
    """Return 1, 2 or 3 for a Latin, Greek or Cyrillic letter, the scripts that share shapes; otherwise 0."""
    return {"LATIN": 1, "GREEK": 2, "CYRIL": 3}.get(unicodedata.name(symbol[0], "")[:5], 0)


def base_of(symbol: str) -> str:
    """Return the plain letter that a symbol is a form of, such as e for an accented e, or else the symbol."""
    named = re.match(r"(\w+ (?:SMALL|CAPITAL) LETTER) (?:\w+ )*?(\w)\b", unicodedata.name(symbol, ""))
    if named and named[1].startswith("LATIN"):
        return named[2].lower() if "SMALL" in named[1] else named[2]
    return unicodedata.normalize("NFKD", symbol)[0]


class Transcriptions:
    """Taught texts as the trainer needs them, all from left to right.

    The network's classes are the `alphabet` and then the `outsiders`: the starter's other symbols join the
    first if the alphabet is open or they are `expected`, and otherwise the second. Each of `texts` is a row
    of places in `clusters`, each of `spellings` is a cluster's classes, and each of `symbols` a whole
    text's.
    """

    def __init__(
        self, typed: Sequence[str], starter: Sequence[str], open_alphabet: bool, expected: str = ""
    ) -> None:
        self.right_to_left = is_right_to_left(typed)
        lines = [visual_clusters(text, self.right_to_left) for text in typed]
        self.clusters = [" ", *sorted(set(chain(*lines)) - {" "})]
        taught = [" ", *sorted(set("".join(self.clusters)) - {" "})]
        if open_alphabet:
            self.alphabet, self.outsiders = taught + of_same_scripts(starter, taught), []
        else:
            self.alphabet = taught + sorted(set(expected) - set(taught))
            self.outsiders = [c for c in starter if c.isascii() and c not in self.alphabet]
        classes = {symbol: place for place, symbol in enumerate(taught)}
        places = {cluster: place for place, cluster in enumerate(self.clusters)}
        self.spellings = [
            [classes[c] for c in spelt([cluster], self.right_to_left)] for cluster in self.clusters
        ]
        self.texts = [np.array([places[cluster] for cluster in line]) for line in lines]
        self.symbols = [np.array([classes[c] for c in spelt(line, self.right_to_left)]) for line in lines]
