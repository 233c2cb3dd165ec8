"""Wall time and peak memory to a converged fit as the map or the table grows, beside nutpie.

Each fit has a fresh process, four chains and every core. Its time includes imports, the graph, and
for nutpie compilation. Converged means every R-hat at most 1.01 and every bulk ESS at least 400.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from . import commands
from .processes import run, run_nutpie
from .record import record
from .simulation import simulate
from .workloads import BYM2, LEROUX

SEED = 101
PEER_MOST_AREAS = 12_000  # its memory grows with the map, and there it already needs 6 GB
PEER_PATIENCE = 4  # it gets at least this many times as long as our fit took


def counts(term, areas):
    return simulate("poisson", [term], SEED, areas, size=10)


def patients(rows, areas):
    """Ten covariates, of which eight are the patient's own."""
    problem = simulate("bernoulli", [LEROUX], SEED, areas, rows=rows / areas)
    noise = np.random.default_rng(SEED).standard_normal((7, len(problem.table)))
    extra = {f"x{k}": values for k, values in enumerate(noise, start=4)}
    return replace(problem, table=problem.table.assign(**extra))


# Each case's problem and the peer's form. An eigenbasis is dense, so it suits only many rows.
CASES = {
    f"{term.name}_{areas}": (partial(counts, term, areas), "pairwise")
    for term in (BYM2, LEROUX)
    for areas in (3100, 12_000, 85_000)
} | {"patients_1000000": (partial(patients, 1_000_000, 3100), "eigen")}


def measure(case, cap, peer_cap):
    build, form = CASES[case]
    problem = build()
    model = f"{problem.family.title()}, {problem.terms[0].kind}"
    row = {"case": case, "model": model, "areas": len(problem.areas), "rows": len(problem.table)}
    row |= run("tractable", problem, cap=cap, seed=SEED)
    if peer_cap and row["areas"] <= PEER_MOST_AREAS:
        peer_cap = max(peer_cap, PEER_PATIENCE * row["seconds"])
        peer = {"form": form} | run_nutpie(problem, cap=peer_cap, form=form, seed=SEED)
        row |= {f"nutpie_{key}": value for key, value in peer.items()}
    return row


def main():
    parser = commands.parser(__doc__, CASES)
    parser.add_argument("--cap", type=float, default=3600, help="seconds for our fit")
    parser.add_argument("--peer-cap", type=float, default=300, help="nutpie's least; 0 omits it")
    options = parser.parse_args()
    run("tractable", counts(BYM2, 100), seed=SEED)  # fills the caches of compiled code
    for case in options.cases or CASES:
        # A case can take many minutes, so each is stored as it ends.
        rows = [measure(case, options.cap, options.peer_cap)]
        record("scale", commands.merged("scale", rows, "case", CASES), commands.PEER_PACKAGES)


if __name__ == "__main__":
    main()
