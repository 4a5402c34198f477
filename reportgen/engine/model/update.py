"""A model with other keys, terms or rows, as R's update() gives one.

Formulas are edited on their syntax tree, and the changed keys are validated as a config's are. So
every model that is made here is one that a user could have written.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import ValidationError

from reportgen.core.errors import InputError, Problem
from reportgen.engine.model.model import Model, build_model
from reportgen.engine.model.study import Study
from reportgen.inputs.attachments.newick import read_newick
from reportgen.inputs.attachments.store import Attachments
from reportgen.inputs.config import ModelSpec
from reportgen.inputs.config.firth import firth_obstacle
from reportgen.inputs.config.model_spec import usual_intervals
from reportgen.inputs.data import Dataset
from reportgen.inputs.formula import FormulaError
from reportgen.inputs.formula.editing import with_term_replaced, with_terms

Keys = Mapping[str, Any]


@dataclass(frozen=True)
class Update:
    """It makes its `settings`, of which None removes a key. A `term` is then added to the formula
    under `key`, or put in the place of the one that it `replaces`."""

    settings: tuple[tuple[str, object], ...] = ()
    term: str = ""
    key: str = "formula"
    replaces: str = ""

    @classmethod
    def setting(cls, **settings: object) -> Self:
        return cls(tuple(settings.items()))

    def applied_to(self, keys: Keys) -> Keys:
        """Raises InputError if the keys lack the term or the zero part that it changes."""
        changed = {**keys, **dict(self.settings)}
        if self.term:
            changed[self.key] = self._edited(changed.get(self.key))
        if keys.get("estimation") == "firth" and firth_obstacle(changed):
            changed["estimation"] = None  # a remedy may need a model that has no such fit
        return {key: value for key, value in changed.items() if value is not None}

    def _edited(self, formula: str | None) -> str:
        # With no formula the dispersion is constant, whereas a zero part is absent.
        if not (formula := formula or ("~ 1" if self.key == "dispersion" else None)):
            raise InputError(Problem(f"The model has no `{self.key}`."))
        try:
            if not self.replaces:
                return with_terms(formula, self.term)
            if edited := with_term_replaced(formula, self.replaces, self.term):
                return edited
        except FormulaError as error:
            raise InputError(Problem(error.message, fix=error.fix)) from error
        raise InputError(Problem(f"`{self.key}` has no term {self.replaces}."))


def keys_of(model: Model) -> Keys:
    """Those that differ from their defaults. Claims and a role are about a model, and no part
    of it."""
    defaults = {key: field.default for key, field in ModelSpec.model_fields.items()}
    defaults["intervals"] = usual_intervals(dict(model.spec))
    changed = {key: value for key, value in model.spec if value != defaults[key]}
    return {key: value for key, value in changed.items() if key not in ("claims", "role")}


def update_model(
    study: Study, model: Model, *updates: Update, dataset: Dataset | None = None
) -> Model:
    """The model after these updates, on its own rows unless a `dataset` is given.

    Raises InputError if they give a model that is not valid, or does not suit the rows.
    """
    keys = keys_of(model)
    for update in updates:
        keys = update.applied_to(keys)
    return with_keys(study, model, keys, dataset)


def with_keys(study: Study, model: Model, keys: Keys, dataset: Dataset | None = None) -> Model:
    """As `update_model`, for a caller that has applied the updates, and has all the new keys."""
    try:
        spec = ModelSpec.model_validate(keys)
    except ValidationError as error:
        raise InputError(*(Problem(detail["msg"]) for detail in error.errors())) from error
    tree = model.tree
    if spec.tree and not tree:  # only the phylogenetic check can have named one
        files = Attachments(study.config, [])
        tree = files.read(spec.tree, read_newick, "checks", "phylogenetic", "tree")
    return build_model(
        model.name, spec, study.config, dataset or study.dataset.of(model.name), tree
    )
