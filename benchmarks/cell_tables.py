"""How often an effect that does not exist holds in an overdispersed table of binomial rows.

    python -m benchmarks.cell_tables 100

Each table has one row for each combination of three predictors, and no column that names units.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

import reportgen

CELLS = pd.DataFrame(list(product("ab", "pqr", range(4))), columns=["f", "g", "x"])
SIZES = {
    "dishes": lambda rng: rng.integers(45, 51, len(CELLS)),
    "plots": lambda rng: rng.poisson(rng.gamma(3, 15, len(CELLS))) + 1,
    "broods": lambda rng: rng.poisson(CELLS.g.map({"p": 15, "q": 40, "r": 120})) + 1,
    "districts": lambda rng: np.ceil(rng.lognormal(5, 1, len(CELLS))),
}


def holds_falsely(kind: str, seed: int) -> bool:
    rng = np.random.default_rng(seed)
    n = np.asarray(SIZES[kind](rng), int)
    s = rng.binomial(n, special.expit(rng.normal(0.2 * CELLS.x, 0.5)))
    model = {"formula": "cbind(s, n - s) ~ f + g + x", "family": "binomial"}
    config = {"models": {"m": model}, "replicates": 19, "remedies": False}
    config["questions"] = {"f": {"effect": "f"}}
    answers = reportgen.analyse(config, data=CELLS.assign(s=s, n=n), jobs=1).answers
    return bool(answers.conclusion.iloc[0] == "holds")


if __name__ == "__main__":
    tables = int(sys.argv[1])
    for kind in SIZES:
        print(
            kind, sum(holds_falsely(kind, seed) for seed in range(tables)), "of", tables, flush=True
        )
