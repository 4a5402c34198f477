"""How often an effect that does not exist is clear by both intervals, under overdispersion.

    python -m benchmarks.cell_tables 100

Each table has one row for each combination of three predictors, and no column that names units.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from tests.support import estimated

CELLS = pd.DataFrame(list(product("ab", "pqr", range(4))), columns=["f", "g", "x"])
SIZES = {
    "dishes": lambda rng: rng.integers(45, 51, len(CELLS)),
    "plots": lambda rng: rng.poisson(rng.gamma(3, 15, len(CELLS))) + 1,
    "broods": lambda rng: rng.poisson(CELLS.g.map({"p": 15, "q": 40, "r": 120})) + 1,
    "districts": lambda rng: np.ceil(rng.lognormal(5, 1, len(CELLS))),
}


def is_clear(kind: str, seed: int) -> bool:
    rng = np.random.default_rng(seed)
    n = np.asarray(SIZES[kind](rng), int)
    s = rng.binomial(n, special.expit(rng.normal(0.2 * CELLS.x, 0.5)))
    estimates = estimated(CELLS.assign(s=s, n=n), "cbind(s, n - s) ~ f + g + x", "binomial")
    row = next(row for row in estimates.coefficients if row.term == "fb")
    return bool(max(row.p_value, row.robust.p_value) < 0.05)


if __name__ == "__main__":
    tables = int(sys.argv[1])
    for kind in SIZES:
        print(kind, sum(is_clear(kind, seed) for seed in range(tables)), "of", tables, flush=True)
