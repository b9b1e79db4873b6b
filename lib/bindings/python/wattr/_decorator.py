# SPDX-License-Identifier: MIT
"""wattr.labels() as a decorator. The result is the same kind of function, as frameworks check."""

import functools
import inspect
from typing import Any, AsyncGenerator, Callable, Generator

from . import _native
from ._carry import Carried

Function = Callable[..., Any]


def decorate(labels: _native.labels, function: Function) -> Function:
    if not callable(function) or inspect.isclass(function):
        raise TypeError(f"wattr.labels() decorates a function, not {function!r}")

    def plain(*args: Any, **kwargs: Any) -> Any:
        with labels:
            return function(*args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with labels:
            return await function(*args, **kwargs)

    # A generator has the labels while it runs, and its consumer does not get them.
    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with labels:
            carried = Carried(_native.state())
        inner = function(*args, **kwargs)
        step, argument = inner.send, None
        while True:
            try:
                with carried:
                    item = step(argument)
            except StopIteration as stop:
                return stop.value
            try:
                step, argument = inner.send, (yield item)
            except BaseException as error:
                step, argument = inner.throw, error

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with labels:
            carried = Carried(_native.state())
        inner = function(*args, **kwargs)
        step, argument = inner.asend, None
        while True:
            try:
                with carried:
                    item = await step(argument)
            except StopAsyncIteration:
                return
            try:
                step, argument = inner.asend, (yield item)
            except BaseException as error:
                step, argument = inner.athrow, error

    wrapper: Function = plain
    if inspect.iscoroutinefunction(function):
        wrapper = coroutine
    elif inspect.isgeneratorfunction(function):
        wrapper = generator
    elif inspect.isasyncgenfunction(function):
        wrapper = async_generator
    return functools.wraps(function)(wrapper)
