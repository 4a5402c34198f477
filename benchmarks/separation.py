"""How often a false effect holds in sparse data: python -m benchmarks.separation [NAME ...]

No checks are run, since a mended mean can only make fewer effects hold.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.arguments import design_arguments
from reportgen.analysis.conclusions.rule import is_clear, judge
from reportgen.analysis.conclusions.wholes import whole_of
from reportgen.core.errors import FitError, InputError
from reportgen.core.parallel import Workers
from reportgen.engine.fitting import fit_model
from reportgen.engine.model.study import prepare
from reportgen.inference.estimates import Estimates
from reportgen.inputs.config import load_config
from reportgen.inputs.data import load_dataset

Draw = Callable[[np.random.Generator], dict[str, Any]]


class Design(NamedTuple):
    description: str
    draw: Draw
    formula: str
    family: str
    estimation: str | None = None


def rows(sizes: list[int], risk: float, covariates: int = 0) -> Draw:
    def draw(rng: np.random.Generator) -> dict[str, Any]:
        t = np.repeat(np.arange(len(sizes)), sizes)
        x = {f"x{k}": rng.normal(size=len(t)) for k in range(covariates)}
        chance = expit(np.log(risk / (1 - risk)) + sum(x.values()))
        return {"t": t, "y": 1 * (rng.random(len(t)) < chance), **x}

    return draw


def outbreaks(treated: int, controls: int, share: float, *, binary: bool = False) -> Draw:
    """Only a `share` of the sites have any events, and those have many."""

    def draw(rng: np.random.Generator) -> dict[str, Any]:
        site = np.repeat(np.arange(treated + controls), 8)
        struck = (rng.random(treated + controls) < share)[site]
        y = rng.binomial(1, 0.8 * struck) if binary else rng.poisson(3 * struck)
        return {"site": [f"s{k}" for k in site], "t": 1 * (site < treated), "y": y}

    return draw


def clumped(rng: np.random.Generator, each: int = 6) -> dict[str, Any]:
    return {"t": np.repeat([0, 1], each), "y": rng.negative_binomial(0.15, 0.15 / 5.15, 2 * each)}


def pairs(rng: np.random.Generator) -> dict[str, Any]:
    y = np.tile([1, 0], 30)
    return {"pair": np.repeat(np.arange(30), 2), "t": rng.binomial(1, 0.3, 60), "y": y}


DESIGNS = {
    "rare": Design(
        "Two arms of 100, with a risk of 3%", rows([100, 100], 0.03), "y ~ t", "binomial"
    ),
    "tiny": Design("Two arms of 4, with a risk of 50%", rows([4, 4], 0.5), "y ~ t", "binomial"),
    "uneven": Design(
        "Arms of 100 and 10, with a risk of 30%", rows([100, 10], 0.3), "y ~ t", "binomial"
    ),
    "adjusted": Design(
        "Two arms of 10, with three covariates",
        rows([10, 10], 0.3, 3),
        "y ~ t + x0 + x1 + x2",
        "binomial",
    ),
    "factor": Design(
        "Five levels of 10, with a risk of 15%, as a whole",
        rows([10] * 5, 0.15),
        "y ~ factor(t)",
        "binomial",
    ),
    "clumped": Design("Two arms of 6 clumped counts, as Poisson", clumped, "y ~ t", "poisson"),
    "clumped_nb": Design("The same, as negative binomial", clumped, "y ~ t", "negative_binomial"),
    "clumped_20": Design(
        "Two arms of 20, as Poisson", partial(clumped, each=20), "y ~ t", "poisson"
    ),
    "two_sites": Design(
        "2 sites an arm, half with outbreaks", outbreaks(2, 2, 0.5), "y ~ t", "poisson"
    ),
    "three_sites": Design(
        "3 sites an arm, half with outbreaks, binary",
        outbreaks(3, 3, 0.5, binary=True),
        "y ~ t",
        "binomial",
    ),
    "six_sites": Design(
        "6 sites an arm, a quarter with outbreaks", outbreaks(6, 6, 0.25), "y ~ t", "poisson"
    ),
    "firth": Design(
        "The same, by Firth's method", outbreaks(6, 6, 0.25), "y ~ t", "poisson", "firth"
    ),
    "mixed": Design(
        "The same, with a random term", outbreaks(6, 6, 0.25), "y ~ t + (1 | site)", "poisson"
    ),
    "few_treated": Design(
        "3 treated sites of 20, 60% with outbreaks", outbreaks(3, 17, 0.6), "y ~ t", "poisson"
    ),
    "pairs": Design(
        "30 matched pairs as a fixed factor", pairs, "y ~ t + factor(pair)", "binomial"
    ),
}


def tally(run: tuple[str, int], index: int) -> Counter[str]:
    name, seed = run
    design, rng = DESIGNS[name], np.random.default_rng([seed, crc32(name.encode()), index])
    keys = {"formula": design.formula, "family": design.family, "estimation": design.estimation}
    config = load_config({"models": {"m": {k: value for k, value in keys.items() if value}}})
    try:
        study = prepare(config, load_dataset(config, pd.DataFrame(design.draw(rng))))
        estimates = Estimates.of(study, fit_model(study.models["m"]), Workers(1))
    except (FitError, InputError):
        return Counter()
    if "factor(t)" in design.formula:
        test = (whole := whole_of(estimates, ["t"], {})) and whole.test
        separated = bool(test and test.by_likelihood)
        holds = bool(test and is_clear(test.model) and is_clear(test.robust))
    else:
        coefficient = next(each for each in estimates.coefficients if each.term == "t")
        quantity = estimates.evidence_on(coefficient)
        separated = bool(quantity and quantity.doubt and not coefficient.conditional)
        holds = bool(quantity and judge(estimates, quantity, [])[0] == "holds")
    return Counter(
        used=1, separated=int(separated), holds=int(holds), both=int(separated and holds)
    )


def main() -> None:
    given = design_arguments(__doc__, DESIGNS)
    print("| Design | Separated | Holds | Holds, and is separated |")
    with Workers(given.jobs) as workers:
        for name in given.names:
            tallies = workers.map(tally, (name, given.seed), range(given.datasets), seconds=60)
            total = sum(tallies, Counter())
            shares = (
                f"{100 * total[k] / total['used']:.1f}" for k in ("separated", "holds", "both")
            )
            print(f"| {' | '.join([DESIGNS[name].description, *shares])} |", flush=True)


if __name__ == "__main__":
    main()
