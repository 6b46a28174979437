import ppocr
import pytest


@pytest.fixture(scope="session")
def ppocr_folder(tmp_path_factory):
    """Shared, so tests must not change it."""
    return ppocr.lay_out(tmp_path_factory.mktemp("ppocr"))
