"""A running studio, and a browser to look at it with."""

import os
import shutil
import threading
import time
from contextlib import contextmanager

import httpx
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains

from glyphlearn.studio import Studio

PATIENCE = 180  # seconds; the first teaching compiles its kernels
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,900"
)
CURRENT = ".rows > [aria-current=true]"


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.03)
    return outcome


class Client(httpx.Client):
    def do(self, action, status=200, **fields):
        response = self.post(f"/api/{action}", json=fields)
        assert response.status_code == status, response.text
        return response.json()

    def settled(self):
        """The state, once the background work is done."""
        return until(lambda: (state := self.get("/api/state").json())["work"] is None and state)

    def rows(self, view):
        return self.do("rows", view=view, keep=[])


@contextmanager
def serving(folder):
    studio = Studio(folder)
    thread = threading.Thread(target=studio.run)
    thread.start()
    try:
        with Client(base_url=studio.url, trust_env=False, timeout=PATIENCE) as client:
            yield client
    finally:
        studio.stop()
        thread.join()


def chromium():
    program, driver = (
        shutil.which("chromium") or shutil.which("chromium-browser"),
        shutil.which("chromedriver"),
    )
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver on PATH (Debian: chromium, chromium-driver)")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, studio, view=""):
        studio.settled()
        self.driver.get(f"{studio.base_url}#{view}")
        until(lambda: self.text("#folder"))

    def all(self, selector, key="textContent"):
        script = "return [...document.querySelectorAll(arguments[0])].map((found) => found[arguments[1]])"
        return self.driver.execute_script(script, selector, key)

    def text(self, selector):
        return "".join(self.all(selector))

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def images(self):
        """The names in the current row."""
        return until(lambda: self.all(f"{CURRENT} .members img", "alt"))

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def hold(self, modifier, key):
        ActionChains(self.driver).key_down(modifier).send_keys(key).key_up(modifier).perform()

    def drag(self, selector, start, *steps):
        """`start` is from the element's middle, and each step from the last."""
        actions = ActionChains(self.driver, duration=0)
        actions.move_to_element_with_offset(self.find(selector), *start).click_and_hold()
        for step in steps:
            actions.move_by_offset(*step)
        actions.release().perform()

    def taught(self, count):
        until(lambda: self.text("#taught-count") == str(count))
