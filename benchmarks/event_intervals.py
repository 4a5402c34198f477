"""How often the intervals of event models miss: python -m benchmarks.event_intervals [DATA_SETS]"""

import sys
from itertools import product

import numpy as np
import pandas as pd

from reportgen.core.errors import FitError, InputError
from reportgen.core.parallel import Workers
from reportgen.engine.fitting import fit_model
from reportgen.inference.estimates import Estimates
from tests.support import study_of

EFFECT, SCALE = 0.5, 0.7
# The rows, and the share of them that is censored.
SIZES = (30, 0.2), (60, 0.7)
KINDS = "cox", "tied", "weibull", "exponential", "loglogistic", "lognormal", "interval", "tobit"


def times(rng: np.random.Generator, kind: str, rows: int, censored: float) -> tuple:
    """A table, its model, and the true coefficient of the arm. Follow-up is shorter in one arm."""
    frame = pd.DataFrame({"arm": np.arange(rows) % 2, "x": rng.normal(size=rows)})
    family = {"tied": "cox", "interval": "weibull", "tobit": "gaussian"}.get(kind, kind)
    errors = {"loglogistic": rng.logistic, "lognormal": rng.normal, "gaussian": rng.normal}
    noise = errors[family](size=(2, rows)) if family in errors else -rng.gumbel(size=(2, rows))
    scale = 1 if family in ("cox", "exponential") else SCALE
    logs, other = (EFFECT * frame.arm + 0.4 * frame.x).to_numpy() + scale * noise
    limits = rng.normal(0, 0.5, rows) - 0.3 * frame.arm
    limits += np.quantile(other - limits, 1 - censored)
    frame = frame.assign(time=np.exp(np.minimum(logs, limits)), seen=logs <= limits)
    left = "Surv(time, seen)"
    if kind == "tied":  # six distinct times
        frame["time"] = np.ceil(6 * frame.time.rank() / rows)
    elif kind == "interval":  # each visit comes at twice the time of the last
        below = 2 ** np.floor(np.log2(np.exp(logs)))
        last = 2 ** np.floor(np.log2(np.exp(limits)))
        frame = frame.assign(a=np.minimum(below, last), b=np.where(below < last, 2 * below, np.nan))
        left = 'Surv(a, b, type = "interval2")'
    elif kind == "tobit":
        limit = np.quantile(other, censored)
        frame = frame.assign(time=np.maximum(logs, limit), seen=logs > limit)
        left = 'Surv(time, seen, type = "left")'
    model = {"formula": f"{left} ~ arm + x", "family": family}
    return frame, model, -EFFECT if family == "cox" else EFFECT


def matched(rng: np.random.Generator, sets: int, size: int) -> tuple:
    arm, x = rng.integers(2, size=(sets, size)), rng.normal(size=(sets, size))
    scores = EFFECT * arm + 0.4 * x + rng.gumbel(size=x.shape)
    columns = {"case": scores == scores.max(axis=1, keepdims=True), "arm": arm, "x": x}
    frame = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
    model = {"formula": "case ~ arm + x + strata(set)", "family": "conditional_logistic"}
    return frame.assign(set=np.repeat(range(sets), size)), model, EFFECT


def misses(frame: pd.DataFrame, model: dict, truth: float) -> list[float]:
    """Of the model's interval and of the robust one. NaN where there is none."""
    try:
        study = study_of(frame, {"m": model}, design={"units": "rows"})
        estimates = Estimates.of(study, fit_model(study.models["m"]), Workers(1))
    except (FitError, InputError):
        return [np.nan] * 2
    arm = next(each for each in estimates.coefficients if each.term == "arm")
    return [not i.lower <= truth <= i.upper if i else np.nan for i in (arm.bound, arm.robust)]


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 400
    designs = [(times, kind, *size) for kind, size in product(KINDS, SIZES)]
    for index, (make, *settings) in enumerate([*designs, (matched, 40, 2), (matched, 25, 4)]):
        rng = np.random.default_rng(index)
        missed = np.array([misses(*make(rng, *settings)) for _ in range(count)], dtype=float)
        model, robust = 100 * np.nanmean(missed, axis=0)
        lacking = np.isnan(missed).sum(axis=0)
        print(
            make.__name__,
            *settings,
            f"model {model:.1f}%, robust {robust:.1f}%, none {lacking}",
            flush=True,
        )


if __name__ == "__main__":
    main()
