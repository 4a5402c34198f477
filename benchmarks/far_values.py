"""How often one column of fresh, unchanged values raises a `range` alarm, among five columns.

python -m benchmarks.far_values 500
"""

import sys

import numpy as np

from reportgen.core.privacy import Coarsening
from reportgen.inputs.config.change_spec import ChangeSpec
from reportgen.monitoring.gates.change import SHARES_OF_ALPHA
from reportgen.monitoring.gates.profile import ColumnSpread
from reportgen.monitoring.gates.ranges import Tonight, departure

LEVEL = 0.05 * SHARES_OF_ALPHA["values"] / 5
COLUMNS = {
    "lognormal 1": lambda rng, n: rng.lognormal(0, 1, n),
    "lognormal 2": lambda rng, n: rng.lognormal(0, 2, n),
    "Pareto 1": lambda rng, n: 1 + rng.pareto(1, n),
    "Pareto 2": lambda rng, n: 1 + rng.pareto(2, n),
    "Pareto 3": lambda rng, n: 1 + rng.pareto(3, n),
}


def rings(column: str, rows: int, seed: int) -> bool:
    before, now = np.split(COLUMNS[column](np.random.default_rng(seed), 2 * rows), 2)
    spread = ColumnSpread.of(before, Coarsening.of(before), [])
    sign = departure(spread, Tonight(now, rows), ChangeSpec(), drifts=False)
    return sign is not None and sign.p_value <= LEVEL


if __name__ == "__main__":
    nights = range(int(sys.argv[1]))
    for column in COLUMNS:
        rates = {n: np.mean([rings(column, n, seed) for seed in nights]) for n in (40, 250, 2000)}
        print(column, *(f"{rate:.1%} of {rows} rows;" for rows, rate in rates.items()))
