"""A config bound to its data: all that can be checked before anything is fitted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from reportgen.core.errors import InputError, Problem
from reportgen.engine.model import Model, build_model
from reportgen.engine.model.described_columns import description_problems
from reportgen.engine.model.figure_requests import figure_problems
from reportgen.engine.model.frozen import FrozenModel, build_frozen
from reportgen.engine.model.identifiers import called_by_row, personal_levels
from reportgen.engine.model.lone_rows import Roundings, lone_roundings, with_roundings
from reportgen.engine.model.shown_columns import shown_summary
from reportgen.engine.model.supplied import SuppliedModel, build_supplied
from reportgen.inputs.attachments.newick import Tree, read_newick
from reportgen.inputs.attachments.relatives import Relatives, read_relatives
from reportgen.inputs.attachments.store import Attachments
from reportgen.inputs.config import Config, FrozenModelSpec, ModelSpec, PhylogeneticOptions
from reportgen.inputs.config.suggest import quote, suggest
from reportgen.inputs.data import Dataset
from reportgen.inputs.formula import parse_expression


@dataclass(frozen=True)
class Study:
    """`dataset.of(name)` has a model's own rows. `relatives` are by model too. In a group of a
    `by` column, the models that its rows do not suit are in `unusable`, and not in `models`."""

    config: Config
    dataset: Dataset
    models: Mapping[str, Model | SuppliedModel]
    inputs: Mapping[str, str]  # the SHA-256 of each file read, other than the data
    relatives: Mapping[str, Relatives] = field(default_factory=dict)
    unusable: Mapping[str, InputError] = field(default_factory=dict)
    # For an audit: the rows that lack each column of the table, used or not.
    gaps: Mapping[str, pd.Index] = field(default_factory=dict)
    verdicts_in_run: int | None = None  # under `by`, the models of all the groups
    # These are not in `models`, since nothing fits or compares them.
    frozen: Mapping[str, FrozenModel] = field(default_factory=dict)
    rounded: Roundings = field(default_factory=dict)  # by `without_identifiers`


def prepare(config: Config, dataset: Dataset, files: Attachments | None = None) -> Study:
    """The groups of a `by` column share their `files`."""
    files = files or Attachments(config, [dataset])
    phylogenetic = config.check_options("phylogenetic")
    models: dict[str, Model | SuppliedModel] = {}
    relatives: dict[str, Relatives] = {}
    unusable: dict[str, InputError] = {}
    frozen: dict[str, FrozenModel] = {}
    for name, spec in config.models.items():
        try:
            rows = dataset.of(name)
            if isinstance(phylogenetic, PhylogeneticOptions):
                relatives[name] = read_relatives(phylogenetic, rows, files)
            if isinstance(spec, FrozenModelSpec):
                frozen[name] = build_frozen(name, spec, config, rows)
                continue
            models[name] = (
                build_model(name, spec, config, rows, _tree(name, spec, files))
                if isinstance(spec, ModelSpec)
                else build_supplied(name, spec, rows, files)
            )
        except InputError as error:
            unusable[name] = error
    if unusable and not (config.by and (models or frozen)):
        raise InputError(*dict.fromkeys(p for error in unusable.values() for p in error.problems))
    every = models | {name: stored.model for name, stored in frozen.items()}
    problems = [*_unknown_effects(config, every), *_unknown_ignored(config, dataset)]
    fitted = {name: model for name, model in models.items() if isinstance(model, Model)}
    problems += dict.fromkeys(figure_problems(config, fitted))
    if problems and not unusable:
        raise InputError(*problems)
    if problems := list(description_problems(config, dataset)):
        raise InputError(*problems)
    dataset = replace(dataset, summary=shown_summary(config, dataset, frozen.values()))
    return Study(config, dataset, models, dict(files.hashes), relatives, unusable, frozen=frozen)


def without_identifiers(study: Study) -> Study:
    """The study whose results are written. Where a fixed factor's levels are subjects, they are
    renamed in the data, so that no coefficient, contrast or figure can give a name. Likewise, a
    measurement that a fit would give back is rounded there."""
    config, dataset = study.config, study.dataset
    personal, rounded = personal_levels(config, dataset), roundings_of(study)
    if not (personal or rounded):
        return study
    dataset = with_roundings(called_by_row(config, dataset, personal), rounded)

    def rebuilt(name: str, model: Model | SuppliedModel) -> Model | SuppliedModel:
        if isinstance(model, Model):
            return build_model(name, model.spec, config, dataset.of(name), model.tree)
        return replace(model, frame=dataset.of(name).frame.loc[model.frame.index])

    models = {name: rebuilt(name, model) for name, model in study.models.items()}
    return replace(study, dataset=dataset, models=models, rounded=rounded)


def roundings_of(study: Study) -> Roundings:
    fitted = [model for model in study.models.values() if isinstance(model, Model)]
    return lone_roundings(study.config, study.dataset, fitted)


def _unknown_ignored(config: Config, dataset: Dataset) -> Iterator[Problem]:
    used = [*(column.name for column in dataset.summary.columns), *filter(None, [config.by])]
    filters = (spec.filter for spec in (config.data, *config.models.values()) if spec)
    used += [name for text in filters if text for name in parse_expression(text).variables]
    for name in (name for name in config.change.ignore if name not in used):
        message = f"`ignore` names {quote(name)}, which no model or check uses."
        yield Problem(message, config.place("change", "ignore"), suggest(name, used, "columns"))


def _tree(name: str, spec: ModelSpec, files: Attachments) -> Tree | None:
    return files.read(spec.tree, read_newick, "models", name, "tree") if spec.tree else None


def _unknown_effects(
    config: Config, models: Mapping[str, Model | SuppliedModel]
) -> Iterator[Problem]:
    designs = (
        design for model in models.values() for p, design in model.designs.items() if p != "d"
    )
    predictors = dict.fromkeys(v for design in designs for t in design.terms for v in t.variables)
    for model in (model for model in models.values() if isinstance(model, Model)):
        for name in (name for name in model.ties.held if name not in predictors):
            yield Problem(
                f"`held` names {quote(name)}, which is not a predictor.",
                config.place("models", model.name, "held"),
                suggest(name, list(predictors), "predictors"),
            )
    for name in (name for name in config.effects if name not in predictors):
        yield Problem(
            f"`effects` names {quote(name)}, which is not a predictor of any model's mean.",
            config.place("effects"),
            suggest(name, list(predictors), "predictors"),
        )
