import re

import numpy as np
import pandas as pd

import reportgen
from tests.diagnostics.dependence import counts, random_tree


def test_every_configured_check_words_its_flag(tmp_path):
    rng = np.random.default_rng(1)
    text, _ = random_tree(rng, 60)
    (tmp_path / "tree.nwk").write_text(text)
    # One gradient runs along the tree's tips, across the map and through time.
    place = np.repeat(np.arange(60), 3)
    data = counts(rng, (place - 30) / 20, spp=np.repeat(re.findall(r"sp_\d+", text), 3))
    data = data.assign(
        east=place,
        north=rng.random(180),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(7 * place, "D"),
        twin=data.x + rng.normal(0, 0.1, 180),
    )
    checks = {
        "temporal": "day",
        "spatial": {"x": "east", "y": "north"},
        "phylogenetic": {"species": "spp", "tree": str(tmp_path / "tree.nwk")},
        "grouped": "spp",
        "statistic": {"name": "<b>largest</b>", "summary": "max"},
    }
    models = {"m": {"formula": "y ~ x + twin", "family": "poisson"}}
    config = {"models": models, "checks": checks, "replicates": 199}
    report = reportgen.analyse(config | {"report": {"formats": "html"}}, data=data)
    assert set(checks) <= set(report.to_dict()["models"]["m"]["leading"])
    report.write(tmp_path / "out")
    page = " ".join((tmp_path / "out" / "report.html").read_text(encoding="utf-8").split())
    for words in (
        "that are 7 days apart have a correlation",
        "nearby locations share something",
        "related species share something",
        "(1 | spp)",
        "&lt;b&gt;largest",
        "separate effects of x and twin",
    ):
        assert words in page


def test_date_columns_in_different_orders_are_both_described(tmp_path):
    rows = (f"{k % 4},{13 + k % 15}/{1 + k % 12}/2020,3/{13 + k % 14}/2021\n" for k in range(60))
    (tmp_path / "days.csv").write_text("y,seen,sent\n" + "".join(rows))
    config = {
        "data": str(tmp_path / "days.csv"),
        "models": {"m": {"formula": "y ~ 1", "family": "poisson"}},
        "checks": {"temporal": "seen", "trend": ["sent"]},
        "replicates": 39,
        "remedies": False,
        "report": {"formats": "html"},
    }
    reportgen.analyse(config).write(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "dates as day, month, year and month, day, year" in page
