import pytest

from glyphlearn import Result
from glyphlearn.watching.counter import RisingCounter, value_of


@pytest.mark.parametrize(
    "story",  # With at most 5 a frame: ! marks a mismatch, and ? is a frame that the model refused.
    [
        pytest.param("100 100 105 !104 106 !112 107", id="a fall and a leap"),
        pytest.param("100 105 !900 115 120", id="the gain during a bad frame is allowed"),
        pytest.param("900 !100 101 102", id="the first is too high"),
        pytest.param("1 !100 101 102", id="the first is too low"),
        pytest.param("100 100 100 104 !100 100 101", id="a bad one that was within reach"),
        pytest.param("100 101 102 103 !803 !803 !804 104", id="the same fault several times"),
        pytest.param("100 !500 !20 !700 101", id="faults that disagree never take over"),
        pytest.param("100 101 ? ? ? ? ? ? ? 140 141", id="a gap of refusals"),
        pytest.param("100 101 !5000 ? !5001 5002 5003", id="a real leap"),
        pytest.param("100 101 !0 !1 2 3", id="a new meter"),
        pytest.param("0.1 5.1 !10,11 !E4 !1.2.3 10,1", id="fractions are exact"),
    ],
)
def test_what_a_counter_accepts(story):
    counter, told = RisingCounter(5), []
    for text in story.replace("!", "").split():
        result = Result("unknown") if text == "?" else Result("read", text, text)
        counter.check(result)
        told.append("!" + result.guess if result.status == "mismatch" else text)
        assert result.text == (text if result.status == "read" else None)
    assert " ".join(told) == story


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("00123,40", "123.40"),
        ("1\n2\n.\n5", "12.5"),
        ("-7 °C", "-7"),
        ("٤٢", "42"),
        ("12:30", "None"),
        ("\n1\n2", "12"),
        ("1\n\n2", "None"),
        ("1\n2\n", "None"),
        ("A12", "None"),
    ],
)
def test_the_value_of_a_text(text, value):
    assert str(value_of(Result("read", text))) == value
    assert value_of(Result("unknown", text)) is None
