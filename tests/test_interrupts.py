"""Ctrl-C at the worst moments: while compiled code is calling back into Python."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np
import pandas as pd
import pytest

import tractable as tr
from tests.trees.tables import random_table
from tractable.interrupts import interruptible

CALLBACKS = {"_numba_unpickle", "_numba_box_", "_numba_type_"}
PATH = np.eye(8, k=1) + np.eye(8, k=-1)
TABLE = pd.DataFrame({"area": range(8), "y": [3, 5, 2, 8, 4, 4, 7, 1]})


@pytest.fixture(autouse=True)
def usual_handler():
    """A test run in the background starts with Ctrl-C ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def fit():
    effect = tr.BYM2("area", tr.neighbors(PATH, ids=range(8)))
    return tr.fit("y ~ 1", TABLE, family="poisson", effects=effect, seed=1, progress=False)


fitted = cache(fit)
CALLS = {
    "fit": fit,
    "summary": lambda: fitted().summary(),
    "criteria": lambda: fitted().criteria(),
    "grow": lambda: tr.trees.grow(*random_table(2)),
    "bootstrap": lambda: tr.trees.bootstrap(*random_table(2), replicates=5, seed=1),
}


@contextmanager
def interrupt_at(moment):
    """Send the signal on entering one callback. Yields the places that were called back from."""
    places = []

    def watch(frame, event, _):
        if event == "call" and frame.f_code.co_name in CALLBACKS:
            places.append((frame.f_code.co_name, frame.f_back.f_code))
            if len(places) - 1 == moment:
                signal.raise_signal(signal.SIGINT)

    sys.setprofile(watch)
    try:
        yield places
    finally:
        sys.setprofile(None)


@pytest.mark.filterwarnings("ignore:.*Pareto")
@pytest.mark.parametrize("name", CALLS)
def test_an_interrupt_in_a_callback_is_still_an_interrupt(name):
    CALLS[name]()  # compiles
    with interrupt_at(None) as places:
        CALLS[name]()
    first, last = {places.index(place) for place in set(places)}, len(places) - 1
    assert first, "numba's callbacks have other names"
    for moment in {*first, last // 2, last}:
        with pytest.raises(KeyboardInterrupt), interrupt_at(moment):
            CALLS[name]()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_dropped_interrupt_is_raised_at_the_end_of_the_innermost_block():
    with pytest.raises(KeyboardInterrupt), interruptible():
        with interruptible(), suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        sys.exit("went on")


def test_a_programs_own_handler_is_obeyed():
    heard = []
    for handler in (signal.SIG_IGN, lambda number, _: heard.append(number)):
        signal.signal(signal.SIGINT, handler)
        with interruptible():
            signal.raise_signal(signal.SIGINT)
        assert signal.getsignal(signal.SIGINT) is handler
    assert heard == [signal.SIGINT]


def test_a_fit_runs_in_another_thread():
    with ThreadPoolExecutor(1) as pool:
        pd.testing.assert_frame_equal(pool.submit(fit).result().summary(), fitted().summary())
