"""The recipes of docs/recipes.md give R's answers, and the conclusions that the page describes."""

from pathlib import Path

import pandas as pd
import pytest
import yaml
from pytest import approx

import reportgen

ROOT = Path(__file__).parents[2]
IN_R = pd.read_csv(ROOT / "tests/reference/recipes.csv")
FIRST_CONCLUSIONS = {
    "before_after": "holds",
    "split_plot": "holds",
    "repeated_measures": "holds",
    "trial": "holds",
    "survival_trial": "holds",
    "matched_study": "holds",
    "dose_response": "holds",
    "panel": "fragile",
    "interrupted_series": "fragile",
}


@pytest.mark.parametrize(("recipe", "conclusion"), FIRST_CONCLUSIONS.items())
def test_a_recipe_gives_the_answers_of_r(recipe, conclusion, monkeypatch):
    monkeypatch.chdir(ROOT / "configs")
    config = yaml.safe_load(Path(f"{recipe}.yaml").read_text())
    config |= {"replicates": 39, "remedies": False}
    answers, expected = reportgen.analyse(config, jobs=1).answers, IN_R[IN_R.recipe == recipe]
    assert list(answers.question) == list(expected.question)
    assert list(answers.estimate) == approx(list(expected.estimate), rel=1e-3)
    in_r = expected.std_error.notna().to_numpy()  # it has none for a standardised curve
    assert list(answers.std_error[in_r]) == approx(list(expected.std_error[in_r]), rel=0.02)
    assert answers.conclusion[0] == conclusion
