"""Printed figures show an effect and its interval, whatever the predictor's unit."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.report.render.findings import width_ratios
from reportgen.report.render.formatting import evenly, exponential, interval, p_value


@pytest.mark.parametrize(
    ("ends", "text"),
    [
        ((0.5, 2.25), "0.500 to 2.25"),
        ((1.0000081, 1.0000164), "1.000008 to 1.000016"),
        ((1.0031, 1.52), "1.003 to 1.520"),
        ((0.62, 0.99971), "0.6200 to 0.9997"),
        ((1.0, 1.52), "1.00 to 1.52"),
        ((2010.21, 2010.68), "2,010.2 to 2,010.7"),
    ],
)
def test_an_interval_shows_its_width_and_its_side_of_one(ends, text):
    assert interval(ends) == text


@pytest.mark.parametrize(
    ("values", "null", "texts"),
    [
        ((1.03, 0.981, 1.092), 1, "1.03 0.98 1.09"),
        ((0.9512, 0.718, 1.1972), 1, "0.951 0.718 1.197"),
        ((1.451, 1.004, 2.097), 1, "1.451 1.004 2.097"),
        ((1.451, 1.00002, 2.097), 1, "1.45 1.00002 2.10"),
        ((1.00021, 1.00012, 1.0003), 1, "1.00021 1.00012 1.00030"),
        ((0, 0, 0.1312), 1, "0 0 0.131"),
        ((0.0012, -5.234, 5.236), 0, "0.00 −5.23 5.24"),
        ((1.483, 0.513, 2.434), 0, "1.48 0.51 2.43"),
        ((12345.6, 10001.2, 14690.0), 0, "12,346 10,001 14,690"),
    ],
)
def test_an_estimate_and_its_limits_share_their_decimals(values, null, texts):
    assert " ".join(evenly(value, values[0], values[1:], null) for value in values) == texts


def test_a_p_value_shows_its_side_of_five_percent():
    assert [p_value(p) for p in (0.0496, 0.05, 0.0504, 0.031)] == [
        *("0.0496", "0.050", "0.0504", "0.031")
    ]


def test_a_ratio_beyond_any_float_is_not_capped():
    assert [exponential(x) for x in (0.0, 812.3, -9000.0)] == [1, "exp(812)", "exp(−9,000)"]


def test_a_report_shows_the_effect_of_one_unit_of_income(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"income": rng.uniform(1e4, 9e4, 200), "year": rng.integers(10, size=200)})
    frame["y"] = rng.poisson(np.exp(2e-5 * frame.income + 0.03 * (frame.year - 5) ** 2))
    models = {"m": {"formula": "y ~ year + I(year^2) + income", "family": "poisson"}}
    config = {"models": models, "replicates": 19, "remedies": False}
    report = reportgen.analyse(config, frame.assign(year=frame.year + 2000), jobs=1)
    page = (report.write(tmp_path / "out", formats="html", jobs=1) / "report.html").read_text(
        "utf-8"
    )
    assert "10³⁰⁴" not in page and "(1.00, 1.00)" not in page
    assert re.search(r"1\.0000\d+ \(1\.0000\d+, 1\.0000\d+\)", page)
    assert re.search(r">1\d\d,\d{3}\b", page)  # the intercept, on the link scale


def test_intervals_are_compared_by_their_printed_widths():
    """On 2 degrees of freedom against 47, twice the standard error gives about the same width."""
    robust = SimpleNamespace(lower=0.0247, upper=0.749)
    ratio = SimpleNamespace(scale="ratio", lower=0.0260, upper=0.710, robust=robust, widening=2.1)
    alone = SimpleNamespace(scale="difference", lower=0.0, upper=1.0, robust=None)
    expected = np.log(0.749 / 0.0247) / np.log(0.710 / 0.0260)
    assert width_ratios([ratio, alone]) == pytest.approx([expected])
