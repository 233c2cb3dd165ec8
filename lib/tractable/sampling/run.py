"""From a model to draws that have converged."""

import warnings
from dataclasses import dataclass
from math import prod
from numbers import Integral

import numpy as np
import psutil
from tqdm import tqdm

from ..errors import ConvergenceError, ConvergenceWarning, InputError, require_count
from ..interrupts import interruptible
from ..models.model import Model
from .chains import Chains, Sampler, no_workers_after_interrupt, sampling_conditions
from .diagnostics import r_hat_and_ess
from .draws import STATISTICS, Draws
from .latent import Latent
from .prior import PriorSampler
from .warmup import warm_up

R_HAT, ESS = 1.01, 400
FIRST_DRAWS, MOST_DRAWS = 1000, 20_000  # per chain, when the number is left to the sampler
SINGLE_PRECISION_ABOVE = 20_000  # numbers per draw
METHODS = ("whitened", "gibbs", "prior")


@dataclass(frozen=True)
class Plan:
    """How to sample. The fields are arguments of :func:`tractable.fit`."""

    method: str
    chains: int
    draws: int | None
    seed: int
    n_jobs: int | None
    progress: bool

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"Unknown method {self.method!r}. Choose from {', '.join(METHODS)}.")
        require_count(self.chains, "chains", 1, 256)
        require_count(FIRST_DRAWS if self.draws is None else self.draws, "draws", 4, 10**6)
        require_count(self.seed, "seed", 0)
        if not isinstance(self.n_jobs, Integral | None) or self.n_jobs == 0:
            raise InputError("n_jobs must be a number of processes, or -1 for one per core.")


def sample(model: Model, plan: Plan) -> Draws:
    """Draws of every unknown, as arrays of chains by draws."""
    if plan.method != "prior":
        model.require_information()
    length = plan.draws or FIRST_DRAWS
    dtype, room = _storage(model, plan.chains, length)
    tuning, *rngs = np.random.default_rng(plan.seed).spawn(plan.chains + 1)
    total = plan.chains * length
    bar = tqdm(desc="Tuning", total=total, unit="draw", disable=not plan.progress)
    with bar, no_workers_after_interrupt(), interruptible():
        with sampling_conditions():
            chains = Chains(_sampler(model, plan.method, tuning), rngs, plan.n_jobs, dtype)
        bar.set_description("Sampling")
        while True:
            chains.extend(length, bar)
            trouble = plan.method != "prior" and _trouble(model, chains.draws)
            if not trouble:
                return chains.draws
            message = f"The chains have not converged after {length:,} draws each: {trouble}."
            if plan.draws:
                advice = " Leave draws out, to sample until they do."
                warnings.warn(message + advice, ConvergenceWarning, stacklevel=3)
                return chains.draws
            # Growing the arrays briefly needs the old and the new together.
            length, before = min(length + length // 2, MOST_DRAWS, room - length), length
            if length <= before:
                raise ConvergenceError(f"{message} {_advice(plan.method)}")


def _sampler(model: Model, method: str, rng: np.random.Generator) -> Sampler:
    if method == "gibbs":
        from .gibbs import GibbsSampler

        return GibbsSampler(model)
    return PriorSampler(model) if method == "prior" else warm_up(Latent(model), rng)


def _storage(model: Model, chains: int, length: int) -> tuple[type, int]:
    """The type in which to keep the effects, and how many draws per chain there is room for."""
    width = len(model.design.terms) + len(model.hyperparameters)
    width += sum(prod(block.shape) * len(block.reported) for block in model.blocks)
    dtype = np.float32 if width > SINGLE_PRECISION_ABOVE else np.float64
    per_draw, budget = chains * width * dtype().itemsize, 0.6 * psutil.virtual_memory().total
    if per_draw * length > budget:
        raise InputError(
            f"{chains} chains of {length:,} draws of {width:,} unknowns need "
            f"{per_draw * length / 1e9:,.1f} GB of memory, and this computer can spare "
            f"{budget / 1e9:.1f} GB. Ask for fewer draws or chains, or drop an effect that has a "
            "value for every row."
        )
    return dtype, int(budget // per_draw)


def _trouble(model: Model, draws: Draws) -> str:
    """The worst R-hat and ESS, in words, if either misses its bound."""
    skipped = {*STATISTICS, *(h.name for h in model.hyperparameters if h.fixed)}
    r_hats, sizes = [], []
    for name in (name for name in draws if name not in skipped):
        values = draws[name].reshape(*draws[name].shape[:2], -1)
        r_hat, ess = r_hat_and_ess(values)
        labels = model.design.terms if name == "coef" else [name] * len(ess)
        # A chain that never moved has no R-hat.
        r_hats.append(max(zip(np.nan_to_num(r_hat, nan=np.inf), labels, strict=True)))
        sizes.append(min(zip(np.nan_to_num(ess), labels, strict=True)))
    (worst, slowest), (fewest, scarcest) = max(r_hats), min(sizes)
    if worst <= R_HAT and fewest >= ESS:
        return ""
    return (
        f"the largest R-hat is {worst:.3f} ({slowest}; it should be at most {R_HAT}) and the "
        f"smallest bulk ESS is {fewest:.0f} ({scarcest}; it should be at least {ESS})"
    )


def _advice(method: str) -> str:
    remedy = (
        "Try narrower priors, drop an effect that overlaps with another, or look for a covariate "
        "that predicts the outcome perfectly."
    )
    remedy = 'Try method="whitened".' if method == "gibbs" else remedy
    return f"That is the cap. {remedy} To run longer, or to inspect the chains, give draws=."
