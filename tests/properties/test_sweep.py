"""Valid configs of every kind reach a report that reads properly, predict, and freeze."""

import pytest

from tests.properties.designs import draw
from tests.properties.statements import contradictions, draw_questions, faults_of
from tests.properties.sweep import STYLES, broken_text, draw_config, tour


@pytest.mark.parametrize("seed", range(2 * len(STYLES)))
def test_a_random_config_goes_through_every_step(seed, tmp_path):
    report, faults = tour(*draw_config(seed), tmp_path)
    assert report is not None
    assert not faults


@pytest.mark.parametrize("seed", range(4))
def test_the_words_of_random_answers_follow_from_their_numbers(seed):
    assert not list(contradictions(draw_questions(seed)))


@pytest.mark.parametrize(
    "sentence",
    [
        "The mean appeared to be 2 lower (difference −2, 95% CI −5 to 1, robust CI −6 to 2).",
        "The mean appeared to be 2 lower (robust 95% CI −5 to 1, model-based CI −3 to −1).",
        "The mean appeared to differ (robust F(2, 9) = 0.8, p = 0.48; model-based p = 0.03).",
        "The mean was 20% higher (ratio 0.8, 95% CI 0.7 to 0.9).",
        "There was no clear difference (ratio 1.2, 95% CI 1.1 to 1.3).",
        "The mean differed among the levels of f (χ²(2) = 1.2, p = 0.55).",
    ],
)
def test_a_sentence_at_odds_with_its_numbers_is_seen(sentence):
    assert list(faults_of(sentence))


def test_a_factor_that_is_nested_in_the_formula_but_coarser_in_the_rows():
    analysis = draw(0, families=["poisson"], fixed=["f / b"], random=[""], extras=False, rows=42)
    frame = analysis.frame.assign(b=analysis.frame.f.map({"a": "no", "b": "yes", "c": "no"}))
    assert analysis.with_frame(frame).report().verdict != "error"


@pytest.mark.parametrize(("detail", "voice"), STYLES)
def test_a_model_that_fails_is_reported_in_every_style(detail, voice, tmp_path):
    analysis = draw(0, families=["poisson"], extras=False, rows=24)
    analysis = analysis.with_keys(report={"detail": detail, "voice": voice})
    report, faults = tour(analysis.config, analysis.frame.assign(y=3), tmp_path)
    assert report.verdict == "error"
    assert "nothing to model" in (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert not faults


@pytest.mark.parametrize(
    "text", ["ratio nan, p = 0.2", "in None rows", "1.2 to inf", "(p = )", "1.3 (, 2)", "It is –."]
)
def test_broken_text_is_seen(text, tmp_path):
    (tmp_path / "report.html").write_text(f"<p>{text}</p>", encoding="utf-8")
    assert list(broken_text(tmp_path))
