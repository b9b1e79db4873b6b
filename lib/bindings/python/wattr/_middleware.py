# SPDX-License-Identifier: MIT
"""Labels and a timed call for each request of a WSGI or an ASGI application."""

import math
import re
from contextvars import ContextVar
from typing import Any, Awaitable, Callable, Iterable, Iterator, Literal, Mapping, Optional, Union

from . import _native
from ._carry import Carried, State

# A WSGI environ, or an ASGI scope.
Request = Any
Labels = Union[Mapping[str, object], Callable[[Request], Optional[Mapping[str, object]]], None]
Channel = Callable[..., Awaitable[Any]]

# In a request while a middleware times it, so that one further in does not count it again.
_TIMED = "wattr.timed"
_TRACEPARENT = re.compile(r"\s*[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")

# Inside an ASGI request: the labels that were in force before it.
_before_request: ContextVar[Optional[State]] = ContextVar("wattr.before_request", default=None)


def _trace_id(traceparent: str) -> Optional[str]:
    match = _TRACEPARENT.match(traceparent)
    return match[1] if match else None


class _Middleware:
    def __init__(
        self,
        app: Callable[..., Any],
        labels: Labels = None,
        *,
        over_limit: Literal["admit", "refuse"] = "admit",
    ) -> None:
        if over_limit not in ("admit", "refuse"):
            raise ValueError(f"over_limit is 'admit' or 'refuse', not {over_limit!r}")
        if labels is not None and not callable(labels):
            _native.labels(**labels)  # so that a bad key raises now
        self.app = app
        self._labels = labels
        self._refuses = over_limit == "refuse"

    def _labels_of(self, request: Request, method: Optional[str]) -> _native.labels:
        # The default is not the path, which would make a row for each id in it.
        if self._labels is None:
            return _native.labels(method=method)
        labels = self._labels(request) if callable(self._labels) else self._labels
        return _native.labels(**(labels or {}))

    def _refusal(self, method: Optional[str]) -> Optional[tuple[list[tuple[str, str]], bytes]]:
        """The headers and the body of a 429. To sleep instead would delay other tenants."""
        seconds = math.ceil(_native.admission_delay()) if self._refuses else 0
        if not seconds:
            return None
        _native.count_refusal()
        body = f"Over budget. Retry in {seconds} s.\n".encode()
        headers = [
            ("content-type", "text/plain"),
            ("content-length", str(len(body))),
            ("retry-after", str(seconds)),
        ]
        return headers, b"" if method == "HEAD" else body


class _Body:
    """A WSGI response that is made while it is sent."""

    def __init__(self, body: Iterable[bytes], end_call: Callable[[], None]) -> None:
        self._body = body
        self._chunks: Optional[Iterator[bytes]] = None
        self._labels = Carried(_native.state())
        self._end_call = end_call

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        with self._labels:
            if self._chunks is None:
                self._chunks = iter(self._body)
            return next(self._chunks)

    def close(self) -> None:
        with self._labels:
            try:
                if hasattr(self._body, "close"):
                    self._body.close()
            finally:
                self._end_call()


def _is_known_to_server(body: object, environ: Request) -> bool:
    """Whether the server sends such a body in a better way, which a wrapper would prevent."""
    file_wrapper = environ.get("wsgi.file_wrapper")
    return type(body) in (list, tuple) or type(body) is file_wrapper


class WSGIMiddleware(_Middleware):
    """Labels each request and the streaming of its body, and times it as a call.

    labels is a mapping, or a function from the environ to one. With over_limit="refuse", a
    request whose budget is in debt gets status 429.
    """

    def __call__(self, environ: Request, start_response: Callable[..., Any]) -> Iterable[bytes]:
        with self._labels_of(environ, environ.get("REQUEST_METHOD")):
            call = None if _TIMED in environ else _native.Call()

            def end_call() -> None:
                if call:
                    call.end(_trace_id(environ.get("HTTP_TRACEPARENT", "")))

            environ[_TIMED] = True
            try:
                body = self._respond(environ, start_response)
            except BaseException:
                end_call()
                raise
            finally:
                if call:
                    environ.pop(_TIMED, None)
            if not _is_known_to_server(body, environ):
                return _Body(body, end_call)
            end_call()
            return body

    def _respond(self, environ: Request, start_response: Callable[..., Any]) -> Iterable[bytes]:
        refusal = self._refusal(environ.get("REQUEST_METHOD"))
        if refusal:
            start_response("429 Too Many Requests", refusal[0])
            return [refusal[1]]
        body: Iterable[bytes] = self.app(environ, start_response)
        return body


def _ends_response(message: Mapping[str, Any]) -> bool:
    kind = message["type"]
    if kind in ("http.response.body", "http.response.zerocopysend"):
        return not message.get("more_body")
    return bool(kind == "http.response.pathsend")


class ASGIMiddleware(_Middleware):
    """Labels each request and WebSocket, and times each request as a call.

    labels is a mapping, or a function from the scope to one. With over_limit="refuse", a
    request whose budget is in debt gets status 429.
    """

    async def __call__(self, scope: Request, receive: Channel, send: Channel) -> None:
        if scope["type"] not in ("http", "websocket"):
            await self.app(scope, receive, send)
            return
        if _TIMED in scope:
            with self._labels_of(scope, scope.get("method")):
                await self._respond(scope, receive, send)
            return

        # A server may start a connection's next request from within the one before.
        before = _before_request.get() or _native.state()
        _before_request.set(before)
        scope[_TIMED] = True
        serve = self._time if scope["type"] == "http" else self._respond
        try:
            with Carried(before), self._labels_of(scope, scope.get("method")):
                await serve(scope, receive, send)
        finally:
            scope.pop(_TIMED, None)
            _before_request.set(None)

    async def _respond(self, scope: Request, receive: Channel, send: Channel) -> None:
        refusal = self._refusal(scope.get("method")) if scope["type"] == "http" else None
        if not refusal:
            await self.app(scope, receive, send)
            return
        headers = [(name.encode(), value.encode()) for name, value in refusal[0]]
        await send({"type": "http.response.start", "status": 429, "headers": headers})
        await send({"type": "http.response.body", "body": refusal[1]})

    async def _time(self, scope: Request, receive: Channel, send: Channel) -> None:
        trace_id = None
        for name, value in scope.get("headers", ()):
            if name == b"traceparent":
                trace_id = _trace_id(value.decode("latin-1"))

        # What the application does after its response keeps no client waiting.
        async def send_and_end_call(message: Mapping[str, Any]) -> None:
            await send(message)
            if _ends_response(message):
                call.end(trace_id)

        call = _native.Call()
        try:
            await call.time(self._respond(scope, receive, send_and_end_call))
        finally:
            call.end(trace_id)
