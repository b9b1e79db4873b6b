# SPDX-License-Identifier: GPL-2.0-or-later
"""The flame graph of wattrctl profile, for a program with known stacks."""
import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from browser import Browser, Keys, expect, expect_match, run, run_tests

TOP = Path(__file__).resolve().parents[3]
# The browser gets a home of its own, but the guest's kernel is cached in this one.
ENVIRONMENT = dict(os.environ)
PROFILE = """cd /tmp && echo 997 >/sys/module/wattr/parameters/sample_hz
    stacks alternate 600 & stacks shapes 600 &
    sleep 0.2 && wattrctl profile --where case=alternate --where case=shapes --by tenant -i 1s --format html"""


@contextlib.contextmanager
def profile(browser: Browser) -> Iterator[Path]:
    page = Path("flame.html")
    page.write_text(run(TOP / "tests/vm/run", "--icount", "--", "sh", "-c", PROFILE, env=ENVIRONMENT))
    yield page


def frame(browser: Browser, name: str) -> str:
    """A selector for the first frame of that name."""
    place = browser.script("return [...document.querySelectorAll('#graph b')]"
                           ".findIndex(one => one.textContent === arguments[0])", name)
    assert place >= 0, f"no frame {name!r}"
    return f"#graph > :nth-child({place + 1})"


def share(browser: Browser, name: str) -> float:
    return float(browser.box(frame(browser, name))["width"] / browser.box("#graph")["width"])


def test_it_loads_nothing_and_names_stay_text(browser: Browser, page: Path) -> None:
    browser.open(page)
    expect(browser.script("return performance.getEntriesByType('resource').length"), 0)
    expect(browser.script("return [document.images.length, document.scripts.length]"), [0, 1])
    expect(browser.driver.title, "wattr profile")
    frame(browser, "<img src=x>;a 1")
    browser.click(frame(browser, "tenant=acme"))
    expect_match(browser.text("#detail"), re.escape("SELECT '</i><script>"))


def test_a_click_zooms_and_escape_goes_back(browser: Browser, page: Path) -> None:
    browser.open(page)
    before = share(browser, "tenant=bolt")
    assert 0.1 < before < 0.3, before
    browser.click(frame(browser, "tenant=bolt"))
    assert share(browser, "tenant=bolt") > 0.99
    assert 0.3 < share(browser, "parse_for_bolt") < 0.7
    assert "serve_acme" not in browser.texts("#graph b")
    expect(browser.find(frame(browser, "do_syscall_64")).get_attribute("class"), "kernel")
    browser.press(Keys.ESCAPE)
    expect(share(browser, "tenant=bolt"), before)


def test_the_keys_walk_and_zoom(browser: Browser, page: Path) -> None:
    browser.open(page)
    browser.press(Keys.DOWN, Keys.RIGHT, Keys.ENTER)
    name = browser.text("#detail").split(" — ")[0]
    expect([one for one in browser.texts("#graph b") if one.startswith("tenant=")], [name])


def test_a_search_counts_a_recursive_function_once(browser: Browser, page: Path) -> None:
    browser.open(page)
    browser.type("#search", "DESCEND")
    found = float(browser.text("#detail").split()[0]) / 100
    deep = share(browser, "tenant=deep") + share(browser, "tenant=too-deep")
    assert abs(found - deep) < 0.02, (found, deep)


def test_it_is_drawn_without_scripts(browser: Browser, page: Path) -> None:
    browser.emulate("setScriptExecutionDisabled", value=True)
    browser.open(page)
    assert 0.1 < share(browser, "tenant=bolt") < 0.3


run_tests(globals(), profile)
