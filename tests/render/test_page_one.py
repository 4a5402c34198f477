"""Page one gives each answer's size and direction, then its doubts, then what to do."""

import io
import re
from dataclasses import replace

import numpy as np
import pytest
from pypdf import PdfReader

from reportgen.core.results import Note
from reportgen.inference.changes import written_value
from reportgen.report.render.readings import percent_change, telling
from reportgen.report.render.report import answer_sentences, next_steps
from tests.answers.asking import trial
from tests.render.samples import printed, render, visible
from tests.support import results_of


def analysed(data, formula, family, parts=None, **options):
    models = {"m": {"formula": formula, "family": family, **(parts or {})}}
    return results_of(data, models, 19, remedies=False, **options)


def said(results):
    return " ".join(answer_sentences(results))


def two_arms(column, levels, events):
    """Two hundred people in each."""
    died = np.concatenate([np.arange(200) < count for count in events])
    return {column: np.repeat(levels, 200), "died": died.astype(int)}


@pytest.fixture(scope="module")
def treated():
    return analysed(two_arms("arm", ["drug", "placebo"], [20, 50]), "died ~ arm", "binomial")


def test_a_risk_has_its_difference_and_the_number_needed_to_treat(treated):
    text = said(treated)
    assert text.startswith(
        "The risk of died was 15.0 percentage points lower with drug than with placebo: "
        "10.0% against 25.0% (difference −15.0 points"
    )
    assert "The number needed to treat, for one event fewer, was 7 " in text


@pytest.mark.parametrize(
    ("column", "levels", "events", "options"),
    [
        ("sex", ["f", "m"], [20, 50], {}),
        ("arm", ["drug", "placebo"], [45, 50], {}),
        ("arm", ["drug", "placebo"], [20, 50], {"design": {"sampling": "case_control"}}),
    ],
)
def test_only_a_clear_treatment_has_a_number_needed(column, levels, events, options):
    results = analysed(two_arms(column, levels, events), f"died ~ {column}", "binomial", **options)
    assert "needed to treat" not in said(results)
    assert ("The odds of died were" in said(results)) == bool(options)


def test_the_page_reads_in_order_and_the_terminal_says_the_same(treated):
    page = render(treated).files["report.html"]
    summary = page.partition(b'<section class="summary">')[2].partition(b"</section>")[0]
    text = visible(summary)
    parts = "The risk of died", "Figure 1", "How far to trust it", "400 rows", "What to do next"
    assert sorted(parts, key=text.index) == list(parts)
    assert all(sentence in text for sentence in answer_sentences(treated))
    assert b"<table" not in summary and b"<pre" not in summary
    assert page.index(b'class="results"') < page.index(b'data-label="All the checks"')
    assert "R’s own coding, against" in visible(page)


@pytest.mark.parametrize(
    ("conclusion", "words"),
    [("fragile", "appeared to be 15.0"), ("none", "There was no clear difference in")],
)
def test_an_answer_is_no_stronger_than_its_conclusion(treated, conclusion, words):
    questions = [replace(treated.questions[0], conclusion=conclusion)]
    text = said(replace(treated, questions=questions))
    assert words in text and "needed to treat" not in text


def test_a_fragile_answer_has_no_direction_that_its_own_intervals_lack():
    results = analysed(two_arms("arm", ["drug", "placebo"], [45, 50]), "died ~ arm", "binomial")
    doubt = {
        "conclusion": "fragile",
        "reason": Note("rivals_only", {"models": ["b"], "mended": False}),
    }
    questions, answers = (
        [replace(x, **doubt) for x in xs] for xs in (results.questions, results.answers)
    )
    text = said(replace(results, questions=questions, answers=answers))
    assert text.startswith("There was no clear difference") and "appeared" not in text
    assert "a clear association in b" in text


@pytest.mark.parametrize("questions", [{}, {"q": {"effect": "dose", "within": "sex"}}])
def test_a_fragile_subgroup_says_why_wherever_it_is_shown(questions):
    results = analysed(trial(), "count ~ dose * sex", "poisson", questions=questions)
    *others, last = results.answers if questions else results.answers[:3]
    last = replace(last, conclusion="fragile", reason=Note("smoothing"))
    results = replace(results, answers=[*others, last, *results.answers[len(others) + 1 :]])
    assert f"“{last.label}” is fragile. It is clear only if the model’s curves" in said(results)
    page, why = visible(render(results).files["report.html"]), "a rougher curve"
    assert f"The evidence for “{last.label}” was inconclusive: {why}" in page
    assert re.search(rf"Fragile, since [^.]*\(\d\) {why}", page)


@pytest.mark.parametrize(
    ("column", "levels", "options", "words"),
    [
        ("type", ["No", "Yes"], {}, "type being Yes was"),
        ("status", [0, 1], {}, "status being 1 was"),
        ("infected", [0, 1], {}, "infected was"),
        ("type", ["No", "Yes"], {"labels": {"type": "diabetes"}}, "diabetes was"),
        ("died", ["alive", "dead"], {}, "died being dead was"),
    ],
)
def test_a_probability_names_its_event(column, levels, options, words):
    data = two_arms("sex", ["f", "m"], [20, 50])
    data[column] = np.take(levels, data.pop("died"))
    text = said(analysed(data, f"{column} ~ sex", "binomial", **options))
    assert text.startswith(f"The probability of {words}")


def test_an_ordinal_response_leads_with_its_common_odds_ratio():
    data = trial().assign(pain=lambda frame: np.digitize(frame.y, [-1, 0]) + 1)
    results = analysed(data, "pain ~ arm", "ordinal")
    ratio = 1 / results.models["m"].coefficients[0].ratio
    assert said(results).startswith("The odds of a higher category of pain were")
    assert f"(common odds ratio {ratio:.3f}, " in said(results)


def test_a_line_through_a_hump_does_not_hold_and_the_hump_is_told():
    x = np.repeat(np.arange(11.0), 12)
    y = 20 - 0.5 * (x - 7) ** 2 + np.random.default_rng(0).normal(size=len(x))
    results = results_of({"x": x, "y": y}, {"m": {"formula": "y ~ x", "family": "gaussian"}}, 99)
    (answer,) = results.answers
    assert (answer.conclusion, answer.reason.code) == ("fragile", "other_shape")
    assert "rises and then falls, and is highest where x is about 7," in said(results)


def test_the_effect_of_an_exposure_is_on_the_response_per_unit_of_it():
    results = analysed(trial(), "count ~ log(hours) + offset(log(hours))", "poisson")
    assert said(results).startswith("The mean of count per unit of hours")


def test_weights_that_compare_no_two_averages_are_told_as_weights():
    questions = {"q": {"effect": "diet", "contrast": {"c": 2, "a": -1, "b": -1}}}
    text = said(analysed(trial(), "y ~ diet", "gaussian", questions=questions))
    assert text.startswith("The contrast of diet with weights 2 for c, −1 for b and −1 for a ")


def test_a_before_after_study_leads_with_its_interaction():
    counts = np.repeat([10, 10, 20, 60], 12) + np.tile([-2, 0, 2], 16)
    site, period = (
        np.repeat(["control", "impact"], 24),
        np.tile(["before"] * 12 + ["after"] * 12, 2),
    )
    results = analysed(
        {"n": counts, "site": site, "period": period}, "n ~ site * period", "poisson"
    )
    (first, _) = answer_sentences(results)
    assert first.startswith("From before to after, the mean of n rose 3.00-fold for impact")
    assert "from 20.0 to 60.0 for impact, and from 10.0 to 10.0 for control" in first


def test_the_methods_name_each_part_of_the_model_and_page_one_its_missing_rows():
    data = trial().assign(site=np.arange(120) % 8)
    data.loc[:11, "age"] = np.nan
    formula = "count ~ arm * sex + log(dose) + age + offset(log(hours)) + (1 | site)"
    text = visible(render(analysed(data, formula, "poisson")).files["report.html"])
    assert (
        "a Poisson mixed model of count, with the log link, for 108 observations in 8 levels of "
        "site. It had terms for arm, sex, the logarithm of dose, age and the arm × sex "
        "interaction; the logarithm of hours as an offset; and a random intercept for site."
    ) in text
    assert "Missing values cost the model 10% of its rows" in text


def test_a_frozen_score_leads_with_its_calibration_and_auc():
    parts = {"coefficients": {"(Intercept)": -1, "dose": 0.06}}
    data = trial()
    (first,) = answer_sentences(analysed(data, "event ~ dose", "binomial", parts))
    ratio = data.event.sum() / (1 / (1 + np.exp(1 - 0.06 * data.dose))).sum()
    assert f"the ratio of observed to expected is {ratio:.2f}" in first and "The AUC is" in first


def page_one(results):
    page = render(results).files["report.html"]
    return visible(page.partition(b'<section class="summary">')[2].partition(b"</section>")[0])


def test_no_question_that_was_asked_is_left_off_page_one():
    ages = range(25, 70, 4)
    questions = {f"q{age}": {"effect": "arm", "at": {"age": age}} for age in ages}
    text = page_one(analysed(trial(), "event ~ arm * age", "binomial", questions=questions))
    assert all(f"With age set to {age}," in text for age in ages)


def test_unclear_answers_that_nobody_asked_for_give_way_to_fit_on_one_page():
    rng = np.random.default_rng(0)
    data = {name: rng.choice(["low", "middling", "high", "highest"], 200) for name in "abcd"}
    data["x"] = rng.normal(size=200)
    data["y"] = data["x"] + rng.normal(size=200)
    results = analysed(data, "y ~ a + b + c + d + x", "gaussian")
    pdf = printed(results, sections=["summary"])["report.pdf"]
    text = " ".join(PdfReader(io.BytesIO(pdf)).pages[0].extract_text().split())
    assert "also has the results for" in text and "What to do next" in text
    assert "higher for each rise of" in text


@pytest.mark.parametrize("is_wrong", [True, False])
def test_a_size_that_the_mended_mean_rules_out_is_said_not_to_hold(is_wrong):
    x = np.repeat([0.05, 0.2, 0.4, 0.8, 1.5, 3, 6, 12], 15)
    curve = 2 * x / (3 + x) if is_wrong else 0.3 * x - 0.01 * x**2
    data = {"x": x, "y": curve + np.random.default_rng(0).normal(0, 0.04, len(x))}
    results = results_of(data, {"m": {"formula": "y ~ x + I(x^2)", "family": "gaussian"}}, 99)
    text = page_one(results)
    assert ("holds in direction, but its size depends on the model." in text) == is_wrong
    if is_wrong:
        ends = [float(end) for end in results.answers[0].step.ends]
        (size,) = np.diff(np.polyval(np.polyfit(x, data["y"], 4), ends))
        assert f"was {size:.3f} (95% CI" in text


def test_a_rates_figure_says_what_its_exposure_was_set_to():
    questions = {"q": {"effect": "arm", "at": {"hours": 100}}}
    results = analysed(trial(), "count ~ arm + offset(log(hours))", "poisson", questions=questions)
    assert results.questions[0].figures[0].panels[0].y.label == "count, at hours 100"
    assert "one level, with hours at 100, and leaves their other values as" in page_one(results)


def test_the_widths_that_are_compared_are_those_of_every_scale_that_is_printed():
    rng = np.random.default_rng(0)
    arm, site = np.tile(["drug", "placebo"], 13), np.repeat([*"abcdefghijklm"], 2)
    risks = np.repeat(rng.lognormal(-4, 1, 13), 2) * rng.lognormal(0.5 * (arm != "drug"), 0.5)
    data = {"arm": arm, "site": site, "k": rng.binomial(3000, risks)}
    model = {"formula": "cbind(k, 3000 - k) ~ arm + (1 | site)", "family": "binomial"}
    results = results_of(data, {"m": model}, 39)
    difference, ratio = results.answers
    low, high = sorted(
        [
            difference.robust.width / (difference.upper - difference.lower),
            np.log(ratio.robust.upper / ratio.robust.lower) / np.log(ratio.upper / ratio.lower),
        ]
    )
    assert f"are {low:.1f} to {high:.1f} times as wide" in page_one(results)


def test_series_of_unequal_length_are_not_called_dropout():
    who, age = np.array([(k, age) for k in range(30) for age in range(3 + k % 3)]).T
    rng = np.random.default_rng(0)
    data = {"who": who, "age": age, "y": rng.normal(size=30)[who] + rng.normal(size=len(who))}
    text = page_one(analysed(data, "y ~ age + (1 | who)", "gaussian"))
    assert "end at different points in age. If that" in text and "dropout" not in text


def test_an_unclear_step_names_its_ends_in_the_order_of_their_averages():
    data = {"x": np.repeat([0, 6, 12], 4), "y": np.tile([1, 5, 2, 8], 3) + np.repeat([0, 1, 2], 4)}
    questions = {"q": {"effect": "x", "from": 0, "to": 12}}
    text = said(analysed(data, "y ~ x", "gaussian", questions=questions))
    assert "for 12 against 0 in x: 6.00 against 4.00" in text


def three_groups(rise):
    """The cells' means are exactly 0, but for group b's `rise`."""
    group = np.repeat(["control", "a", "b"], 12)
    phase = np.tile(np.repeat(["before", "after"], 6), 3)
    y = np.tile([-1.5, -1, -0.5, 0.5, 1, 1.5], 6) + rise * (group == "b") * (phase == "after")
    return analysed({"y": y, "group": group, "phase": phase}, "y ~ group * phase", "gaussian")


def test_a_before_after_study_of_three_groups_gives_the_differences_in_change():
    text = said(three_groups(4))
    assert "4.00 for b against control from before to after (95% CI" in text


def test_the_table_says_why_a_row_holds_where_the_whole_is_unclear():
    results = three_groups(2.13)
    assert results.questions[0].conclusion == "none" and results.answers[1].conclusion != "none"
    text = visible(render(results).files["report.html"])
    assert "As a whole, the result for group × phase is unclear, by its joint test" in text


def test_a_flag_on_the_variance_puts_the_robust_interval_first():
    models = {"m": {"formula": "y ~ x", "family": "poisson"}}
    results = results_of("overdispersed.csv", models, 99, remedies=False)
    robust = results.answers[0].robust
    assert f"robust 95% CI {robust.lower:.3f} to {robust.upper:.3f}" in said(results)


def test_page_one_compares_the_widths_of_the_intervals_that_it_quotes():
    data = trial().assign(count=lambda frame: frame["count"] ** 2)
    results = results_of(data, {"m": {"formula": "count ~ arm * diet", "family": "poisson"}}, 99)
    quoted = [answer for answer in results.answers if answer.within]
    ratios = [np.log(a.robust.upper / a.robust.lower) / np.log(a.upper / a.lower) for a in quoted]
    page = visible(render(results, sections=["summary"]).files["report.html"])
    assert f"robust intervals are {min(ratios):.1f} to {max(ratios):.1f} times as wide" in page


def test_a_margin_is_what_the_verdict_answers():
    questions = {"q": {"effect": "arm", "scale": "difference", "margin": 0.1, "better": "lower"}}
    data = two_arms("arm", ["drug", "placebo"], [45, 50])
    text = said(analysed(data, "died ~ arm", "binomial", questions=questions))
    assert "Against its margin, this result shows non-inferiority." in text
    assert "unclear" not in text


def test_a_logged_response_on_a_logged_predictor_has_its_exponent():
    data = trial()
    data["w"] = data.dose**0.75 * np.exp(data.y / 10)
    slope = np.polyfit(np.log(data.dose), np.log(data.w), 1)[0]
    assert f"exponent of {slope:.3f} (" in said(analysed(data, "log(w) ~ log(dose)", "gaussian"))


def test_the_terminal_says_what_to_try_for_a_flag(simple):
    flagged = replace(simple.models["poisson"], remedies=[])
    results = replace(simple, models={"m": flagged}, comparisons=[], headlines=[], questions=[])
    assert next_steps(results)[0].startswith("Try next: Use family: negative_binomial")


@pytest.mark.parametrize(
    ("ratio", "text"), [(0.113, "89%"), (1.062, "6.2%"), (0.004, "99.6%"), (1e-5, "over 99.9%")]
)
def test_a_ratio_as_a_change_in_percent(ratio, text):
    assert percent_change(ratio) == text


def test_a_level_that_is_only_a_code_needs_its_column():
    assert [telling(name) for name in ("yes", "0", "B", "placebo")] == [False, False, False, True]


def with_robust_limits(results, conclusion, lower, upper):
    doubt = {"conclusion": conclusion}
    answers = [
        replace(a, robust=replace(a.robust, lower=lower, upper=upper), **doubt)
        for a in results.answers
        if a.scale == "difference"
    ]
    return replace(results, questions=[replace(results.questions[0], **doubt)], answers=answers)


@pytest.mark.parametrize("robust", [True, False])
def test_a_fragile_answer_is_worded_by_the_interval_that_leads(treated, robust):
    results = with_robust_limits(treated, "fragile", -0.4, 0.1)
    questions = [replace(results.questions[0], leads_with_robust=robust)]
    text = said(replace(results, questions=questions))
    assert ("no clear difference" in text, "appeared" in text) == (robust, not robust)


def test_a_detectable_size_quotes_the_wider_interval_that_it_rests_on(treated):
    text = page_one(with_robust_limits(treated, "none", -0.4, 0.1))
    assert "(going by its wider robust interval, −40.0 to 10.0)" in text


def test_a_range_over_groups_opens_with_the_one_comparison_that_it_covers():
    rng = np.random.default_rng(0)
    data = {"f": np.tile(list("abc"), 40), "g": np.repeat(list("wxyz"), 30)}
    data["y"] = rng.normal(size=120)
    results = analysed(
        data,
        "y ~ f * g",
        "gaussian",
        questions={"q": {"effect": "f", "within": "g", "contrast": "pairs"}},
    )
    assert re.search(r"The difference for \w against \w ranged from", said(results))


def test_a_short_dose_keeps_its_digits():
    texts = [written_value(dose, (0, 200), False) for dose in (6.25, 12.5, 50, 6.2831)]
    assert texts == ["6.25", "12.5", "50", "6.3"]
