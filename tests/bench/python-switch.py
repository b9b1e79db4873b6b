# SPDX-License-Identifier: GPL-2.0-or-later
"""python-switch.py UNIT ROUNDS: a task switch and a "with", beside a read of the thread's clock."""

import asyncio
import contextvars
import os
import sys
import threading
import time
import timeit

import uvloop

UNIT, ROUNDS = sys.argv[1], int(sys.argv[2])
LIMIT = 1500


def least(run, count):
    return min(timeit.repeat(run, timer=time.process_time_ns, number=1, repeat=3)) / count


async def yield_often():
    for _ in range(ROUNDS):
        await asyncio.sleep(0)


async def yield_and_read_the_clock():
    clock = time.thread_time_ns
    for _ in range(ROUNDS):
        await asyncio.sleep(0)
        clock()


def switch(make_loop, case):
    tasks = [yield_and_read_the_clock if case == "clock" else yield_often] * 2
    if case == "wattr":
        import wattr

        tasks = [wattr.labels(tenant=name)(yield_often) for name in "ab"]

    async def main():
        await asyncio.gather(*(task() for task in tasks))

    loop = make_loop()
    return least(lambda: loop.run_until_complete(main()), 2 * ROUNDS)


def block(case, in_new_context=False):
    """The plain case is about the cheapest "with" that Python has."""

    def nothing(lock=threading.RLock()):
        with lock:
            pass

    def read_the_clock(lock=threading.RLock(), clock=time.thread_time_ns):
        with lock:
            clock() - clock()

    def label():
        with wattr.labels(tenant="acme"):
            pass

    def repeat(function={"plain": nothing, "clock": read_the_clock, "wattr": label}[case]):
        for _ in range(ROUNDS):
            contextvars.copy_context().run(function) if in_new_context else function()

    if case == "wattr":
        import wattr
    return least(repeat, ROUNDS)


def in_child(measure, case):
    """The hooks stay once wattr is imported."""
    reader, writer = os.pipe()
    if not os.fork():
        os.write(writer, b"%f" % measure(case))
        os._exit(0)
    os.close(writer)
    os.wait()
    return float(os.read(reader, 100))


print(f"{UNIT:28} {'plain':>8} {'clock adds':>11} {'wattr adds':>11}")
for name, measure in {
    "a task switch, asyncio": lambda case: switch(asyncio.new_event_loop, case),
    "a task switch, uvloop": lambda case: switch(uvloop.new_event_loop, case),
    "a block": block,
    "a context's first block": lambda case: block(case, in_new_context=True),
}.items():
    plain, clock, labelled = (in_child(measure, case) for case in ("plain", "clock", "wattr"))
    verdict = f"{'within' if labelled - plain <= LIMIT else 'MISSES'} {LIMIT}"
    figures = f"{plain:8.0f} {clock - plain:11.0f} {labelled - plain:11.0f}"
    print(f"{name:28} {figures}", verdict if UNIT == "instructions" else "")
if not os.path.exists("/dev/wattr"):
    print("Without the module, wattr's figures lack the journal.")
