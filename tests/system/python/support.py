# SPDX-License-Identifier: GPL-2.0-or-later
"""What the tests that need no module share. They look at the thread's tag."""

import subprocess
import sys
import textwrap
import threading

import wattr
from wattr._native import thread_tag


def tag_of(**labels):
    """The tag that a thread of its own has under those labels."""
    found = []

    def look():
        with wattr.labels(**labels):
            found.append(thread_tag())

    thread = threading.Thread(target=look)
    thread.start()
    thread.join()
    assert found[0] != 0
    return found[0]


def run_program(text, *options):
    """In a new process, for what depends on the order of imports or warns only once."""
    command = [sys.executable, "-B", *options, "-c", textwrap.dedent(text)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip(), result.stderr
