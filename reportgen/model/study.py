"""A config bound to its data: all that can be checked before anything is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from reportgen.attachments.relatives import Relatives, read_relatives
from reportgen.attachments.store import Attachments
from reportgen.config import Config, ModelSpec, PhylogeneticOptions
from reportgen.data import Dataset
from reportgen.errors import InputError, Problem
from reportgen.model import Model, build_model
from reportgen.model.identifiers import shown_summary
from reportgen.model.supplied import SuppliedModel, build_supplied


@dataclass(frozen=True)
class Study:
    config: Config
    dataset: Dataset
    models: Mapping[str, Model | SuppliedModel]
    inputs: Mapping[str, str]  # the SHA-256 of each file read, other than the data
    relatives: Relatives | None = None


def prepare(config: Config, dataset: Dataset, files: Attachments | None = None) -> Study:
    """The groups of a `by` column share their `files`."""
    files = files or Attachments(config, [dataset])
    models: dict[str, Model | SuppliedModel] = {}
    problems: list[Problem] = []
    for name, spec in config.models.items():
        try:
            if isinstance(spec, ModelSpec):
                models[name] = build_model(name, spec, config, dataset)
            else:
                models[name] = build_supplied(name, spec, dataset, files)
        except InputError as error:
            problems += error.problems
    relatives = None
    if isinstance(options := config.check_options("phylogenetic"), PhylogeneticOptions):
        try:
            relatives = read_relatives(options, dataset, files)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*dict.fromkeys(problems))
    dataset = replace(dataset, summary=shown_summary(config, dataset))
    return Study(config, dataset, models, dict(files.hashes), relatives)
