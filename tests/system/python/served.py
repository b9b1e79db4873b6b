# SPDX-License-Identifier: GPL-2.0-or-later
"""served.py slow|refused|reloaded RUN: scenes for a guest, with the middleware called directly."""

import asyncio
import os
import subprocess
import sys
import threading
import time

import wattr

SCENE, RUN = sys.argv[1:]


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def labels_of(request):
    return {"run": RUN, "tenant": request["tenant"]}


def traceparent(digit):
    return f"00-{digit * 32}-b7ad6b7169203331-01"


def wsgi(app, tenant, **options):
    """Returns the status and the headers."""
    environ = {"REQUEST_METHOD": "GET", "HTTP_TRACEPARENT": traceparent("1"), "tenant": tenant}
    started = []
    body = wattr.WSGIMiddleware(app, labels_of, **options)(environ, lambda *a: started.extend(a))
    list(body)
    getattr(body, "close", list)()
    return int(started[0][:3]), dict(started[1])


async def asgi(app, tenant, **options):
    async def send(message):
        sent.append(message)

    sent, headers = [], [(b"traceparent", traceparent("2").encode())]
    scope = {"type": "http", "method": "GET", "headers": headers, "tenant": tenant}
    await wattr.ASGIMiddleware(app, labels_of, **options)(scope, None, send)
    return sent[0]["status"], {k.decode(): v.decode() for k, v in sent[0]["headers"]}


def wsgi_app(cpu, sleep):
    def app(environ, start_response):
        start_response("200 OK", [])
        yield b""
        burn(cpu)
        time.sleep(sleep)

    return app


def asgi_app(cpu, sleep, afterwards=0):
    async def app(scope, receive, send):
        await asyncio.sleep(sleep)
        burn(cpu)
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body"})
        await asyncio.sleep(afterwards)

    return app


def slow():
    async def among_others():
        others = [asgi(asgi_app(0.01, 0), "quick") for _ in range(5)]
        await asyncio.gather(asgi(asgi_app(0.02, 0.2, afterwards=1), "asgi"), *others)

    wsgi(wattr.WSGIMiddleware(wsgi_app(0.02, 0.2), {}), "wsgi")
    asyncio.run(among_others())


def refused():
    def by_wsgi(tenant, cpu):
        return wsgi(wsgi_app(cpu, 0), tenant, over_limit="refuse")

    def by_asgi(tenant, cpu):
        return asyncio.run(asgi(asgi_app(cpu, 0), tenant, over_limit="refuse"))

    for kind, call in [("wsgi", by_wsgi), ("asgi", by_asgi)]:
        first, (second, headers), other = call(kind, 0.04), call(kind, 0), call(kind + "2", 0)
        print(first[0], second, headers["retry-after"], other[0])
    with wattr.labels(run=RUN, tenant="paced"):
        burn(0.02)
        start = time.monotonic()
        wattr.pace()
        print(round(time.monotonic() - start))


def reloaded():
    """A thread and a task each stay inside one block, while the module goes and comes back."""

    def reload():
        subprocess.run(["rmmod", "wattr"], check=True)
        print(wattr.available())
        subprocess.run(["insmod", os.environ["WATTR_KO"]], check=True)
        time.sleep(2)
        is_loaded.set()

    def in_thread():
        with wattr.labels(run=RUN):
            is_loaded.wait()
            with wattr.labels(tenant="thread"):
                burn(0.05)

    async def in_task():
        with wattr.labels(run=RUN, tenant="task"):
            threading.Thread(target=reload).start()
            while not is_loaded.is_set():
                await asyncio.sleep(0.05)
            burn(0.2)

    is_loaded = threading.Event()
    threading.Thread(target=in_thread).start()
    asyncio.run(in_task())


{"slow": slow, "refused": refused, "reloaded": reloaded}[SCENE]()
