import os

import pypdfium2
from command import results, run
from drawn import typeset


def test_an_image_on_standard_input_is_read_as_its_file_is(tmp_path):
    typeset("water meters").save(image := tmp_path / "line.png")
    with image.open("rb") as piped:
        from_input, from_file = results("starter", "-", image, stdin=piped)
    assert from_input == from_file | {"file": "-"}
    assert from_input["guess"] == "water meters"


def test_its_pdf_and_overlay_are_made_and_no_copy_is_left(tmp_path):
    typeset("water meters").save(tmp_path / "line.png")
    (scratch := tmp_path / "scratch").mkdir()
    with (tmp_path / "line.png").open("rb") as piped, (tmp_path / "out.pdf").open("wb") as out:
        words = "read", "starter", "-", "--format", "pdf", "--overlay", tmp_path / "drawn"
        run(*words, stdin=piped, stdout=out, env=os.environ | {"TMPDIR": str(scratch)})
    with pypdfium2.PdfDocument(tmp_path / "out.pdf") as document:
        assert "water" in document[0].get_textpage().get_text_bounded()
    assert (len(list((tmp_path / "drawn").iterdir())), list(scratch.iterdir())) == (1, [])


def test_bad_input_is_called_standard_input(saved):
    assert run("read", saved, "-", input="", status=1).stderr == "error: standard input: the file is empty\n"
