"""What a reader must know about a fit: dropped terms, boundaries and separation."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.results import Coefficient, Note, VarianceComponent
from reportgen.engine.families.base import Limit
from reportgen.engine.fitting.fitted import Fitted, estimable_columns
from reportgen.engine.model import Model
from reportgen.engine.model.censored import event_rows
from reportgen.engine.model.identifiers import coarsening
from reportgen.engine.model.subjects import continuations
from reportgen.inference.coefficients import PART_NAMES
from reportgen.inference.covariance import moves_freely
from reportgen.inference.shapes import shape_notes
from reportgen.inference.variances import ZERO_SD, blocks_in_formula_order, has_no_noise, link_unit
from reportgen.inputs.config import Config
from reportgen.inputs.config.firth import firth_obstacle
from reportgen.inputs.data.column_names import names_absence
from reportgen.inputs.formula import factor_codes

_FEW_LEVELS = 5
_MOST_FAR, _RANGES_BEYOND = 5, 3
_VALUES_FOR_A_FAR_ONE = 10  # with fewer, they may be doses that rise tenfold
_VANISHED = 1e-5
_NEARLY_SINGULAR = 0.03
_EVENTS_FOR_A_COEFFICIENT = 10
_RESUMED_BY_CHANCE = 0.25  # of the events, where times are rounded


def design_notes(model: Model, config: Config) -> Iterator[Note]:
    """What can be said without a fit, and may explain a failed one."""
    design = model.designs["m"]
    if model.spec.frequencies:
        counts = {"rows": model.source_rows.nunique(), "units": len(model.frame)}
        yield Note("frequencies", {"column": model.spec.frequencies, **counts})
    if model.spec.weights and not model.family.has_trials:
        yield Note("weights", {"column": model.spec.weights, "hurdle": bool(model.spec.hurdle)})
    surv = design.spec.formula.surv
    if surv and surv.status and surv.status.kind == "name" and names_absence(surv.status.symbol):
        yield Note("status_reversed", {"status": surv.status.text, "left": surv.type == "left"})
    for offset in design.offsets:
        values = offset.values
        whole = np.all(values == np.round(values)) and np.ptp(values) > 0
        unlogged = "log(" not in offset.expression and values.min() >= 0
        if model.spec.link in ("log", "cloglog") and unlogged and (whole or values.max() > 20):
            rounding, ends = coarsening(config, model.frame, values), [values.min(), values.max()]
            low, high = rounding.outward(*ends)
            limits = {"min": low, "max": high, "rounded": not rounding.keeps(ends).all()}
            yield Note("offset_not_logged", {"expression": offset.expression, **limits})
    terms = (term for part in model.designs.values() for term in part.random)
    for group, levels in {term.group: len(term.levels) for term in terms}.items():
        if levels < _FEW_LEVELS:
            yield Note("few_levels", {"group": group, "levels": levels})
    yield from _far_values(model)


def _far_values(model: Model) -> Iterator[Note]:
    """A value that a term brings near the others, as a logarithm may, needs no note."""
    designs = model.designs.values()
    for column in dict.fromkeys(column for design in designs for column in design.numerics):
        if model.frame[column].dtype.kind not in "fiu":
            continue
        far = _far_from_the_rest(model.frame[column].to_numpy(float))
        rows = sorted(map(int, model.source_rows[far].unique()))
        if 0 < len(rows) <= _MOST_FAR and any(
            (_far_from_the_rest(x) & far).any() for design in designs for x in design.matrix.T
        ):
            yield Note("far_value", {"column": column, "rows": rows})


def _far_from_the_rest(values: Array) -> Array:
    """The few that a gap of several times the others' whole range parts from them."""
    distinct = np.unique(values)
    most = min(len(distinct) // _VALUES_FOR_A_FAR_ONE, _MOST_FAR)
    for low, high in product(range(most, -1, -1), repeat=2):
        lower, upper = distinct[low], distinct[-1 - high]
        gaps = [lower - distinct[low - 1]] if low else []
        gaps += [distinct[-high] - upper] if high else []
        if gaps and min(gaps) > _RANGES_BEYOND * (upper - lower):
            return np.asarray((values < lower) | (values > upper))
    return np.zeros(len(values), bool)


def fit_notes(
    fitted: Fitted, coefficients: Sequence[Coefficient], components: Sequence[VarianceComponent]
) -> Iterator[Note]:
    for part, design in fitted.model.designs.items():
        kept = fitted.structure.bases[part].kept
        dropped = {k: name for k, name in enumerate(design.names) if k not in kept}
        if design.strata and dropped:
            columns = estimable_columns(fitted.model, part)
            flat = [k for k in dropped if np.ptp(design.matrix[:, k]) and not columns[:, k].any()]
            if absorbed := [dropped.pop(k) for k in flat]:
                strata = list(design.strata.variables)
                yield Note("absorbed", {"terms": absorbed, "strata": strata})
        if dropped:
            yield Note("aliased", {"part": PART_NAMES[part], "terms": list(dropped.values())})
    unbounded = {
        part: [c.term for c in coefficients if c.unbounded and c.part == name]
        for part, name in PART_NAMES.items()
    }
    vanished = bool(unbounded["m"]) and _mean_has_vanished(fitted)
    if vanished:
        yield Note("vanished_mean", {"terms": unbounded["m"]})
    elif unbounded["m"]:
        yield from _constant_levels(fitted.model)
        timed = {"events": True} if fitted.model.has_event_times else {}
        firth = firth_obstacle(dict(fitted.model.spec)) is None
        yield Note("separation", {"part": "mean", "terms": unbounded["m"], "firth": firth} | timed)
    if unbounded["z"]:
        yield _zero_part_note(fitted, unbounded["z"])
    if not vanished:
        yield from _dispersion_notes(fitted, unbounded["d"])
    yield from shape_notes(fitted)
    yield from _random_notes(fitted, components)
    yield from _method_notes(fitted)
    yield from _event_notes(fitted)


def _event_notes(fitted: Fitted) -> Iterator[Note]:
    model, structure = fitted.model, fitted.structure
    if not (model.has_event_times or structure.is_partial):
        return
    happened = event_rows(model.response)
    events, slopes = int(happened.sum()), structure.bases["m"].size - (not structure.is_partial)
    if events < _EVENTS_FOR_A_COEFFICIENT * slopes:
        yield Note("few_events", {"events": events, "coefficients": slopes})
    if fitted.responses.entry is not None and not (
        model.subjects.column or model.spec.cluster_columns
    ):
        resumed = len(continuations(model.designs["m"], happened)[0])
        if resumed > _RESUMED_BY_CHANCE * events:
            yield Note("subjects_unknown", {"rows": resumed})


def _method_notes(fitted: Fitted) -> Iterator[Note]:
    structure, likelihood = fitted.structure, fitted.structure.likelihood
    if structure.points > 1 and fitted.model.spec.quadrature is None:
        yield Note("quadrature", {"points": structure.points})
    if likelihood.edge and (rows := int(likelihood.edge.is_near(fitted.predictors.m).sum())):
        limit = int(likelihood.family.has_trials)
        yield Note("boundary_mean", {"rows": rows, "link": likelihood.link, "limit": limit})
    if likelihood.grid:
        yield Note("rounded_response", {"step": float(f"{likelihood.grid.step:.6g}")})


def _mean_has_vanished(fitted: Fitted) -> bool:
    """A truncated negative binomial tends to the logarithmic series as its mean goes to zero."""
    model = fitted.model
    if not (model.family.counts and model.zero_part in ("hurdle", "truncated")):
        return False
    means = fitted.row_parameters.mu
    return bool(means.max() < 100 * _VANISHED and model.response.values.max() > 1)


def _constant_levels(model: Model) -> Iterator[Note]:
    y = model.response.values
    outcomes = {"zero": y == 0}
    if model.family.has_trials:
        outcomes["success"] = y == model.trials
    if model.family.ordered:
        outcomes = {"lowest": y == 1, "highest": y == len(model.response.categories)}
    if censoring := model.response.censoring:
        above = "no_event" if model.has_event_times else "above"
        outcomes = {above: np.isinf(censoring.upper), "below": np.isinf(censoring.lower)}
    if 1 in model.family.point_masses:
        outcomes["whole"] = y == 1
    if model.family.counts and model.zero_part in ("hurdle", "truncated"):
        outcomes["one"] = y <= 1
    for column in model.designs["m"].factors:
        codes, levels = factor_codes(model.frame[column])
        named: set[str] = set()
        for outcome, rows in outcomes.items():
            constant = np.bincount(codes, ~rows, len(levels)) == 0
            if constant_levels := [
                levels[k] for k in np.flatnonzero(constant) if levels[k] not in named
            ]:
                named.update(constant_levels)
                yield Note(
                    "constant_level",
                    {"column": column, "levels": constant_levels, "outcome": outcome},
                )


def _zero_part_note(fitted: Fitted, terms: list[str]) -> Note:
    if fitted.predictors.z.max() < np.log(_VANISHED):
        code = "boundary_zero_inflation" if fitted.model.spec.zero_inflation else "no_zeros"
        if code == "no_zeros" and not fitted.model.family.counts:
            code = "no_zeros_to_model"
        return Note(code, {"simpler": fitted.model.spec.family})
    inflation = bool(fitted.model.spec.zero_inflation)
    return Note("separation", {"part": "zero", "terms": terms, "inflation": inflation})


def _dispersion_notes(fitted: Fitted, terms: list[str]) -> Iterator[Note]:
    structure, family = fitted.structure, fitted.model.family
    if has_no_noise(fitted):
        yield Note("no_noise", {"name": family.dispersion_name})
        return
    if "d" not in structure.bases or not _is_free(fitted, "d"):
        return
    parameters = fitted.row_parameters
    if family.simpler and np.all(family.away_from_boundary(parameters) != parameters.phi):
        yield Note(
            "boundary_dispersion", {"name": family.dispersion_name, "simpler": family.simpler}
        )
    elif "d" not in fitted.model.designs and (limit := _dispersion_limit(fitted)):
        yield Note(limit.note, {"family": limit.family})
    elif terms:
        yield Note("separation", {"part": "dispersion", "terms": terms})
    else:
        yield Note("unidentified_dispersion", {"name": family.dispersion_name})


def _dispersion_limit(fitted: Fitted) -> Limit | None:
    family, parameters = fitted.model.family, fitted.row_parameters
    side = np.sign(parameters.phi - family.away_from_boundary(parameters)).max()
    return family.dispersion_limits[int(side > 0)] if side else None


def _is_free(fitted: Fitted, part: str) -> bool:
    axes = np.eye(fitted.structure.size)[fitted.structure.places[part]]
    return bool(moves_freely(fitted, axes).any())


def _random_notes(fitted: Fitted, components: Sequence[VarianceComponent]) -> Iterator[Note]:
    zero = [(c.part, c.group, c.term) for c in components if c.at_boundary]
    for c in (component for component in components if component.at_boundary):
        values = {"group": c.group, "term": c.term, "part": c.part}
        if c.restricted_sd:
            yield Note("uncertain_variance", {**values, "restricted_sd": c.restricted_sd})
        else:
            yield Note(
                "boundary_variance", {**values, "constant": _constant_in(fitted.model, c.group)}
            )
    theta, blocks = fitted.theta, fitted.random_blocks
    axes = np.eye(fitted.structure.size)[fitted.structure.places["theta"]]
    lost = {blocks[index].term.group for index, _, _ in fitted.identification.unidentified}
    redundant = fitted.identification.redundant
    for group in sorted(lost):
        yield Note("unidentified_variance", {"group": group, "redundant": redundant})
    for block in blocks_in_formula_order(fitted):
        group, part, names = block.term.group, PART_NAMES[block.part], block.term.names
        if group in lost or any((part, group, name) in zero for name in names):
            continue
        least = ZERO_SD * (link_unit(fitted) if block.part == "m" else 1) / block.basis.unit
        if block.term.compound:  # its correlation only nears a limit, and never reaches it
            least = _NEARLY_SINGULAR * np.abs(theta[block.theta]).min()
        if np.linalg.svd(block.factor(theta)).S[-1] < least:
            shared = {"terms": names, "shared": block.term.compound}
            yield Note("boundary_correlation", {"group": group, "part": part, **shared})
        elif moves_freely(fitted, axes[block.theta]).any():
            yield Note("unidentified_variance", {"group": group, "part": part})


def _constant_in(model: Model, group: str) -> list[str]:
    """The predictors whose replicates are this grouping's levels, and not the rows."""
    codes = next(t.codes for d in model.designs.values() for t in d.random if t.group == group)
    columns = model.ties.free(column for term in model.ties.terms for column in term.variables)
    if len(np.unique(codes)) == len(codes):
        return []
    return [c for c in columns if model.frame[c].groupby(codes).nunique().max() == 1]
