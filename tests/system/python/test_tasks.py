# SPDX-License-Identifier: GPL-2.0-or-later
import asyncio
import contextlib
import gc
import inspect
import random
import socket
import sys
import unittest
import weakref

import anyio
import anyio.to_thread
import uvloop

import wattr
from support import run_program, tag_of, thread_tag

A, B, AB = tag_of(tenant="a"), tag_of(tenant="b"), tag_of(tenant="a", route="b")


async def look():
    await asyncio.sleep(0)
    return thread_tag()


def on_both_loops(test):
    def run(self):
        for make_loop in [asyncio.SelectorEventLoop, uvloop.new_event_loop]:
            with self.subTest(make_loop), contextlib.closing(make_loop()) as loop:
                loop.run_until_complete(test(self, loop))
                self.assertEqual(thread_tag(), 0)

    return run


class Tasks(unittest.TestCase):
    @on_both_loops
    async def test_each_task_has_its_own_labels_at_every_step(self, loop):
        async def request(name, tag, dice):
            with wattr.labels(tenant=name):
                for _ in range(5):
                    await asyncio.sleep(dice.choice([0, 0.001]))
                    self.assertEqual((thread_tag(), await loop.create_task(look())), (tag, tag))
            self.assertEqual(await look(), 0)

        tenants = [("a", A), ("b", B)] * 50
        await asyncio.gather(*(request(*each, random.Random(i)) for i, each in enumerate(tenants)))

    @on_both_loops
    async def test_labels_reach_other_threads(self, loop):
        with wattr.labels(tenant="a"):
            self.assertEqual(await asyncio.to_thread(thread_tag), A)
            self.assertEqual(await loop.run_in_executor(None, thread_tag), A)
            back = await asyncio.to_thread(asyncio.run_coroutine_threadsafe, look(), loop)
            self.assertEqual(await asyncio.wrap_future(back), A)
        self.assertEqual(await asyncio.to_thread(thread_tag), 0)

    def test_anyio_on_asyncio_and_on_trio(self):
        async def request(name):
            with wattr.labels(tenant=name):
                await anyio.sleep(0)
                seen[name] = thread_tag(), await anyio.to_thread.run_sync(thread_tag)

        async def main():
            async with anyio.create_task_group() as group:
                group.start_soon(request, "a")
                group.start_soon(request, "b")
            return await anyio.to_thread.run_sync(thread_tag)

        for backend in ["asyncio", "trio"]:
            seen = {}
            self.assertEqual(anyio.run(main, backend=backend), 0)
            self.assertEqual(seen, {"a": (A, A), "b": (B, B)})

    @on_both_loops
    async def test_every_way_to_make_a_task(self, loop):
        class Subclass(asyncio.Task):
            def __init__(self, coroutine, **options):
                super().__init__(coroutine, **options)

        with wattr.labels(tenant="a"):
            tasks = [asyncio.Task(look()), asyncio.Task(coro=look()), asyncio.tasks._PyTask(look())]
            loop.set_task_factory(lambda loop, coroutine, **_: Subclass(coroutine, loop=loop))
            tasks.append(loop.create_task(look()))
        self.assertIsInstance(tasks[-1], Subclass)
        self.assertEqual(await asyncio.gather(*tasks), [A] * 4)
        self.assertRaisesRegex(TypeError, "coroutine was expected", asyncio.Task, look)

    if sys.version_info >= (3, 12):

        @on_both_loops
        async def test_an_eager_task_leaves_its_creators_tag_alone(self, loop):
            task = asyncio.Task(wattr.labels(tenant="a")(look)(), loop=loop, eager_start=True)
            self.assertEqual((thread_tag(), await task), (0, A))

    @on_both_loops
    async def test_a_cancelled_task_cleans_up_under_its_labels(self, loop):
        async def wait():
            with wattr.labels(tenant="a"):
                try:
                    await asyncio.Future()
                except asyncio.CancelledError:
                    return thread_tag()

        task = loop.create_task(wait())
        await asyncio.sleep(0)
        task.cancel()
        self.assertEqual(await task, A)

    @on_both_loops
    async def test_a_task_looks_as_it_does_without_wattr(self, loop):
        task = loop.create_task(look())
        self.assertEqual(inspect.getcoroutinestate(task.get_coro()), inspect.CORO_CREATED)
        self.assertTrue(inspect.iscoroutine(task.get_coro()))
        self.assertIn("coro=<look() running at", repr(task))
        self.assertEqual(task.get_stack()[0].f_code, look.__code__)
        await task

    @on_both_loops
    async def test_an_abandoned_task_is_collected_and_leaves_no_tag(self, loop):
        async def wait():
            with wattr.labels(tenant="a"):
                await loop.create_future()

        loop.set_exception_handler(lambda *_: None)
        task = weakref.ref(loop.create_task(wait()))
        await asyncio.sleep(0)
        with wattr.labels(tenant="b"):
            gc.collect()
            self.assertEqual((task(), thread_tag()), (None, B))

    @on_both_loops
    async def test_a_shared_task_starts_detached(self, loop):
        with wattr.labels(tenant="a"):
            with wattr.detach():
                shared = loop.create_task(look())
            self.assertEqual((await shared, thread_tag()), (0, A))

    @on_both_loops
    async def test_callbacks_and_pooled_connections_get_no_labels(self, loop):
        seen = asyncio.Queue()

        class Protocol(asyncio.Protocol):
            def data_received(self, data):
                seen.put_nowait(thread_tag())

        ours, theirs = socket.socketpair()
        with theirs, wattr.labels(tenant="a"):
            transport, _ = await loop.create_unix_connection(Protocol, sock=ours)
            loop.call_later(0.001, lambda: seen.put_nowait(thread_tag()))
            theirs.send(b"x")
            self.assertEqual([await seen.get(), await seen.get()], [0, 0])
            transport.close()

    @on_both_loops
    async def test_resuming_a_connection_does_not_label_its_next_request(self, loop):
        requests = asyncio.Queue()

        class Server(asyncio.Protocol):
            def data_received(self, data):
                requests.put_nowait(loop.create_task(look()))

        ours, theirs = socket.socketpair()
        with theirs:
            transport, _ = await loop.connect_accepted_socket(Server, ours)
            transport.pause_reading()
            with wattr.labels(tenant="a"):
                transport.resume_reading()
            theirs.send(b"x")
            self.assertEqual(await (await requests.get()), 0)
            transport.close()

    @on_both_loops
    async def test_decorators(self, loop):
        @wattr.labels(route="b")
        async def produce():
            yield await look()
            yield await look()

        decorated = wattr.labels(tenant="a")(look)
        self.assertTrue(inspect.iscoroutinefunction(decorated))
        self.assertEqual(await asyncio.gather(decorated(), decorated(), look()), [A, A, 0])
        with wattr.labels(tenant="a"):
            self.assertEqual([(tag, thread_tag()) async for tag in produce()], [(AB, A)] * 2)


class WhatCannotBeFollowed(unittest.TestCase):
    def expect(self, program, output, warning):
        actual, errors = run_program(program)
        self.assertEqual(actual, output)
        self.assertEqual(errors.count("RuntimeWarning"), 1 if warning else 0, errors)
        self.assertIn(warning, errors)

    def test_a_task_that_is_older_than_the_import(self):
        program = """
            import asyncio
            async def new(wattr):
                with wattr.labels(tenant="b"):
                    return wattr.current_labels(), wattr._native.thread_tag() != 0
            async def main():
                import wattr
                for _ in range(2):
                    with wattr.labels(tenant="a"):
                        print(wattr._native.thread_tag(), end=" ")
                print(await asyncio.create_task(new(wattr)))
            asyncio.run(main())
        """
        self.expect(program, "0 0 ({'tenant': 'b'}, True)", "cannot follow this coroutine")

    def test_a_scheduler_of_the_programs_own(self):
        program = """
            import contextlib, types, wattr
            @contextlib.contextmanager
            def helper():
                with wattr.labels(route="r"):
                    yield
            async def request():
                with wattr.labels(tenant="a"), helper(), contextlib.ExitStack() as stack:
                    stack.enter_context(wattr.labels(job="j"))
                    await types.coroutine(lambda: (yield))()
            waiting = request()
            waiting.send(None)
            print(wattr._native.thread_tag(), wattr.current_labels())
        """
        self.expect(program, "0 {}", "cannot follow this coroutine")

    def test_gevent_even_if_it_is_imported_inside_a_block(self):
        program = """
            import sys, wattr
            from wattr._native import thread_tag
            assert "ssl" not in sys.modules
            def request(name):
                with wattr.labels(tenant=name):
                    gevent.sleep(0)
                    return thread_tag(), wattr.sql_comment()
            with wattr.labels(job="main"):
                tag = thread_tag()
                import gevent.monkey
                gevent.monkey.patch_all()
                jobs = [gevent.spawn(request, "a"), gevent.spawn(request, "b"), gevent.spawn(thread_tag)]
                print([job.get() for job in jobs], thread_tag() == tag != 0)
        """
        output = """[(0, "/*tenant='a'*/"), (0, "/*tenant='b'*/"), 0] True"""
        self.expect(program, output, "cannot follow greenlets")

    def test_but_a_greenlet_that_is_a_part_of_a_task_is_followed(self):
        program = """
            import asyncio, greenlet, wattr
            from wattr._native import thread_tag
            def query(tag):
                greenlet.getcurrent().parent.switch()
                return thread_tag() == tag != 0
            async def request(name):
                with wattr.labels(tenant=name):
                    part = greenlet.greenlet(query)
                    part.gr_context = greenlet.getcurrent().gr_context
                    part.switch(thread_tag())
                    await asyncio.sleep(0)
                    return part.switch()
            async def main():
                print(await asyncio.gather(request("a"), request("b")))
            asyncio.run(main())
        """
        self.expect(program, "[True, True]", "")
