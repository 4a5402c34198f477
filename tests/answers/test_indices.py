"""One term of columns that are in no other is one predictor."""

import numpy as np
import pandas as pd
import pytest

from tests.support import results_of


@pytest.mark.parametrize("index", ["a/b", "a - b", "a/b^2"])
@pytest.mark.parametrize("slope", [0, 2])
def test_it_is_judged_as_a_derived_column_is(index, slope):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(1, 2, (80, 3)), columns=["a", "b", "x"])
    data["y"] = slope * data.eval(index.replace("^", "**")) + rng.normal(size=80)
    stored = data.assign(k=data.eval(index.replace("^", "**")))
    written, derived = (
        results_of(rows, {"m": {"formula": f"y ~ {term} + x", "family": "gaussian"}}, replicates=19)
        for rows, term in ((data, f"I({index})"), (stored, "k"))
    )
    ours, theirs = (each.models["m"].coefficients[1] for each in (written, derived))
    assert (ours.estimate, ours.robust.lower) == pytest.approx(
        (theirs.estimate, theirs.robust.lower)
    )
    assert {q.predictor.name: q.conclusion for q in written.questions} == {
        q.predictor.name.replace("k", "a:b"): q.conclusion for q in derived.questions
    }
