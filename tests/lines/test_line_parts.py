"""The line engine's parts, each against a plain reference or a case worked by hand."""

import itertools
import re

import numpy as np
import pytest
from drawn import sentences, typeset
from glyphlearn.lines.alignment import align
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageFont

from glyphlearn.constraints.automata import pattern_automaton
from glyphlearn.evaluation.metrics import character_confusions, character_error
from glyphlearn.lines import ctc, network, optimiser
from glyphlearn.lines.augment import TrainingBatch
from glyphlearn.lines.beam_search import search
from glyphlearn.lines.features import CHANNELS, frames
from glyphlearn.lines.geometry import find_geometry
from glyphlearn.lines.language_model import LanguageModel
from glyphlearn.lines.normalise import MARGIN, Normalisation, normalise, packed
from glyphlearn.lines.synthetic_text import synthetic_texts
from glyphlearn.text import alphabet_of, characters, reordering, symbols_of

quick = settings(max_examples=25, deadline=None, derandomize=True)


def spellings(probabilities):
    """Every path through the frames: its probability, and the symbols that it spells. The blank is last."""
    count, blank = len(probabilities), probabilities.shape[1] - 1
    for path in itertools.product(range(blank + 1), repeat=count):
        yield (
            path,
            probabilities[np.arange(count), path].prod(),
            [s for s, _ in itertools.groupby(path) if s != blank],
        )


def test_characters_keep_their_marks():
    assert characters(" e\u0301q\u0303\u0304  \ufb01\n") == ["\xe9", "q\u0303\u0304", " ", "\ufb01"]


@pytest.mark.parametrize(
    ("typed", "seen"),
    [
        ("abc 12", "abc 12"),
        ("\u05d0\u05d1 \u05d2", "\u05d2 \u05d1\u05d0"),
        ("\u05d0\u05d1 12.5 \u05d2.", ".\u05d2 12.5 \u05d1\u05d0"),
        ("\u05d0\u05d1\u05d2 ab \u05d3", "\u05d3 ab \u05d2\u05d1\u05d0"),
        ("see \u05d0\u05d1 now", "see \u05d1\u05d0 now"),
    ],
)
def test_typed_and_seen_order_lead_to_each_other(typed, seen):
    assert "".join(typed[place] for place in reordering(typed)) == seen
    assert "".join(seen[place] for place in reordering(seen)) == typed


def test_geometry_follows_a_sloping_line_and_normalisation_undoes_its_slant():
    level = typeset("minimum illumination in the mill", margin=40)
    geometry = find_geometry(np.array(level.rotate(3, fillcolor=255)))
    assert (geometry.centre[0] - geometry.centre[-1]) / level.width == pytest.approx(
        np.tan(np.radians(3)), abs=0.012
    )
    assert geometry.size == pytest.approx(find_geometry(np.array(level)).size, rel=0.1)
    assert geometry.lightness < -1
    italic = level.transform(level.size, 0, (1, 0.3, -15, 0, 1, 0), fillcolor=255)
    assert normalise(
        find_geometry(np.array(italic)), Normalisation(1, 1, light=False)
    ).slant == pytest.approx(-0.3, abs=0.05)


def test_frames_tell_the_sides_of_a_stroke_apart():
    ink = np.zeros((32, 40), np.float32)
    ink[:, 14:26] = 1
    strongest = frames(ink).reshape(20, -1, CHANNELS).mean(axis=1).argmax(axis=1)
    assert (strongest[6], strongest[10], strongest[13]) == (0, 8, 1)  # rising, inked, falling
    assert abs(frames(ink)[:4]).max() < 1e-6


def test_alignment_finds_each_character():
    texts, font = sentences(25, seed=0), ImageFont.load_default(26)
    alphabet, geometries = alphabet_of(texts), [find_geometry(np.array(typeset(text, 26))) for text in texts]
    images = [packed(normalise(geometry, Normalisation(1, 1, light=False)).ink) for geometry in geometries]
    spans, _ = align(
        images, [np.array(symbols_of(text, alphabet)) for text in texts], np.full(25, 12.0), len(alphabet)
    )
    misses = [
        abs(span.mean() - (MARGIN + 10 + font.getlength(text[:at]) + font.getlength(text[at]) / 2))
        for text, line in zip(texts, spans, strict=True)
        for at, span in enumerate(line)
    ]
    assert np.mean(np.array(misses) < 4) > 0.95


@quick
@given(st.integers(0, 2**32), st.lists(st.integers(0, 1), min_size=1, max_size=3))
def test_ctc_targets_are_the_posterior_over_the_allowed_paths(seed, symbols):
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(3), 7).astype(np.float32)
    starts, stops = np.array([0, 2, 4])[: len(symbols)], np.array([3, 6, 7])[: len(symbols)]
    expected = np.zeros((7, 3))
    for path, probability, spelt in spellings(probabilities):
        runs = [list(run) for symbol, run in itertools.groupby(range(7), path.__getitem__) if symbol != 2]
        if spelt == symbols and all(
            a <= run[0] and run[-1] < b for run, a, b in zip(runs, starts, stops, strict=True)
        ):
            expected[np.arange(7), path] += probability
    found = ctc.targets(probabilities, np.array(symbols), starts, stops)
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-4)


def test_the_networks_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    start = optimiser.Workers(4, 10, 1, rng).network
    batch = TrainingBatch(rng.random((32, 24), np.float32), np.array([1]), np.array([0]), np.array([24]))
    worker = optimiser._Worker(start, np.random.default_rng(1))
    worker.step(batch, rate=0.0)
    gradients = worker._gradients.weights

    def loss(weights):
        probabilities = (
            network.Network(weights, 4).forward(frames(batch.ink), np.random.default_rng(1))[0].astype(float)
        )
        runs = itertools.combinations(range(2, 11), 2)
        return -np.log(
            sum(
                probabilities[:a, 3].prod() * probabilities[a:b, 1].prod() * probabilities[b:, 3].prod()
                for a, b in runs
            )
        )

    for part in np.array_split(np.arange(len(gradients)), 4):
        step = np.zeros_like(gradients)
        step[part] = 1e-2 * gradients[part] / np.linalg.norm(gradients[part])
        assert (loss(start.weights + step) - loss(start.weights - step)) / 2 == pytest.approx(
            gradients @ step, rel=0.05
        )


@quick
@given(st.integers(0, 2**32), st.sampled_from([None, "a+", "ab?a", "(ab)*b"]))
def test_search_finds_the_likeliest_text_that_the_pattern_allows(seed, pattern):
    probabilities = np.random.default_rng(seed).dirichlet(np.full(3, 0.7), 5) * 0.97 + 0.01
    totals = {}
    for _, probability, spelt in spellings(probabilities):
        if re.fullmatch(pattern or ".*", text := "".join("ab"[symbol] for symbol in spelt)):
            totals[text] = totals.get(text, 0) + probability
    language = LanguageModel.of([], " ab")
    language.scores[:] = 0
    padded = np.insert(probabilities, [0, 2], 0, axis=1).astype(np.float32)  # no spaces and no rejects
    reading = search(padded, language, np.ones(3, bool), [pattern_automaton(pattern or ".*", " ab")])
    assert "".join(" ab"[symbol] for symbol in reading.symbols) == max(totals, key=totals.get)


def test_two_symbols_in_the_room_of_one_are_one_unless_both_are_plain():
    def read(apart, second):
        probabilities = np.tile([0, 0, 0, 0, 1.0], (30, 1))
        probabilities[10], probabilities[10 + apart] = [0, 1, 0, 0, 0], [0, 0, second, 0, 1 - second]
        language = LanguageModel.of([], " ab", widths=np.full(3, 14.0))
        return search(probabilities, language, np.ones(3, bool)).symbols.tolist()

    assert read(7, 0.8) == read(2, 0.9999) == [1, 2]
    assert read(2, 0.8) == [1]


def test_the_language_prefers_what_was_typed_but_no_digit():
    alphabet = alphabet_of(["qu1a7"])
    classes, rows, scores, _ = LanguageModel.of([symbols_of("qua 11 qu 11 aqua 7", alphabet)], alphabet)
    after_q = dict(
        zip(alphabet, scores[rows[classes[0], classes[alphabet.index("q")]], classes], strict=True)
    )
    assert max(after_q, key=after_q.get) == "u"
    assert after_q["1"] == after_q["7"]


def test_synthetic_text_shows_every_character_and_gives_digits_no_spaces():
    assert set("".join(synthetic_texts("0123.-"))) == set("0123.-")
    assert set("".join(synthetic_texts("abC1,"))) == set("abC1, ")


def test_character_error_and_confusions():
    pairs = [("e\u0301t\u00e9  x", "\u00e9te\nx"), ("abcde", "abde")]
    assert character_error(pairs) == 2 / 10
    assert character_confusions(pairs) == [("\u00e9", "e", 1), ("c", "", 1)]
