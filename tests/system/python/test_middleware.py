# SPDX-License-Identifier: GPL-2.0-or-later
import asyncio
import io
import unittest
from wsgiref.util import FileWrapper, setup_testing_defaults
from wsgiref.validate import validator

import wattr
from support import tag_of, thread_tag

A, B, AB = tag_of(tenant="a"), tag_of(tenant="b"), tag_of(tenant="a", route="b")


def start(app, **environ):
    setup_testing_defaults(environ)
    return app({"QUERY_STRING": "", **environ}, lambda *_: None)


class WSGI(unittest.TestCase):
    def tearDown(self):
        self.assertEqual((thread_tag(), wattr.current_labels()), (0, {}))

    def test_a_streamed_body_has_the_labels_and_the_server_does_not(self):
        def app(environ, start_response):
            start_response("200 OK", [("content-type", "text/plain")])
            try:
                with wattr.labels(route="b"):
                    for _ in range(3):
                        yield b"%d" % thread_tag()
            finally:
                closed_under.append(thread_tag())

        closed_under = []
        body = start(validator(wattr.WSGIMiddleware(app, lambda env: {"tenant": env["T"]})), T="a")
        self.assertEqual([(int(next(body)), thread_tag()) for _ in range(2)], [(AB, 0)] * 2)
        body.close()
        self.assertEqual(closed_under, [A])

    def test_lists_and_files_reach_the_server_as_they_are(self):
        for body in [[b"x"], FileWrapper(io.BytesIO())]:
            app = wattr.WSGIMiddleware(lambda *_: body)
            self.assertIs(start(app, **{"wsgi.file_wrapper": FileWrapper}), body)

    def test_the_default_label_is_the_method_and_middlewares_nest(self):
        inner = wattr.WSGIMiddleware(lambda *_: [wattr.current_labels()])
        self.assertEqual(
            start(wattr.WSGIMiddleware(inner, {"app": "shop"})), [{"app": "shop", "method": "GET"}]
        )

    def test_errors(self):
        self.assertRaises(ZeroDivisionError, start, wattr.WSGIMiddleware(lambda *_: 1 / 0))
        self.assertRaisesRegex(ValueError, "'admit'", wattr.WSGIMiddleware, id, over_limit="sleep")
        self.assertRaisesRegex(ValueError, "bad label key", wattr.ASGIMiddleware, id, {"host": 1})


class ASGI(unittest.TestCase):
    def test_requests_and_websockets_have_labels_and_the_lifespan_has_none(self):
        async def app(scope, receive, send):
            await asyncio.sleep(0)
            seen.append(thread_tag())

        async def main():
            scopes = [{"type": "http", "t": "a"}, {"type": "websocket", "t": "b"}]
            await asyncio.gather(*(wrapped(s, None, None) for s in scopes + [{"type": "lifespan"}]))

        seen, wrapped = [], wattr.ASGIMiddleware(app, lambda scope: {"tenant": scope["t"]})
        asyncio.run(main())
        self.assertEqual(seen, [A, B, 0])

    def test_a_request_that_starts_inside_the_one_before_has_only_its_own_labels(self):
        async def app(scope, receive, send):
            seen.append(wattr.current_labels())
            await send({"type": "http.response.body"})

        async def send(message):
            if len(seen) == 1:
                await asyncio.create_task(wrapped({"type": "http", "b": 2}, None, send))

        seen = []
        inner = wattr.ASGIMiddleware(app, lambda scope: {"b": scope.get("b")})
        wrapped = wattr.ASGIMiddleware(inner, lambda scope: {"a": scope.get("a")})
        with wattr.labels(app="shop"):
            asyncio.run(wrapped({"type": "http", "a": 1}, None, send))
        self.assertEqual(seen, [{"app": "shop", "a": "1"}, {"app": "shop", "b": "2"}])

    def test_cancellation_reaches_the_application(self):
        async def app(scope, receive, send):
            try:
                await asyncio.Future()
            finally:
                seen.append(thread_tag())

        seen, request = [], wattr.ASGIMiddleware(app, {"tenant": "a"})({"type": "http"}, None, None)
        with self.assertRaises(asyncio.TimeoutError):
            asyncio.run(asyncio.wait_for(request, 0.05))
        self.assertEqual(seen, [A])
