"""Keeping typed keys off the screen while a reply is drawn on it."""

import os
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_LOCAL_MODES = 3  # their place in what `tcgetattr` returns


@contextmanager
def keys_unseen() -> Iterator[None]:
    """What is typed waits for the next prompt, and does not land in the reply's rows."""
    if not _has_the_terminal():
        yield
        return
    before, modes = termios.tcgetattr(sys.stdout), termios.tcgetattr(sys.stdout)
    modes[_LOCAL_MODES] &= ~(termios.ECHO | termios.ICANON)  # line editing would swallow a Ctrl-D
    termios.tcsetattr(sys.stdout, termios.TCSANOW, modes)
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal may be gone
            if _has_the_terminal():
                termios.tcsetattr(sys.stdout, termios.TCSANOW, before)


def _has_the_terminal() -> bool:
    """A job in the background is stopped if it changes the terminal's modes."""
    try:
        return os.tcgetpgrp(sys.stdout.fileno()) == os.getpgrp()
    except OSError:
        return False
