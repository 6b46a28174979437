"""Confusion networks, their votes, beam search and the judging of words, on slots made by hand."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glyphlearn.constraints.automata import pattern_automaton
from glyphlearn.lines.beam_search import search
from glyphlearn.lines.confidence import Calibration
from glyphlearn.lines.confusion import BLANK, ConfusionNetwork, vote
from glyphlearn.lines.decoding import TextPrior
from glyphlearn.lines.formats import Formats
from glyphlearn.lines.language_model import LanguageModel
from glyphlearn.lines.twins import TWINS, with_twins
from glyphlearn.lines.words import words_of

ALPHABET = " ab12.\u0303"
ENTRIES = ALPHABET + "?_"  # and the reject class and the blank


def slots(*entries, pitch=14, first=0):
    """Each slot is a sure entry, or entries with their probabilities."""
    rows = [{entry: 1} if isinstance(entry, str) else entry for entry in entries]
    probabilities = np.array([[row.get(entry, 0) for entry in ENTRIES] for row in rows], np.float32)
    return ConfusionNetwork(probabilities, first + pitch * np.arange(len(rows), dtype=float))


def shown(network):
    return [
        {entry: round(float(share), 2) for entry, share in zip(ENTRIES, row, strict=True) if share > 0.005}
        for row in network.probabilities
    ]


def flat(alphabet=ALPHABET, **options):
    language = LanguageModel.of([], alphabet, **options)
    language.scores[:] = 0
    return language


def words(network, formats=None):
    decoding = TextPrior(flat(), True, formats).decode(network)
    found = words_of(decoding, ALPHABET, False, Calibration(), 0.8)
    return [(word.text.replace("\ufffd", "?"), word.guess, round(word.confidence, 1)) for word in found]


def from_frames(*frames):
    return shown(ConfusionNetwork.from_frames(slots(*frames).probabilities, len(ALPHABET), 0, 2))


def test_a_spike_over_several_frames_is_one_slot_and_a_dip_doubles_it():
    half = {"a": 0.5, "_": 0.5}
    assert from_frames("_", half, half, "_") == [{"a": 0.75, "_": 0.25}]
    assert from_frames("a", "a", "_", "a") == [{"a": 1}, {"a": 1}]
    assert from_frames("a", {"a": 0.4, "_": 0.6}, "a") == [{"a": 1}, {"a": 0.6, "_": 0.4}]


def test_rivals_in_neighbouring_frames_share_a_slot_but_plain_neighbours_do_not():
    assert from_frames({"a": 0.7, "_": 0.3}, {"b": 0.3, "_": 0.7}) == [{"a": 0.7, "b": 0.3}]
    assert from_frames("a", "b") == [{"a": 1}, {"b": 1}]


def test_a_vote_pairs_shifted_slots_and_lets_the_surer_network_decide():
    first = slots("a", {"a": 0.6, "b": 0.4}, {".": 0.6, "_": 0.4}, "2")
    second = slots("a", "b", "_", "2", first=5).within(np.array([True, True, False, True]))
    assert [max(slot, key=slot.get) for slot in shown(vote(first, second, 0.5))] == ["a", "b", "_", "2"]
    assert shown(vote(first, second, 0)) == shown(first)
    assert shown(vote(slots("a"), slots("b"), 0.5)) == [{"a": 0.5, "b": 0.5}]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([".*", "a+", "ab?a", "(ab)*b"]))
def test_search_finds_the_likeliest_path_that_the_pattern_allows(seed, pattern):
    shares = np.random.default_rng(seed).dirichlet(np.full(3, 0.7), 5) * 0.97 + 0.01
    paths = [
        path
        for path in itertools.product("ab_", repeat=5)
        if re.fullmatch(pattern, "".join(path).replace("_", ""))
    ]
    best = max(paths, key=lambda path: np.prod([shares[n, "ab_".index(c)] for n, c in enumerate(path)]))
    network = slots(*(dict(zip("ab_", row, strict=True)) for row in shares))
    choices = search(network, flat(), np.ones(len(ALPHABET), bool), [pattern_automaton(pattern, ALPHABET)])
    assert tuple(ENTRIES[choice] for choice in choices) == best


def test_two_symbols_in_the_room_of_one_are_one_unless_both_are_plain():
    def count(apart, second):
        language = flat(widths=np.full(len(ALPHABET), 14.0))
        choices = search(slots("a", {"b": second, "_": 1 - second}, pitch=apart), language, np.ones(7, bool))
        return np.sum(choices != BLANK)

    assert count(14, 0.8) == count(4, 0.9999) == 2
    assert count(4, 0.8) == 1


def test_the_language_prefers_what_was_typed_but_no_digit():
    alphabet = " 17aqu"
    classes, rows, scores, _ = LanguageModel.of([list(map(alphabet.index, "qua 11 qu 11 aqua 7"))], alphabet)
    after_q = dict(
        zip(alphabet, scores[rows[classes[0], classes[alphabet.index("q")]], classes], strict=True)
    )
    assert max(after_q, key=after_q.get) == "u"
    assert after_q["1"] == after_q["7"]


def test_a_word_is_judged_whole_and_marked_at_its_most_doubtful_place():
    assert words(slots({"a": 0.9, "b": 0.1}, {"b": 0.85, "a": 0.15}, " ", "a")) == [
        ("a?", "ab", 0.8),
        ("a", "a", 1),
    ]


@pytest.mark.parametrize(("at", "text"), [(0, "?12"), (1, "1?2"), (2, "12?")])
def test_a_character_that_may_be_missing_is_marked(at, text):
    entries = ["1", "2"]
    entries.insert(at, {".": 0.4, "_": 0.6})
    assert words(slots(*entries)) == [(text, "12", 0.6)]


def test_a_wide_gap_costs_no_confidence():
    gap = [{" ": 0.7, "_": 0.3}] * 8
    assert words(slots("a", *gap, "b")) == [("a", "a", 1), ("b", "b", 1)]


def test_a_mark_joins_its_base():
    (word,) = words_of(
        TextPrior(flat()).decode(slots("a", "\u0303", "b", "\u0303")), ALPHABET, False, Calibration(), 0.8
    )
    assert [char.text for char in word.chars] == ["\xe3", "b\u0303"]


def test_taught_formats_settle_a_doubt_but_a_plain_new_one_is_read():
    formats = Formats.of([f"{n}.{n}" for n in range(10, 60)], ALPHABET)
    assert words(slots("1", "2", {".": 0.4, "_": 0.6}, "1", "2"), formats) == [("12.12", "12.12", 1)]
    assert words(slots("1", "2", "1"), formats)[0][:2] == ("121", "121")
    assert "?" in words(slots("1", "2", {"1": 0.95, "2": 0.05}), formats)[0][0]


def test_a_number_of_a_length_between_two_taught_ones_has_a_taught_format():
    formats = Formats.of([f"{n}.1" for n in (*range(10), *range(100, 140))], ALPHABET)
    assert words(slots("1", "2", {".": 0.4, "_": 0.6}, "1"), formats)[0][:2] == ("12.1", "12.1")


def test_one_murky_word_does_not_cast_doubt_on_the_clear_ones():
    prior, flat = np.array([[1.0, 0.0], [1.0, 0.0]]), TextPrior(LanguageModel.of([], ALPHABET))
    clear, murky = (flat.decode(slots(*[{"1": sure, "2": 1 - sure}] * 4)) for sure in (0.99, 0.6))
    right, lost = np.array([3] * 4), np.array([3] * 9)

    def confidence(last):
        calibration = Calibration.fit([clear] * 10 + [last], [right] * 10 + [lost], prior)
        return np.concatenate(calibration(clear)).prod()

    assert confidence(clear) < 0.99**4 < confidence(murky)


def test_calibration_cannot_clear_a_doubt_about_unread_ink():
    decoding = TextPrior(LanguageModel.of([], ALPHABET)).decode(slots({"a": 0.65, "?": 0.35}))
    assert Calibration(np.array([[1.0, 3.0], [1.0, 3.0]]))(decoding)[0] == pytest.approx([0.75])


@pytest.mark.parametrize(("others", "likeliest"), [("nn", "M"), ("\u0436\u0436", "\u043c")])
def test_one_letter_of_another_script_must_be_plain(others, likeliest):
    alphabet = [" ", *dict.fromkeys([*TWINS.values(), *"n\u043c\u0436"])]
    rows = [*({letter: 1} for letter in others), {"\u043c": 0.9, "M": 0.1}]
    probabilities = np.array([[row.get(entry, 0) for entry in [*alphabet, "?", "_"]] for row in rows], "f")
    wide = with_twins(ConfusionNetwork(probabilities, 14.0 * np.arange(3)), alphabet)
    assert [*alphabet, *TWINS][wide.probabilities[-1].argmax()] == likeliest
