"""One mistyped value: in the gate, in the default step, and on page one."""

import numpy as np
import pandas as pd
import pytest

from reportgen.core.privacy import Coarsening
from reportgen.inference.notes import design_notes
from reportgen.inference.steps import usual_step
from reportgen.inputs.config.change_spec import ChangeSpec
from reportgen.monitoring.gates.profile import ColumnSpread
from reportgen.monitoring.gates.ranges import Tonight, departure
from tests.support import study_of

SHARES = (np.arange(250) + 0.5) / 250
AGES = np.round(21 + 49 * SHARES**3)
INCOMES = 10 / np.sqrt(SHARES)


@pytest.mark.parametrize(
    ("column", "value", "rings"),
    [
        (AGES, 310, True),
        (AGES, -200, True),
        (AGES, 150, False),
        (AGES[4::10], 310, False),
        (INCOMES, 5 * INCOMES.max(), False),
    ],
)
def test_one_value_several_ranges_out_rings_unless_the_tail_was_long_or_unknown(
    column, value, rings
):
    before = ColumnSpread.of(column, Coarsening.of(column), [])
    now = Tonight(np.append(column[1:], value), len(column))
    sign = departure(before, now, ChangeSpec(), drifts=False)
    assert (sign.p_value < 0.0005) == rings


def study_with(x, formula="y ~ x"):
    data = pd.DataFrame({"x": x, "y": np.random.default_rng(0).normal(size=len(x))})
    return study_of(data, {"m": {"formula": formula, "family": "gaussian"}})


@pytest.mark.parametrize("slips", [[], [327.4], [3274.1], [3274.1, -2712.5]])
def test_a_slip_does_not_set_the_step(slips):
    study = study_with([*np.linspace(20, 45, 100), *slips])
    assert usual_step(study.models["m"], "x").size == 1


@pytest.mark.parametrize(
    ("x", "formula", "rows"),
    [
        ([*AGES, 310], "y ~ x", [251]),
        ([-412, *AGES, 310, 1987], "y ~ x", [1, 252, 253]),
        ([*AGES, 150], "y ~ x", None),
        ([*AGES, 310], "y ~ log(x)", None),
        ([0, 1, 10, 100, 1000] * 3, "y ~ x", None),
    ],
)
def test_a_value_far_from_all_the_others_gets_a_note(x, formula, rows):
    study = study_with(x, formula)
    notes = [note.values["rows"] for note in design_notes(study.models["m"], study.config)]
    assert notes == ([rows] if rows else [])
