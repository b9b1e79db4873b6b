# SPDX-License-Identifier: GPL-2.0-or-later
import contextvars
import enum
import gc
import inspect
import multiprocessing
import os
import random
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import wattr
from support import run_program, tag_of, thread_tag

A, B, AB = tag_of(tenant="a"), tag_of(tenant="b"), tag_of(tenant="a", route="b")


class Labels(unittest.TestCase):
    def tearDown(self):
        self.assertEqual((thread_tag(), wattr.current_labels()), (0, {}))

    def test_blocks_nest_and_end_with_an_exception(self):
        with wattr.labels(tenant="a"):
            with self.assertRaises(KeyError), wattr.labels(route="b", absent=None):
                self.assertEqual(thread_tag(), AB)
                raise KeyError
            self.assertEqual(thread_tag(), A)

    def test_values_are_made_to_fit(self):
        long = "x" * 254
        colour = enum.Enum("Colour", "RED")
        for value, expected in [
            (7, "7"),
            ("", ""),
            (b"caf\xc3\xa9\xff", "café\ufffd"),
            ("a\0b", "a?b"),
            ("a\udc80", "a?"),
            (colour.RED, "Colour.RED"),
            (long + "é", long + "é"),
            (long + "€", long),
        ]:
            with wattr.labels(k=value):
                self.assertEqual(wattr.current_labels(), {"k": expected})
                self.assertEqual(thread_tag(), tag_of(k=expected))

    def test_bad_arguments_raise(self):
        for key in ["", "1a", "A", "a.b", "é", "a\0", "\udc80", "uid", "other", "k" * 65]:
            for _ in range(2):
                with self.assertRaisesRegex(ValueError, "bad label key"):
                    wattr.labels(**{key: None})
        with self.assertRaisesRegex(TypeError, "only keywords"):
            wattr.labels({"tenant": "a"})
        with self.assertRaisesRegex(TypeError, "decorates a function"):
            wattr.labels(a=1)(dict)
        with self.assertRaises(ZeroDivisionError):
            wattr.labels(a=1, b=type("Bad", (), {"__str__": lambda _: 1 / 0})())

    def test_labels_past_the_sixteenth_are_dropped(self):
        sixteen = {f"k{i}": str(i) for i in range(16)}
        with wattr.labels(**sixteen, more=1), wattr.labels(k0="again"):
            self.assertEqual(wattr.current_labels(), sixteen)
            self.assertEqual(thread_tag(), tag_of(**sixteen))

    def test_a_long_chain_of_blocks_is_freed(self):
        def enter_many():
            for _ in range(200000):
                labels.__enter__()
            return wattr.current_labels()

        labels = wattr.labels(k=1)
        self.assertEqual(contextvars.Context().run(enter_many), {"k": "1"})
        self.assertEqual(sys.getrefcount(labels), 2)

    def test_blocks_leak_nothing(self):
        def use():
            for i in range(1000):
                with wattr.labels(a=i % 2, b="x" * 300), wattr.detach():
                    contextvars.copy_context().run(wattr.bind(wattr.sql_comment))
            gc.collect()
            return sys.getallocatedblocks()

        self.assertLess(abs(use() - use()), 100)

    def test_sql_comment(self):
        self.assertEqual(wattr.sql_comment(), "")
        with wattr.labels(tenant="old", route="/a b"), wattr.labels(tenant="*/'?é"):
            self.assertEqual(
                wattr.sql_comment(), "/*route='%2Fa%20b',tenant='%2A%2F%27%3F%C3%A9'*/"
            )
            self.assertEqual(wattr.sql_comment("absent"), "")
            doubled = wattr.sql_comment("route", double_percent=True)
            self.assertEqual(f"%s {doubled}" % 1, "1 /*route='%2Fa%20b'*/")

    def test_a_decorated_function_may_recurse(self):
        @wattr.labels(tenant="a")
        def tags(depth):
            """Text."""
            return (tags(depth - 1) if depth else []) + [thread_tag()]

        self.assertEqual((tags(2)[-1], len(set(tags(2))), tags.__doc__), (A, 3, "Text."))

    def test_a_decorated_generator_keeps_its_labels_from_its_consumer(self):
        @wattr.labels(tenant="a")
        def produce():
            with wattr.labels(route="b"):
                seen.append((yield thread_tag()))
                try:
                    yield thread_tag()
                except KeyError:
                    seen.append(thread_tag())
            return thread_tag()

        seen, generator = [], produce()
        self.assertTrue(inspect.isgeneratorfunction(produce))
        self.assertEqual([next(generator), thread_tag(), generator.send("x")], [AB, 0, AB])
        with self.assertRaises(StopIteration) as stop:
            generator.throw(KeyError())
        self.assertEqual((seen, stop.exception.value), (["x", AB], A))

    def test_generators_may_leave_their_blocks_out_of_turn_or_elsewhere(self):
        def hold(tenant):
            with wattr.labels(tenant=tenant):
                yield

        first, second, third = hold("a"), hold("b"), hold("c")
        next(first), next(second), first.close(), second.close()
        contextvars.copy_context().run(next, third)
        with wattr.labels(tenant="b"):
            contextvars.copy_context().run(third.close)
            self.assertEqual(thread_tag(), B)

    def test_a_context_takes_its_labels_along(self):
        with wattr.labels(tenant="a"):
            context = contextvars.copy_context()
            self.assertEqual(contextvars.Context().run(thread_tag), 0)
        self.assertEqual(context.run(lambda *, k: (thread_tag(), k), k=1), (A, 1))
        self.assertRaises(TypeError, context.run)
        self.assertRaises(RuntimeError, context.run, context.run, int)

    def test_a_copy_of_a_context_never_changes_with_the_original(self):
        """Against a plain variable, in trees of one level and of several."""

        def step(dice):
            action = dice.randrange(6)
            if action == 0 and len(entered.get()) < 16:
                labels = wattr.labels(k=dice.random())
                labels.__enter__()
                entered.set(entered.get() + ((labels, wattr.current_labels()),))
            elif action == 1 and entered.get():
                entered.get()[-1][0].__exit__(None, None, None)
                entered.set(entered.get()[:-1])
            elif action == 2:
                contexts[dice.randrange(len(contexts))] = contextvars.copy_context()
            elif action == 3:
                dice.choice(others).set(dice.random())
            self.assertEqual(wattr.current_labels(), entered.get()[-1][1] if entered.get() else {})

        entered = contextvars.ContextVar("entered", default=())
        for count in [1, 10, 100]:
            others = [contextvars.ContextVar(str(i)) for i in range(count)]
            contexts, dice = [contextvars.Context() for _ in range(4)], random.Random(count)
            for _ in range(4000):
                dice.choice(contexts).run(step, dice)

    def test_a_thread_inherits_only_through_bind(self):
        seen = []

        def look():
            seen.append(thread_tag())

        with wattr.labels(tenant="a"):
            for target in [look, wattr.bind(look)]:
                thread = threading.Thread(target=target)
                thread.start()
                thread.join()
        self.assertEqual(seen, [0, A])

    def test_nor_does_it_where_threads_inherit_contexts(self):
        program = """
            import threading, wattr
            with wattr.labels(tenant="a"):
                threading.Thread(target=lambda: print(wattr._native.thread_tag())).start()
        """
        self.assertEqual(run_program(program, "-Xthread_inherit_context=1"), ("0", ""))

    def test_a_pools_thread_has_the_labels_of_each_job(self):
        with ThreadPoolExecutor(1) as pool:
            with wattr.labels(tenant="a"):
                first = pool.submit(lambda function: thread_tag(), function=1)
            with wattr.labels(tenant="b"):
                second = pool.submit(thread_tag)
            third = pool.submit(thread_tag)
        self.assertEqual([job.result() for job in (first, second, third)], [A, B, 0])

    def test_a_fork_keeps_its_labels_but_a_pools_process_does_not(self):
        with wattr.labels(tenant="a"):
            child = os.fork()
            if not child:
                os._exit(thread_tag() != A)
            self.assertEqual(os.waitpid(child, 0)[1], 0)
            with multiprocessing.get_context("fork").Pool(1) as pool:
                self.assertEqual(pool.apply(thread_tag), 0)
                self.assertEqual(pool.apply(wattr.current_labels), {})
