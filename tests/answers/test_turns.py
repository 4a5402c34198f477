"""A turn is claimed only where the data have one."""

import numpy as np
import pytest

from tests.answers.asking import chosen, respondent


@pytest.mark.parametrize(("dip", "expected"), [(0, []), (1, ["trough"])])
def test_a_splines_overshoot_beside_a_steep_rise_is_no_turn(dip, expected):
    x = np.linspace(0, 10, 600)
    y = 3 / (1 + np.exp(6 * (6 - x))) + dip * np.maximum(3 - x, 0)
    y += np.random.default_rng(0).normal(0, 0.1, len(x))
    question, _ = chosen({"x": x, "y": y}, "y ~ ns(x, 5)")["x"]
    assert [note.values["shape"] for note in question.notes if note.code == "turns"] == expected


@pytest.mark.parametrize(("fall", "expected"), [(0, []), (12, ["peak"])])
def test_a_parabola_through_a_plateau_is_no_turn(fall, expected):
    x = np.repeat([0.25, 0.5, 1, 2, 3, 4], [7, 8, 21, 12, 8, 6])
    y = 29 * (1 - np.exp(-1.4 * x)) - fall * (x == 4) + np.tile([-3, 3], 31)
    assert np.argmax(np.polyval(np.polyfit(x, y, 2), np.unique(x))) < 5
    question, _ = chosen({"x": x, "y": y}, "y ~ x + I(x^2)")["x"]
    assert [note.values["shape"] for note in question.notes if note.code == "turns"] == expected


@pytest.mark.parametrize("unit", [1, 1000])
def test_a_turn_in_a_rate_is_found_whatever_the_unit_of_exposure(unit):
    x = np.repeat(np.arange(9.0), 10)
    count = np.random.default_rng(0).poisson(20 * np.exp(-((x - 4) ** 2) / 10))
    data = {"x": x, "count": count, "t": np.full(90, 1 / unit)}
    question, _ = chosen(data, "count ~ x + I(x^2) + offset(log(t))", "poisson")["x"]
    assert [note.values["at"] for note in question.notes if note.code == "turns"] == ["4"]


def test_the_default_steps_go_to_a_peak_and_from_it():
    x = np.repeat(np.arange(0.0, 31, 2), 12)
    y = 4 * np.exp(-((x - 8) ** 2) / 6) + np.tile([-0.9, -0.3, 0.3, 0.9], 48)
    model = respondent({"x": x, "y": y}, "y ~ s(x, k = 15)")
    ((question, (up, down)),) = model.chosen()
    assert up.step.ends[1] == down.step.ends[0] == "8"
    assert (up.estimate, down.estimate) == pytest.approx((4, -4), abs=0.3)
    assert {each.conclusion for each in (question, up, down, *model.tallies)} == {"holds"}
    assert all(effect.conclusion != "holds" for effect in model.judgement.conclusions(()).effects)


def test_a_curve_whose_test_is_clear_holds_though_its_steps_are_fragile():
    rng, x, tallies = np.random.default_rng(0), np.linspace(0, 1, 60), []
    for _ in range(25):
        y = x + rng.normal(0, 0.3 + 2 * np.abs(x - 0.5) ** 2 + 0.3 * x)
        tallies += respondent({"x": x, "y": y}, "y ~ x + I(x^2)").tallies
    in_doubt = [each for each in tallies if each.fragile and not each.holds]
    are_clear = [max(t.test.model.p_value, t.test.robust.p_value) < 0.05 for t in in_doubt]
    assert any(are_clear)
    assert [each.conclusion == "holds" for each in in_doubt] == are_clear
