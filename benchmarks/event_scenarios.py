"""Event times, detection limits and matched sets: sound designs, and hazards that cross."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from benchmarks.scenarios import Columns, Scenario
from reportgen.core.arrays import Array

ROWS = 150
# The logarithm of a time, about its linear predictor.
_ERRORS: dict[str, Callable[[Generator, int], Array]] = {
    "weibull": lambda rng, n: 0.7 * np.log(rng.exponential(size=n)),
    "exponential": lambda rng, n: np.log(rng.exponential(size=n)),
    "loglogistic": lambda rng, n: rng.logistic(0, 0.5, n),
    "lognormal": lambda rng, n: rng.normal(0, 0.8, n),
}
# The longest follow-up that censors about this share of the rows.
_FOLLOW_UP = {0.2: 5.5, 0.7: 0.9}


def _predictors(rng: Generator, rows: int = ROWS) -> tuple[Columns, Array]:
    x, z, arm = rng.normal(size=rows), rng.uniform(-1, 1, rows), np.arange(rows) % 2
    return {"x": x, "z": z, "arm": arm}, 0.4 * x - 0.3 * z + 0.4 * (arm - 0.5)


def times(
    rng: Generator,
    error: str = "weibull",
    censored: float = 0.2,
    *,
    dependent: bool = False,
    step: float = 0.0,
    rounding: Callable[[Array], Array] = np.ceil,
    cluster_sd: float = 0.0,
    cluster_size: int = 6,
    strata: int = 1,
    rows: int = ROWS,
) -> Columns:
    columns, eta = _predictors(rng, rows)
    g, stratum = np.arange(rows) // cluster_size, np.arange(rows) * strata // rows
    eta += rng.normal(0, cluster_sd, g.max() + 1)[g] + rng.normal(0, 0.4, strata)[stratum] * (
        strata > 1
    )
    time = np.exp(eta + _ERRORS[error](rng, rows))
    limit = rng.uniform(0, _FOLLOW_UP[censored], rows)
    if dependent:
        limit *= np.exp(-0.8 * columns["x"] + columns["arm"] - 0.5)
    seen = np.minimum(time, limit)
    seen = np.maximum(rounding(seen / step), 1) if step else seen
    return columns | {"time": seen, "status": 1 * (time <= limit), "g": g, "stratum": stratum}


def late_entry(rng: Generator) -> Columns:
    columns, eta = _predictors(rng, 4 * ROWS)
    time, start = np.exp(eta + _ERRORS["weibull"](rng, len(eta))), rng.uniform(0, 1, len(eta))
    limit, kept = start + rng.uniform(0, 3, len(eta)), np.flatnonzero(time > start)[:ROWS]
    columns |= {"start": start, "stop": np.minimum(time, limit), "status": 1 * (time <= limit)}
    return {name: values[kept] for name, values in columns.items()}


def periods(rng: Generator, rate: float, *, recurrent: bool = False, people: int = 70) -> Columns:
    """A row for each of a person's periods, over which `z` is constant."""
    rows = []
    for person in range(people):
        x, arm, end = rng.normal(), person % 2, rng.uniform(1, 6)
        start, z = 0.0, rng.normal()
        while start < end:
            period = int(start)
            hazard = rate * (1 + 0.2 * period) * np.exp(0.4 * x - 0.3 * z + 0.4 * (arm - 0.5))
            time, limit = start + rng.exponential(1 / hazard), min(period + 1, end)
            rows.append((person, x, z, arm, min(period, 3), start, min(time, limit), time <= limit))
            if time <= limit and not recurrent:
                break
            start, z = min(time, limit), z if time <= limit else rng.normal()
    names = "id", "x", "z", "arm", "period", "start", "stop", "status"
    return dict(zip(names, np.array(rows).T, strict=True))


def person_time(rng: Generator, rate: float) -> Columns:
    columns = periods(rng, rate)
    kept = columns["start"] < 4
    columns["years"] = columns["stop"] - columns["start"]
    return {name: values[kept] for name, values in columns.items()}


def detected(rng: Generator, limit: float, batches: float = 0.0, step: float = 0.0) -> Columns:
    """The limit differs between the arms by `batches`."""
    columns, eta = _predictors(rng)
    y, limits = eta + rng.normal(size=ROWS), limit + batches * (columns["arm"] - 0.5)
    recorded = np.round(y / step) * step if step else y
    return columns | {"y": np.maximum(recorded, limits), "seen": 1 * (y > limits)}


def inspected(rng: Generator, visits: int, gap: float, jitter: float = 0.0) -> Columns:
    """With `jitter`, each row has visits of its own, which are further apart in one arm."""
    columns, eta = _predictors(rng)
    time = np.exp(eta + _ERRORS["weibull"](rng, ROWS))
    gaps = gap * np.exp(jitter * (rng.normal(size=(visits, ROWS)) + columns["arm"] - 0.5))
    looks = np.vstack([np.full(ROWS, np.nan), gaps.cumsum(axis=0), np.full(ROWS, np.nan)])
    before, rows = np.sum(looks < time, axis=0), np.arange(ROWS)
    return columns | {"from": looks[before, rows], "to": looks[before + 1, rows]}


def matched(rng: Generator, size: int, cases: int) -> Columns:
    """Each set is sampled from a cohort of its own, in which the odds follow the predictors."""
    sets, cohort = ROWS // size, 100
    columns, eta = _predictors(rng, sets * cohort)
    shift = np.repeat(rng.normal(0, 0.5, sets), cohort)
    columns["x"] += shift
    case = (rng.random(len(eta)) < expit(1.5 * eta + shift)).reshape(sets, cohort)
    order = np.argsort(case + rng.random(case.shape), axis=-1) + cohort * np.arange(sets)[:, None]
    rows = np.hstack([order[:, : size - cases], order[:, -cases:]]).ravel()
    chosen = {name: values[rows] for name, values in columns.items()}
    return chosen | {"case": 1 * case.ravel()[rows], "set": rows // cohort}


def crossing(rng: Generator, shape: float, censored: float, rows: int = ROWS) -> Columns:
    """The arms' Weibull shapes differ by a factor of `shape`, so that their hazards cross."""
    columns, _ = _predictors(rng, rows)
    hazard = np.exp(0.4 * columns["x"] - 0.3 * columns["z"])
    time = (rng.exponential(size=rows) / hazard) ** (shape ** (0.5 - columns["arm"]))
    limit = rng.uniform(0, _FOLLOW_UP[censored], rows)
    return columns | {"time": np.minimum(time, limit), "status": 1 * (time <= limit)}


_TERMS = "~ x + z + arm"
_RIGHT, _SPLIT = f"Surv(time, status) {_TERMS}", f"Surv(start, stop, status) {_TERMS}"
_TOBIT = f'Surv(y, seen, type = "left") {_TERMS}'
_INTERVAL = f'Surv(from, to, type = "interval2") {_TERMS}'
_MATCHED, _FRAILTY = f"case {_TERMS} + strata(set)", f"{_RIGHT} + (1 | g)"
_PERSON_TIME = f"status {_TERMS} + factor(period) + offset(log(years))"


def _scenario(text: str, formula: str, family: str, draw: Callable, **settings: object) -> Scenario:
    return Scenario(text, partial(draw, **settings), formula, family)


def _timed(text: str, family: str, formula: str = _RIGHT, **settings: object) -> Scenario:
    error = family if family in _ERRORS else "weibull"
    return _scenario(text, formula, family, times, error=error, **settings)


EVENT_SCENARIOS = {
    "cox_20": _timed("20% censored", "cox"),
    "cox_70": _timed("70% censored", "cox", censored=0.7),
    "cox_ties": _timed("about 8 distinct times", "cox", step=0.5),
    "cox_dependent": _timed(
        "censoring follows two predictors", "cox", censored=0.7, dependent=True
    ),
    "cox_strata": _timed("30 strata of 5", "cox", f"{_RIGHT} + strata(stratum)", strata=30),
    "weibull_20": _timed("20% censored", "weibull"),
    "weibull_ties": _timed("times rounded up", "weibull", step=0.25),
    "exponential_70": _timed("70% censored", "exponential", censored=0.7),
    "loglogistic_dependent": _timed(
        "censoring follows two predictors", "loglogistic", dependent=True
    ),
    "lognormal_ties": _timed(
        "70% censored, rounded", "lognormal", censored=0.7, step=0.08, rounding=np.round
    ),
    "tobit_20": _scenario("20% below one limit", _TOBIT, "gaussian", detected, limit=-1),
    "tobit_70": _scenario("70% below one limit", _TOBIT, "gaussian", detected, limit=0.6),
    "tobit_batches": _scenario(
        "a limit for each arm", _TOBIT, "gaussian", detected, limit=0, batches=1
    ),
    "tobit_ties": _scenario(
        "rounded to half an SD", _TOBIT, "gaussian", detected, limit=-0.75, step=0.5
    ),
    "interval_20": _scenario(
        "6 common visits", _INTERVAL, "weibull", inspected, visits=6, gap=0.27
    ),
    "interval_70": _scenario(
        "3 common visits", _INTERVAL, "weibull", inspected, visits=3, gap=0.15
    ),
    "interval_own": _scenario(
        "visits of each row's own", _INTERVAL, "weibull", inspected, visits=5, gap=0.3, jitter=0.5
    ),
    "interval_once": _scenario(
        "one visit each", _INTERVAL, "weibull", inspected, visits=1, gap=0.8, jitter=0.5
    ),
    "start_stop_20": _scenario("20% of people censored", _SPLIT, "cox", periods, rate=0.45),
    "start_stop_70": _scenario("70% of people censored", _SPLIT, "cox", periods, rate=0.08),
    "start_stop_recurrent": _scenario(
        "recurrent events", _SPLIT, "cox", periods, rate=0.3, recurrent=True, people=35
    ),
    "start_stop_late": _scenario("late entry", _SPLIT, "weibull", late_entry),
    "matched_pairs": _scenario(
        "75 pairs", _MATCHED, "conditional_logistic", matched, size=2, cases=1
    ),
    "matched_fives": _scenario(
        "30 sets of 5", _MATCHED, "conditional_logistic", matched, size=5, cases=1
    ),
    "matched_tens": _scenario(
        "15 sets, with 3 cases in 10", _MATCHED, "conditional_logistic", matched, size=10, cases=3
    ),
    "frailty_cox": _timed("25 clusters, 20% censored", "cox", _FRAILTY, cluster_sd=0.4),
    "frailty_cox_ties": _timed(
        "70% censored, with ties", "cox", _FRAILTY, cluster_sd=0.4, censored=0.7, step=0.15
    ),
    "frailty_pairs": _timed(
        "400 pairs, 70% censored",
        "cox",
        _FRAILTY,
        censored=0.7,
        cluster_sd=0.7,
        cluster_size=2,
        rows=800,
    ),
    "frailty_weibull": _timed(
        "censoring follows two predictors", "weibull", _FRAILTY, cluster_sd=0.4, dependent=True
    ),
    "person_time_20": _scenario(
        "20% of people censored", _PERSON_TIME, "poisson", person_time, rate=0.45
    ),
    "person_time_70": _scenario(
        "70% of people censored", _PERSON_TIME, "poisson", person_time, rate=0.09
    ),
}

CROSSING_HAZARDS = {
    f"crossing_{name}": Scenario(
        f"shapes differ by {shape:g} times, {censored:.0%} censored",
        partial(crossing, shape=shape, censored=censored),
        _RIGHT,
        "cox",
        matching="proportional_hazards",
    )
    for name, shape, censored in [("slight", 1.4, 0.2), ("20", 1.7, 0.2), ("70", 2.0, 0.7)]
}
