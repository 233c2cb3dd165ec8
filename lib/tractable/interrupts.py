"""Making Ctrl-C reliable around compiled code."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread
from types import FrameType


@contextmanager
def interruptible() -> Iterator[None]:
    """If Ctrl-C raises an exception inside the block, the block ends with that exception.

    Numba calls back into Python as it passes values in and out. An exception raised there is
    dropped or, if several values are being returned, turned into a SystemError.
    """
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or current_thread() is not main_thread():
        yield  # nothing will be raised here
        return
    raised = []

    def remember(number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as error:
            raised.append(error)
            raise

    try:
        signal.signal(signal.SIGINT, remember)
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if raised:
            raise raised[0] from None
