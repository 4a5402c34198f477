"""How often the answers about event times miss: python -m benchmarks.event_answers [NAME ...]

Each data set has 200 subjects with Weibull times, in two arms that differ in a covariate. The truth
is the average of those subjects' own curves.
"""

from collections import Counter
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.arguments import design_arguments
from reportgen.analysis.answers.averages import averages_behind
from reportgen.analysis.answers.planner import Planner
from reportgen.analysis.answers.quantities import measured
from reportgen.core.arrays import Array
from reportgen.core.parallel import Workers
from reportgen.core.results import Note
from reportgen.engine.fitting import fit_model
from reportgen.engine.model.study import prepare
from reportgen.inference.estimates import Estimates
from reportgen.inputs.config import load_config
from reportgen.inputs.data import load_dataset

SUBJECTS, LOG_RATIO, SHAPE = 200, -0.5, 1.5
SCALES = ["hazard_ratio", "difference", "ratio", "restricted_mean", "median"]


@dataclass(frozen=True)
class Design:
    """Follow-up ends uniformly up to `longest`. Sites share a `frailty` of that deviation, or
    their times have a `correlation` and they are the units of treatment."""

    formula: str = "Surv(time, status) ~ arm + x"
    longest: float = 6.0
    horizon: float = 1.0
    step: float = 0.0
    late: bool = False
    treated_shape: float = SHAPE
    frailty: float = 0.0
    correlation: float = 0.0
    sites: int = 20


DESIGNS = {
    "censored": Design(longest=1.3, horizon=0.7),
    "tied": Design(step=0.25),
    "late_entry": Design("Surv(entry, time, status) ~ arm + x + strata(half)", late=True),
    "crossing": Design(treated_shape=0.8),
    "clusters": Design("Surv(time, status) ~ arm + x + cluster(site)", correlation=0.2),
    "frailty": Design("Surv(time, status) ~ arm + x + (1 | site)", frailty=0.5),
    "pairs": Design("Surv(time, status) ~ arm + x + (1 | site)", frailty=1.0, sites=100),
}


def draw(design: Design, rng: np.random.Generator) -> pd.DataFrame:
    site = np.arange(SUBJECTS) % design.sites
    arm = site % 2 if design.correlation else rng.permutation(SUBJECTS) % 2
    x, share = rng.normal(0.4 * arm - 0.2), design.correlation
    scores = share**0.5 * rng.normal(size=design.sites)[site] + (1 - share) ** 0.5 * rng.normal(
        size=len(x)
    )
    rates = np.exp(LOG_RATIO * arm + 0.6 * x + design.frailty * rng.normal(size=design.sites)[site])
    entry = design.late * rng.uniform(-0.5, 0.8, SUBJECTS).clip(0)
    shapes = np.where(arm, design.treated_shape, SHAPE)
    times = (entry**shapes - special.log_ndtr(scores) / rates) ** (1 / shapes)
    ends = entry + rng.uniform(0, design.longest, SUBJECTS)
    if design.step:
        times, ends = (design.step * np.ceil(each / design.step) for each in (times, ends))
    columns = {"time": np.minimum(times, ends), "status": 1 * (times <= ends), "entry": entry}
    return pd.DataFrame(columns | {"arm": arm, "x": x, "site": site, "half": site % 2})


def truths(design: Design, x: Array, start: float) -> dict[str, float]:
    times = np.linspace(start, start + 4, 801)
    seen = design.step * np.floor(times / design.step + 1e-9) if design.step else times
    nodes, weights = np.polynomial.hermite_e.hermegauss(7 if design.frailty else 1)
    curves = []
    for arm, shape in enumerate([SHAPE, design.treated_shape]):
        rates = np.exp(LOG_RATIO * arm + 0.6 * x[:, None] + design.frailty * nodes)
        each = np.exp(-rates[..., None] * (seen**shape - start**shape))
        curves.append(weights / weights.sum() @ each.mean(axis=0))
    risks = [1 - np.interp(design.horizon, times, curve) for curve in curves]
    widths = np.diff(np.minimum(times, design.horizon))
    gaps = curves[1] - curves[0]
    return {
        "hazard_ratio": LOG_RATIO if design.treated_shape == SHAPE else np.nan,
        "difference": risks[1] - risks[0],
        "ratio": np.log(risks[1] / risks[0]),
        "restricted_mean": widths @ (gaps[:-1] if design.step else (gaps[:-1] + gaps[1:]) / 2),
        "median": np.diff([times[np.argmax(curve <= 0.5)] for curve in curves])[0],
        "risk": risks[0],
    }


def tally(run: tuple[str, int], index: int) -> Counter[str]:
    name, seed = run
    design, rng = DESIGNS[name], np.random.default_rng([seed, crc32(name.encode()), index])
    question = {"effect": "arm", "scale": SCALES, "horizon": design.horizon}
    models = {"m": {"formula": design.formula, "family": "cox"}}
    config, frame = load_config({"models": models, "questions": {"q": question}}), draw(design, rng)
    study = prepare(config, load_dataset(config, frame))
    estimates = Estimates.of(study, fit_model(study.models["m"]), Workers(1), search=False)
    planner = Planner(estimates.fitted.model, config)
    if design.treated_shape != SHAPE:
        planner = replace(planner, over_time={"arm": Note("not_proportional")})
    plan = planner.plan("q", config.questions["q"])
    risk = plan.measures[1].predicted
    truth, counts = truths(design, frame.x.to_numpy(), getattr(risk, "start", 0)), Counter[str]()
    for kind in "model", "robust":
        of_risk = averages_behind(
            estimates, plan, plan.comparisons[0], risk, robust=kind != "model"
        )
        intervals = {"risk": next(of_risk)}
        for measure in plan.measures:
            (answer,) = measured(estimates, plan.comparisons, measure)
            intervals[measure.name] = answer and getattr(answer.quantity, kind)
        for scale, interval in intervals.items():
            if interval and np.isfinite(truth[scale]):
                counts[f"{scale} {kind} given"] += 1
                counts[f"{scale} {kind}"] += not interval.lower <= truth[scale] <= interval.upper
    return counts


def main() -> None:
    given, scales = design_arguments(__doc__, DESIGNS), [*SCALES, "risk"]
    print(f"| Design | {' | '.join(scales)} |")
    with Workers(given.jobs) as workers:
        for name in given.names:
            tallies = workers.map(tally, (name, given.seed), range(given.datasets), seconds=60)
            total = sum(tallies, Counter())
            cells = (
                ", ".join(
                    f"{100 * total[key] / total[f'{key} given']:.1f}"
                    for key in (f"{scale} model", f"{scale} robust")
                    if total[f"{key} given"]
                )
                for scale in scales
            )
            medians = f"{total['median model given']} with both medians"
            print(f"| {name} | {' | '.join(cells)} | {medians} |", flush=True)


if __name__ == "__main__":
    main()
