"""What the change gate says of estimates and answers must not depend on a model's spelling."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from reportgen.analysis.planning import carry_out, plan
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import Progress
from reportgen.inputs.config import load_config
from reportgen.monitoring.gates.change import Baseline, find_changes, row_hashes
from reportgen.monitoring.gates.snapshot import WHOLE, naming, snapshot
from reportgen.report.output.migrations import as_stored


def analysed(table, formula, family="gaussian", **settings):
    model = {"formula": formula, "family": family}
    config = load_config({"models": {"m": model}, "replicates": 39, "remedies": False, **settings})
    planned = plan(config, table)
    results = carry_out(config, planned, Workers(1), Progress())
    return as_stored(results).results, row_hashes(planned), config


def moves(before, now, formula, family="gaussian", **settings):
    first = analysed(before, formula, family, **settings)[0]
    changes = find_changes([Baseline(first)], *analysed(now, formula, family, **settings))
    return [alarm for alarm in changes.alarms if alarm.kind in ("estimate", "answer")]


def wages(seed, rows=400, shift=0.0, cut=0.0, slope=0.1, gap=0.2, noise=0.2, twist=0.0):
    rng = np.random.default_rng(seed)
    x, z, f = rng.normal(12 + shift, 3, rows), rng.normal(size=rows), rng.integers(2, size=rows)
    y = 2 + (slope + twist * f) * (x - 12) + gap * f + 0.1 * z - cut + rng.normal(0, noise, rows)
    return pd.DataFrame({"y": y, "x": x, "z": z, "f": np.array(["a", "b"])[f]})


FREE = {"change": {"ignore": ["x"]}}


SPELLINGS = [
    ("x + f", "scale(x) + f", "I(x - mean(x)) + f", "ns(x, 3) + f", "s(x, k = 5) + f"),
    ("x + I(x^2) + f", "poly(x, 2) + f"),
    ("x * f", "scale(x) * f"),
    ("x * z + f", "scale(x) * scale(z) + f"),
]


@pytest.mark.parametrize(("seed", "spellings"), [*enumerate(SPELLINGS)])
def test_a_rise_in_a_predictor_neither_hides_a_cut_nor_passes_for_a_change(seed, spellings):
    """In the second table, the rise in x makes up for the cut exactly."""
    for terms in spellings:
        before = [Baseline(analysed(wages([seed, 0]), f"y ~ {terms}", **FREE)[0])]
        for cut in 0, 0.13:
            now = analysed(wages([seed, 1], shift=1.3, cut=cut), f"y ~ {terms}", **FREE)
            alarms = [a.values for a in find_changes(before, *now).alarms if a.kind == "estimate"]
            falls = [v["before"] - v["now"] for v in alarms if v["part"] == "level"]
            assert falls == pytest.approx([cut] if cut else [], abs=0.04), terms
            assert cut or not alarms


def test_a_scaled_predictor_gives_the_alarms_of_a_plain_one_with_the_same_numbers():
    nights = wages(0), wages(1, shift=1, cut=0.1, slope=0.14)
    plain, scaled = (
        {alarm.subject: alarm.values for alarm in moves(*nights, f"y ~ {x} + f + z", **FREE)}
        for x in ("x", "scale(x)")
    )
    assert plain.keys() == scaled.keys() == {"level", "x"}
    for end in "before", "now":
        assert scaled["x"][end] == pytest.approx(plain["x"][end])
        assert scaled["level"][end] == pytest.approx(plain["level"][end], abs=0.01)


def test_a_curve_in_a_date_is_taken_at_the_earlier_dates():
    nights = wages(0), wages(1, shift=1.3, cut=0.13)
    for table in nights:
        table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(round(10 * table.pop("x")), "D")
    (alarm,) = moves(*nights, "y ~ poly(day, 2) + f + z")
    assert alarm.values["before"] - alarm.values["now"] == pytest.approx(0.13, abs=0.04)


def test_the_stored_mix_holds_nobodys_value():
    table = wages(0, 60)
    mixes = analysed(table, "y ~ poly(x, 2) * z")[0].models["m"].landmarks.mixes
    assert [list(mix.values) for mix in mixes] == [["x"], ["x", "z"]]
    for column, values in (pair for mix in mixes for pair in mix.values.items()):
        assert np.abs(np.subtract.outer(values, table[column].to_numpy())).min() > 1e-6


ASKED = {"questions": {"pay_gap": {"effect": "f"}, "schooling": {"effect": "x", "per": 1}}}


def test_an_answer_that_moves_rings_under_its_questions_name():
    alarms = moves(wages(0), wages(1, gap=0.4), "y ~ x + f", **ASKED)
    (alarm,) = (alarm for alarm in alarms if alarm.kind == "answer")
    assert alarm.subject == "pay_gap"
    assert (alarm.values["before"], alarm.values["now"]) == pytest.approx((0.2, 0.4), abs=0.05)


def test_a_question_that_was_rewritten_is_not_compared():
    first = analysed(wages(0), "y ~ x * f", questions={"q": {"effect": "f", "at": {"x": 6}}})[0]
    now = analysed(wages(1, gap=1), "y ~ x * f", questions={"q": {"effect": "f", "at": {"x": 9}}})
    assert "answer" not in {alarm.kind for alarm in find_changes([Baseline(first)], *now).alarms}


def test_an_answer_follows_its_rows_and_rings_unless_they_may_move():
    nights = wages(0, twist=0.2), wages(1, twist=0.2, shift=2)
    assert [alarm.subject for alarm in moves(*nights, "y ~ x * f", **ASKED)] == ["pay_gap"]
    assert not moves(*nights, "y ~ x * f", **ASKED, **FREE)


def mix_errors(table, formula, family, question):
    results, rows, _ = analysed(table, formula, family, questions={"q": question})
    answers = snapshot(results, {}, naming(results)).model(WHOLE, "m").answers.values()
    return [rows[WHOLE]["m"].refit.mix_error(answer) for answer in answers]


def test_the_error_from_the_rows_drawn_is_that_of_a_mean_of_their_own_effects():
    table = wages(0, twist=0.2, noise=1e-3)
    error = table.x.std(ddof=0) / np.sqrt(len(table))
    for_f = {"effect": "f"}
    assert mix_errors(table, "y ~ x * f + z", "gaussian", for_f) == pytest.approx(
        [0.2 * error], rel=0.01
    )
    logged = table.assign(y=10**table.y)
    assert mix_errors(logged, "log10(y) ~ x * f + z", "gaussian", for_f) == pytest.approx(
        [np.log(10) * 0.2 * error], rel=0.01
    )
    # y is 0.1 x + 0.1 z, so the solution moves one for one with the mean of z.
    table = wages(0, gap=0, noise=1e-3)
    assert mix_errors(table, "y ~ x + z", "gaussian", {"solve": "x", "response": 2}) == (
        pytest.approx([table.z.std(ddof=0) / np.sqrt(len(table))], rel=0.01)
    )


@pytest.mark.parametrize("family", ["binomial", "ordinal"])
def test_every_scale_and_category_has_an_error_from_the_rows(family):
    table = wages(0)
    latent = (
        table.x / 3 - 4 + (table.f == "b") + special.logit(np.random.default_rng(1).random(400))
    )
    table["y"] = np.digitize(latent, [0] if family == "binomial" else [0, 1])
    errors = mix_errors(
        table, "y ~ x + f", family, {"effect": "f", "scale": ["ratio", "odds_ratio"]}
    )
    assert len(errors) == (2 if family == "binomial" else 6)
    assert all(0 < error < 0.1 for error in errors)
