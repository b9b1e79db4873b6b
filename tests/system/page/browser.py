# SPDX-License-Identifier: GPL-2.0-or-later
"""One headless Chromium, a wattrd for it to talk to, and a runner that prints TAP."""
import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

PATIENCE_S = int(os.environ.get("PAGE_PATIENCE_S", 60))
BUILD = Path(os.environ.get("BUILD", Path(__file__).resolve().parents[3] / "build")).resolve()
os.environ["PATH"] = f"{BUILD}/bin:{BUILD}/tests:{os.environ['PATH']}"


def run(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, text=True,
                          stdout=subprocess.PIPE, **options).stdout


def wait_for(condition, what="a condition"):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.03)
    return result


def expect(actual, expected):
    assert actual == expected, f"got {actual!r}, expected {expected!r}"


def expect_match(text, pattern):
    assert re.search(pattern, text), f"no {pattern!r} in {text!r}"


@contextlib.contextmanager
def wattrd(history, settings="", listen="127.0.0.1:0", interval="200ms"):
    """The daemon, in UTC, on the module that the file "module" plays.  It has the member url."""
    Path("wattrd.conf").write_text(settings)
    log = Path(f"{history}.log")
    with log.open("w") as errors:
        daemon = subprocess.Popen(
            ["wattrd-scripted", "--config", "wattrd.conf", "--listen", listen, "--history", history,
             "--interval", interval, "--user", run("id", "-un").strip()],
            stderr=errors, env={**os.environ, "TZ": "UTC"})
    try:
        wait_for(lambda: "listening on" in log.read_text() or daemon.poll() is not None, "wattrd")
        assert daemon.poll() is None, log.read_text()
        daemon.url = re.search(r"listening on (\S+)", log.read_text())[1]
        yield daemon
    finally:
        daemon.terminate()
        assert daemon.wait() == 0, log.read_text()


class Browser:
    """A window of 1280 x 800 in Berlin, which can reach only loopback."""

    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ("headless", "disable-gpu", "disable-dev-shm-usage", "disable-quic",
                     "disable-background-networking", "disable-component-update", "disable-sync",
                     "no-first-run", "no-proxy-server",
                     "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
            options.add_argument(f"--{flag}")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.reset()

    def emulate(self, command, **parameters):
        self.driver.execute_cdp_cmd(f"Emulation.{command}", parameters)

    def reset(self):
        self.set_screen(1280, 800)
        self.set_scheme("light")
        self.emulate("setTimezoneOverride", timezoneId="Europe/Berlin")
        self.emulate("setScriptExecutionDisabled", value=False)

    def set_screen(self, width, height, phone=False):
        self.emulate("setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1,
                     mobile=phone)
        self.emulate("setTouchEmulationEnabled", enabled=phone)

    def set_scheme(self, scheme):
        self.emulate("setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def settle(self):
        wait_for(lambda: self.script("return !document.body.hasAttribute('aria-busy')"), "an answer")

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url if "://" in str(url) else Path(url).resolve().as_uri())
        self.settle()
        expect(self.script_errors(), [])

    def back(self):
        self.driver.back()
        self.settle()

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])]"
                           ".filter(one => one.checkVisibility()).map(one => one.textContent)", selector)

    def text(self, selector):
        return " | ".join(self.texts(selector))

    def value(self, selector):
        return self.find(selector).get_property("value")

    def box(self, selector):
        return self.script("return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()",
                           selector)

    def column(self, title):
        place = self.texts("#table thead th").index(title) + 1
        return self.texts(f"#table tbody tr > :nth-child({place})")

    def groups(self):
        return self.texts("#table tbody th a")

    def click(self, selector, text=None):
        if text is None:
            self.find(selector).click()
        else:
            self.find(selector).find_element(By.LINK_TEXT, text).click()
        self.settle()

    def press(self, *keys, holding=None):
        actions = ActionChains(self.driver)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()
        self.settle()

    def type(self, selector, *keys):
        """Replaces what a field holds."""
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, *keys)
        self.settle()

    def search(self, text):
        self.type("#find", text)
        wait_for(lambda: self.script("return history.state.find") == text, "the search")

    def spot(self, across, up=0.05):
        """A place in the main chart, as shares of its plot's width and height."""
        plot = self.box("#load .grid")
        top = self.box("#load")["top"]
        return round(plot["left"] + across * plot["width"]), round(plot["top"] - up * (plot["top"] - top))

    def point(self, *spots, press=False):
        """Moves the mouse through the spots, with its button down if press is set."""
        actions = ActionChains(self.driver, duration=0)
        mouse = actions.w3c_actions.pointer_action
        mouse.move_to_location(*spots[0])
        if press:
            mouse.pointer_down()
        for spot in spots[1:]:
            mouse.move_to_location(*spot)
        if press:
            mouse.pointer_up()
        actions.perform()
        self.settle()

    def tap(self, spot):
        for kind, points in ("touchStart", [{"x": spot[0], "y": spot[1]}]), ("touchEnd", []):
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def script_errors(self):
        """Since the last call.  A refused request is none."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]


@contextlib.contextmanager
def browser_in_new_directory():
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ["HOME"] = directory
        browser = Browser()
        try:
            yield browser
        finally:
            browser.driver.quit()


def run_tests(namespace, setting=contextlib.nullcontext):
    """Runs each test_NAME(browser, what setting(browser) yields), or those that the arguments name."""
    names = sys.argv[1:] or [name[5:] for name in namespace if name.startswith("test_")]
    failed = False
    print(f"1..{len(names)}", flush=True)
    with browser_in_new_directory() as browser, setting(browser) as shared:
        for number, name in enumerate(names, 1):
            try:
                namespace[f"test_{name}"](browser, shared)
                expect(browser.script_errors(), [])
                print(f"ok {number} {name}", flush=True)
            except (AssertionError, ValueError, LookupError, subprocess.SubprocessError,
                    WebDriverException):
                failed = True
                report = traceback.format_exc().split("Stacktrace:")[0].splitlines()
                for line in report + browser.script_errors():
                    print(f"# {line}")
                print(f"not ok {number} {name}", flush=True)
            browser.driver.get("about:blank")
            browser.reset()
    sys.exit(failed)
