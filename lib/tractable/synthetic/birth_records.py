"""Two years of birth records like those of Kurth's thesis, which are the NCHS natality files.

The truth is a logistic model with interactions, so it is not a tree. Main effects are solved to
give the margins of the real 2021 counts. The other coefficients are set near those of regressions
on those counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq, least_squares
from scipy.special import expit, softmax

from ..errors import require_count
from ..literature import published

LOW_GRAMS = 2500
GRAMS = np.arange(227, 6001)
OUNCE = 28.3495
MAX_SIZE = 50_000_000

# Interactions in the log of each profile's share of births.
ASSOCIATIONS = {
    "married * black": -1.35,
    "married * over33": 0.8,
    "married * high_school": -0.85,
    "married * full_prenatal": 0.75,
    "married * smoker": -1.65,
    "black * over33": -0.1,
    "black * high_school": 0.2,
    "black * full_prenatal": -0.15,
    "black * smoker": -0.85,
    "over33 * high_school": -0.7,
    "over33 * smoker": 0.2,
    "high_school * smoker": 0.15,
    "full_prenatal * smoker": -0.3,
    "married * black * over33": 0.4,
    "married * black * full_prenatal": -0.4,
    "married * black * smoker": 0.35,
    "married * high_school * full_prenatal": -0.4,
    "married * high_school * smoker": 0.8,
    "black * over33 * smoker": 0.25,
}
# Interactions in the log odds of low weight.
INTERACTIONS = {
    "boy * black": -0.05,
    "boy * smoker": -0.06,
    "married * black": -0.1,
    "married * over33": -0.07,
    "married * high_school": 0.07,
    "married * full_prenatal": 0.07,
    "married * smoker": 0.07,
    "black * full_prenatal": 0.14,
    "over33 * high_school": 0.06,
    "over33 * full_prenatal": -0.06,
    "over33 * smoker": 0.19,
    "high_school * smoker": -0.09,
    "full_prenatal * smoker": -0.17,
}
# Among low weights, the log density gains this much for each kilogram less.
LIGHTNESS = {
    "boy": 0.16,
    "married": -0.05,
    "black": 0.16,
    "over33": 0.10,
    "full_prenatal": -0.12,
    "smoker": -0.06,
    "black * boy": -0.04,
    "black * over33": 0.10,
    "black * full_prenatal": 0.12,
}


@dataclass(frozen=True)
class BirthTruth:
    """The distribution of the current year's births.

    Attributes:
        predictors: The 128 profiles, numbered from 1 with the first predictor varying fastest.
        share: Each profile's share of births.
        grams: For each profile, the probability of each recorded weight.
    """

    predictors: pd.DataFrame
    share: pd.Series
    grams: pd.DataFrame

    @property
    def risk(self) -> pd.Series:
        """Each profile's probability of a weight of at most 2,500 g."""
        return self.grams.loc[:, :LOW_GRAMS].sum(axis=1).rename("risk")

    def probabilities(self, cuts: Sequence[float] | np.ndarray) -> pd.DataFrame:
        """Each profile's probability of each weight category, closed on the right."""
        at_most = self.grams.to_numpy() @ (GRAMS[:, None] <= np.asarray(cuts))
        return pd.DataFrame(np.diff(at_most, prepend=0, append=1).clip(min=0), self.grams.index)


@dataclass(frozen=True)
class Births:
    """Two years of records, each with seven binary predictors and a weight in ``grams``."""

    previous: pd.DataFrame
    current: pd.DataFrame
    truth: BirthTruth


def births(seed: int | None = None, *, size: int = 3_248_809) -> Births:
    """Simulate two years of births. Low weight is a little rarer in the earlier one.

    Args:
        seed: Decides the records. The truth is the same for every seed.
        size: The number of births in each year, up to 50 million.
    """
    require_count(size, "size", 1, MAX_SIZE)
    margins, categories = published("births_margins"), published("births_categories")
    bits = (np.arange(2 ** len(margins))[:, None] >> np.arange(len(margins))) & 1
    index = pd.RangeIndex(1, len(bits) + 1, name="profile")
    predictors = pd.DataFrame(bits, index, list(margins.index), dtype=np.int8)

    share = _shares(predictors, margins["percent_of_births"].to_numpy() / 100)
    log_odds = _log_odds(predictors, share, margins)
    earlier_rate = categories["prior_percent"].iloc[:-1].sum() / 100
    shift = brentq(lambda s: share @ expit(log_odds + s) - earlier_rate, -1, 1)
    low = _low_weights(predictors, share * expit(log_odds + shift), categories.iloc[:-1])
    normal = _heaping() * (GRAMS > LOW_GRAMS) * np.exp(-0.5 * ((GRAMS - 3340) / 470) ** 2)
    previous, current = (
        risk[:, None] * low + (1 - risk[:, None]) * normal / normal.sum()
        for risk in (expit(log_odds + shift), expit(log_odds))
    )

    rng = np.random.default_rng(seed)
    return Births(
        _draw_records(predictors, share[:, None] * previous, size, rng),
        _draw_records(predictors, share[:, None] * current, size, rng),
        BirthTruth(
            predictors, pd.Series(share, index, name="share"), pd.DataFrame(current, index, GRAMS)
        ),
    )


def _sum_of(terms: dict[str, float], predictors: pd.DataFrame) -> np.ndarray:
    products = [predictors[term.split(" * ")].prod(axis=1) for term in terms]
    return np.array(list(terms.values())) @ np.array(products)


def _shares(predictors: pd.DataFrame, targets: np.ndarray) -> np.ndarray:
    """A log-linear distribution over profiles with the target share of each predictor."""
    x, fixed = predictors.to_numpy(dtype=float), _sum_of(ASSOCIATIONS, predictors)
    main = least_squares(lambda b: softmax(fixed + x @ b) @ x - targets, np.zeros(len(targets))).x
    return softmax(fixed + x @ main)


def _log_odds(predictors: pd.DataFrame, share: np.ndarray, margins: pd.DataFrame) -> np.ndarray:
    """Log odds of low weight that give the target rates with and without each predictor."""
    x, fixed = predictors.to_numpy(dtype=float), _sum_of(INTERACTIONS, predictors)
    groups = share[:, None] * np.hstack([x, 1 - x])
    targets = np.concatenate([margins["low_percent_with"], margins["low_percent_without"]])

    def misses(b: np.ndarray) -> np.ndarray:
        return 100 * expit(b[0] + fixed + x @ b[1:]) @ groups / groups.sum(axis=0) - targets

    b = least_squares(misses, np.zeros(x.shape[1] + 1)).x
    return b[0] + fixed + x @ b[1:]


def _heaping() -> np.ndarray:
    """How often each weight is written down: mostly to the ounce or to 10 g, which makes ties."""
    in_ounces = np.round(np.round(GRAMS / OUNCE) * OUNCE) == GRAMS
    return 0.4 * OUNCE * in_ounces + 0.5 * 10 * (GRAMS % 10 == 0) + 0.1


def _low_weights(
    predictors: pd.DataFrame, low_births: np.ndarray, bins: pd.DataFrame
) -> np.ndarray:
    """Each profile's distribution of low weights, mixing to the published share of each bin."""
    grams = GRAMS[GRAMS <= LOW_GRAMS]
    lower, upper, percent = bins.to_numpy().T
    which_bin = np.searchsorted(upper, grams)
    log_density = np.interp(grams, (lower + upper) / 2, np.log(percent / (upper - lower)))
    log_density += np.log(_heaping()[: len(grams)])
    tilt = -np.outer(_sum_of(LIGHTNESS, predictors), grams / 1000)
    for _ in range(5):  # proportional fitting
        mixed = np.bincount(which_bin, low_births @ softmax(log_density + tilt, axis=1))
        log_density += np.log(percent / mixed)[which_bin]
    return np.pad(softmax(log_density + tilt, axis=1), [(0, 0), (0, len(GRAMS) - len(grams))])


def _draw_records(
    predictors: pd.DataFrame, joint: np.ndarray, size: int, rng: np.random.Generator
) -> pd.DataFrame:
    cells = np.repeat(np.arange(joint.size, dtype=np.int32), rng.multinomial(size, joint.ravel()))
    rng.shuffle(cells)
    profile, weight = np.divmod(cells, len(GRAMS))
    columns = {name: column.to_numpy()[profile] for name, column in predictors.items()}
    return pd.DataFrame({**columns, "grams": GRAMS.astype(np.int16)[weight]})
