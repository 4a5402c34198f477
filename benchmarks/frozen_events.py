"""False alarms of frozen models of event times: python -m benchmarks.frozen_events DATA_SETS

Each data set has a first fit of its own. Censoring depends on a predictor.
"""

import sys

import numpy as np
import pandas as pd
import yaml

from reportgen.analysis.planning import plan
from reportgen.analysis.stages.check import check
from reportgen.analysis.stages.infer import Inferences
from reportgen.core.parallel import Workers, one_blas_thread
from reportgen.core.parallel.progress import Progress
from reportgen.inputs.config import load_config
from reportgen.monitoring.freezing import freeze

FORMULA = "Surv(time, status) ~ x + arm"
# The true model of `cohort`, as a paper would print it.
PUBLISHED = {
    "formula": FORMULA,
    "family": "cox",
    "coefficients": {"x": 0.06, "armb": -0.5},
    "baseline_predictor": 3.0,
    "horizon": 365,
    "baseline_survival": float(np.exp(-((365 / 600) ** 1.5))),
}


def cohort(
    seed: object, rows: int = 300, until: float = 900, ratio: float = 1, slope: float = 1
) -> pd.DataFrame:
    """Weibull times in whole days, followed `until` a day at the most. Hazards are `ratio` times
    the usual, and the predictors' effects `slope` times."""
    rng = np.random.default_rng(seed)  # type: ignore[arg-type]
    x, arm = rng.normal(50, 10, rows).round(1), rng.integers(2, size=rows)
    risks = ratio * np.exp(slope * (0.06 * (x - 50) - 0.5 * arm))
    times = np.ceil(600 * (rng.standard_exponential(rows) / risks) ** (1 / 1.5))
    limits = np.minimum(np.ceil(rng.exponential(2000 - 1000 * arm)), until)
    followed = {"time": np.minimum(times, limits), "status": 1 * (times <= limits)}
    return pd.DataFrame({**followed, "x": x, "arm": np.array(["a", "b"])[arm]})


def _frozen(family: str, table: pd.DataFrame) -> dict:
    config = load_config({"models": {"m": {"formula": FORMULA, "family": family}}})
    return yaml.safe_load(freeze(config, plan(config, table)).text)["models"]["m"]


def main(count: int) -> None:
    for kind in ("cox", "weibull", "published"):
        flags, misses = 0, np.zeros(2)
        for k in range(count):
            model = PUBLISHED if kind == "published" else _frozen(kind, cohort([k, 0]))
            config = load_config({"models": {"m": model}, "replicates": 99, "seed": k})
            study = plan(config, cohort([k, 1]))
            checks = check(study, Inferences({}, {}, {}, {}), (), Workers(1), Progress())
            checked = checks.models["m"]
            flags += checked.diagnosis.verdict != "pass"
            measures = checked.risk.observed_over_expected, checked.risk.slope
            misses += [not measure.lower < 1 < measure.upper for measure in measures]
        print(f"{kind}: {flags} of {count} flagged")
    print(f"The published model's intervals missed {misses} times: observed over expected, slope")


if __name__ == "__main__":
    with one_blas_thread():
        main(int(sys.argv[1]))
