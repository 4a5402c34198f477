from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def frame():
    """48 rows, labelled by their lines in the file."""
    path = Path(__file__).parents[1] / "reference" / "data" / "design.csv"
    table = pd.read_csv(path, parse_dates=["day"], dtype={"a": "category"})
    return table.set_axis(table.index + 2)
