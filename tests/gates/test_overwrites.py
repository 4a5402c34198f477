import numpy as np
import pandas as pd
import pytest

from reportgen.analysis.planning import plan
from reportgen.inputs.config import load_config
from reportgen.monitoring.gates.change import raised_alarms, row_hashes
from reportgen.monitoring.gates.overwrites import overwrites
from reportgen.monitoring.gates.values import ValueTests

X = np.random.default_rng(0).normal(size=1200)


def table(seed, family="poisson", slope=0.4):
    rng, eta = np.random.default_rng(seed), slope * X
    y = rng.poisson(np.exp(1 + eta)) if family == "poisson" else eta > rng.logistic(size=len(X))
    return pd.DataFrame({"y": 1 * y, "x": X, "f": np.array([*"abc"])[np.arange(len(X)) % 3]})


def blamed(before, now, family="poisson", **change):
    model = {"formula": "y ~ x + f", "family": family}
    config = load_config({"models": {"m": model}, "change": change})
    old, new = (row_hashes(plan(config, frame))[""]["m"] for frame in (before, now))
    overlap = new.hashes.overlap(old.fingerprint())
    tests = ValueTests(None, old.profile, new, overlap, None, config.change)
    return [alarm.subject for alarm in raised_alarms(list(tests.overwritten("y")), 0.05)]


@pytest.mark.parametrize(
    ("edit", "columns"),
    [
        (lambda t: t.assign(y=t.y.mask(t.index < 150, 0)), ["y"]),
        (lambda t: t.assign(y=t.y.mask(t.index % 8 == 0, 2 * t.y)), ["y"]),
        (lambda t: t.assign(y=t.y.mask(t.index < 700, 0)), ["y"]),
        (lambda t: t.assign(f=t.f.mask(t.index < 150, "a")), ["f"]),
        (lambda t: pd.concat([t.assign(x=t.x.mask(t.index < 90, 0)), t[:50]]), ["x"]),
        (lambda t: t.assign(y=t.y.mask(t.index < 5, 0)), []),
        (lambda t: t.assign(x=t.x * (1 + 1e-14)), []),
        (lambda t: t.sample(frac=1, random_state=0), []),
        (lambda t: t.sort_values("x"), []),
    ],
)
def test_rows_that_are_overwritten_in_place(edit, columns):
    assert blamed(table(1), edit(table(1))) == columns


def test_two_outcomes_and_a_column_that_may_change():
    before = table(1, "binomial")
    now = before.assign(y=before.y.mask(before.index < 150, 0))
    assert blamed(before, now, "binomial") == ["y"]
    assert blamed(before, now, "binomial", ignore=["y"]) == []


@pytest.mark.parametrize(("family", "slope"), [("poisson", 2), ("binomial", 0.4), ("binomial", 9)])
def test_fresh_responses_on_a_fixed_design_are_not_overwritten(family, slope):
    nights = [table(seed, family, slope) for seed in range(1, 5)]
    assert not any(blamed(nights[0], night, family) for night in nights[1:])


@pytest.mark.parametrize(("share", "most"), [(0.1, False), (0.49, False), (1, True)])
def test_most_rows_are_said_to_differ_only_where_they_do(share, most):
    config, before = (
        load_config({"models": {"m": {"formula": "y ~ x + f", "family": "poisson"}}}),
        table(1),
    )
    now = before.assign(x=before.x + (before.index < share * len(before)))
    old, new = (row_hashes(plan(config, frame))[""]["m"] for frame in (before, now))
    (edit,) = overwrites(old.profile.placement, new.cells)
    assert edit.is_of_most == most
