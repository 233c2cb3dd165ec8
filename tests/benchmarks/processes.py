"""The wall time and peak memory of a fit in a fresh process, its workers included."""

import json
import os
import pickle
import subprocess
import sys
import time
from contextlib import suppress
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from .child import ESS

ROOT = Path(__file__).parents[2]
FIRST_DRAWS, MOST_DRAWS = 1000, 20_000


def run(sampler, problem, *, cap=float("inf"), caches=None, **options):
    """Seconds from the start of Python to the finished fit, peak GB, and whether it converged.

    Memory is summed over the processes. On Linux the libraries that they share count once.

    Args:
        sampler: ``"tractable"`` or ``"nutpie"``; the other options go to that part of ``child``.
        cap: The seconds after which the fit is stopped.
        caches: A folder for compiled code, in place of the usual ones.
    """
    environment = dict(os.environ)
    if caches:
        environment |= {"NUMBA_CACHE_DIR": caches, "PYTENSOR_FLAGS": f"base_compiledir={caches}"}
    with TemporaryDirectory() as name:
        task, stopped, result = (Path(name, file) for file in ("task", "stopped", "result"))
        task.write_bytes(pickle.dumps((sampler, problem, options)))
        command = [sys.executable, "-m", f"{__package__}.child", name]
        began, peak = time.time(), 0
        child = psutil.Popen(command, cwd=ROOT, env=environment)
        while not stopped.exists() and child.poll() is None:
            peak = max(peak, sum(_for_each(child, _memory)))
            if time.time() - began > cap:
                _for_each(child, psutil.Process.kill)
                child.wait()
                return {"seconds": cap, "peak_gb": peak / 1e9, "converged": False, "capped": True}
            time.sleep(0.25)
        if status := child.wait():
            raise subprocess.CalledProcessError(status, command)
        figures = {"seconds": float(stopped.read_text()) - began, "peak_gb": peak / 1e9}
        return figures | {"capped": False} | json.loads(result.read_text())


def _memory(process):
    return process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss


def _for_each(child, action):
    results = []
    for process in [*child.children(recursive=True), child]:
        with suppress(psutil.NoSuchProcess):
            results.append(action(process))
    return results


def run_nutpie(problem, *, cap=float("inf"), **options):
    """nutpie's first run that converges, or its last that ends within the cap.

    It cannot extend its chains, so it is run anew with longer ones. Only the last run counts, as
    if its user had known the right length.
    """
    last = run("nutpie", problem, draws=FIRST_DRAWS, cap=cap, **options)
    while not (last["converged"] or last["capped"] or last["draws"] == MOST_DRAWS):
        growth = max(1.5, 1.2 * ESS / max(last["ess"], 1))
        if last["seconds"] * growth > 2 * cap:  # so far beyond the cap that it need not be tried
            break
        draws = min(ceil(last["draws"] * growth), MOST_DRAWS)
        longer = run("nutpie", problem, draws=draws, cap=cap, **options)
        if longer["capped"]:
            break
        last = longer
    return last
