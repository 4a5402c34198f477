"""Fit a config's models, write them as YAML, and read that back to see that it says the same."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from reportgen.checks.replication.frozen_parameters import FrozenParameters
from reportgen.core.errors import FitError, InputError, Problem, breakdown_as_fit_error
from reportgen.core.limits import MAX_CONFIG_BYTES
from reportgen.core.version import __version__
from reportgen.engine.fitting import Fitted, fit_model
from reportgen.engine.model import Model
from reportgen.engine.model.frozen import build_frozen, lacking_a_predictor
from reportgen.engine.model.frozen_events import NO_RANDOM_TERMS
from reportgen.engine.model.identifiers import (
    coarsening,
    hidden_columns,
    personal_levels,
    subject_factors,
)
from reportgen.engine.model.row_sizes import row_sizes
from reportgen.engine.model.study import Study, without_identifiers
from reportgen.inputs.config import Config, FrozenModelSpec, ModelSpec, load_config
from reportgen.inputs.config.suggest import listing, quote, suggest
from reportgen.inputs.config.yaml_text import YamlDocument
from reportgen.inputs.config.yaml_writing import block_yaml
from reportgen.inputs.data import Dataset
from reportgen.inputs.formula import FormulaError, quote_name
from reportgen.monitoring.freezing.baseline import baseline_of
from reportgen.monitoring.freezing.settings import Settings
from reportgen.monitoring.freezing.values import FitValues

_HEADER = f"""\
# Models frozen by reportgen {__version__}. To check them on new rows:
#   reportgen run THIS_FILE --data NEW_FILE
"""
_OTHERS = "To freeze the other models, name them with --model."
_AGREEMENT = 1e-4  # in the units of a predictor; only a tabulated smooth comes near it


@dataclass(frozen=True)
class Freezing:
    """`remarks` are what the user should know before relying on the `text`."""

    text: str
    models: Sequence[str]
    remarks: Sequence[str]


def only_models(config: Config, wanted: Sequence[str]) -> tuple[Config, list[str]]:
    """The config with the `wanted` models, or else all that can be fitted; and the others."""
    fittable = [
        name
        for name, spec in config.models.items()
        if isinstance(spec, ModelSpec) and not isinstance(spec, FrozenModelSpec)
    ]
    for name in (name for name in wanted if name not in fittable):
        message = f"The config has no model {quote(name)} to fit."
        raise InputError(
            Problem(message, config.place("models"), suggest(name, fittable, "models"))
        )
    if not fittable:
        message = "Nothing can be frozen: each model is frozen already, or was fitted elsewhere."
        raise InputError(Problem(message, config.place("models")))
    models = {name: config.models[name] for name in wanted or fittable}
    left_out = [] if wanted else [name for name in config.models if name not in fittable]
    return config.model_copy(update={"models": models, "questions": {}, "effects": ()}), left_out


def freeze(config: Config, planned: Study | Mapping[str, Study | InputError]) -> Freezing:
    """`planned` is the study, or one for each group. Raises InputError for what cannot be frozen,
    and FitError for a model that cannot be fitted."""
    everything = planned if isinstance(planned, Mapping) else {"": planned}
    studies = {group: study for group, study in everything.items() if isinstance(study, Study)}
    if problems := [problem for study in studies.values() for problem in _stray_names(study)]:
        raise InputError(*problems)
    subjects = set().union(*(subject_factors(config, study.dataset) for study in studies.values()))
    studies = {group: without_identifiers(study) for group, study in studies.items()}
    settings = Settings(config, [study.dataset for study in studies.values()])
    models, fits = dict[str, Any](), []
    remarks = settings.remarks
    for study in studies.values():
        remarks += [
            f"{quote(column)} was rounded before fitting, in {study.dataset.place(rows)}, since "
            "the coefficients would give its exact value there."
            for column, rows in study.rounded.items()
        ]
    for name in config.models:
        by_group = {
            g: m for g, study in studies.items() if isinstance(m := study.models.get(name), Model)
        }
        first = next(iter(by_group.values()))
        if problems := list(_obstacles(first, config, subjects)):
            raise InputError(*problems)
        keys, groups = settings.of_model(first), dict[str, Any]()
        for group, model in by_group.items():
            who = f"Model {quote(name)}" + (f" for {config.by} {group}" if config.by else "")
            dataset, coarsen = (
                studies[group].dataset.of(name),
                partial(coarsening, config, model.frame),
            )
            try:
                with breakdown_as_fit_error():
                    fitted = fit_model(model)
                    private = subjects | hidden_columns(config, studies[group].dataset)
                    values = FitValues(fitted, coarsen, baseline_of(fitted, config, private))
            except FormulaError as error:
                message = f"{who} cannot be frozen: {error.message}"
                raise InputError(
                    Problem(message, config.place("models", name), error.fix)
                ) from None
            except FitError as error:
                if not config.by or (not groups and group == list(by_group)[-1]):
                    raise FitError(f"{who} cannot be fitted. {error} {_OTHERS}") from None
                continue
            values.keys["training"] |= _incomplete_shares(model, dataset)
            groups[group] = values.keys
            fits.append((studies[group], fitted))
            if model.has_event_times and "horizon" not in values.keys:
                remarks.append(
                    f"{who} is frozen with no horizon, so its risks will not be set against those "
                    "of new rows. That needs Surv(time, status), and a few strata at most, each "
                    "with several events."
                )
            if values.unbounded:
                remarks.append(
                    f"{who} has no finite estimate of {listing(values.unbounded, 4)}. They are "
                    "frozen as they stand, with no uncertainty, so unchanged data may alarm often."
                )
        if lacking := [group for group in everything if group not in groups]:
            remarks.append(
                f"Model {quote(name)} cannot be fitted for {config.by} {listing(lacking, 6)}, so "
                "it will not score those rows. `reportgen run` says why."
            )
        models[name] = keys | ({"groups": groups} if config.by else groups[""])
    document = settings.overall() | {"models": models}
    text = _HEADER + block_yaml(document, width=99) + "\n"
    _confirm(text, fits, config)
    return Freezing(text, list(models), remarks)


def _stray_names(study: Study) -> Iterator[Problem]:
    config, dataset = study.config, study.dataset
    subjects = subject_factors(config, dataset)
    for column, levels in personal_levels(config, dataset).items():
        if column not in subjects:
            yield Problem(
                f"Some levels of {quote(column)} look like people's names, which a frozen "
                "config must not hold.",
                dataset.place(dataset.frame.index[dataset.frame[column].isin(levels)]),
                "Correct those rows. If they are right, list the column's levels in `data.levels`.",
            )


def _incomplete_shares(model: Model, dataset: Dataset) -> dict[str, float]:
    gaps = [row for entry in lacking_a_predictor(model, dataset) for row in entry.rows]
    shares = {"incomplete": round(len(gaps) / (len(gaps) + len(dataset.frame)), 3)}
    if gaps and (sizes := row_sizes(model, dataset)):
        share = sizes.total(gaps) / sizes.total([*gaps, *dataset.frame.index])
        shares["incomplete_observations"] = round(share, 2)
    return shares


def _obstacles(model: Model, config: Config, subjects: set[str]) -> Iterator[Problem]:
    name, place = quote(model.name), config.place("models", model.name)
    for column in sorted(subjects & {c for d in model.designs.values() for c in d.factors}):
        yield Problem(
            f"Model {name} cannot be frozen. Its coefficients for {quote(column)} would name "
            "subjects, which the file must not do.",
            place,
            f"Use (1 | {quote_name(column)}) in its place, or set `report: {{identifiers: show}}`.",
        )
    if model.is_survival and any(design.random for design in model.designs.values()):
        message = (
            f"Model {name} cannot be frozen with random terms, since it is censored or matched."
        )
        yield Problem(message, place, f"{NO_RANDOM_TERMS} {_OTHERS}")
    for design in model.designs.values():
        for process in design.processes:
            yield Problem(
                f"Model {name} cannot be frozen. What {process.name} adds to a prediction belongs "
                "to the very times, places or species in the data.",
                place,
                f"Use a smooth of one variable or (1 | group) in its place. {_OTHERS}",
            )
        for call in {s.curve.call.name for s in design.smooths if len(s.curve.axes) > 1}:
            yield Problem(
                f"Model {name} cannot be frozen. The basis of {call} is made of the data's own "
                "points, which the file must not hold.",
                place,
                f"Use a product such as ns(x, 4) * ns(y, 4) in its place. {_OTHERS}",
            )


def _confirm(text: str, fits: Sequence[tuple[Study, Fitted]], config: Config) -> None:
    place = config.place("models")
    if (size := len(text.encode())) > MAX_CONFIG_BYTES:
        message = (
            f"The file would have {size:,} bytes, and a config's limit is {MAX_CONFIG_BYTES:,}."
        )
        fix = "Freeze fewer models at a time, with --model, or fewer groups, with a filter."
        raise InputError(Problem(message, place, fix))
    frozen = load_config(YamlDocument(text, "the frozen config").value)
    for study, fitted in fits:
        name = fitted.model.name
        spec = frozen.models[name]
        assert isinstance(spec, FrozenModelSpec)
        again = build_frozen(name, spec, frozen, study.dataset.of(name))
        engine = FrozenParameters(again)
        predictors = engine.structure.predictors(engine.of(engine.values[None]))
        for part, basis in fitted.structure.bases.items():
            comparable = part in "mzd" and not again.unscored
            gaps = comparable and getattr(predictors, part) - getattr(
                fitted.population_predictors, part
            )
            if again.unscored or not np.max(np.abs(gaps)) < _AGREEMENT * basis.unit:
                message = f"Model {quote(name)} cannot be frozen so as to keep its predictions."
                fix = "Compute its most involved terms in the data file, and name those columns."
                raise InputError(Problem(message, config.place("models", name), fix))
