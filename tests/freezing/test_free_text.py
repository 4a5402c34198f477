import pandas as pd
import pytest

from reportgen.engine.model.identifiers import personal_levels
from tests.support import study_of


@pytest.mark.parametrize(
    ("level", "other_column", "hidden"),
    [
        ("wilma.oakes@example.org", "gender", True),
        ("Mrs Oakes rang", "gender", True),
        ("Mrs Oakes", "gender", True),
        ("oakes", "gender", True),
        ("0161 496 0123", "gender", True),
        ("Hilltop", "gender", False),
        ("North (new)", "gender", False),
        ("other / unknown", "gender", False),
        ("Mrs Oakes rang", "species", False),
    ],
)
def test_free_text_among_regular_levels_is_hidden_in_a_table_of_people(level, other_column, hidden):
    data = pd.DataFrame({"f": ["North", "South"] * 20 + [level], "y": range(41), other_column: "a"})
    study = study_of(data, {"m": {"formula": "y ~ f", "family": "gaussian"}})
    assert personal_levels(study.config, study.dataset) == ({"f": {level}} if hidden else {})
