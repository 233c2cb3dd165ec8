"""The problems that the benchmarks fit. Each is a function of a data seed.

The fixed workloads and the real data are not part of the repository: they are found through the
folder named by TRACTABLE_REFERENCE. The others are simulated here.
"""

import os
import subprocess
import sys
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import stats

import tractable as tr

from .problem import Problem, Term
from .simulation import simulate

REFERENCE = os.environ.get("TRACTABLE_REFERENCE")

HALF_NORMAL = {"sigma": stats.halfnorm()}
CAR = HALF_NORMAL | {"rho": stats.uniform()}
BYM2 = Term("BYM2", "area", HALF_NORMAL | {"rho": stats.beta(0.5, 0.5)})
LEROUX = Term("Leroux", "area", CAR)
NB_SIZE = stats.invgamma(0.5, scale=0.5)

_TRACTS = Term("Leroux", "area", CAR | {"sigma": stats.halfcauchy()})
_GAMMA = {"precision": stats.gamma(1, scale=10)}
_FIXED_MODELS = {
    "stillbirth": ("bernoulli", [_TRACTS]),
    "preterm": ("bernoulli", [_TRACTS]),
    "falls": ("poisson", [Term("ICAR", "area", _GAMMA, by="period"), Term("IID", None, _GAMMA)]),
    "counts": ("poisson", [BYM2]),
}


def _read(path):
    return pd.read_csv(path, dtype={"area": str, "a": str, "b": str})


@cache
def _fixed_tables(seed):
    script = Path(REFERENCE).resolve().parent / "bench" / "workloads.py"
    with TemporaryDirectory() as folder:
        subprocess.run([sys.executable, script, folder, str(seed)], check=True)
        return {path.stem: _read(path) for path in Path(folder).glob("*.csv")}


def fixed(name, seed):
    tables = _fixed_tables(seed)
    return Problem(tables[name], tables[f"{name}_edges"], *_FIXED_MODELS[name])


def new_york(seed):
    """Real data, so the seed changes nothing."""
    areas, edges = (_read(Path(REFERENCE, "nyc", name)) for name in ("areas.csv", "edges.csv"))
    table = areas[["area"]].assign(y=areas["events"], expected=areas["population"])
    return Problem(table, edges, "poisson", [BYM2], coef_sd=1)


def scotland():
    areas, edges = (_read(Path(REFERENCE, "scotland", f"{n}.csv")) for n in ("areas", "edges"))
    table = areas[["area", "expected"]].assign(y=areas["observed"], aff=areas["aff"] / 10)
    term = Term("BYM2", "area", BYM2.priors | {"sigma": stats.halfnorm(scale=5)})
    return Problem(table, edges, "poisson", [term], coef_sd=5)


def philadelphia(seed):
    """The stillbirth model on the book's own generator."""
    study = tr.synthetic.philadelphia(seed=seed)
    cohort = study.cohort.rename(columns={"tract": "area", "stillbirth": "y"})
    table = cohort[["area", "y", *study.truth.coefficients.index.drop("Intercept")]]
    graph = tr.neighbors(study.tracts, id="tract").subset(table["area"].unique())
    edges = pd.DataFrame(graph.ids.to_numpy()[graph.edges], columns=["a", "b"])
    return Problem(table, edges, *_FIXED_MODELS["stillbirth"])


def suppress(problem, lower, upper):
    """The problem with the outcomes in a range replaced by that range."""
    table = problem.table
    hidden = table["y"].between(lower, upper)
    for name, bound in (("lower", lower), ("upper", upper)):
        table[name] = np.where(hidden, bound, table.get(name, np.nan))
    table["y"] = table["y"].mask(hidden)
    return problem


def negative_binomial(seed, areas):
    return simulate("negative_binomial", [BYM2], seed, areas, rows=4, size=8, family_prior=NB_SIZE)


def gaussian(seed, areas):
    return simulate("gaussian", [LEROUX], seed, areas, rows=4, family_prior=stats.halfnorm())


def censored(seed, areas):
    """Counts from 1 to 9 are suppressed, as in public tables: nearly half of them."""
    return suppress(simulate("poisson", [BYM2], seed, areas, size=12), 1, 9)


def proper_car(seed, areas):
    """Moderately rich counts, about 50 in an area."""
    return simulate("poisson", [Term("ProperCAR", "area", CAR)], seed, areas, size=50)


def ar1(seed, areas, periods):
    term = Term("Leroux", "area", CAR | {"rho_time": stats.uniform()}, ar1="period")
    return simulate("poisson", [term], seed, areas, periods=periods, size=10)


def binomial_trend(seed, areas, periods):
    terms = [BYM2, Term("RandomWalk", "period", HALF_NORMAL)]
    return simulate("binomial", terms, seed, areas, periods=periods, size=30)


NAMED = {name: partial(fixed, name) for name in _FIXED_MODELS} | {"new_york": new_york}
SIMULATED = {
    f"{build.__name__}_{label}": partial(build, **size)
    for builds, small, large in [
        ((negative_binomial, gaussian, censored, proper_car), {"areas": 100}, {"areas": 1000}),
        ((ar1, binomial_trend), {"areas": 50, "periods": 5}, {"areas": 400, "periods": 8}),
    ]
    for build in builds
    for label, size in (("small", small), ("large", large))
}
WORKLOADS = NAMED | SIMULATED
