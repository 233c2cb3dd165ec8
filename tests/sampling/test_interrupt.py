"""Ctrl-C, sent to a Python process that the test starts."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

# Left alone the fit would run for many minutes. Like a notebook, the process outlives it.
SCRIPT = """
import signal, sys
import joblib, numpy as np, pandas as pd, tractable as tr

signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(1)
table = pd.DataFrame({"x": rng.normal(size=50_000), "y": rng.poisson(3, 50_000)})
options = {"family": "poisson", "n_jobs": int(sys.argv[1]), "seed": 1}
try:
    tr.fit("y ~ x", table, draws=1_000_000, **options)
except KeyboardInterrupt:
    print("interrupted", flush=True)
sys.stdin.readline()
print(len(tr.fit("y ~ x", table.head(50), progress=False, **options).summary()))
"""


def wait_for_draws(process):
    """Read the progress bar until it has counted some."""
    shown = b""
    while not any(f"| {digit}".encode() in shown for digit in range(1, 10)):
        more = os.read(process.stderr.fileno(), 1000)
        assert more, shown.decode()
        shown += more


@pytest.mark.parametrize(
    ("n_jobs", "send"), [(1, "kill"), (2, "kill"), (2, "killpg")], ids=["alone", "parent", "group"]
)
def test_an_interrupt_stops_the_fit_and_its_workers(n_jobs, send):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", SCRIPT, str(n_jobs)]
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        python = psutil.Process(process.pid)
        try:
            wait_for_draws(process)
            workers = [p for p in python.children() if "LokyProcess" in " ".join(p.cmdline())]
            assert len(workers) == (n_jobs if n_jobs > 1 else 0)
            getattr(os, send)(process.pid, signal.SIGINT)
            assert process.stdout.readline() == b"interrupted\n", process.stderr.read1(2**16)
            assert not psutil.wait_procs(workers, timeout=30)[1]
            assert process.communicate(b"\n", timeout=300)[0] == b"2\n"  # The next fit works.
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
