import os

import ppocr
import pytest
from drawn import digit_folders, digits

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


@pytest.fixture
def examples(tmp_path):
    return digit_folders(tmp_path / "examples", 4)


@pytest.fixture(scope="session")
def ppocr_folder(tmp_path_factory):
    """PP-OCRv6, laid out as the hub has it. Shared, so tests must not change it."""
    return ppocr.lay_out(tmp_path_factory.mktemp("ppocr"))
