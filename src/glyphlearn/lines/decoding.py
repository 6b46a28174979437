"""From a confusion network to an assessed reading, under a constraint or under the taught formats."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.constraints.automata import Automaton
from glyphlearn.lines.beam_search import accepts, in_context, search
from glyphlearn.lines.confidence import Decoding
from glyphlearn.lines.confusion import BLANK, FAINTEST, REJECT, ConfusionNetwork
from glyphlearn.lines.engine import LineEngine
from glyphlearn.lines.formats import Formats
from glyphlearn.lines.language_model import LanguageModel
from glyphlearn.text import SPACE

RULED_OUT = 2e-3  # what is left of a rival's odds when a constraint forbids it
UNSEEN = 0.05  # a character under this probability was made up to satisfy a constraint
UNKNOWN_SHARE = 0.3  # from this probability of the reject class, there is ink like nothing that was taught


class TextPrior(NamedTuple):
    """What the taught texts say about new ones: their `language`, `formats`, and use of `spaces`."""

    language: LanguageModel
    spaces: bool = True
    formats: Formats | None = None

    @classmethod
    def of(
        cls,
        texts: Sequence[Sequence[int] | NDArray],
        spaces: bool,
        alphabet: Sequence[str],
        engine: LineEngine,
    ) -> Self:
        """Estimate it from texts of symbols."""
        language = LanguageModel.of(texts, alphabet, engine.profile, engine.widths, engine.cluttered)
        if engine.profile.open_alphabet or not texts:
            return cls(language, spaces)
        return cls(
            language, spaces, Formats.of(["".join(alphabet[s] for s in text) for text in texts], alphabet)
        )

    def decode(self, slots: ConfusionNetwork) -> Decoding:
        """Return the likeliest reading under no constraint."""
        anything = np.r_[self.spaces, np.ones(len(self.language.classes) - 1, bool)]
        choices = search(slots, self.language, anything)
        choices = np.full(len(slots.columns), BLANK) if choices is None else choices
        if not self.formats:
            return Decoding.of(self._in_context(slots, choices), choices, self.spaces)
        automata, odds = [self.formats.automaton], self.formats.odds
        usual = (
            choices
            if _allows(choices, anything, automata)
            else search(slots, self.language, anything, automata)
        )
        if usual is not None and _likelihood(slots, usual) >= _likelihood(slots, choices) + np.log(odds):
            return self._assessed(slots, usual, anything, automata, odds)
        # The doubt about a new format goes to the most doubtful gap.
        decoding = Decoding.of(self._in_context(slots, choices), choices, self.spaces)
        confidence = decoding.probabilities.prod() * decoding.gaps.prod() * (1 - FAINTEST)
        decoding.gaps[decoding.gaps.argmin()] *= odds / (odds * confidence + 1 - confidence)
        return decoding

    def decode_within(
        self, slots: ConfusionNetwork, allowed: NDArray[np.bool_], automata: Sequence[Automaton]
    ) -> Decoding | None:
        """Return the best reading that a constraint allows, or None if the image plainly shows another."""
        if (choices := search(slots, self.language, allowed, automata)) is None:
            return None
        plain = Decoding.of(slots, choices, self.spaces)
        held = self._assessed(slots, choices, allowed, automata, RULED_OUT)
        invented = ((held.probabilities < UNSEEN) & (plain.reject < UNKNOWN_SHARE)).any()
        return held if len(held.symbols) and not plain.forced and not invented else None

    def _in_context(self, slots: ConfusionNetwork, choices: NDArray) -> ConfusionNetwork:
        return in_context(slots, choices, self.language) if self.language.estimated else slots

    def _assessed(
        self,
        slots: ConfusionNetwork,
        choices: NDArray,
        allowed: NDArray,
        automata: Sequence[Automaton],
        odds: float,
    ) -> Decoding:
        """Assess the choices, with each rival that would break the constraint left only `odds` of its own."""
        shares = self._in_context(slots, choices).probabilities.copy()
        for slot, rival in np.argwhere(shares > FAINTEST):
            other, chosen = choices.copy(), choices[slot]
            other[slot] = BLANK if rival == shares.shape[1] - 1 else rival
            # A reject may stand for any character, so it is ruled out only where none may stand.
            if rival == shares.shape[1] - 2:
                other[slot] = chosen if chosen > SPACE else shares[slot, 1:REJECT].argmax() + 1
            own, held = shares[slot, chosen], shares[slot, rival]
            # Ink that is likely there stays a doubt when it is dropped, whatever the constraint says.
            dropped = chosen <= SPACE < other[slot] and slots.probabilities[slot, 1:BLANK].sum() > 0.5
            if other[slot] != chosen and not dropped and not _allows(other, allowed, automata):
                # A gap where the constraint has no space is only a wide gap.
                is_gap = rival == SPACE and chosen == BLANK and odds == RULED_OUT
                moved = held if is_gap else held * (1 - odds) * own / (own + odds * held)
                shares[slot, chosen], shares[slot, rival] = own + moved, held - moved
        return Decoding.of(ConfusionNetwork(shares, slots.columns), choices, self.spaces)


def _allows(choices: NDArray, allowed: NDArray, automata: Sequence[Automaton]) -> bool:
    symbols: list[int] = []
    for symbol in choices[choices != BLANK].tolist():
        if symbol != SPACE or (symbols and symbols[-1] != SPACE):
            symbols.append(symbol)
    symbols = symbols[:-1] if symbols[-1:] == [SPACE] else symbols
    return bool(allowed[symbols].all()) and all(accepts(automaton, symbols) for automaton in automata)


def _likelihood(slots: ConfusionNetwork, choices: NDArray) -> float:
    """Return the log probability of a path. A reject may be any symbol, and a space is a blank."""
    shares = slots.probabilities
    inked = shares[np.arange(len(choices)), choices] + shares[:, REJECT]
    return float(np.log(np.where(choices > SPACE, inked, shares[:, SPACE] + shares[:, BLANK]) + 1e-9).sum())
