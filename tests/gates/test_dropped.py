"""Every route by which a row is lost, in a fresh file, a growing one and a sliding window."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from reportgen.analysis.planning import carry_out, plan
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import Progress
from reportgen.core.results.check_ids import CHECK_IDS
from reportgen.inputs.config import load_config
from reportgen.inputs.config.change_spec import ChangeSpec
from reportgen.monitoring.gates.alarms import LOSSES, Alarm
from reportgen.monitoring.gates.change import find_changes, row_hashes
from reportgen.monitoring.gates.dropped import Lost, loss_test
from reportgen.monitoring.gates.fingerprint import Overlap
from reportgen.report.output.alarms import ChangeSummary
from reportgen.report.output.migrations import as_stored
from reportgen.report.render.sentences import sentences
from tests.gates.test_counted import baseline

ROWS, NEW = 600, 60
UNCHECKED = {name: False for name in CHECK_IDS if name != "uniformity"}
MODEL = {"formula": "y ~ x + z + f", "family": "gaussian"}
FROZEN = {
    "coefficients": {"(Intercept)": 0, "x": 1, "z": 0, "fb": 0},
    "parameters": {"sd": 1},
    "levels": {"f": ["a", "b"]},
}
# The settings of the config, and those of its model.
SETUPS = {
    "plain": ({}, {}),
    "filter": ({"data": {"filter": "age >= 18"}}, {}),
    "model filter": ({}, {"filter": "age >= 18"}),
    "by": ({"by": "region"}, {}),
    "by, filter": ({"by": "region", "data": {"filter": "age >= 18"}}, {}),
    "by, model filter": ({"by": "region"}, {"filter": "age >= 18"}),
    "weights": ({}, {"weights": "w"}),
    "frequencies": ({}, {"frequencies": "w"}),
    "frozen": ({}, FROZEN),
    "derived": ({"data": {"derived": {"d": "ifelse(w > 0, z, NA)"}}}, {"formula": "y ~ x + d"}),
    "ignored": ({"data": {"filter": "age >= 18"}, "change": {"ignore": ["age"]}}, {}),
    "period": ({}, {"filter": "year < 2020"}),
    "rare": ({"data": {"filter": "age >= 64"}}, {"formula": "y ~ x"}),
}


def people(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, rows))
    columns = {"x": x, "z": z, "y": x + noise, "w": 1.0, "year": 2019}
    columns |= {"f": rng.choice(["a", "b"], rows), "region": rng.choice(["e", "n"], rows)}
    return pd.DataFrame(columns | {"age": rng.integers(12, 70, rows).astype(float)})


def night(setup, table):
    options, model = SETUPS[setup]
    settings = {"models": {"m": MODEL | model}, "replicates": 19, "remedies": False}
    config = load_config(settings | {"checks": UNCHECKED} | options)
    planned = plan(config, table.reset_index(drop=True))
    results = as_stored(carry_out(config, planned, Workers(1), Progress())).results
    return results, row_hashes(planned), config


@cache
def first(setup):
    return baseline(*night(setup, people(0)))


def losses(setup, table, earlier=None):
    earlier, (results, rows, config) = earlier or first(setup), night(setup, table)
    changes = find_changes([earlier], results, rows, config)
    says = ChangeSummary.of(changes, "base", earlier.results, results, config).wording(config)
    return [says("alarm", alarm=alarm) for alarm in changes.alarms if alarm.kind in LOSSES]


def grown(*batches):
    return pd.concat([people(0), *batches])


# The setup, the column that breaks, its value, and how the alarm starts.
ROUTES = [
    ("filter", "age", np.nan, "The filter on age meets a missing value"),
    ("filter", "age", 0, "The filter on age rejects"),
    ("model filter", "age", np.nan, "Model m’s filter on age meets a missing value"),
    ("model filter", "age", 0, "Model m’s filter on age rejects"),
    ("by", "region", None, "Values of region are missing"),
    ("by, filter", "age", np.nan, "The filter on age meets a missing value"),
    ("by, model filter", "age", 0, "Model m’s filter on age rejects"),
    ("plain", "y", np.nan, "Values of y are missing"),
    ("weights", "w", 0, "The column w is zero"),
    ("frequencies", "w", 0, "The column w is zero"),
    ("frozen", "f", "c", "Model m does not know the levels of f"),
    ("derived", "w", 0, "Values of d are missing"),
]


@pytest.mark.parametrize(("setup", "column", "value", "start"), ROUTES)
def test_each_route_rings_once_over_the_file_and_over_its_new_rows(setup, column, value, start):
    fresh = people(1)
    fresh.loc[fresh.index % 5 < 2, column] = value
    (whole,) = losses(setup, fresh)
    assert whole.startswith(start) and f"of {ROWS} rows, against" in whole
    (added,) = losses(setup, grown(people(1, NEW).assign(**{column: value})))
    assert added.startswith(start) and f"{NEW} of the {NEW} new rows, against" in added


@pytest.mark.parametrize("setup", ["filter", "by, model filter"])
def test_sound_nights_are_quiet(setup):
    longer = grown(people(1, NEW))
    assert not any(losses(setup, table) for table in (people(1), longer, longer[NEW:]))


@pytest.mark.parametrize(("setup", "column"), [("plain", "y"), ("filter", "age"), ("by", "region")])
def test_a_lost_batch_shows_in_a_sliding_window(setup, column):
    (alarm,) = losses(setup, grown(people(1, NEW).assign(**{column: np.nan}))[NEW:])
    assert column in alarm and "new rows" not in alarm


def test_small_losses_by_several_routes_add_up():
    table = people(1)
    for k, column in enumerate(["x", "y", "z"]):
        table.loc[table.index % 10 == k, column] = np.nan
    assert losses("plain", table) == [
        "Model m cannot use 180 of 600 rows, against none of 600 before. "
        "The further losses are due to x, y and z."
    ]


def test_a_filter_that_stops_rejecting():
    (alarm,) = losses("filter", people(1).assign(age=lambda table: 12 * table.age))
    assert alarm.startswith("The filter on age now rejects none of 600 rows")


def test_a_filter_that_kept_few_and_now_keeps_none():
    (alarm,) = losses("rare", grown(people(1, 300).assign(age=0)))
    assert "rejects 300 of the 300 new rows" in alarm


def test_a_period_that_the_filter_leaves_out_rings_on_its_first_night_alone():
    later = [people(seed, NEW).assign(year=2020) for seed in (1, 2)]
    assert losses("period", grown(later[0]))
    assert not losses("period", grown(*later), baseline(*night("period", grown(later[0]))))


def test_an_ignored_column_and_a_changed_filter_are_quiet():
    assert not losses("ignored", grown(people(1, NEW).assign(age=np.nan)))
    assert not losses("rare", people(0), first("filter"))


@pytest.mark.parametrize(
    ("lost", "shared", "large"),
    [
        (Lost(0, 1000, 140, 1000), 0, False),
        (Lost(0, 1000, 160, 1000), 0, True),
        (Lost(900, 1000, 940, 1000), 0, False),
        (Lost(900, 1000, 960, 1000), 0, True),
        (Lost(0, 1000, 14, 1100), 1000, False),
        (Lost(0, 1000, 16, 1100), 1000, True),
        (Lost(0, 1000, 16, 1000), 900, True),
        (Lost(0, 1000, 4, 1000), 990, False),
        (Lost(500, 1000, 100, 1000), 0, False),
    ],
)
def test_how_large_a_loss_must_be(lost, shared, large):
    overlap = Overlap(lost.rows_before - lost.before, lost.rows - lost.now, shared)
    assert loss_test(Alarm("dropped"), lost, overlap, ChangeSpec()).large == large


def test_one_model_that_leaves_rows_unscored_is_headed_by_its_own_count():
    results, _, config = night("frozen", grown(people(1, NEW).assign(f="c")))
    says = sentences("report.html", config.to_dict(), results=results, part=str)
    assert says("subtitle").startswith("1 model of 600 rows")
