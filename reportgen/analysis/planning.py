"""From a config to results, for all the data or for each group."""

from collections.abc import Mapping

import pandas as pd

from reportgen.analysis import pipeline
from reportgen.analysis.groups import prepare_groups, run_groups
from reportgen.config import Config
from reportgen.data import load_dataset
from reportgen.errors import InputError
from reportgen.model.study import Study, prepare
from reportgen.parallel import Workers, one_blas_thread
from reportgen.parallel.progress import Progress
from reportgen.results import GroupedResults, Results

Plan = Study | Mapping[str, Study | InputError]


def plan(config: Config, frame: pd.DataFrame | None = None) -> Plan:
    """Read and check all the input, and fit nothing."""
    with one_blas_thread():
        if config.by is None:
            return prepare(config, load_dataset(config, frame))
        return prepare_groups(config, frame)


def carry_out(
    config: Config, planned: Plan, workers: Workers, progress: Progress
) -> Results | GroupedResults:
    if isinstance(planned, Mapping):
        return run_groups(config, planned, workers, progress)
    return pipeline.run(planned, workers, progress)
