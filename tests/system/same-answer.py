# SPDX-License-Identifier: GPL-2.0-or-later
"""same-answer.py SEED COUNT: asks history.db COUNT questions, and checks the answers against "rows"."""
import csv
import json
import random
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any

OTHER, UNTAGGED = 1, 4
START, MIDDLE, END = 1798167600, 1798167620, 1798167640
LARGE_ROWS = 50000
WHOLE = ["--history", "history.db", "--since", "all"]
KEYS = [["query"], ["tenant", "query"], ["tenant"], ["unit"], ["job"], ["unit", "tenant"], ["command"]]
FILTERS = [[], ["tenant!=t1"], ["unit=db.service"], ["tenant=t2", "tenant=t3"], ["job=remote"], ["query="]]

Group = tuple[str, ...]


@dataclass
class Row:
    at: int
    cpu_ns: int
    runqueue_ns: int
    blocked_ns: int
    flags: int
    labels: dict[str, str]


def read_row(line: str) -> Row:
    at, cpu, wait, sleep, _, cgroup, flags, *path = line.split()
    labels = {"unit": cgroup.split("/")[1]} | dict(label.split("=") for label in path)
    return Row(int(at), int(cpu), int(wait), int(sleep), int(flags), labels)


def is_selected(row: Row, filters: list[str]) -> bool:
    wanted = [f.split("=") for f in filters if "!=" not in f]
    unwanted = [f.split("!=") for f in filters if "!=" in f]
    return (not wanted or any(row.labels.get(key, "") == value for key, value in wanted)) and \
        all(row.labels.get(key, "") != value for key, value in unwanted)


def run(*arguments: str) -> str:
    done = subprocess.run(["wattrctl", *arguments], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done.stdout


def ask(*arguments: str) -> Any:
    return json.loads(run(*arguments, "--format", "json"))


def expect(what: str, found: Any, expected: Any) -> None:
    assert found == expected, f"{what}: {str(found)[:300]}, not {str(expected)[:300]}"


def sums(rows: list[Any], keys: list[str], counter: str) -> dict[Group, int]:
    """By the keys' values alone, so "other" and untagged rows join those that also lack a key."""
    total: Counter[Group] = Counter()
    for row in rows:
        total[tuple(row["labels"].get(key, "") for key in keys)] += int(row[counter])
    return dict(total)


def group_sizes(rows: list[Row], keys: list[str], earlier_weight: int) -> list[int]:
    """The size of each group that a report keeps apart, largest first."""
    total: Counter[tuple[Group, int]] = Counter()
    for row in rows:
        values = tuple(row.labels.get(key, "") for key in keys)
        total[values, 0 if all(values) else row.flags] += row.cpu_ns * (earlier_weight if row.at < MIDDLE else 1)
    return sorted(map(abs, total.values()), reverse=True)


def check_groups(rows: list[Row], keys: list[str], options: list[str]) -> None:
    expected = sums([vars(row) for row in rows], keys, "cpu_ns")
    lines = list(csv.DictReader(run("report", *WHOLE, *options, "--format", "csv").splitlines()))
    expect("CSV", sums([line | {"labels": line} for line in lines], keys, "cpu_ns"), expected)
    expect("merge", sums(ask("merge", "early.json", "late.json", *options)["rows"], keys, "cpu_ns"), expected)

    top = [row["cpu_ns"] for row in ask("report", *WHOLE, *options, "--top", "5")["rows"]]
    expect("top", (top[:5], sum(top)), (group_sizes(rows, keys, 1)[:5], sum(expected.values())))

    ranges = ["--history", "history.db", "--since", str(MIDDLE), "--until", str(END), "--compare", "20s"]
    changes = group_sizes(rows, keys, -1)
    expect("changes", [abs(row["change"]) for row in ask("report", *ranges, *options)["changes"]], changes)
    top_changes = ask("report", *ranges, *options, "--top", "5")["changes"]
    expect("top changes", [abs(row["change"]) for row in top_changes[:5]], changes[:5])
    expect("their sum", sum(row["before"] + row["cpu_ns"] for row in top_changes), sum(expected.values()))


def check_page(rows: list[Row], keys: list[str], where: list[str], is_large: bool) -> None:
    html = run("report", *WHOLE, *where, "--by", ",".join(keys), "--format", "html")
    page = json.loads(re.split('id="data">|\n</script>', html)[1])
    total = Counter(dict(zip((counter["key"] for counter in page["counters"]), page["total"]["values"])))
    why = ask("why", *WHOLE, *where, "--by", "tenant")
    client_ns = sum(cause["ns"] for cause in why["woken_by"] if cause.get("cause") == "client")

    for counter in "cpu_ns", "runqueue_ns", "blocked_ns":
        expected = sum(getattr(row, counter) for row in rows)
        expect(counter, (why[counter], total[counter]), (expected, expected))
    expect("waits", sum(cause["ns"] for cause in why["waited_for"]), why["runqueue_ns"])
    expect("sleeps", sum(cause["ns"] for cause in why["woken_by"]), why["blocked_ns"])
    expect("tree", page["tree"]["values"], page["total"]["values"])
    expect("asleep and idle", total["asleep_ns"] + page["client_ns"], why["blocked_ns"])
    assert client_ns >= sum(row.blocked_ns for row in rows if row.labels.get("query") == "idle")
    if is_large:
        return
    expect("page", [row["values"][0] for row in page["rows"]], group_sizes(rows, keys, 1))
    expect("idle", page["client_ns"], client_ns)
    by_query = ask("why", *WHOLE, *where, "--by", "tenant,query")
    for name in "waited_for", "woken_by":
        check_culprits([cause for cause in page[name] if "where" in cause], why[name], by_query[name], where)


def check_culprits(listed: list[Any], by_tenant: list[Any], by_query: list[Any], where: list[str]) -> None:
    """The page divides the victims' own tenant, and one whose blame is mostly that of one query."""
    def is_divided(tenant: str, ns: int) -> bool:
        return f"--where=tenant={tenant}" in where or any(
            part["labels"].get("tenant") == tenant and part["ns"] > ns * 2 / 3 for part in by_query)

    tenants = {cause["labels"].get("tenant"): cause["ns"] for cause in by_tenant}
    parts = [cause for cause in listed if cause["where"].startswith("tenant=") and cause["name"] != cause["where"].split(",")[0]]
    whole = [cause["ns"] for cause in listed if cause not in parts]
    wanted = {cause["ns"] for cause in by_tenant if cause.get("cause") != "client"}
    assert set(whole) <= wanted, f"{whole} are not among {wanted}"
    for part in parts:
        assert part["ns"] <= tenants[part["where"].split(",")[0].removeprefix("tenant=")], part
    for cause in by_tenant:
        if listed and cause.get("cause") != "client" and cause["ns"] > listed[-1]["ns"] and cause["ns"] not in whole:
            assert is_divided(cause["labels"].get("tenant"), cause["ns"]), f"{cause} is not listed"


def main() -> None:
    chance = random.Random(int(sys.argv[1]))
    with open("rows") as file:
        everything = [read_row(line) for line in file]
    is_large = len(everything) > LARGE_ROWS
    for name, since, until in ("early.json", START, MIDDLE), ("late.json", MIDDLE, END):
        with open(name, "w") as file:
            file.write(run("report", *WHOLE[:2], "--since", str(since), "--until", str(until), "--format", "json"))
    for number in range(int(sys.argv[2])):
        # The first few questions have the most groups.
        keys = KEYS[number % len(KEYS)]
        filters = FILTERS[number] if number < 3 else chance.choice(FILTERS)
        where = [f"--where={one}" for one in filters]
        rows = [row for row in everything if is_selected(row, filters)]
        print("by", keys, "where", filters, flush=True)
        check_page(rows, keys, where, is_large)
        if chance.random() < 0.3:
            where.append("--tagged")
            rows = [row for row in rows if not row.flags & UNTAGGED]
        check_groups(rows, keys, [*where, "--by", ",".join(keys)])


main()
