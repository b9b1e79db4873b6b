# SPDX-License-Identifier: GPL-2.0-or-later
"""The page over histories that are known by construction: see incident-fill.c."""
import collections
import contextlib
import csv
import json
import os
import random
import re
import signal
import time
from datetime import datetime
from pathlib import Path
from subprocess import DEVNULL
from zoneinfo import ZoneInfo

from browser import Keys, expect, expect_match, run, run_tests, wait_for, wattrd

# 03:00 in UTC, and 04:00 in Berlin.
START = 1768446000
HOUR = "since=2026-01-15T03:00:00Z&until=2026-01-15T04:00:00Z"
# The last 20 minutes have no incident but the smallest tenant's.
STEP_ONLY = "since=2026-01-15T03:40:00Z&until=2026-01-15T04:00:00Z"
UPDATE = "UPDATE stock SET quantity = quantity - $1 WHERE item = $2"
TENANTS = ["acme", "globex", "initech", "umbrella", "hooli", "stark", "wayne", "wonka", "Tyrell, Inc"]


@contextlib.contextmanager
def incident(browser):
    """Its page is private, so that it shows texts."""
    run("incident-fill", "incident.db", START, 20, 180, 40)
    with wattrd("incident.db", interval="1m") as daemon:
        browser.open(run("wattrctl", "page", "--history", "incident.db").strip())
        yield daemon.url


@contextlib.contextmanager
def live_daemon(name, *rows, settings="[http]\npage = yes\n", **options):
    """Its module is loaded while it runs, which the incident's daemon must not see."""
    Path(name).mkdir()
    with contextlib.chdir(name):
        lines = [f"load 1 {time.time_ns()}", *rows, ""]
        Path("module").write_bytes("\n".join(lines).encode(errors="surrogateescape"))
        with wattrd("history.db", settings, **options) as daemon:
            wait_for(lambda: report("history.db", "csv").count("\n") > 1, "an interval")
            yield daemon


def report(history, form, *options):
    return run("wattrctl", "report", "--history", history, "--since", "all", "--format", form,
               *options, stderr=DEVNULL)


def open_file(browser, text):
    Path("page.html").write_text(text)
    browser.open("page.html")


def test_it_opens_on_the_tenant_that_tripled(browser, url):
    browser.open(f"{url}/?{STEP_ONLY}")
    expect(browser.text("#keys [aria-current]"), "tenant")
    expect(browser.text("#changes li"), "tenant=soylent rose from 0.100 to 0.300 CPUs at 04:50")
    assert "tenant=soylent" in browser.texts("#legend a")
    assert browser.box("#table tbody tr:nth-child(3)")["bottom"] <= 800
    expect(browser.script("return document.documentElement.scrollWidth <= innerWidth"), True)

    browser.click("#changes a")
    expect(browser.texts("#trail a"), ["Everything", "tenant=soylent"])
    expect(browser.groups()[0], "query=10000040")
    expect_match(browser.column("CPU/call")[0], r"^10\.0 ms$")
    expect_match(browser.text("#changes li"), "^query=10000040 rose")


def test_a_small_group_that_changed_gets_a_colour_and_colours_stay(browser, url):
    colours = "return Object.fromEntries([...document.querySelectorAll('#load .layer')]" \
              ".map(layer => [layer.dataset.group, layer.getAttribute('fill')]))"
    browser.open(f"{url}/?{STEP_ONLY}&by=query")
    before = browser.script(colours)
    expect(len(set(before.values())), 11)
    assert "query=10000040" in before
    assert UPDATE in browser.texts("#legend a")
    browser.click("#moves", "−")
    after = browser.script(colours)
    shared = before.keys() & after.keys()
    assert len(shared) > 8
    expect({name: after[name] for name in shared}, {name: before[name] for name in shared})


def test_a_drag_and_clicks_lead_from_a_lock_convoy_to_its_holder(browser, url):
    browser.open(f"{url}/?{HOUR}")
    expect(browser.texts("#changes li")[0],
           "tenant=globex rose from 0 to 6.00 threads asleep, 04:30 to 04:40")
    browser.click("#measures", "Asleep")
    browser.point(browser.spot(0.503), browser.spot(0.6), browser.spot(0.664), press=True)
    expect((browser.value("#since"), browser.value("#until")), ("2026-01-15 04:30:00", "2026-01-15 04:40:00"))
    browser.point(browser.spot(0.5, up=0.3), press=True)
    expect(browser.texts("#trail a"), ["Everything", "tenant=globex"])
    # Six threads for ten minutes, and four idle connections apart.
    expect(browser.texts("#why tr")[:2], ["Asleep60.0 min92.0 %", f"woken by tenant=initech {UPDATE}60.0 min92.0 %"])
    expect(browser.texts("#why tr")[-1], "Idle, waiting for a client40.0 min")
    expect(browser.texts("#tree a"), ["all", "unit=postgresql.service", "tenant=globex", UPDATE])

    browser.back()
    expect((browser.texts("#trail a"), browser.value("#where")), (["Everything"], ""))
    browser.back()
    expect((browser.value("#since"), browser.value("#until")), ("2026-01-15 04:00:00", "2026-01-15 05:00:00"))


def test_an_untagged_batch_job_is_named_as_the_culprit(browser, url):
    browser.open(f"{url}/?{HOUR}&where=tenant=acme")
    expect(browser.text("#why .culprit th"), "behind unit=backup.service, command=gzip")
    browser.click("#why .culprit a")
    expect(browser.column("CPU"), ["10.0 min"])
    browser.click("#trail", "Everything")
    browser.click("#keys", "unit")
    expect(browser.groups(), ["unit=postgresql.service", "unit=backup.service", "unit=nginx.service"])
    browser.click("#keys", "tenant")
    browser.click("#table", "(no tenant), untagged")
    expect(browser.groups(), ["unit=backup.service", "unit=nginx.service"])


def test_the_address_of_a_view_shows_the_same_in_a_new_window(browser, url):
    browser.open(f"{url}/?since=all")
    browser.click("#tree", "tenant=acme")
    browser.click("#table thead", "Group")
    browser.search("100001")
    expect(browser.groups(), [f"query={number}" for number in range(1000010, 1000020)])
    address, table = browser.driver.current_url, browser.text("#table")
    expect_match(address, r"\?since=2026-01-15T03:00:00Z&until=\d{4}-")
    browser.open(address)
    expect((browser.text("#table"), browser.value("#find")), (table, "100001"))
    expect_match(browser.text("#freshness"), "^Past range")


def test_a_typed_time_is_in_the_zone_of_the_chart(browser, url):
    browser.open(f"{url}/?{HOUR}")
    expect(browser.texts("#load .time")[0], "04:0015 Jan")
    browser.type("#until", "04:20")
    browser.type("#since", "04:10", Keys.ENTER)
    expect_match(browser.driver.current_url, "since=2026-01-15T03:10:00Z&until=2026-01-15T03:20:00Z")
    browser.open(f"{url}/?since=2026-01-15 04:10&until=04:20")
    expect_match(browser.driver.current_url, "since=2026-01-15T03:10:00Z&until=2026-01-15T03:20:00Z")


def test_a_mistake_gets_a_message_and_the_page_stays(browser, url):
    browser.open(f"{url}/?{HOUR}")
    browser.type("#since", "25.12.2025 03:00", Keys.ENTER)
    expect_match(browser.text("#error"), "is not a time such as")
    browser.type("#where", "tenant", Keys.ENTER)
    expect_match(browser.text("#error"), "KEY=VALUE")
    expect(browser.groups()[0], "tenant=acme")
    browser.type("#where", "tenat=acem", Keys.ENTER)
    expect(browser.text("#hints, #error"), "No label in this range has the key 'tenat'. Did you mean tenant?")
    browser.click("#hints a")
    browser.click("#hints", "acme")
    expect(browser.groups()[0], "query=1000001")

    browser.open(f"{url}/?since=lunch")
    expect_match(browser.text("#error"), "'lunch' is not a time")
    browser.click("#ranges", "all")
    expect((browser.groups()[0], browser.text("#error")), ("tenant=acme", ""))


def test_find_searches_every_group_and_other_keys_and_commas(browser, url):
    browser.open(f"{url}/?{HOUR}&by=query")
    assert "query=9000040" not in browser.groups()
    browser.search("9000040")
    expect((browser.groups(), browser.texts("#legend a")), (["query=9000040"], ["query=9000040"]))
    expect(browser.text("#row-count"), "1 of 402 groups")
    browser.search("from orders")
    expect((browser.text("#row-count"), browser.texts("#table code")[0]),
           ("10 of 402 groups", "SELECT * FROM orders WHERE customer = $1 AND total < $2"))
    browser.search("- $1  where item")
    expect(browser.text("#row-count"), "10 of 402 groups")
    browser.search("tyrell, i")
    browser.click("#found", "tenant=Tyrell, Inc")
    expect(browser.groups()[0], "query=9000001")
    browser.type("#where", "tenant=Tyrell, Inc,query=9000002", Keys.ENTER)
    expect(browser.texts("#trail a"), ["Everything", "tenant=Tyrell, Inc", "query=9000002"])
    expect(browser.text("#row-count"), "1 group")


def test_each_figure_has_three_significant_digits(browser, url):
    browser.open(f"{url}/?{HOUR}&where=tenant!=soylent,command=")
    expect(browser.groups(), [f"tenant={name}" for name in TENANTS])
    expect(browser.column("CPU"), [f"{60 / number:#.3g} min" for number in range(1, 10)])
    browser.open(f"{url}/?{HOUR}&by=query&sort=cpu_ns&order=ascending&top=1&where=query!=idle")
    # The tenth tenant's 39th query: 360 s, over 39, over the sum of 1/1 to 1/40.
    expect(browser.column("CPU"), ["2.16 s", "3.18 h"])
    expect(browser.column("Share")[0], "0.0189 %")


def test_the_keyboard_reads_zooms_and_goes_into_a_group(browser, url):
    browser.open(f"{url}/?{HOUR}&by=unit")
    browser.script("document.querySelector('#measures a:last-child').focus()")
    browser.press(Keys.TAB)
    browser.press(Keys.HOME, Keys.RIGHT)
    expect_match(browser.text("#tip"), "^2026-01-15 04:00:20 to 04:00:40.*nginx.service0.0500")
    browser.press(Keys.RIGHT, Keys.RIGHT, holding=Keys.SHIFT)
    browser.press(Keys.ENTER)
    expect(browser.value("#until"), "2026-01-15 04:01:20")
    browser.press(Keys.TAB, Keys.ENTER)
    expect(browser.texts("#trail a")[-1], "unit=postgresql.service")
    browser.press("/")
    expect(browser.driver.switch_to.active_element.get_attribute("id"), "find")


def test_text_stands_out_in_light_and_dark(browser, url):
    def luminance(colour):
        parts = [int(part) / 255 for part in colour.strip("rgb()").split(",")]
        return sum(weight * ((part + 0.055) / 1.055) ** 2.4 for weight, part in zip((.2126, .7152, .0722), parts))

    style = "return getComputedStyle(document.querySelector(arguments[0]))[arguments[1]]"
    browser.open(f"{url}/?{HOUR}")
    for scheme in "light", "dark":
        browser.set_scheme(scheme)
        card = luminance(browser.script(style, "#charts", "backgroundColor"))
        expect(card < 0.1, scheme == "dark")
        for selector in "#table td", "#table tbody a", "#totals", ".rise":
            low, high = sorted([card, luminance(browser.script(style, selector, "color"))])
            assert (high + 0.05) / (low + 0.05) >= 4.5, f"{selector} in {scheme}"


def test_a_refresh_keeps_tooltip_focus_and_selection_and_a_hang_is_told(browser, _):
    def wait_for_refresh():
        before = browser.column("CPU")
        wait_for(lambda: browser.column("CPU") != before, "a refresh")

    with live_daemon("live", "row 0 tenant=acme 0 50", "row 0 tenant=bolt 0 20") as daemon:
        browser.open(f"{daemon.url}/?since=1m")
        browser.script("document.querySelector('#table tbody a').focus()")
        browser.point(browser.spot(0.5))
        wait_for_refresh()
        expect_match(browser.text("#tip"), r"tenant=acme0\.500")
        expect(browser.driver.switch_to.active_element.text, "tenant=acme")

        browser.script("getSelection().selectAllChildren(document.querySelector('#table tbody'))")
        selected = browser.script("return String(getSelection())")
        wait_for(lambda: "Paused" in browser.text("#freshness"), "the pause")
        expect(browser.script("return String(getSelection())"), selected)
        browser.script("getSelection().removeAllRanges()")

        browser.set_screen(1280, 400)
        browser.click("#ranges", "7d")
        browser.script("scrollTo(0, 1000)")
        daemon.send_signal(signal.SIGSTOP)
        try:
            wait_for(lambda: "wattrd does not answer" in browser.text("#stale"), "the notice")
        finally:
            daemon.send_signal(signal.SIGCONT)
        expect((browser.box("#stale")["top"], browser.text("#freshness")), (0, "Not live"))
        wait_for(lambda: not browser.text("#stale"), "the notice to go")


def test_a_daemon_that_records_nothing_is_told(browser, url):
    browser.open(f"{url}/?since=all")
    wait_for(lambda: "answers, but records nothing" in browser.text("#stale"), "the notice")


def test_a_private_page_opens_by_its_link_or_the_token(browser, _):
    token = Path("token").resolve()
    token.write_text("sesame\n")
    with live_daemon("private", "row 0 tenant=a\x1b\udcff<b>\\,c 0 50", "row 0 tenant=bolt 0 20",
                     settings=f"[http]\npage = private\ntoken_file = {token}\n") as daemon:
        browser.open(f"{daemon.url}/?sort=name&order=descending")
        assert "tenant=bolt" not in browser.driver.page_source
        browser.type("#secret", "barley", Keys.ENTER)
        wait_for(lambda: browser.text("#sign-in-error"), "a refusal")
        browser.type("#secret", "sesame", Keys.ENTER)
        expect(wait_for(browser.groups)[0], "tenant=bolt")
        assert "sesame" not in browser.script("return JSON.stringify(localStorage)")

        browser.script("localStorage.clear()")
        browser.open(run("wattrctl", "page", "--history", "history.db").strip())
        assert "key" not in browser.driver.current_url
        browser.click("#table tbody a")
        expect((browser.groups(), browser.texts("#table b")), (["tenant=a\\x1b\\xff<b>,c"], []))


def test_a_file_works_on_a_phone_and_without_scripts(browser, _):
    browser.set_screen(390, 800, phone=True)
    open_file(browser, report("incident.db", "html"))
    expect(browser.script("return performance.getEntriesByType('resource').length"), 0)
    expect_match(browser.texts("#load .time")[0], "15 Jan$")
    assert browser.box("#table tbody td:nth-child(4)")["right"] <= 390
    expect(browser.script("return document.documentElement.scrollWidth"), 390)
    browser.tap(browser.spot(0.25))
    expect_match(wait_for(lambda: browser.text("#tip")), r"untagged1\.05")

    browser.reset()
    browser.click("#measures", "Asleep")
    expect(browser.groups()[0], "tenant=globex")
    browser.click("#table", "tenant=hooli")
    expect(browser.text("#row-count"), "40 groups")
    browser.back()
    browser.search("9000040")
    expect(browser.texts("#found a"), ["query=9000040"])

    browser.emulate("setScriptExecutionDisabled", value=True)
    browser.driver.refresh()
    expect_match(browser.find("#plain").text,
                 r"Total 191 min 300 s 720 s 60.0 min\ntenant=acme 60.0 min 300 s 72.0 s 0\n")
    browser.set_screen(390, 800, phone=True)
    assert browser.find("#plain tbody th").size["width"] > 200


def test_dates_stay_right_when_the_clocks_change(browser, _):
    # Berlin's clocks went back at 01:00 UTC on 26 October 2025.
    change = 1761440400
    run("history-fill", "days.db", 1000, "plain", 2, change - 99 * 3600, 3600, 8 * 24)
    open_file(browser, report("days.db", "html"))
    expect(browser.texts("#load .time text:first-of-type"), [f"{day} Oct" for day in range(22, 30)])
    ticks = browser.script("return [...document.querySelectorAll('#load .time text:first-of-type')]"
                           ".map(text => Number(text.getAttribute('x')))")
    expect([round(24 * (right - left) / (ticks[1] - ticks[0])) for left, right in zip(ticks, ticks[1:])],
           [24, 24, 24, 24, 25, 24, 24])
    browser.point(browser.spot(98.5 / 192))
    expect(browser.text("#tip b"), "2025-10-26 02:00:00 +02:00 to 02:00:00 +01:00")


def test_gaps_are_drawn_and_a_merge_lists_each_hosts_range_and_gaps(browser, _):
    run("history-fill", "gap.db", 1000, "varied", 4, START, 10, 60, START + 900, 10, 30)
    open_file(browser, report("gap.db", "html"))
    expect(round(20 * browser.box("#load .gap")["width"] / browser.box("#load .grid")["width"]), 5)
    browser.click("#measures", "Power")
    expect((browser.text("#load-unit"), browser.texts("#legend li")[-1]), ("watts, measured", "idle power"))

    Path("one.json").write_text(report("gap.db", "json", "--until", START + 1020) +
                                report("gap.db", "json", "--since", START + 1080, "--until", START + 1200))
    Path("two.json").write_text(report("incident.db", "json").replace('"db1"', '"<i>db2"'))
    open_file(browser, run("wattrctl", "merge", "one.json", "two.json", "--by", "host", "--format", "html",
                           stderr=DEVNULL))
    expect(browser.groups(), ["host=<i>db2", "host=db1"])
    expect(browser.texts("#source-list tr > *"), [
        "<i>db2", "2026-01-15 04:00:00 to 05:00:00", "No gaps",
        "db1", "2026-01-15 04:00:00 to 04:20:00",
        "Not covered: 6.00 min in 2 gaps: 2026-01-15 04:10:00 to 04:15:00; 2026-01-15 04:17:00 to 04:18:00"])


@contextlib.contextmanager
def own_history(browser, name, *arguments):
    run("history-fill", name, *arguments)
    with wattrd(name, interval="1m") as daemon:
        browser.open(run("wattrctl", "page", "--history", name).strip())
        yield daemon.url


def saved_table(browser):
    """The rows of the CSV, by group."""
    saved = Path("wattr.csv")
    saved.unlink(missing_ok=True)
    browser.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(Path.cwd())})
    browser.click("#csv")
    wait_for(lambda: saved.exists() and saved.stat().st_size, "the download")
    return {row["group"]: row for row in csv.DictReader(saved.open(encoding="utf-8-sig"))}


def test_a_query_has_its_text_latency_and_slow_calls(browser, _):
    with own_history(browser, "timed.db", 1000, "timed", 3, START, 60, 20) as url:
        browser.open(f"{url}/?{HOUR}")
        expect((browser.text("#selected"), browser.text("#text")), ("Everything", ""))
        expect(browser.texts("#pane summary code"), ["SELECT $1"] * 5)
        browser.click("#table", "tenant=t1")
        expect((browser.text("#selected"), browser.text("#pane #text")), ("tenant=t1", "SELECT $1"))
        assert browser.box("#pane")["bottom"] <= 800
        p50, p99, _ = (float(text.split()[1]) for text in browser.texts("#pane #percentiles span"))
        assert 0.9 <= p50 <= 1.1 and 18 <= p99 <= 22, browser.text("#percentiles")
        expect(browser.script("return [...document.querySelectorAll('.percentile')]"
                              ".map(line => line.getAttribute('d').split('H').length - 1)"), [20, 20])
        expect(browser.texts("#slow summary")[0], "302 ms at 04:19:00Sleeps until tenant=t2,query=q2 wakes it (100 %)")
        expect(browser.text("#less-slow"), "and 15 others, which wattrctl slow lists")
        browser.click("#slow summary")
        expect_match(browser.text("#slow pre"), rf"id at{START + 19 * 60}\n.*301 ms.*asleep")


def test_a_live_view_sums_from_the_start_that_it_states(browser, _):
    end = int(time.time()) // 60 * 60
    # Hours and then minutes, in which the one tag uses a microsecond each second.
    with own_history(browser, "recent.db", 1000, "plain", 1, end - 50 * 3600, 3600, 48, end - 7200, 60, 120) as url:
        for since in "500s", "1h", "7h", "all":
            browser.open(f"{url}/?since={since}&by=query")
            start = datetime.fromisoformat(browser.value("#since").replace(" +", "+"))
            start = start.replace(tzinfo=start.tzinfo or ZoneInfo("Europe/Berlin")).timestamp()
            expect((since, int(saved_table(browser)["query=q1"]["cpu_ns"])), (since, 1000 * (end - start)))


def test_a_pod_has_its_names_and_its_system_time(browser, _):
    run("env", "POD=1", "incident-fill", "pod.db", START, 60, 10, 1)
    with wattrd("pod.db", "[http]\npage = yes\n", interval="1m") as daemon:
        for is_file in False, True:
            if is_file:
                open_file(browser, report("pod.db", "html"))
            else:
                browser.open(f"{daemon.url}/?{HOUR}")
            browser.click("#keys", "pod")
            browser.click("#table", "pod=web-0")
            expect(browser.texts("#tree a"),
                   ["all", "namespace=shop", "pod=web-0", "container_name=proxy", "container=3f4e8d1c2b7a", "command=nginx"])
            expect((browser.column("CPU"), browser.column("System")), (["30.0 s"], ["12.0 s"]))
            expect(browser.texts("#why tr"), ["On a CPU30.0 s100 %", "in the kernel12.0 s40.0 %"])


def test_a_month_is_a_past_range_that_moves_by_months_and_compares(browser, _):
    # From 1 October 2025 in UTC, which is wattrd's zone.
    with own_history(browser, "months.db", 1000, "plain", 2, 1759276800, 86400, 61) as url:
        browser.open(f"{url}/?since=2025-11&by=query")
        november = {"query=q2": 2000 * 86400 * 30, "query=q1": 1000 * 86400 * 30}
        for _ in range(2):
            expect_match(browser.text("#freshness"), "^Past range")
            expect_match(browser.text("#zone"), "^2025-11 in (Etc/)?UTC; times in Europe/Berlin")
            expect({name: int(row["cpu_ns"]) for name, row in saved_table(browser).items()}, november)
            browser.click("#range-form button")
        browser.click("#compare", "2025-10")
        expect((browser.column("Before"), browser.column("Growth")[0]), (["2.68 s", "5.36 s"], "−86.4 ms (−3.23 %)"))
        browser.click("#moves", "‹")
        expect((browser.value("#since"), browser.column("Before")), ("2025-10", ["0", "0"]))
        browser.type("#since", "2025-11", Keys.ENTER)
        expect((browser.text("#error"), browser.value("#since")), ("", "2025-11"))


def test_a_comparison_has_the_figures_of_the_report(browser, _):
    # Of the earlier days there are only hours, which must be scaled to a quarter.
    with own_history(browser, "week.db", 1000, "varied", 30, START - 8 * 86400, 3600, 8 * 24, START, 60, 30) as url:
        for compare in "1d", "7d":
            browser.open(f"{url}/?since={START + 300}&until={START + 1200}&by=tenant&compare={compare}")
            rows = csv.reader(run("wattrctl", "report", "--history", "week.db", "--since", START + 300, "--until", START + 1200,
                                  "--by", "tenant", "--compare", compare, "--format", "csv", stderr=DEVNULL).splitlines())
            heading, *rows = rows
            earlier = next(i for i, name in enumerate(heading) if "earlier" in name or "before" in name)
            expect({name: int(row["earlier_cpu_ns"]) for name, row in saved_table(browser).items()},
                   {f"tenant={row[heading.index('tenant')]}": int(row[earlier]) for row in rows})
            expect_match(browser.text("#earlier"), "multiplied by 0.250")


def test_after_random_clicks_each_figure_is_that_of_the_report(browser, url):
    def check_view():
        view = browser.script("return history.state")
        filters = [part.replace("\\,", ",") for part in re.findall(r"(?:\\.|[^,])+", view["where"])]
        key = browser.text("#keys [aria-current]").replace("all labels", "tag")
        rows = json.loads(run("wattrctl", "report", "--history", "incident.db", "--format", "json", "--by", key,
                              *([f"--since={view['since']}", f"--until={view['until']}"] if view["until"] else ["--since=all"]),
                              *(f"--where={one}" for one in filters), stderr=DEVNULL))["rows"]
        table = saved_table(browser)
        for counter in "cpu_ns", "runqueue_ns", "io_wait_ns", "system_ns", "calls":
            figures = [int(row.get(counter, 0)) for name, row in table.items() if name != "(rest)"]
            wanted = collections.Counter(row.get(counter, 0) for row in rows)
            assert not collections.Counter(filter(None, figures)) - wanted, f"{counter} of {view}"
            expect(sum(int(row.get(counter, 0)) for row in table.values()), sum(wanted.elements()))

    chance = random.Random(1)
    for is_file in False, True:
        if is_file:
            open_file(browser, report("incident.db", "html"))
        else:
            browser.open(f"{url}/?{HOUR}")
        for _ in range(12):
            selector = chance.choice(["#table tbody a", "#table tbody a", "#keys a", "#trail a", "#tree a", "#measures a"])
            browser.script("const all = document.querySelectorAll(arguments[0]); all[arguments[1] % all.length]?.click()",
                           selector, chance.randrange(1000))
            browser.settle()
            check_view()


def test_a_file_goes_into_untagged_work_and_owners_and_says_what_it_cut(browser, _):
    open_file(browser, report("incident.db", "html"))
    browser.click("#table", "(no tenant), untagged")
    expect((browser.groups(), browser.column("CPU")), (["unit=backup.service", "unit=nginx.service"], ["10.0 min", "3.00 min"]))
    open_file(browser, report("incident.db", "html", "--by", "uid"))
    whole = browser.column("CPU")
    browser.click("#table tbody a")
    expect(browser.column("CPU"), whole)

    run("incident-fill", "large.db", START, 60, 1, 1500, 20000)
    Path("large.json").write_text(report("large.db", "json"))
    open_file(browser, run("wattrctl", "merge", "large.json", "--format", "html", stderr=DEVNULL))
    whole = int(saved_table(browser)["tenant=soylent"]["cpu_ns"])
    browser.click("#table", "tenant=soylent")
    expect(sum(int(row["cpu_ns"]) for row in saved_table(browser).values()), whole)
    expect_match(browser.text("#hints"), "the total is whole, but its groups may lack")


def test_a_convoy_within_a_tenant_names_the_query(browser, url):
    browser.open(f"{url}/?{HOUR}&where=tenant=globex,tenant=initech")
    expect(browser.texts("#why .culprit th")[0], f"woken by tenant=initech {UPDATE}")
    browser.click("#why .culprit a")
    expect(browser.text("#selected"), "tenant=initech, query=3000001")


def test_the_link_of_a_passing_change_takes_in_its_end(browser, url):
    browser.open(f"{url}/?{HOUR}")
    browser.click("#changes", "tenant=globex")
    expect((browser.value("#since"), browser.value("#until")), ("2026-01-15 04:29:40", "2026-01-15 04:40:20"))


def test_find_ignores_case_beyond_ascii_and_a_spreadsheet_runs_no_label(browser, _):
    with live_daemon("letters", "row 0 tenant=ÉCOLE 0 50", "row 0 tenant=ΟΔΟΣ 0 20") as daemon:
        browser.open(f"{daemon.url}/?since=all")
        for text, group in ("école", "tenant=ÉCOLE"), ("οδος", "tenant=ΟΔΟΣ"):
            browser.search(text)
            expect(browser.groups(), [group])
    os.environ["TAG_TEXT"] = '=cmd("x")'
    run("history-fill", "formula.db", 1000, "host", 12, START, 60, 1)
    open_file(browser, report("formula.db", "html", "--by", "tenant,query"))
    expect(saved_table(browser)["tenant=t1, query=q11"]["text"], '\'=cmd("x")')


def test_an_old_link_signs_nobody_out_and_a_new_one_keeps_the_view(browser, _):
    with live_daemon("links", "row 0 tenant=acme 0 50", "row 0 tenant=bolt 0 20", settings="") as daemon:
        browser.open(f"{daemon.url}/?since=5m&where=tenant=bolt")
        browser.open(run("wattrctl", "page", "--history", "history.db").strip())
        expect(browser.texts("#trail a"), ["Everything", "tenant=bolt"])
        browser.script("history.replaceState(null, '')")
        browser.driver.refresh()
        expect_match(wait_for(lambda: browser.text("#freshness")), "^Live")
        browser.open(f"{daemon.url}/#key={'0' * 32}")
        expect(browser.groups(), ["tenant=acme", "tenant=bolt"])


run_tests(globals(), incident)
