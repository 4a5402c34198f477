"""What the config and the data say of a model, before anything is fitted or checked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from reportgen.analysis.frozen_result import unscored_by_column
from reportgen.analysis.observations import observations_of
from reportgen.core.results import DroppedRows, FamilyTraits, Note, Observations
from reportgen.core.results.records import NoSurvivalCall
from reportgen.engine.model import Model
from reportgen.engine.model.frozen_levels import ABSENT_REFERENCE
from reportgen.engine.model.row_sizes import row_sizes
from reportgen.engine.model.study import Study
from reportgen.engine.model.supplied import SuppliedModel, are_counts
from reportgen.engine.model.traits import family_traits
from reportgen.inference.notes import design_notes
from reportgen.inference.process_notes import process_design_notes
from reportgen.inference.smooths import smooth_notes
from reportgen.inputs.config.redaction import for_files
from reportgen.r.printing.glmmtmb import glmmtmb_data
from reportgen.r.printing.mgcv import mgcv_call
from reportgen.r.printing.survival import survival_call, why_no_survival_call


@dataclass(frozen=True)
class Outline:
    """The fields are those of `ModelResult`. `error` says why a group's rows do not suit it."""

    definition: Mapping[str, Any]
    response: str
    family: FamilyTraits | None
    n: int = 0
    source_rows: int = 0
    observations: Observations | None = None
    event: str | None = None
    categories: Sequence[str] = ()
    dropped: list[DroppedRows] = field(default_factory=list)
    reference_levels: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[Note] = ()
    glmmtmb_data: str | None = None
    mgcv_call: str | None = None
    survival_call: str | None = None
    no_survival_call: NoSurvivalCall | None = None
    error: str | None = None


def outline_of(study: Study, name: str) -> Outline:
    spec, frozen = study.config.models[name], study.frozen.get(name)
    keys = study.config.to_dict()["models"][name]
    # Claims are about a model, and no part of it. A frozen model is stored with every key.
    definition = {key: value for key, value in keys.items() if key != "claims" or frozen}
    if name in study.unusable:
        response = getattr(spec, "response", None) or str(spec.formula).partition("~")[0]
        error = for_files(study.unusable[name], study.config)
        return Outline(definition, response.strip(), family_traits(spec), error=error)

    model, dataset = frozen.model if frozen else study.models[name], study.dataset.of(name)
    family = family_traits(model.spec)
    if family and not frozen and model.response.values.max() <= 1:
        family = replace(family, narrower=None)  # no family of counts suits 0 and 1
    to_fit = model if isinstance(model, Model) and not frozen else None
    dropped = [*dataset.own_dropped, *unscored_by_column(frozen.unscored if frozen else ())]
    observations = None
    if isinstance(model, Model) and (sizes := row_sizes(model, dataset)):
        observations = observations_of(study, model, sizes)
        dropped = [replace(each, observations=sizes.shown(each.rows) or None) for each in dropped]
    return Outline(
        definition,
        model.response.name,
        family,
        n=len(model.frame),
        source_rows=frozen.model.source_rows.nunique() if frozen else len(dataset.frame),
        event=model.response.event,
        categories=list(model.response.categories),
        observations=observations,
        dropped=dropped,
        reference_levels=reference_levels(model) if isinstance(model, Model) else {},
        notes=[] if frozen else [*_rounding_notes(model, study), *_notes(model, study)],
        glmmtmb_data=glmmtmb_data(to_fit, study) if to_fit else None,
        mgcv_call=mgcv_call(to_fit, study) if to_fit else None,
        survival_call=survival_call(to_fit, study) if to_fit else None,
        no_survival_call=why_no_survival_call(to_fit) if to_fit else None,
    )


def reference_levels(model: Model) -> dict[str, str]:
    levels = {k: v for design in model.designs.values() for k, v in design.reference_levels.items()}
    return {factor: level for factor, level in levels.items() if level != ABSENT_REFERENCE}


def _rounding_notes(model: Model | SuppliedModel, study: Study) -> Iterator[Note]:
    for column, rounded in study.rounded.items():
        rows = sorted(row for row in rounded if row in model.frame.index)
        if rows and column in model.frame:
            yield Note("lone_rows", {"column": column, "rows": rows})


def _notes(model: Model | SuppliedModel, study: Study) -> Iterator[Note]:
    if isinstance(model, SuppliedModel):
        yield Note("not_refitted", {"target": model.spec.replication})
        if are_counts(model.response.values) and not model.counts:
            yield Note("replicates_not_counts")
    else:
        yield from design_notes(model, study.config)
        yield from smooth_notes(model)
        yield from process_design_notes(model)
        if (unread := study.dataset.of(model.name).unread) and not model.spec.cluster_columns:
            yield Note("columns_not_searched", {"columns": unread})
