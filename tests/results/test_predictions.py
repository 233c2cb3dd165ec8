"""Summaries, risks and predictions against plain arithmetic on the draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tractable as tr
from tests.models.dense import AREAS, Recipe, Term, distribution, grid
from tests.sampling.exact import assert_distributed_as

ROWS = grid(3, area=AREAS, period=range(3))
TERMS = [Term("Leroux", sigma=stats.halfnorm(), rho=0.7, by="period"), Term("IID", "n", sigma=0.4)]
RECIPE = Recipe("poisson", ROWS, TERMS, missing=(4,))
TABLE = RECIPE.simulate(np.random.default_rng(1))[2]


@pytest.fixture(scope="module")
def fit():
    return RECIPE.fit(TABLE)


@pytest.fixture(scope="module")
def rates(fit):
    return pd.DataFrame(np.exp(RECIPE.unpack(fit)[1] @ RECIPE.design.T))


def assert_summarizes(table, draws, level=0.95):
    ends = draws.quantile([(1 - level) / 2, (1 + level) / 2]).to_numpy()
    expected = np.column_stack([draws.mean(), draws.std(), *ends])
    np.testing.assert_allclose(table[["mean", "sd", "lower", "upper"]], expected)


def test_summary(fit):
    summary, coef = fit.summary(0.8), fit.draws("coef")
    assert list(summary.index) == ["Intercept", "x", "leroux_sigma", "leroux_rho", "iid_sigma"]
    assert_summarizes(summary[:3], coef.join(fit.draws("leroux_sigma")), 0.8)
    above = (coef > 0).mean()
    np.testing.assert_allclose(summary["bayes_p"][:2], np.maximum(above, 1 - above))
    assert summary[3:][["bayes_p", "ess", "mcse", "r_hat"]].isna().all(axis=None)


@pytest.mark.parametrize("by", ["area", "period", ["period", "area"]])
def test_risks_are_averaged_by_exposure_within_each_draw(fit, rates, by):
    totals = ROWS.join(rates.T.mul(ROWS["n"], axis=0)).groupby(by)[["n", *rates.index]].sum()
    expected = totals.drop(columns="n").div(totals["n"], axis=0).T
    assert list(fit.risk(by).index) == list(expected.columns)
    assert_summarizes(fit.risk(by), expected)
    np.testing.assert_allclose(fit.risk_draws(by), expected)
    np.testing.assert_allclose(fit.exceedance(1.2, by), (expected > 1.2).mean())


def test_every_row_is_predicted_even_without_an_outcome(fit, rates):
    assert_summarizes(fit.predict(), rates * ROWS["n"])


def test_new_rows_are_matched_by_id_and_period(fit, rates):
    new = ROWS.sample(7, random_state=1)
    expected = (rates[new.index] * new["n"]).mul(np.exp(2 * fit.draws("coef")["x"]), axis=0)
    found = fit.predict(new.assign(x=new["x"] + 2))
    assert found.index.equals(new.index)
    assert_summarizes(found, expected)


def test_rows_that_share_a_new_level_share_a_fresh_effect(fit, rates):
    new = ROWS.head(3).assign(n=[100, 100, 200])
    fitted = fit.draws("iid")[ROWS["n"].head(3).astype(str)].to_numpy()
    fresh = np.log(fit.risk_draws("period", new).to_numpy() / rates[[0, 1, 2]]) + fitted
    np.testing.assert_allclose(fresh[0], fresh[1], atol=1e-9)
    assert_distributed_as(fresh[2] - fresh[0], stats.norm(0, 0.4 * np.sqrt(2)).cdf)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"area": "Z"}, "'Z'"), ({"period": 9}, "'period' was not fitted"), ({"x": np.nan}, "'x'")],
)
def test_new_rows_that_cannot_be_predicted(fit, change, message):
    with pytest.raises(tr.InputError, match=message):
        fit.predict(ROWS.head(2).assign(**change))


def test_the_column_with_the_new_value_is_the_one_named():
    recipe = Recipe("poisson", ROWS, [Term("RandomWalk", "period", by="area")])
    with pytest.raises(tr.InputError, match="'period' was not fitted"):
        recipe.fit(TABLE, method="prior", draws=4).predict(ROWS.assign(period=9))


@pytest.mark.parametrize(
    "family", ["bernoulli", "binomial", "poisson", "negative_binomial", "gaussian"]
)
def test_simulated_outcomes_follow_the_family_given_each_draw(family):
    k = stats.gamma(3, scale=0.5) if family in ("negative_binomial", "gaussian") else None
    recipe = Recipe(family, ROWS, [Term("IID", sigma=0.5)], k)
    found = recipe.fit(ROWS.assign(y=np.nan), method="prior", chains=2, draws=200)
    theta, x = recipe.unpack(found)
    k = theta.get("nb_size", theta.get("noise_sigma"))
    law, parameters = distribution(family, ROWS["n"].to_numpy(), x @ recipe.design.T, k)
    y = found.simulate(draws=400, seed=1).to_numpy()
    below, up_to = (law.cdf(v, *parameters) for v in (y - (family != "gaussian"), y))
    assert_distributed_as(np.random.default_rng(2).uniform(below, up_to), stats.uniform.cdf)


@pytest.mark.parametrize("fresh", [True, "leroux"])
def test_fresh_effects_come_from_the_prior_given_each_draw(fresh):
    """With next to no noise, a simulated outcome is its linear predictor."""
    recipe = Recipe("gaussian", ROWS, TERMS, 1e-9)
    found = recipe.fit(ROWS.assign(y=np.nan), method="prior", chains=1, draws=1000)
    theta, x = recipe.unpack(found)
    renewed = slice(2, None if fresh is True else -3)
    x[:, renewed], design = 0, recipe.design[:, renewed]
    residuals = found.simulate(fresh=fresh, seed=2).to_numpy() - x @ recipe.design.T
    distances = []
    for sigma, residual in zip(theta["leroux_sigma"][:, 0], residuals, strict=True):
        prior = recipe.latent_prior({"leroux_sigma": sigma, "leroux_rho": 0.7, "iid_sigma": 0.4})[1]
        distances += [
            residual @ np.linalg.solve(design @ prior[renewed, renewed] @ design.T, residual)
        ]
    assert_distributed_as(distances, stats.chi2(len(ROWS)).cdf)
    assert not np.allclose(found.simulate(fresh=fresh, seed=2), found.simulate(seed=2), atol=0.1)


def test_bad_requests(fit):
    for request, message in [
        (lambda: fit.draws("beta"), "Choose from 'coef'"),
        (lambda: fit.summary(95), "level must lie between 0 and 1.* write 0.95"),
        (lambda: fit.risk("county"), "no column 'county'"),
        (lambda: fit.exceedance(np.nan), "finite"),
        (lambda: fit.simulate(fresh="icar"), "No effect is named 'icar'"),
        (lambda: fit.simulate(draws=10**9), "fewer draws"),
    ]:
        with pytest.raises(tr.InputError, match=message):
            request()
