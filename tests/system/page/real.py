# SPDX-License-Identifier: GPL-2.0-or-later
"""The browser's half of slow/page.sh, whose guest answers at $PAGE_URL."""
import os

from browser import expect, expect_match, run_tests


def test_the_culprit_is_found(browser, _):
    browser.open(os.environ["PAGE_URL"])
    expect(browser.text("#keys [aria-current]"), "unit")
    expect_match(browser.text("#changes li"), r"tenant=acme rose from \S+ to 0\.[3-7]\d* threads waiting for a CPU")
    browser.click("#table", "unit=app.service")
    browser.click("#table", "tenant=acme")
    expect(browser.texts("#why .culprit th")[0], "behind unit=backup.service, command=sha256sum")

    # Early on, the tenant had its CPU nearly to itself.
    browser.point(browser.spot(0.05), browser.spot(0.2), browser.spot(0.3), press=True)
    expect_match(browser.texts("#why tr")[0], r"^On a CPU.* s\d*[7-9]\d\.\d %|100\.0 %$")
    assert "sha256sum" not in browser.text("#why")
    browser.back()
    browser.click("#why .culprit a")
    expect(browser.texts("#trail a"), ["Everything", "unit=backup.service", "command=sha256sum"])


run_tests(globals())
