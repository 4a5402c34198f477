"""A config bound to its data: all that can be checked before anything is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass

from reportgen.config import Config, ModelSpec
from reportgen.data import Dataset
from reportgen.errors import InputError, Problem
from reportgen.model import Model, build_model


@dataclass(frozen=True)
class Study:
    config: Config
    dataset: Dataset
    models: Mapping[str, Model]
    inputs: Mapping[str, str]  # the SHA-256 of each file read, other than the data


def prepare(config: Config, dataset: Dataset) -> Study:
    models: dict[str, Model] = {}
    problems: list[Problem] = []
    for name, spec in config.models.items():
        assert isinstance(spec, ModelSpec)
        try:
            models[name] = build_model(name, spec, config, dataset)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return Study(config, dataset, models, {})
