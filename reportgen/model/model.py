"""One model of the config, bound to its rows and checked against them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.attachments.ancestry import on_tree
from reportgen.attachments.newick import Tree
from reportgen.config import Config, ModelSpec
from reportgen.data import Dataset
from reportgen.errors import InputError, Problem
from reportgen.families import FAMILIES, Family
from reportgen.formula import Design, FormulaError, Response, build_design

PART_OF_KEY = {"formula": "m", "zero_inflation": "z", "hurdle": "z", "dispersion": "d"}


@dataclass(frozen=True)
class Model:
    """`frame` is in canonical order, and its index holds the source's row numbers. `designs` is
    keyed "m" for the mean, and "z" and "d" where there is a zero or a dispersion formula."""

    name: str
    spec: ModelSpec
    frame: pd.DataFrame
    response: Response
    designs: Mapping[str, Design]
    dot_columns: Sequence[str]
    tree: Tree | None = None

    @property
    def family(self) -> Family:
        return FAMILIES[self.spec.family]()

    @property
    def restricted(self) -> bool:
        """Whether it is fitted by REML."""
        smooth = any(design.smooths for design in self.designs.values())
        return self.spec.estimation == "reml" or (smooth and self.spec.estimation is None)

    @property
    def trials(self) -> Array:
        return np.ones(1) if self.response.trials is None else self.response.trials


def canonical_order(frame: pd.DataFrame, leading: Iterable[str]) -> pd.DataFrame:
    """Sort by content, so that the order of the file's rows cannot change a result."""
    names = dict.fromkeys([*(name for name in leading if name in frame), *sorted(frame.columns)])
    columns = (frame[name] for name in reversed(names))
    keys = [c.cat.codes if isinstance(c.dtype, pd.CategoricalDtype) else c for c in columns]
    return frame.take(np.lexsort([key.to_numpy() for key in keys]))


def build_model(
    name: str, spec: ModelSpec, config: Config, dataset: Dataset, tree: Tree | None = None
) -> Model:
    """`tree` is the one that the spec names, for its phylo() terms."""
    formulas = spec.formulas()
    used = {variable for formula in formulas.values() for variable in formula.variables}
    if any(formula.has_dot for formula in formulas.values()):
        used.update(dataset.dot_columns)
    main = formulas["formula"]
    predictors = sorted(used.difference(main.response_variables))
    leading = [*main.grouping_variables, *predictors, *main.response_variables]
    frame = canonical_order(dataset.frame, leading)
    others = [column for column in dataset.dot_columns if column not in main.response_variables]

    designs, problems = {}, []
    for key, formula in formulas.items():
        try:
            designs[PART_OF_KEY[key]] = build_design(formula, frame, config.labels, others)
        except FormulaError as error:
            place = config.place("models", name, key)
            if len(error.rows):
                place = f"{dataset.place(sorted(np.array(error.rows).tolist()))} ({place})"
            problems.append(Problem(error.message, place, error.fix))
    if tree:
        designs = {part: _related(own, tree, dataset, frame) for part, own in designs.items()}
    if "m" in designs and (response := designs["m"].response):
        model = Model(name, spec, frame, response, designs, others, tree=tree)
        problems += _response_problems(model, config, dataset)
    if problems:
        raise InputError(*problems)
    return model


def _related(design: Design, tree: Tree, dataset: Dataset, frame: pd.DataFrame) -> Design:
    rows = frame.index.to_numpy()
    terms = (on_tree(t, tree, dataset, rows) if t.kind == "phylo" else t for t in design.processes)
    return replace(design, processes=tuple(terms))


def _response_problems(model: Model, config: Config, dataset: Dataset) -> Iterator[Problem]:
    response, spec, family = model.response, model.spec, model.family
    place = config.place("models", model.name, "family")
    if not family.has_trials and (response.trials is not None or _is_text(response)):
        kind = "successes and failures" if response.trials is not None else "two categories"
        yield Problem(
            f"The response '{response.name}' holds {kind}, which {spec.family} cannot describe.",
            place,
            "Use `family: binomial`.",
        )
        return
    for rows, what, fix in family.violations(response.values, model.trials):
        if rows.any():
            numbers = model.frame.index[rows]
            first = response.values[rows][numbers.argmin()]
            yield Problem(
                f"The response '{response.name}' has {what} (the first is {first:g}), which the "
                f"{spec.family} family of model '{model.name}' cannot describe.",
                dataset.place(sorted(numbers)),
                fix,
            )
            return
    if family.has_trials and model.trials.max() == 1 and ("z" in model.designs or family.simpler):
        yield Problem(
            "With one trial a row, neither extra zeros nor extra variation can be estimated.",
            place,
            "Use `family: binomial` with no zero part, and a random term for any clustering.",
        )


def _is_text(response: Response) -> bool:
    return response.event not in (None, "TRUE")
