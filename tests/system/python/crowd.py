# SPDX-License-Identifier: GPL-2.0-or-later
"""crowd.py asyncio|uvloop|threads COUNT RUN: concurrent requests of three tenants, 6 : 3 : 1.

Prints each tenant's CPU time by the threads' own clocks, and then the number of threads. With an
empty RUN it does not import wattr.
"""

import asyncio
import contextlib
import os
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor

KIND, COUNT, RUN = sys.argv[1], int(sys.argv[2]), sys.argv[3]
WEIGHTS = {"a": 6, "b": 3, "c": 1}
used = {tenant: [] for tenant in WEIGHTS}

if RUN:
    from wattr import labels
else:

    def labels(**_):
        return contextlib.nullcontext()


def burn(tenant):
    end = time.thread_time_ns() + 500_000 * WEIGHTS[tenant]
    while time.thread_time_ns() < end:
        pass


def clocked(tenant, function, *arguments):
    start = time.thread_time_ns()
    try:
        return function(*arguments)
    finally:
        used[tenant].append(time.thread_time_ns() - start)


@types.coroutine
def clock_each_step(tenant, coroutine):
    with contextlib.suppress(StopIteration):
        while True:
            yield clocked(tenant, coroutine.send, None)


async def as_task(awaitable):
    await awaitable


async def child(tenant):
    await asyncio.sleep(0)
    burn(tenant)


async def request(tenant):
    with labels(run=RUN, tenant=tenant):
        burn(tenant)
        await asyncio.sleep(0.3)
        await asyncio.create_task(as_task(clock_each_step(tenant, child(tenant))))
        await asyncio.to_thread(clocked, tenant, burn, tenant)


async def serve(tenants):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2))
    await asyncio.gather(*(as_task(clock_each_step(each, request(each))) for each in tenants))
    await asyncio.sleep(1)
    return len(os.listdir("/proc/self/task"))


def request_in_thread(tenant, all_started):
    all_started.wait()
    with labels(run=RUN, tenant=tenant):
        for _ in range(3):
            clocked(tenant, burn, tenant)


def serve_in_threads(tenants):
    all_started = threading.Barrier(len(tenants) + 1)
    threads = [threading.Thread(target=request_in_thread, args=(t, all_started)) for t in tenants]
    for thread in threads:
        thread.start()
    count = len(os.listdir("/proc/self/task"))
    all_started.wait()
    for thread in threads:
        thread.join()
    return count


tenants = [list(WEIGHTS)[i % 3] for i in range(COUNT)]
if KIND == "uvloop":
    import uvloop

    loop = uvloop.new_event_loop()
else:
    loop = asyncio.new_event_loop()
count = serve_in_threads(tenants) if KIND == "threads" else loop.run_until_complete(serve(tenants))
print(*(sum(times) for times in used.values()), count)
