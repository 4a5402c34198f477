"""Units that are only guessed make no finding, and a counter made from the response is no unit."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import reportgen
from benchmarks.unit_designs import paired
from tests.inference.test_unit_search import growing_rats, robust_of, under, units_of
from tests.support import checked


def page_of(data, formula, folder, **options):
    config = {"models": {"m": {"formula": formula, "family": "gaussian"}}, "replicates": 19}
    report = reportgen.analyse(config | {"remedies": False} | options, data=data, jobs=1)
    report.write(folder, formats=["html"])
    text = re.sub("<.*?>", "", (folder / "report.html").read_text())
    return report.results, " ".join(text.split())


def in_blocks(name):
    rng, (block, t) = np.random.default_rng(0), np.divmod(np.arange(30), 5)
    y = 20 * rng.normal(size=6)[block] + 2 * t + rng.normal(size=30)
    return {name: np.array(list("uvwxyz"))[block], "t": np.array(list("abcde"))[t], "y": y}


def test_unnamed_blocks_are_pointed_out_and_make_nothing_hold(tmp_path):
    results, page = page_of(pd.DataFrame(in_blocks("where")), "y ~ t", tmp_path)
    assert {each.conclusion for each in (*results.questions, *results.answers)} == {"none"}
    assert "It would be clear if the 6 levels of where are real blocks" in page
    assert "design: {units: where}" in page


@pytest.mark.parametrize(
    ("name", "options"), [("Loc", {}), ("block", {}), ("where", {"design": {"units": "where"}})]
)
def test_blocks_that_are_named_or_stated_make_it_hold(name, options):
    (tally,) = checked(in_blocks(name), "y ~ t", "gaussian", replicates=19, **options).conclusions
    assert (tally.conclusion, tally.test.model.p_value > 0.5) == ("holds", True)


def test_guessed_units_never_narrow_an_interval():
    data = growing_rats(40).rename(columns={"rat": "g"})
    estimates = under(data, "y ~ day")
    assert units_of(estimates, ("day",)) == [("g", "varies")]
    fit = stats.linregress(data.day, data.y)
    assert robust_of(estimates, "day")[0] == pytest.approx(fit.stderr, rel=0.02)
    assert robust_of(under(data, "y ~ day", design={"units": "g"}), "day")[0] < fit.stderr / 5


@pytest.mark.parametrize("name", ["index", "id"])
def test_numbers_in_order_of_something_like_the_response_are_no_pairs(name):
    rng = np.random.default_rng(0)
    y = np.sort(rng.normal(size=(2, 50))).ravel() + rng.normal(0, 0.2, 100)
    estimates = under(
        {name: np.tile(np.arange(1, 51), 2), "t": np.repeat([0, 1], 50), "y": y}, "y ~ t"
    )
    assert not units_of(estimates) and not estimates.intervals.jackknife.guesses


def test_children_listed_from_the_tallest_down_are_not_grouped_by_their_number():
    rng = np.random.default_rng(0)
    family = np.repeat(np.arange(60), rng.integers(1, 10, 60))
    data = pd.DataFrame({"family": family, "t": rng.integers(2, size=len(family))})
    data["y"] = 2 * data.t + rng.normal(size=60)[family] + rng.normal(size=len(data))
    data = data.sort_values(["family", "t", "y"], ascending=False)
    data["childNum"] = data.groupby("family").cumcount() + 1
    model = checked(data, "y ~ t + (1 | family)", "gaussian", replicates=19)
    assert not model.missing_units and "childNum" not in str(model.checks)


def test_a_finding_over_named_pairs_stands_beside_the_models_own_interval(tmp_path):
    data = paired(np.random.default_rng(0), 2, sd=6).assign(t=lambda d: d.t.map({0: "a", 1: "b"}))
    assert re.search(r"robust 95% CI [^)]*, model-based CI −", page_of(data, "y ~ t", tmp_path)[1])
