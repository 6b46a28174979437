"""Patterns and lexicons as automata."""

import itertools
import re
import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glyphlearn.constraints.automata import pattern_automaton
from glyphlearn.constraints.constraint import Constraint
from glyphlearn.constraints.trie import lexicon_automaton
from glyphlearn.errors import GlyphlearnError

ALPHABET = ["a", "B", "1", " ", ".", "é", "q\u0303"]
ATOMS = [
    *"abB1 .é^$",
    "q\u0303",
    r"\.",
    r"\d",
    r"\w",
    r"\W",
    r"\s",
    "[^a]",
    "[a-z1]",
    r"\b",
    r"\B",
    r"\Z",
    "",
]
FORMS = ["(?:%s)*", "(%s)+", "(%s)??", "(%s){2}", "(%s){1,2}", "(%s){2,}", "(?i:%s)", "(?a:%s)"]
PATTERNS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds(str.__mod__, st.sampled_from(FORMS), inner)
        | st.builds(str.join, st.sampled_from(["", "|"]), st.lists(inner, min_size=2, max_size=3))
    ),
    max_leaves=6,
)


def language(automaton, alphabet, length, reverse=False):
    """The accepted texts of up to so many symbols."""
    starts, symbols, targets, accepting = automaton
    assert starts.dtype == symbols.dtype == targets.dtype == np.int32
    found, paths = set(), [(0, ())]
    for state, path in paths:
        edges = range(starts[state], starts[state + 1])
        assert list(symbols[edges]) == sorted(set(symbols[edges]))
        assert edges or accepting[state] or not path
        if accepting[state]:
            found.add("".join(path[::-1] if reverse else path))
        if len(path) < length:
            paths += [(targets[edge], (*path, alphabet[symbols[edge]])) for edge in edges]
    return found


def matching(pattern, alphabet, length):
    texts = ("".join(text) for n in range(length + 1) for text in itertools.product(alphabet, repeat=n))
    return set(filter(re.compile(pattern).fullmatch, texts))


@settings(derandomize=True, deadline=None, max_examples=250)
@given(PATTERNS, st.booleans())
def test_a_pattern_means_what_it_does_in_python(pattern, reverse):
    automaton = pattern_automaton(pattern, ALPHABET, reverse)
    assert language(automaton, ALPHABET, 3, reverse) == matching(pattern, ALPHABET, 3)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(?=a)a", "look-around"),
        (r"(a)\1", "back-reference"),
        ("a*+", "possessive"),
        ("(a", "missing"),
        ("a{99999999999}", "too large"),
        ("((a{999}){999}){999}", "states"),
        (".*a.{30}", "states"),
        pytest.param("(" * 2000 + ")" * 2000, "nested", id="deep"),
    ],
)
def test_an_unusable_pattern_names_its_cause(pattern, cause):
    with pytest.raises(GlyphlearnError, match=cause):
        pattern_automaton(pattern, ALPHABET)


def test_an_empty_language_has_no_accepting_state():
    for automaton in pattern_automaton("a+z", ALPHABET), lexicon_automaton(["z", " ", "q"], ALPHABET):
        assert not automaton.accepting.any()
        assert automaton.starts.tolist() == [0, 0]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("a1 -%", min_size=1, max_size=3).filter(str.strip), min_size=1), st.booleans())
def test_a_lexicon_takes_entries_with_punctuation_that_leaves_numbers_alone(entries, reverse):
    def marked(entry):
        before = "(?:[-%]*%)?" if entry[0] == "1" else "[-%]*"
        after = "(?:-[-%]*)?" if entry[-1] == "1" else "[-%]*"
        return before + " ".join(entry.split()) + after

    one = "(?:" + "|".join({marked(entry.strip()) for entry in entries}) + ")"
    automaton = lexicon_automaton(entries, "a1 -%", reverse)
    assert language(automaton, "a1 -%", 4, reverse) == matching(f"{one}(?: {one})*", "a1 -%", 4)


def test_a_long_lexicon_takes_little_memory():
    alphabet = " abcdefghijklmnopqrstuvwxyz.,;:!?'()-"
    words = ["".join(word) for word in np.random.default_rng(0).choice(list(alphabet[1:27]), (40_000, 9))]
    words += [word + "'s" for word in words[:10_000]]
    tracemalloc.start()
    starts, symbols, targets, accepting = lexicon_automaton(words, alphabet)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 * sum(map(len, words))
    for word in words[::500]:
        state = 0
        for char in f"({word}) {word}":
            edges = slice(starts[state], starts[state + 1])
            (state,) = targets[edges][symbols[edges] == alphabet.index(char)]
        assert accepting[state]


def test_a_lexicon_is_spelt_in_whole_characters():
    automaton = lexicon_automaton(["e\u0301q\u0303", "aq"], ALPHABET)
    assert language(automaton, ALPHABET, 2) == {"éq\u0303"}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("ab1()[]{}|*+?\\^$.,-:=!<P#dB", max_size=9))
def test_anything_typed_is_a_pattern_or_is_refused(pattern):
    try:
        accepting = pattern_automaton(pattern, "ab1").accepting[0]
    except GlyphlearnError as error:
        assert repr(pattern) in str(error)  # noqa: PT017
    else:
        with warnings.catch_warnings(action="ignore"):
            assert accepting == bool(re.fullmatch(pattern, ""))


def test_a_pattern_that_would_backtrack_for_ever_is_matched_against_labels():
    labels = ["a" * 60, "a" * 60 + "x"]
    assert Constraint.of(None, "(a*)*(.*)*x", None).allows(labels).tolist() == [False, True]
