"""Replicates are censored, tied and matched as the data were, and follow the fitted model."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import event_scenarios as designs
from reportgen.checks.replication.events.samplers import PersonTime, Uncensored
from reportgen.checks.replication.sources import Conditional, Refit
from reportgen.checks.replication.streams import Purpose
from reportgen.checks.statistics.product_limit import turnbull
from reportgen.engine.families.responses import Responses
from tests.support import fit

RIGHT, SPLIT = "Surv(time, status) ~ x + arm", "Surv(start, stop, status) ~ x + arm"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def drawn(data, formula, family, count=200):
    fitted = fit(data, formula, family)
    return fitted, Refit(fitted, count, 1).draw(np.arange(1, count + 1), Purpose.REPLICATE, True)[0]


@pytest.mark.parametrize("family", ["cox", "weibull", "gamma"])
def test_censoring_follows_its_predictors_and_a_censored_row_keeps_its_limit(rng, family):
    data = designs.times(rng, censored=0.7, dependent=True)
    fitted, replicates = drawn(data, RIGHT, family)
    observed, high = fitted.responses, fitted.model.frame.x.to_numpy() > 0
    censored = ~observed.exact[0]
    kept = np.where(replicates.exact, observed.values, replicates.values)
    assert (kept == observed.values)[:, censored].all()
    assert (replicates.values <= observed.values)[:, censored].all()
    assert (kept >= observed.values).all()  # an event's limit lies beyond it
    for rows in high, ~high:
        expected = observed.exact[:, rows].mean()
        assert replicates.exact[:, rows].mean() == pytest.approx(expected, abs=0.05)


def test_cox_times_are_tied_only_if_the_data_are(rng):
    fitted, tied = drawn(designs.times(rng, step=0.5), RIGHT, "cox")
    assert {*tied.values[tied.values % 1 == 0]} <= {*fitted.responses.values[0]}
    for time in 1, 2, 3:
        expected = np.sum(fitted.responses.upper == time)
        assert np.sum(tied.upper == time) / len(tied) == pytest.approx(expected, rel=0.08)
    untied = drawn(designs.times(rng), RIGHT, "cox")[1]
    for times, events in zip(untied.values, untied.exact, strict=True):
        assert len({*times[events]}) == events.sum()


def test_the_first_of_a_pair_to_fail_follows_the_hazard_ratio(rng):
    arm = np.arange(80) % 2
    data = {"time": rng.exponential(np.exp(-arm)), "arm": arm, "pair": np.arange(80) // 2}
    fitted, replicates = drawn(data, "Surv(time) ~ arm + strata(pair)", "cox")
    rows = np.argsort(fitted.model.source_rows)
    wins = [np.diff(r.values[:, rows])[:, ::2] < 0 for r in (fitted.responses, replicates)]
    assert replicates.exact.all()
    assert wins[1].mean() == pytest.approx(wins[0].mean(), abs=0.02)


@pytest.mark.parametrize("family", ["cox", "weibull"])
def test_no_event_comes_before_a_late_entry(rng, family):
    fitted, replicates = drawn(designs.late_entry(rng), SPLIT, family)
    assert (replicates.values > fitted.responses.entry).all()
    assert replicates.exact.mean() == pytest.approx(fitted.responses.exact.mean(), abs=0.03)


def test_a_batchs_detection_limit_applies_to_all_its_rows(rng):
    data = designs.detected(rng, limit=0, batches=1)
    fitted, replicates = drawn(data, 'Surv(y, seen, type = "left") ~ x + arm', "gaussian")
    limits, (mu, sd, *_) = fitted.model.frame.arm.to_numpy() - 0.5, fitted.row_parameters
    assert np.array_equal(replicates.values > limits, replicates.exact)
    assert (replicates.values >= limits).all()
    assert replicates.exact.mean() == pytest.approx(stats.norm.sf(limits, mu, sd).mean(), abs=0.01)


@pytest.mark.parametrize("status", ["y > 0", "seen"])
def test_a_value_that_rounds_to_its_limit_is_censored_only_if_the_datas_are(rng, status):
    data = designs.detected(rng, limit=0, step=0.5)
    replicates = drawn(data, f'Surv(y, {status}, type = "left") ~ x', "gaussian")[1]
    assert replicates.values[replicates.exact].min() == (0 if status == "seen" else 0.5)


def test_a_range_that_cannot_be_measured_stays_so(rng):
    y = rng.lognormal(size=200)
    low = np.select([y < 0.5, y < 1], [np.nan, 0.5], y)
    data = {"low": low, "high": np.select([y < 0.5, y < 1], [0.5, 1], y)}
    replicates = drawn(data, 'Surv(low, high, type = "interval2") ~ 1', "lognormal")[1]
    hidden = ~replicates.exact
    ends = {*zip(replicates.lower[hidden], replicates.upper[hidden], strict=True)}
    assert ends == {(-np.inf, 0.5), (0.5, 1)}
    assert replicates.values[~hidden].min() > 1


@pytest.mark.parametrize(("visits", "jitter"), [(4, 0), (1, 0.5), (5, 0.5)])
def test_inspections_keep_their_schedule(rng, visits, jitter):
    data = designs.inspected(rng, visits, gap=0.3, jitter=jitter)
    fitted, replicates = drawn(data, 'Surv(from, to, type = "interval2") ~ x + arm', "weibull")
    widths = replicates.upper - replicates.lower
    if visits == 1:
        assert (replicates.values == fitted.responses.values).all()
    elif not jitter:
        assert widths[np.isfinite(widths)] == pytest.approx(0.3)
    else:
        expected = np.nanmean(data["to"] - data["from"])
        assert widths[np.isfinite(widths)].mean() == pytest.approx(expected, rel=0.2)
    assert (widths > 0).all()


def test_times_that_were_rounded_up_are_drawn_so(rng):
    data = {"time": np.ceil(3 * rng.weibull(1.5, 3000))}
    replicates = drawn(data, "Surv(time) ~ 1", "weibull", 20)[1]
    shares = np.bincount(replicates.values.astype(int).ravel())[1:5] / replicates.values.size
    assert shares == pytest.approx(
        np.diff(stats.weibull_min.cdf(range(5), 1.5, scale=3)), abs=0.015
    )


def test_a_set_keeps_its_cases_and_draws_them_by_their_odds(rng):
    fitted, replicates = drawn(
        designs.matched(rng, 5, 2), "case ~ x + strata(set)", "conditional_logistic", 1000
    )
    sets = fitted.model.frame.set.to_numpy()
    assert (replicates.values @ (sets[:, None] == np.unique(sets)) == 2).all()
    pairs = np.array([*combinations(np.flatnonzero(sets == 0), 2)])
    odds = np.exp(fitted.predictors.m[0, pairs].sum(axis=-1))
    shares = replicates.values[:, pairs].prod(axis=-1).mean(axis=0)
    assert shares == pytest.approx(odds / odds.sum(), abs=0.04)


def test_person_time_is_redrawn_only_where_events_end_it(rng):
    data, formula = pd.DataFrame(designs.person_time(rng, 0.45)), "status ~ x + offset(log(years))"
    source = Refit(fit(data, formula), 1, 1)
    assert isinstance(source.sampler, PersonTime)
    batch, frame = source.replicates(np.array([1])), source.fitted.model.frame
    shares = batch.responses.weights[0]
    anew = fit(frame.assign(status=batch.y[0], years=frame.years * shares), formula)
    expected = anew.row_parameters.mu[0]
    assert np.sort(batch.mean[0]) == pytest.approx(np.sort(expected), rel=0.01)

    years = rng.uniform(0.1, 1, 500)
    fixed = {"status": 1 * (rng.random(500) < years / 10), "x": rng.random(500), "years": years}
    assert isinstance(Refit(fit(fixed, formula), 1, 1).sampler, Uncensored)


def test_turnbulls_estimate_of_single_inspections_is_the_share_without_the_event():
    looks, came = np.repeat([1.0, 2, 3], 10), np.tile(np.arange(10), 3) < np.repeat([2, 5, 6], 10)
    lower, upper = np.where(came, -np.inf, looks), np.where(came, looks, np.inf)
    curve = turnbull(Responses(looks[None], None, lower[None], upper[None]), np.array([1.0, 2, 3]))
    assert curve[0] == pytest.approx([0.8, 0.5, 0.4], abs=0.005)


def test_new_pairs_have_as_many_events_as_the_data(rng):
    data = designs.times(rng, censored=0.7, cluster_sd=1.0, cluster_size=2, rows=800)
    fitted, replicates = drawn(data, f"{RIGHT} + (1 | g)", "cox")
    assert replicates.exact.mean() == pytest.approx(data["status"].mean(), rel=0.03)
    held = Conditional(fitted, 200, 1).draw(np.arange(1, 201), Purpose.CONDITIONAL, False)[0]
    assert held.exact.mean() == pytest.approx(data["status"].mean(), rel=0.05)
