import os

import ppocr
import pytest
from command import run
from drawn import digit_folders, digits, save_pages

import glyphlearn

os.environ["GLYPHLEARN_PRETRAINED"] = "off"  # no test asks the real hub


@pytest.fixture(scope="session")
def model():
    """Five of each handwritten digit. Shared, so tests must not change it."""
    return glyphlearn.teach(*digits(5))


@pytest.fixture(scope="session")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "digits.glyph"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def starter():
    return glyphlearn.load("starter")


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """Enough files for a dozen jobs, one of several pages, and one that is no image."""
    folder = digit_folders(tmp_path_factory.mktemp("archive") / "scans", 160)
    save_pages(folder / "4/book.tif", digits(7)[0])
    (folder / "8/broken.png").write_text("no")
    return folder


@pytest.fixture(scope="session")
def alone(saved, archive):
    """What one thread prints of the archive."""
    return run("read", saved, "scans", "--format", "jsonl", "--jobs", 1, cwd=archive.parent, status=1).stdout


@pytest.fixture
def examples(tmp_path):
    return digit_folders(tmp_path / "examples", 4)


@pytest.fixture(scope="session")
def ppocr_folder(tmp_path_factory):
    """PP-OCRv6, laid out as the hub has it. Shared, so tests must not change it."""
    return ppocr.lay_out(tmp_path_factory.mktemp("ppocr"))
