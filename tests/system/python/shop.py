# SPDX-License-Identifier: GPL-2.0-or-later
"""One shop for gunicorn and for uvicorn. /orders works in PostgreSQL, and /render in Python."""

import asyncio

import asyncpg
import psycopg2

import wattr

pool = None


def render():
    return sum(i * i for i in range(300_000))


def wsgi_shop(environ, start_response):
    global pool
    pool = pool or psycopg2.connect(user="alice", dbname="postgres")
    pool.autocommit = True
    with pool.cursor() as cursor:
        if environ["PATH_INFO"] == "/orders":
            cursor.execute(f"SELECT burn(%s) {wattr.sql_comment(double_percent=True)}", [300])
        else:
            render()
            cursor.execute(f"SELECT 1 {wattr.sql_comment()}")
    start_response("200 OK", [])
    return [b"ok"]


async def asgi_shop(scope, receive, send):
    global pool
    pool = pool or asyncio.ensure_future(
        asyncpg.create_pool(user="alice", database="postgres", min_size=2, max_size=2)
    )
    while (await receive()).get("more_body"):
        pass
    if scope["path"] == "/orders":
        await (await pool).fetch(f"SELECT burn($1) {wattr.sql_comment()}", 300)
    else:
        await asyncio.to_thread(render)
        await (await pool).fetch(f"SELECT 1 {wattr.sql_comment()}")
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b"ok"})


wsgi = wattr.WSGIMiddleware(
    wsgi_shop, lambda environ: {"tenant": environ["QUERY_STRING"], "route": environ["PATH_INFO"]}
)
asgi = wattr.ASGIMiddleware(
    asgi_shop, lambda scope: {"tenant": scope["query_string"], "route": scope["path"]}
)
