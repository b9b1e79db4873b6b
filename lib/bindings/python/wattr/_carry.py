# SPDX-License-Identifier: MIT
"""Taking labels to another time or place."""

import functools
from typing import Any, Callable, ContextManager, TypeVar, cast

from . import _native

State = tuple[object, int]
NO_LABELS: State = (None, 0)

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Carried:
    """Labels that replace the caller's for a block. The next block goes on where this one ends."""

    __slots__ = ("_inside", "_outside")

    def __init__(self, state: State) -> None:
        self._inside = state

    def __enter__(self) -> None:
        self._outside = _native.swap(self._inside)

    def __exit__(self, *exception: object) -> None:
        self._inside = _native.swap(self._outside)


def detach() -> ContextManager[None]:
    """A block with no labels, in which to start a task that will serve everyone."""
    return Carried(NO_LABELS)


def under(state: State, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with Carried(state):
        return function(*args, **kwargs)


def bind(function: _Function) -> _Function:
    """Wrap a plain function, to run under the labels that are in force now on any thread."""
    state = _native.state()

    @functools.wraps(function)
    def bound(*args: Any, **kwargs: Any) -> Any:
        return under(state, function, *args, **kwargs)

    return cast(_Function, bound)
