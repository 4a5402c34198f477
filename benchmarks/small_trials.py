"""How often a factor holds in a small trial: python -m benchmarks.small_trials [NAME ...]

No checks are run, since a mended mean can only make fewer effects hold.
"""

from collections import Counter
from zlib import crc32

import numpy as np
import pandas as pd

from benchmarks.arguments import design_arguments
from reportgen.analysis.conclusions.rule import is_clear
from reportgen.analysis.conclusions.wholes import whole_of
from reportgen.core.parallel import Workers
from reportgen.engine.fitting import fit_model
from reportgen.engine.model.study import prepare
from reportgen.inference.estimates import Estimates
from reportgen.inputs.config import load_config
from reportgen.inputs.data import load_dataset

# Treatments, blocks, the standard deviation of the treatments' means, and of the first one's rows.
DESIGNS = {
    f"{treatments}x{blocks}_{case}": (treatments, blocks, effect, spread)
    for treatments, blocks in ((5, 4), (3, 4), (8, 3))
    for case, effect, spread in (("real", 1.1, 1), ("null", 0, 1), ("unequal", 0, 3))
}


def tally(run: tuple[str, int], index: int) -> Counter[str]:
    name, seed = run
    treatments, blocks, effect, spread = DESIGNS[name]
    rng = np.random.default_rng([seed, crc32(name.encode()), index])
    t, block = np.divmod(np.arange(treatments * blocks), blocks)
    noise = rng.normal(size=len(t)) * np.where(t == 0, spread, 1)
    y = effect * t / t.std() + rng.normal(size=blocks)[block] + noise
    data = pd.DataFrame({"y": y, "t": [f"t{k}" for k in t], "block": [f"b{k}" for k in block]})
    config = load_config({"models": {"m": {"formula": "y ~ t + block", "family": "gaussian"}}})
    study = prepare(config, load_dataset(config, data))
    whole = whole_of(Estimates.of(study, fit_model(study.models["m"]), Workers(1)), ["t"], {})
    assert whole and whole.test
    holds = is_clear(whole.test.to_confirm) and is_clear(whole.test.robust)
    return Counter(found=int(is_clear(whole.test.model)), holds=int(holds))


def main() -> None:
    given = design_arguments(__doc__, DESIGNS)
    print("| Design | The model's test finds it | Holds |")
    with Workers(given.jobs) as workers:
        for name in given.names:
            tallies = workers.map(tally, (name, given.seed), range(given.datasets), seconds=60)
            total = sum(tallies, Counter())
            shares = (f"{100 * total[key] / given.datasets:.1f}" for key in ("found", "holds"))
            print(f"| {' | '.join([name, *shares])} |", flush=True)


if __name__ == "__main__":
    main()
