"""Times that are listed, written as text or packed into digits, and terms that are too wide."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from tests.support import fit, study_of

MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
STEPS = np.array([0, 1, 2, 5, 6, 9, 10, 11])


def series(labels):
    """Twelve possible times, of which four have no rows."""
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "g": np.repeat([f"s{k}" for k in range(6)], len(STEPS)),
            "t": np.tile(np.array(labels)[STEPS], 6),
            "y": rng.normal(size=(6, 12)).cumsum(axis=1)[:, STEPS].ravel(),
        }
    )


def steps_of(frame, term="ar1(t | g)", **reading):
    """Each row's time from the first, in the table's order."""
    models = {"m": {"formula": f"y ~ {term}", "family": "gaussian"}}
    model = study_of(frame, models, reading).models["m"]
    (process,) = model.designs["m"].processes
    times = pd.Series(process.positions[process.codes, 0], model.frame.index).sort_index()
    return (times - times.min()).tolist()[: len(STEPS)]


@pytest.mark.parametrize("term", ["ar1(t | g)", "ar1(t + 0 | g)", "ar1(factor(t) | g)"])
def test_listed_times_with_no_rows_keep_their_place(term):
    assert steps_of(series(MONTHS), term, levels={"t": MONTHS}) == STEPS.tolist()


def test_so_do_the_unused_levels_of_a_stored_factor():
    frame = series(MONTHS).astype({"t": pd.CategoricalDtype(MONTHS)})
    assert steps_of(frame) == STEPS.tolist()


@pytest.mark.parametrize("term", ["ar1(t | g)", "ou(t | g)"])
@pytest.mark.parametrize(
    "labels",
    [
        [f"W{k}" for k in range(1, 13)],
        [f"day {k}" for k in range(5, 17)],
        [f"Q{k % 4 + 1} {2020 + k // 4}" for k in range(12)],
        [f"{2023 + k // 12}M{k % 12 + 1}" for k in range(6, 18)],
    ],
)
def test_text_that_gives_its_time_is_read_so(labels, term):
    assert steps_of(series(labels), term) == STEPS.tolist()


@pytest.mark.parametrize("term", ["ar1(t | g)", "ar1(factor(t) + 0 | g)"])
def test_text_with_only_an_alphabetical_order_is_refused(term):
    with pytest.raises(reportgen.InputError, match=r'data\.levels.*\["Jan", "Feb", "Mar", "Jun"'):
        steps_of(series(MONTHS), term)


@pytest.mark.parametrize(
    ("times", "advice"),
    [
        ([*range(202307, 202313), *range(202401, 202407)], r"12 \* \(t %/% 100\)"),
        ([*range(202347, 202353), *range(202401, 202407)], r"52 \* \(t %/% 100\)"),
        ([10 * (2020 + k // 4) + k % 4 + 1 for k in range(12)], r"4 \* \(t %/% 10\)"),
        ([*range(20230126, 20230132), *range(20230201, 20230207)], "t: date"),
    ],
)
def test_digits_of_the_calendar_are_not_taken_for_a_count(times, advice):
    for term in ("ar1(t | g)", "ou(t | g)"):
        with pytest.raises(reportgen.InputError, match=advice):
            steps_of(series(times), term)
    models = {"m": {"formula": "y ~ 1", "family": "gaussian"}}
    with pytest.raises(reportgen.InputError, match=advice):
        study_of(series(times), models, checks={"temporal": {"time": "t", "by": "g"}})


def test_the_advice_for_packed_months_gives_their_steps():
    frame = series([*range(202307, 202313), *range(202401, 202407)])
    derived = {"months": "12 * (t %/% 100) + t %% 100"}
    assert steps_of(frame, "ar1(months | g)", derived=derived) == STEPS.tolist()
    assert steps_of(series(range(202301, 202313))) == STEPS.tolist()


@pytest.mark.parametrize(
    ("term", "a", "b"),
    [("(a | b)", 300, 300), ("cs(0 + a | b)", 300, 3), ("(a | b)", 15, 3), ("diag(a | b)", 30, 99)],
)
def test_a_grouping_before_the_bar_is_refused_by_name(term, a, b):
    rng, sizes = np.random.default_rng(0), {"a": a, "b": b}
    frame = {name: [f"{name}{k}" for k in rng.integers(sizes[name], size=900)] for name in sizes}
    with pytest.raises(reportgen.InputError, match=r"(?s)a \| b\) gives.*\(1 \| a\)"):
        fit(frame | {"y": rng.poisson(2, 900)}, f"y ~ {term}")
