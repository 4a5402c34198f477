"""What a table of event times may hold, and the message for what it may not."""

import numpy as np
import pandas as pd
import pytest

from reportgen.core.errors import InputError
from reportgen.inputs.config import load_config
from reportgen.inputs.data.loading import load_groups
from tests.support import study_of

TABLE = {
    "start": [0, 0, 1, 0, 2, 0, 0, 1],
    "time": [5, 8, 3, 9, 4, 7, 2, 6],
    "status": [1, 0, 1, 1, 0, 1, 1, 0],
    "x": [1, 2, 3, 4, 5, 6, 7, 8],
}
EVENTS = np.array(TABLE["status"], dtype=bool)


def limits(tmp_path, left="Surv(time, status)", family="cox", keys=None, **columns):
    pd.DataFrame(TABLE | columns).to_csv(path := tmp_path / "times.csv", index=False)
    model = {"formula": f"{left} ~ x", "family": family, **(keys or {})}
    model = study_of(path, {"m": model}).models["m"]
    order, censoring = np.argsort(model.frame.index), model.response.censoring
    return censoring.lower[order], censoring.upper[order]


@pytest.mark.parametrize(
    ("left", "family", "columns", "said"),
    [
        ("Surv(time, status)", "cox", {"time": [5, -8, 3, 9, 4, 7, 2, 6]}, "line 3.*negative"),
        ("Surv(time, status)", "weibull", {"time": [5, 8, 0, 9, 4, 7, 2, 6]}, "line 4.*half a day"),
        ("Surv(start, time, status)", "cox", {"start": [0] * 7 + [6]}, "line 9.*not after start"),
        ("Surv(start, time, status)", "cox", {"start": [0] * 7 + [7]}, "line 9.*not after start"),
        ("Surv(time, status)", "cox", {"status": [1, 0, 1, 2, 0, 1, 1, 0]}, "line 5.*Competing"),
        ("Surv(time, status)", "cox", {"status": [0] * 8}, "no events"),
        ("Surv(time, status)", "cox", {"time": [5, "Inf"] * 4}, "lines 3.*infinite"),
        ("Surv(time, status)", "cox", {"status": ["no", "yes"] * 4}, 'status == "yes"'),
        ("Surv(time, status)", "cox", {"time": ["2020-01-31"] * 8}, "date"),
        ('Surv(time, end, type = "interval2")', "weibull", {}, "lines 2, 3.*end is below time"),
    ],
)
def test_bad_input_names_its_rows(tmp_path, left, family, columns, said):
    with pytest.raises(InputError, match="(?s)" + said):
        limits(tmp_path, left, family, **{"end": TABLE["x"], **columns})


@pytest.mark.parametrize("codes", [(0, 1), (1, 2), ("FALSE", "TRUE")])
def test_ways_to_write_a_status(tmp_path, codes):
    lower, upper = limits(tmp_path, status=[codes[each] for each in TABLE["status"]])
    assert list(lower == upper) == list(EVENTS)


@pytest.mark.parametrize(
    ("status", "outcome"),
    [
        ([1, 1, 1, 1, 0, 1, 0, 1], 4),
        ([1, 1, 1, 1, 1, 1, 1, 1], 4),
        ([1, 1, 1, 1, 2, 1, 2, 1], "it has no events"),
        ([1, 2, 2, 2, 2, 1, 2, 1], 3),
        ([1, 2, 2, 2, 0, 1, 2, 9], "unclear what 1 means"),
        ([1, 0, 0, 1, 2, 1, 2, 0], 2),
    ],
)
def test_a_status_keeps_its_meaning_under_a_filter(tmp_path, status, outcome):
    keys = {"filter": "x <= 4"}
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            limits(tmp_path, keys=keys, status=status)
    else:
        assert np.isfinite(limits(tmp_path, keys=keys, status=status)[1]).sum() == outcome


def test_a_group_of_censored_rows_is_not_taken_for_events():
    frame = pd.DataFrame(TABLE).assign(status=[1, 1, 1, 1, 2, 1, 2, 2], site=list("aaaabbbb"))
    model = {"formula": "Surv(time, status) ~ x", "family": "cox"}
    groups = load_groups(load_config({"models": {"m": model}, "by": "site"}), frame)
    assert "no events" in str(groups["a"])
    assert len(groups["b"].frame) == 4


def test_an_open_end_may_be_blank_or_infinite(tmp_path):
    left, starts = 'Surv(start, time, type = "interval2")', [1, 2, 1, 3, 2, 1]
    blank, infinite = (
        limits(tmp_path, left, "weibull", start=[low, 2, *starts], time=[5, high, *range(4, 10)])
        for low, high in (("", "NA"), ("-Inf", "Inf"))
    )
    np.testing.assert_array_equal(blank, infinite)
    assert (blank[0][0], blank[1][1]) == (-np.inf, np.inf)


def test_times_from_dates_and_durations(tmp_path):
    days = pd.to_timedelta(TABLE["time"], "D")
    dates = {"entered": ["2020-02-25"] * 8, "ended": pd.Timestamp("2020-02-25") + days}
    assert list(limits(tmp_path, "Surv(ended - entered, status)", **dates)[0]) == TABLE["time"]
    assert list(limits(tmp_path, time=[f"{k}:00:00" for k in TABLE["time"]])[0]) == TABLE["time"]


def test_weights_are_refused_for_event_times(tmp_path):
    with pytest.raises(InputError, match="frequencies"):
        limits(tmp_path, keys={"weights": "x"})
