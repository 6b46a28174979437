import pytest
from studio_kit import Page, browser

from glyphlearn.studio.learner import Learner


@pytest.fixture
def untaught(monkeypatch):
    """No model is taught, for tests that do not look at one."""
    monkeypatch.setattr(Learner, "_catch_up", lambda self: None)


@pytest.fixture(scope="session")
def window(tmp_path_factory):
    with browser(downloads := tmp_path_factory.mktemp("downloads")) as driver:
        yield Page(driver, downloads)


@pytest.fixture
def page(window):
    """The one browser, which must have met no error in the page's scripts."""
    yield window
    errors = window.run("return window.errors")
    window.leave()
    assert not errors
