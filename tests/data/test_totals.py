"""Rows of totals and averages, wherever they stand and whatever they are called."""

import numpy as np
import pandas as pd
import pytest

FORMULA = "y ~ log(pop)"


def survey(seed=1):
    rng = np.random.default_rng(seed)
    pop = rng.integers(400, 6000, 24)
    return pd.DataFrame(
        {"site": np.repeat(list("ABCD"), 6), "y": rng.poisson(pop / 500), "pop": pop}
    )


def summary(label, rows, how="sum"):
    return pd.DataFrame([{"site": label, **rows[["y", "pop"]].agg(how).round().astype(int)}])


def text(*parts):
    return pd.concat(parts).to_csv(index=False)


def by_site(label, how="sum", above=False):
    blocks = [(rows, summary(label.format(s), rows, how)) for s, rows in survey().groupby("site")]
    return [part for block in blocks for part in (block[::-1] if above else block)]


@pytest.mark.parametrize("label", ["{} Total", "Zwischensumme", "Итого {}", "{} सबै", "{}", ""])
def test_subtotals_are_all_named_and_can_be_dropped(label, read, refusal):
    content = text(*by_site(label), summary("Grand Total", survey()))
    for options in ({}, {"footer_rows": 1}):
        message = refusal(content, FORMULA, **options)
        assert "lines 8, 15, 22" in message and "29" in message and "`totals: drop`" in message
    dataset = read(content, FORMULA, totals="drop")
    assert dataset.frame["pop"].tolist() == survey()["pop"].tolist()
    [dropped] = dataset.summary.dropped
    assert (dropped.reason.code, dropped.rows) == ("totals", [8, 15, 22, 29, 30])
    assert len(read(content, FORMULA, totals="keep").frame) == 29


@pytest.mark.parametrize(
    "parts",
    [
        by_site("{}", above=True),
        by_site("Moyenne {}", "mean"),
        [summary("Kaikki", survey()), survey()],
        [survey()[:9], summary("", survey()), survey()[9:]],
        [summary("Gesamt", survey(2)), survey()],
        [survey(), summary("Jami", survey()), summary("O'rtacha", survey(), "mean")],
        [survey(), summary("Average", survey(), "mean"), summary("SD", survey(), "std")],
    ],
)
def test_other_summaries_are_found_in_files_and_frames(parts, read, refusal):
    for source in (text(*parts), pd.concat(parts)):
        assert "summar" in refusal(source, FORMULA)
        assert read(source, FORMULA, totals="drop").frame.y.tolist() == survey().y.tolist()


def test_closing_rows_are_counted_for_footer_rows(read, refusal):
    content = text(
        survey(), summary("Total général", survey()), summary("Moyenne", survey(), "mean")
    )
    assert "`footer_rows: 2`" in refusal(content, FORMULA)
    assert "`footer_rows: 2`" in refusal(content, FORMULA, footer_rows=1)
    assert len(read(content, FORMULA, footer_rows=2).frame) == 24


def test_totals_that_are_not_analysed_do_no_harm(read):
    assert len(read(text(*by_site("Total")), FORMULA, filter='site != "Total"').frame) == 24
    assert len(read(text(*by_site("", above=True)), "y ~ site").frame) == 24


@pytest.mark.parametrize("level", ["Total", "Average", "Sum", "Max", "SD", "Media"])
def test_a_real_level_is_no_total(level, read):
    rows = survey().assign(site=["Other", "Partial", level] * 8)
    assert len(read(text(rows), FORMULA).frame) == 24


def test_a_block_of_average_ratings_and_a_country_code(read):
    assert (
        len(read(text(survey().assign(site=["Low"] * 12 + ["Average"] * 12)), FORMULA).frame) == 24
    )
    assert len(read(text(survey().assign(site=["KEN", "SOM"] + ["TZA"] * 22)), FORMULA).frame) == 24


def test_a_design_that_happens_to_add_up(read):
    assert len(read(text(survey().assign(x=[1, 2, 3, 6] * 6))).frame) == 24


@pytest.mark.parametrize(
    "y", [[1, 2, 4, 7, 2, 2, 1, 5, 3, 1, 2, 2, 8, 1, 4, 1, 6], [2, 1, 3, 1, 2, 4, 1, 1, 2, 17]]
)
def test_counts_that_add_up_by_luck_are_observations(y, read, refusal):
    frame = pd.DataFrame({"y": y, "x": np.random.default_rng(1).normal(size=len(y)).round(3)})
    assert len(read(text(frame), "y ~ x").frame) == len(y)
    blank = frame.assign(x=frame.x.where(frame.y < 5))
    assert "summar" in refusal(text(blank), "y ~ x")
