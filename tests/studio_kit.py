"""A running studio, and a browser to look at it with."""

import errno
import os
import secrets
import shutil
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder

from glyphlearn.studio import Studio

PATIENCE = int(
    os.environ.get("GLYPHLEARN_TEST_PATIENCE", "180")
)  # seconds; the first teaching compiles kernels
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-smooth-scrolling"
)
FIREFOX = {"general.smoothScroll": False, "browser.download.folderList": 2, "pdfjs.disabled": True}
CONTROL = 2  # its bit among the modifiers of Chromium's debugging protocol
CURRENT = ".rows > [aria-current=true]"
WATCH_ERRORS = """
    window.errors = [];
    addEventListener("error", (event) => errors.push(`${event.message} ${event.filename}:${event.lineno}`));
    addEventListener("unhandledrejection", ({ reason }) => errors.push(`${reason} ${reason.stack}`));
"""


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while True:
        with suppress(FileNotFoundError):  # A file was moved while the condition looked at it.
            if outcome := condition():
                return outcome
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


class Client(httpx.Client):
    def _answer(self, path, status, fields):
        response = self.post(f"/api/{path}", json=fields)
        assert response.status_code == status, response.text
        return response.json()

    def do(self, action, status=200, **fields):
        return self._answer(f"change/{action}", status, fields)

    def view(self, name, status=200, **fields):
        return self._answer(f"view/{name}", status, fields)

    def state(self):
        return self.get("/api/state").json()

    def settled(self):
        """The state, once the background work is done."""
        return until(lambda: (state := self.state())["work"] is None and state)

    def rows(self, order, keep=()):
        return self.view("rows", order=order, keep=[*keep])

    def keys(self):
        """The key of each glyph that waits, by its name."""
        keys = {}
        while len(rows := self.rows("guesses", keys.values())) > len(keys):
            keys = {row["members"][0]["name"]: row["key"] for row in rows}
        return keys

    def upload(self, path, content):
        self.post(f"/api/upload/{(ticket := secrets.token_hex(16))}", content=content).raise_for_status()
        return [ticket, path]

    def drop(self, files):
        """Add files, given as their contents by their paths. Gives what the notice would say."""
        return self.do("add", uploads=[self.upload(*file) for file in files.items()])["what"]


@contextmanager
def client_of(server):
    """Run a `Studio` or a `Server` on a thread."""
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        with Client(base_url=server.url, trust_env=False, timeout=PATIENCE) as client:
            yield client
    finally:
        server.stop()
        thread.join()


def serving(folder, port=0):
    return client_of(Studio(folder, port))


def full_disk(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def browser(downloads):
    """Chromium or, if GLYPHLEARN_TEST_BROWSER is "firefox", that. No driver is ever fetched."""
    firefox = os.environ.get("GLYPHLEARN_TEST_BROWSER") == "firefox"
    names = (
        ("firefox-esr", "firefox", "geckodriver")
        if firefox
        else ("chromium", "chromium-browser", "chromedriver")
    )
    program, driver = shutil.which(names[0]) or shutil.which(names[1]), shutil.which(names[2])
    if not (program and driver):
        pytest.skip(f"needs {names[0]} and {names[2]} on PATH")
    options = webdriver.FirefoxOptions() if firefox else webdriver.ChromeOptions()
    options.binary_location = program
    if firefox:
        options.add_argument("-headless")
        for name, value in (FIREFOX | {"browser.download.dir": str(downloads)}).items():
            options.set_preference(name, value)
        return webdriver.Firefox(options, webdriver.FirefoxService(driver))
    for flag in FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    preferences = {
        "download.default_directory": str(downloads),
        "profile.default_content_setting_values.automatic_downloads": 1,
    }
    options.add_experimental_option("prefs", preferences)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Page:
    """Clicks go by coordinates, as a click on an element would first scroll it into view."""

    def __init__(self, driver, downloads=None):
        self.driver, self.downloads, self.run = driver, downloads, driver.execute_script
        self.resize(1280, 800)

    def resize(self, width, height):
        self.driver.set_window_size(width, height)
        across, down = self.run("return [outerWidth - innerWidth, outerHeight - innerHeight]")
        self.driver.set_window_size(width + across, height + down)

    def open(self, studio, screen="", settled=True):
        if settled:
            studio.settled()
        self.driver.get("about:blank")
        self.driver.get(f"{studio.base_url}#{screen}")
        self._started()

    def reload(self):
        self.driver.refresh()
        self._started()

    def _started(self):
        self.run(WATCH_ERRORS)
        until(lambda: self.all("main .screen"))

    def all(self, selector, key="textContent"):
        script = """return [...document.querySelectorAll(arguments[0])]
            .map((found) => arguments[1].split(".").reduce((value, key) => value[key], found))"""
        return self.run(script, selector, key)

    def text(self, selector):
        return "".join(self.all(selector))

    def shows(self, selector, text):
        until(lambda: text in self.text(selector))

    def saved(self):
        self.shows("#saved", "All saved")

    def images(self):
        """The names in the current row."""
        return until(lambda: self.all(f"{CURRENT} .members img", "alt"))

    def place(self, selector, across=0.5, down=0.5, text=None):
        """The point at these shares of an element's size, once it is there and nothing covers it."""
        script = """
            const [selector, across, down, text] = arguments;
            const found = [...document.querySelectorAll(selector)]
                .find((each) => !text || each.textContent === text);
            if (!found) return null;
            const { left, top, width, height } = found.getBoundingClientRect();
            const point = [Math.round(left + across * width), Math.round(top + down * height)];
            return found.contains(document.elementFromPoint(...point)) ? point : null;
        """
        return until(lambda: self.run(script, selector, across, down, text))

    def click(self, target, text=None, twice=False, holding=None):
        """Click a point, or the middle of what a selector finds."""
        point = self.place(target, text=text) if isinstance(target, str) else target
        if holding:
            self._keys(("key_down", holding))
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(*point)
        # Chromium's driver would take two clicks for single ones if the machine were slow between them.
        by_protocol = twice and isinstance(self.driver, webdriver.Chrome)
        for _ in range(1 + (twice and not by_protocol)):
            actions.pointer_action.pointer_down().pointer_up()
        actions.perform()
        for kind in ("mousePressed", "mouseReleased") * by_protocol:
            event = {"type": kind, "x": point[0], "y": point[1], "button": "left", "clickCount": 2}
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)
        if holding:
            self._keys(("key_up", holding))

    def drag(self, start, *points):
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(*map(round, start)).pointer_down()
        for point in points:
            actions.pointer_action.move_to_location(*map(round, point))
        actions.pointer_action.pointer_up()
        actions.perform()

    def on_picture(self, x, y):
        """The point on the screen of a pixel of the picture."""
        until(lambda: self.all(".picture:not(.turning) .sheet:not(.loading) img[src]"))
        script = """const matrix = document.querySelector(".sheet svg").getScreenCTM();
            const { x, y } = new DOMPoint(...arguments).matrixTransform(matrix);
            return [Math.round(x), Math.round(y)]"""
        return self.run(script, x, y)

    def press(self, *keys):
        self._keys(*((step, key) for key in "".join(keys) for step in ("key_down", "key_up")))

    def press_at_once(self, text):
        """Type faster than the page's timers run, however busy the machine is."""
        self.run("for (const each of arguments[0]) document.execCommand('insertText', false, each)", text)

    def hold(self, *keys, repeats=0):
        """Press keys together, and let the last one repeat as it does when it is held down."""
        downs, ups = [("key_down", key) for key in keys], [("key_up", key) for key in reversed(keys)]
        if not (repeats and isinstance(self.driver, webdriver.Chrome)):
            return self._keys(*downs, *downs[-1:] * repeats, *ups)
        # Chromium's driver does not mark a repeated key as one, so its debugging protocol has to.
        self._keys(*downs)
        name, text = ("Enter", "\r") if keys[-1] == Keys.ENTER else (keys[-1], keys[-1])
        event = {"type": "keyDown", "autoRepeat": True, "key": name}
        event |= {"modifiers": CONTROL} if Keys.CONTROL in keys else {"text": text}
        for _ in range(repeats):
            self.driver.execute_cdp_cmd("Input.dispatchKeyEvent", event)
        return self._keys(*ups)

    def _keys(self, *steps):
        actions = ActionBuilder(self.driver)
        for step, key in steps:
            getattr(actions.key_action, step)(key)
        actions.perform()

    def choose(self, button, *files):
        """Press a button that asks for files, and give them, as no driver can work the system's dialog."""
        self.run("document.getElementById('files').onclick = (event) => event.preventDefault()")
        self.click(button)
        self.driver.find_element("id", "files").send_keys("\n".join(map(str, files)))

    def taught(self, count):
        until(lambda: self.text("#taught-count") == f"{count:,}")

    def leave(self):
        """Drop the page, with whatever it has not saved."""
        self.run("addEventListener('beforeunload', (event) => event.stopImmediatePropagation(), true)")
        self.driver.get("about:blank")
