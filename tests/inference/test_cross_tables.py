from itertools import product

import numpy as np
import pandas as pd
import pytest

from reportgen.engine.fitting import fit_model
from reportgen.inference.cells import cell_units
from tests.support import estimated, study_of

CELLS = pd.DataFrame(list(product("ab", "pqr", range(4))), columns=["f", "g", "x"])
RNG = np.random.default_rng(0)
PEOPLE = RNG.poisson(20 * CELLS.f.map({"a": 1, "b": 4}) * (1 + CELLS.x))
DISHES = RNG.integers(40, 61, 24)
DISTRICTS = np.ceil(RNG.lognormal(5, 1, 24)).astype(int)
BROODS = RNG.poisson(CELLS.g.map({"p": 15, "q": 40, "r": 120}))


def table(n, **columns):
    rng = np.random.default_rng(1)
    return CELLS.assign(n=n, s=rng.binomial(n, rng.beta(8, 8, 24)), **columns)


@pytest.mark.parametrize(
    ("data", "units", "by_trials"),
    [
        (table(PEOPLE), None, True),
        (table(PEOPLE), "rows", False),
        (table(PEOPLE, plot=range(24)), None, False),
        (table(DISHES), None, False),
        (table(DISHES), "trials", True),
        (table(DISTRICTS), None, False),
        (table(DISTRICTS, gender=CELLS.f), None, True),
        (table(DISTRICTS, gender=CELLS.f, where=[f"w{k}" for k in range(24)]), None, False),
        (table(BROODS), None, False),
    ],
)
def test_which_tables_are_judged_by_their_trials(data, units, by_trials):
    model = {"formula": "cbind(s, n - s) ~ f + g + x", "family": "binomial"}
    study = study_of(data, {"m": model}, **({"design": {"units": units}} if units else {}))
    chosen = cell_units(fit_model(study.models["m"]), study.dataset.of("m"), study.config)
    assert (chosen is not None) == by_trials


def test_a_cross_table_has_the_robust_errors_of_its_people():
    cells = table(PEOPLE)
    people = cells.loc[cells.index.repeat(cells.n)]
    people = people.assign(y=(people.groupby(level=0).cumcount() < people.s).astype(int))
    short, long = (
        [row.robust.std_error for row in estimated(data, formula, "binomial").coefficients]
        for data, formula in [
            (cells, "cbind(s, n - s) ~ f + g + x"),
            (
                people[["y", *CELLS]].sample(frac=1, random_state=0, ignore_index=True),
                "y ~ f + g + x",
            ),
        ]
    )
    assert short == pytest.approx(long, rel=0.01)
