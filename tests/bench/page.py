# SPDX-License-Identifier: GPL-2.0-or-later
"""The CPU time of a click with 10,000 tags: wattrd's, and that of the page's own process."""
import ctypes
import resource
import statistics
import time
from pathlib import Path
from subprocess import DEVNULL

from browser import browser_in_new_directory, run, wattrd

LIMIT_MS = 300
ROUNDS = 3
START = 1768435200
HOUR_S = 3600
# A name, its seconds, and the command that fills the file.  With so many tags, the page would not
# read intervals that are shorter than these.  "crowd" has histograms, causes and slow calls throughout.
HISTORIES = [("an hour", HOUR_S, f"incident-fill history.db {START} 60 60 1000 1000"),
             ("six hours", 6 * HOUR_S, f"incident-fill history.db {START} 60 360 1000 1000"),
             ("six hours of calls", 6 * HOUR_S, f"history-fill history.db 1000 crowd 333 {START} 60 360"),
             ("a week", 168 * HOUR_S, f"incident-fill history.db {START} {HOUR_S} 168 1000 1000"),
             ("an hour, rows = 10000", HOUR_S, f"incident-fill history.db {START} 60 60 1000 10000")]
CLICKS = ["#table tbody a", "#trail a", "#keys [data-key=query]", "#table thead a", "#keys [data-key=tenant]"]


def process_ms(pid):
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return 1000 * time.clock_gettime(clock.value)


def page_ms(browser):
    metrics = browser.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")


def measure_click(browser, daemon, selector):
    link = browser.find(selector)
    before = process_ms(daemon.pid), page_ms(browser)
    # In one call that waits for the paint, since polling would be charged to the page.
    browser.driver.execute_async_script("""
        const [link, done] = arguments;
        new MutationObserver(() => document.body.hasAttribute('aria-busy') ||
          requestAnimationFrame(() => setTimeout(done))).observe(document.body, { attributeFilter: ['aria-busy'] });
        link.click();""", link)
    return process_ms(daemon.pid) - before[0], page_ms(browser) - before[1]


def opening_ms(browser, daemon, since, until):
    before = process_ms(daemon.pid)
    browser.open(f"{daemon.url}/?since={since}&until={until}&by=tenant")
    return process_ms(daemon.pid) - before


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def report_ms(history, since, until):
    """The peer: the same range by the command, which draws nothing over time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run("wattrctl", "report", "--history", history, "--since", since, "--until", until, "--by", "query",
        stderr=DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure_history(browser, name, seconds, fill):
    history, end = "history.db", START + seconds
    run(*fill.split())
    with wattrd(history, "[http]\npage = yes\n", interval="5m") as daemon:
        first = opening_ms(browser, daemon, START, end)
        browser.driver.execute_cdp_cmd("Performance.enable", {})
        rounds = [[measure_click(browser, daemon, click) for click in CLICKS] for _ in range(ROUNDS)]
        # As a live range does between two clicks.
        moved = opening_ms(browser, daemon, START + seconds // 60, end)
        memory = resident_mb(daemon.pid)
    medians = [[statistics.median(part) for part in zip(*samples)] for samples in zip(*rounds)]
    server, page = max(medians, key=sum)
    verdict = "within" if server + page <= LIMIT_MS else "MISSES"
    print(f"{name}: the slowest click takes {server:.0f} ms in wattrd + {page:.0f} ms in the browser, "
          f"{verdict} {LIMIT_MS}; the mean is {statistics.mean(map(sum, medians)):.0f} ms; "
          f"wattrd takes {first:.0f} ms to open the range, {moved:.0f} once it has moved, and {memory:.0f} MB; "
          f"wattrctl report takes {report_ms(history, START, end):.0f} ms", flush=True)
    for path in Path().glob(f"{history}*"):
        path.unlink()


with browser_in_new_directory() as shared:
    for description in HISTORIES:
        measure_history(shared, *description)
