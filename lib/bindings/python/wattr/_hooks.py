# SPDX-License-Identifier: MIT
"""What other modules need so that labels follow their work.

Each hook waits for its module to be imported. To import asyncio here would bring in ssl, which
breaks a later gevent.monkey.patch_all().
"""

import functools
import os
import sys
from importlib.machinery import ModuleSpec
from typing import Any, Callable, Optional

from . import _native
from ._carry import NO_LABELS, under


def _run_without_labels(owner: type, name: str) -> None:
    method = getattr(owner, name)

    @functools.wraps(method)
    def detached(*args: Any, **kwargs: Any) -> Any:
        if _native.state() == NO_LABELS:
            return method(*args, **kwargs)
        return under(NO_LABELS, method, *args, **kwargs)

    setattr(owner, name, detached)


def _hook_asyncio(asyncio: Any) -> None:
    python_task = asyncio.tasks._PyTask
    c_task = getattr(asyncio.tasks, "_CTask", python_task)
    _native.follow_tasks(c_task, asyncio.iscoroutine, asyncio._get_running_loop)

    # nest_asyncio and some debuggers switch to the tasks that are written in Python.
    init = python_task.__init__

    @functools.wraps(init)
    def init_followed(self: Any, coro: Any, **kwargs: Any) -> None:
        init(self, _native.wrap_for_task(coro), **kwargs)

    python_task.__init__ = init_followed

    # A request that resumes reading would give its labels to the connection's later requests.
    _run_without_labels(asyncio.selector_events.BaseSelectorEventLoop, "_add_reader")


def _hook_thread_pool(module: Any) -> None:
    submit = module.ThreadPoolExecutor.submit

    @functools.wraps(submit)
    def submit_with_labels(self: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        state = _native.state()
        # This subclass sends its jobs to other interpreters, where labels cannot go.
        interpreters = sys.modules.get("concurrent.futures.interpreter")
        if state != NO_LABELS and not (
            interpreters and isinstance(self, interpreters.InterpreterPoolExecutor)
        ):
            function = functools.partial(under, state, function)
        return submit(self, function, *args, **kwargs)

    module.ThreadPoolExecutor.submit = submit_with_labels


def _hook_threading(threading: Any) -> None:
    # A pool's thread would keep the labels of the request that happened to start it.
    if getattr(sys.flags, "thread_inherit_context", False):
        _run_without_labels(threading.Thread, "start")


def _hook_multiprocessing(util: Any) -> None:
    # Likewise for a pool's process.
    util.register_after_fork(_native, lambda _: _native.swap(NO_LABELS))


def _hook_greenlet(greenlet: Any) -> None:
    def report(running: Any) -> None:
        parent = running.parent
        if parent is None:
            _native.greenlet_runs(True, False)
        else:
            context = running.gr_context
            _native.greenlet_runs(False, context is not None and context is parent.gr_context)

    def watch_this_thread() -> None:
        def trace(event: str, origin_and_target: tuple[Any, Any]) -> None:
            report(origin_and_target[1])
            if previous is not None:
                previous(event, origin_and_target)

        previous = greenlet.settrace(trace)
        report(greenlet.getcurrent())

    _native.set_greenlet_watcher(watch_this_thread)


_pending: dict[str, Callable[[Any], None]] = {
    "asyncio": _hook_asyncio,
    "concurrent.futures.thread": _hook_thread_pool,
    "greenlet": _hook_greenlet,
    "multiprocessing.util": _hook_multiprocessing,
    "threading": _hook_threading,
}


def _run_hook(name: str) -> None:
    hook = _pending.pop(name, None)
    if hook is not None:
        hook(sys.modules[name])


class _Loader:
    """Stands in for a module's loader until the module has run."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        if self._spec.name in sys.modules:
            _run_hook(self._spec.name)


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> Optional[ModuleSpec]:
        if name not in _pending:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    setattr(spec, "loader", _Loader(spec))
                return spec
        return None


def install() -> None:
    sys.meta_path.insert(0, _Finder())
    for name in list(_pending):
        if sys.modules.get(name) is not None:
            _run_hook(name)
    # libwattr gives a child no tag, but this one is still inside its parent's block.
    os.register_at_fork(after_in_child=_restore_tag)


def _restore_tag() -> None:
    state = _native.state()
    if state != NO_LABELS:
        _native.swap(state)
