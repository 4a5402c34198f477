"""Two ways to write one analysis of event times or matched sets give one answer."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from reportgen.core.results.records import to_plain
from tests.properties.answers import assert_same_answer, close, headline, result_of, seeded
from tests.properties.designs import TIMED, draw, draw_events
from tests.support import estimated

PLAIN = "f + x", "f * x", "f + log(u) + b"


def slopes(coefficients):
    """The model's limits, and then the robust ones."""
    return [
        [(each or {}).get(end) for each in (row, row["robust"]) for end in ("lower", "upper")]
        for row in coefficients
        if row["term"] != "(Intercept)"
    ]


def slopes_of(analysis):
    return slopes(to_plain(estimated(analysis.frame, **analysis.model).coefficients))


@seeded
def test_the_order_of_rows_changes_nothing(seed):
    analysis = draw_events(seed, fixed=PLAIN)
    shuffled = analysis.with_frame(analysis.frame.sample(frac=1, random_state=seed))
    assert_same_answer(result_of(analysis), result_of(shuffled))


@seeded
def test_the_unit_of_time_changes_no_ratio(seed):
    analysis = draw_events(seed, families=TIMED, fixed=PLAIN)
    days, years = map(result_of, (analysis, analysis.rewritten("Surv(y", "Surv(y / 365.25")))
    close(slopes(days["coefficients"]), slopes(years["coefficients"]))
    assert (days["verdict"], headline(days)) == (years["verdict"], headline(years))


@seeded
def test_another_reference_level_changes_no_test(seed):
    analysis = draw_events(seed, fixed=PLAIN)
    turned = analysis.with_keys(data={"levels": {"f": ["c", "a", "b"]}})
    one, other = result_of(analysis), result_of(turned)
    close(*([test["p_value"] for test in each["term_tests"]] for each in (one, other)))
    close(one["events"]["concordance"], other["events"]["concordance"])
    assert (one["verdict"], headline(one)) == (other["verdict"], headline(other))


@seeded
@pytest.mark.parametrize("family", ["cox", "weibull"])
def test_splitting_follow_up_changes_no_estimate_or_conclusion(family, seed):
    """One seed of each pair has no column that tells the subjects apart."""
    analysis = draw_events(seed, families=[family], fixed=PLAIN, random=[""])
    whole = analysis.frame.drop(columns=["set", "case"])
    cuts = [0, *whole.y.quantile([0.3, 0.5, 0.8]), np.inf]
    pieces = (
        whole.assign(
            start=start, y=whole.y.clip(upper=stop), seen=whole.seen * (whole.y <= stop), episode=k
        )[whole.y > start]
        for k, (start, stop) in enumerate(pairwise(cuts))
    )
    split = pd.concat(pieces).rename_axis("who").reset_index(drop=bool(seed % 2))
    one = result_of(analysis.with_frame(whole))
    other = result_of(analysis.rewritten("Surv(y", "Surv(start, y").with_frame(split))
    close(slopes(one["coefficients"]), slopes(other["coefficients"]))
    for key in "count", "person_time", "concordance":
        close(one["events"][key], other["events"][key])
    assert headline(one) == headline(other)


@seeded
def test_cox_with_one_event_a_set_is_conditional_logistic(seed):
    matched = draw_events(seed, families=["conditional_logistic"], fixed=PLAIN, random=[""])
    cox = matched.rewritten("case ~", "Surv(2 - case, case) ~").with_model(family="cox")
    close(slopes_of(matched), slopes_of(cox))


@seeded
def test_a_response_that_is_never_censored_equals_the_plain_one(seed):
    """With a random term, only the plain one has lmerTest's exact form of the model's interval."""
    for random, compared in ("", slice(None)), ("(1 | g)", slice(2, None)):
        plain = draw(seed, ["gaussian", "lognormal"], PLAIN, [random], extras=False)
        pair = plain, plain.rewritten("y ~", "Surv(y) ~")
        close(*(np.array(slopes_of(each))[:, compared] for each in pair))


@seeded
def test_frequencies_of_event_times_equal_repeated_rows(seed):
    analysis = draw_events(seed, families=TIMED, fixed=PLAIN, rows=60)
    frame = analysis.frame.assign(k=1 + np.arange(60) % 3)[["y", "seen", "k", *"fxubgh"]]
    counted = analysis.with_frame(frame).with_model(frequencies="k")
    close(
        slopes_of(counted), slopes_of(analysis.with_frame(frame.loc[frame.index.repeat(frame.k)]))
    )
