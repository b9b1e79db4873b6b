# SPDX-License-Identifier: GPL-2.0-or-later
"""The browser's half of slow/page.sh, whose guest answers at $PAGE_URL and leaves files in $PAGE_SHARE."""
import json
import os
import re
from pathlib import Path

from browser import expect, expect_match, run, run_tests

SHARE = Path(os.environ["PAGE_SHARE"])
HOLDER = "SELECT * FROM stock FOR UPDATE"
VICTIM = "UPDATE stock SET quantity = quantity - $1 WHERE item = $2"


def time_of(mark):
    return int((SHARE / mark).read_text())


def open_incident(browser):
    browser.open(f"{os.environ['PAGE_URL']}/?until={time_of('end')}")


def test_the_culprit_is_found(browser, _):
    open_incident(browser)
    expect(browser.text("#keys [aria-current]"), "unit")
    expect_match(browser.text("#changes li"), r"tenant=acme rose from \S+ to 0\.[3-7]\d* threads waiting for a CPU")
    browser.click("#table", "unit=app.service")
    browser.click("#table", "tenant=acme")
    expect(browser.texts("#why .culprit a")[0], "unit=backup.service, command=sha256sum")

    # Early on, the tenant had its CPU nearly to itself.
    browser.point(browser.spot(0.05), browser.spot(0.2), browser.spot(0.3), press=True)
    expect_match(browser.texts("#why tr")[0], r"^On a CPU.* s([7-9]\d\.\d|100) %$")
    assert "sha256sum" not in browser.text("#why")
    browser.back()
    browser.click("#why .culprit a")
    expect(browser.texts("#trail a"), ["Everything", "unit=backup.service", "command=sha256sum"])


def ask(browser, command):
    """wattrctl's answer about the view on the screen."""
    view = browser.script("return history.state")
    return json.loads(run("wattrctl", command, "--history", SHARE / "history.db", "--format", "json",
                          f"--since={view['since']}", f"--until={view['until']}",
                          *(f"--where={one}" for one in view["where"].split(","))))


def test_a_convoy_leads_to_the_statements(browser, _):
    open_incident(browser)
    expect_match(browser.text("#changes li"), r"tenant=globex rose from \S+ to [34]\.\d+ threads asleep")
    browser.click("#changes", "tenant=globex")
    browser.click("#legend a")
    expect(browser.text("#text").split(), VICTIM.split())
    expect_match(browser.text("#verdict"), rf"^Waits for a lock that {re.escape(HOLDER)} holds \((9\d|100) %\)")
    expect(browser.text("#verdict"), re.sub(r"query=\S+", HOLDER, ask(browser, "why")["verdict"]["text"]))
    expect(browser.texts("#why .culprit th")[0], f"lock held by {HOLDER}")

    # Each of the four clients waited for nearly all of the ten seconds.
    expect_match(browser.text("#percentiles"), r"longest (9|1\d)\.\d+ s")
    calls = ask(browser, "slow")["calls"][:4]
    expect(browser.texts("#slow b")[:4], [f"{call['duration_ns'] / 1e9:#.3g} s" for call in calls])
    for verdict in browser.texts("#slow summary div")[:4]:
        expect_match(verdict, f"^Waits for a lock that {re.escape(HOLDER)} holds")
    browser.click("#why .culprit a")
    expect(browser.text("#text"), HOLDER)


def test_a_backup_is_blamed(browser, _):
    open_incident(browser)
    # It may have begun at the very end of the point before.
    expect_match(browser.text("#changes li"), r"unit=backup.service rose from 0(\.[0-2]\d*)? to")
    browser.open(f"{os.environ['PAGE_URL']}/?since={time_of('backup') + 3}&until={time_of('end')}&by=tenant")
    browser.click("#table", "tenant=acme")
    expect_match(browser.text("#verdict"), "^Waits for a CPU behind unit=backup.service,command=gzip")
    expect(browser.text("#verdict"), ask(browser, "why")["verdict"]["text"])
    expect(browser.texts("#why .culprit th")[0], "behind unit=backup.service, command=gzip")


run_tests(globals())
