import pytest
from drawn import digits

import glyphlearn
from glyphlearn.constraints.lexicon import MAX_CHARACTERS, read_lexicon
from glyphlearn.text import one_line


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", 'café\n1,5\n5"\n'.encode()),
        ("a.txt", '\ufeffcafe\u0301 \r\n\r\n\u200e1,5\r\n5"'.encode()),
        ("a.txt", 'café\t\r\n"1,5"\t\r\n"5"""\t\r\n'.encode("utf-16")),
        ("a.csv", 'café\r\n"1,5"\r\n"5"""\r\n'.encode("utf-8-sig")),
        ("a.csv", 'café\r\n1,5\r\n"5"""\r\n'.encode("utf-8-sig")),
    ],
)
def test_as_editors_and_spreadsheets_save_it(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    entries = map(one_line, read_lexicon(tmp_path / name).splitlines())
    assert list(filter(None, entries)) == ["café", "1,5", '5"']


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"\r\n", "empty"),
        ("a.txt", b"the\t120\nof\t80\n", "several columns"),
        ("a.csv", b"the;;\r\nof;;\r\n", "several columns"),
        ("a.txt", "café".encode("cp1252"), "save it as UTF-8"),
        ("a.txt", b"a\n" * (MAX_CHARACTERS // 2 + 1), "over the limit"),
    ],
    ids=range(5),
)
def test_what_cannot_be_told_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(glyphlearn.SourceError, match=f"{name}.*{cause}"):
        read_lexicon(tmp_path / name)


def test_a_file_that_changes_between_readings_is_heeded(model, tmp_path):
    two, path = digits(5)[0][12], tmp_path / "words.txt"
    for words, status in ("1\n2", "read"), ("1\n3", "mismatch"):
        path.write_text(words)
        assert model.read(two, lexicon=path).status == status


def test_unseen_marks_make_no_label_of_their_own():
    assert glyphlearn.teach(digits(2, only="1")[0], ["א\u200f", "\ufeffא"]).labels == ["א"]
