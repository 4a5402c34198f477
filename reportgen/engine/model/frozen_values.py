"""A frozen model's numbers, matched to its designs. Whatever is missing or left over is refused."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations, pairwise

import numpy as np

from reportgen.core.errors import InputError, Problem
from reportgen.engine.families.base import Shape
from reportgen.engine.model import frozen_names as names
from reportgen.engine.model.frozen_events import baseline_values
from reportgen.engine.model.frozen_levels import ABSENT_REFERENCE, unspaced
from reportgen.engine.model.model import Model
from reportgen.inputs.config import Config
from reportgen.inputs.config.frozen_spec import FrozenValues
from reportgen.inputs.config.suggest import closest, listing, quote, suggest
from reportgen.inputs.config.yaml_writing import yaml_text
from reportgen.inputs.formula.matrix import INTERCEPT

_FURTHEST_SHAPE = 40.0


class ValueReader:
    """`keys` lead to `stored` in the config. `exempt` columns need no coefficient."""

    def __init__(
        self,
        model: Model,
        stored: FrozenValues,
        exempt: Collection[str],
        config: Config,
        keys: Sequence[str],
    ) -> None:
        self._model, self._stored, self._exempt = model, stored, exempt
        self._config, self._keys = config, keys
        self._problems: list[Problem] = []

    def read(self) -> dict[str, float]:
        """Every value, by its name in `frozen_names`. Raises InputError."""
        values = dict([*self._coefficients(), *self._parameters(), *self._variances()])
        values.update(baseline_values(self._stored))
        if not self._problems:
            for name in self._stored.uncertainty.names if self._stored.uncertainty else ():
                if name not in values:
                    message = f"The covariance names {quote(name)}, which the model does not have."
                    self._refuse(message, suggest(name, values, "names"), "uncertainty", "names")
        if self._problems:
            raise InputError(*self._problems)
        return values

    def _refuse(self, message: str, fix: str, *keys: str) -> None:
        self._problems.append(Problem(message, self._config.place(*self._keys, *keys), fix))

    def _matched(
        self, given: Mapping[str, float], wanted: Sequence[str], noun: str, fix: str, *keys: str
    ) -> dict[str, float]:
        """Spaces do not count, nor does the order within an interaction or a pair."""
        exact, alike = set(wanted), {_likeness(name): name for name in wanted}
        matched, unknown = {}, []
        for name, value in given.items():
            match = name if name in exact else alike.get(_likeness(name))
            if match is None:
                unknown.append(name)
            elif match in matched:
                self._refuse(f"The {noun} {quote(match)} is given twice.", "Keep one.", *keys, name)
            else:
                matched[match] = value
        missing = [name for name in wanted if name not in matched]
        meant = {name: closest(name, missing) for name in unknown}
        if len(unknown) == len(missing) == 1:
            meant = {unknown[0]: missing[0]}
        for name, other in meant.items():
            hint = f"Did you mean {quote(other)}?" if other else suggest(name, wanted, "names")
            self._refuse(
                f"The model has no {noun} {quote(name)}.", hint or "Remove it.", *keys, name
            )
        if missing := [name for name in missing if name not in meant.values()]:
            example = fix.replace("NAME", yaml_text(missing[0]))
            others = f" Nor is there for {listing(map(quote, missing[1:]), 8)}." * (
                len(missing) > 1
            )
            self._refuse(f"There is no {noun} {quote(missing[0])}.{others}", example, *keys)
        return matched

    def _coefficients(self) -> Iterator[tuple[str, float]]:
        model = self._model
        for part, key in names.COEFFICIENT_KEYS.items():
            columns = model.designs[part].names if part in model.designs else ()
            yield from ((names.in_part(part, name), 0.0) for name in columns)
            wanted = [
                name
                for name in columns
                if names.in_part(part, name) not in self._exempt and ABSENT_REFERENCE not in name
            ]
            thresholds = names.threshold_names(model) if part == "m" else []
            if thresholds:
                wanted = [*(name for name in wanted if name != INTERCEPT), *thresholds]
            fix = f"Nothing is estimated, so add it under `{key}`, as in `NAME: 0.5`."
            coefficients = self._matched(
                getattr(self._stored, key) or {}, wanted, "coefficient", fix, key
            )
            if any(
                a >= b
                for a, b in pairwise(coefficients[n] for n in thresholds if n in coefficients)
            ):
                fix = "Each is the link of the chance of a lower category, when all terms are zero."
                self._refuse("The thresholds must rise.", fix, key)
            yield from ((names.in_part(part, name), value) for name, value in coefficients.items())

    def _parameters(self) -> Iterator[tuple[str, float]]:
        family, shapes = self._model.family, {s.name: s for s in self._model.family.shapes}
        dispersion = family.dispersion_name if "d" not in self._model.designs else None
        fix = f"The {family.title} family needs it: add `parameters: {{NAME: ...}}` to the model."
        wanted = [*filter(None, [dispersion]), *shapes]
        parameters = self._matched(self._stored.parameters, wanted, "parameter", fix, "parameters")
        for name, value in parameters.items():
            ends = np.array([-_FURTHEST_SHAPE, _FURTHEST_SHAPE])
            low, high = shapes[name].natural(ends) if name in shapes else (1e-300, np.inf)
            if not low - 1e-12 * (name in shapes) <= value <= high:
                limits = f"from {low:.3g} to {high:.3g}" if name in shapes else "above 0"
                self._refuse(f"The {name} must be {limits}.", "", "parameters", name)
            elif name in shapes:
                yield names.free_shape(name), _unbounded(shapes[name], value)
            else:
                yield names.log_dispersion(family), float(np.log(value))

    def _variances(self) -> Iterator[tuple[str, float]]:
        effects: dict[str, list[tuple[str, ...]]] = {}
        for part, design in self._model.designs.items():
            for term in design.random:
                effects.setdefault(names.in_part(part, term.group), []).append(term.names)
        stored = self._stored
        for key, given in ("variances", stored.variances), ("correlations", stored.correlations):
            for group in (group for group in given if group not in effects):
                hint = suggest(group, effects, "groupings") or "Add (1 | group) to the formula."
                self._refuse(f"The model has no grouping {quote(group)}.", hint, key, group)
        for group, terms in effects.items():
            wanted, key_text = [name for term in terms for name in term], yaml_text(group)
            fix = (
                f"Add `variances: {{{key_text}: {{NAME: ...}}}}`: the square of its standard "
                "deviation."
            )
            noun = f"variance in {quote(group)} for"
            variances = self._matched(
                stored.variances.get(group, {}), wanted, noun, fix, "variances"
            )
            yield from ((names.sd_name(group, name), v**0.5) for name, v in variances.items())
            yield from self._correlations(group, terms)

    def _correlations(
        self, group: str, terms: Sequence[Sequence[str]]
    ) -> Iterator[tuple[str, float]]:
        pairs = {", ".join(pair): pair for term in terms for pair in combinations(term, 2)}
        fix = (
            f"Add `correlations: {{{yaml_text(group)}: {{NAME: ...}}}}`, or write the term with ||."
        )
        given, noun = self._stored.correlations.get(group, {}), f"correlation in {quote(group)} for"
        correlations = self._matched(given, list(pairs), noun, fix, "correlations")
        for term in terms if len(correlations) == len(pairs) else ():
            matrix = np.eye(len(term))
            matrix[np.triu_indices(len(term), 1)] = [
                correlations[", ".join(pair)] for pair in combinations(term, 2)
            ]
            if np.linalg.eigvalsh(matrix, "U")[0] < -0.02:
                message = f"No effects of {quote(group)} can have these correlations together."
                self._refuse(message, "Check their signs.", "correlations", group)
        yield from ((names.correlation_name(group, *pairs[n]), v) for n, v in correlations.items())


def _likeness(name: str) -> tuple[str, ...]:
    return tuple(sorted(unspaced(name).replace(",", ":").split(":")))


def _unbounded(shape: Shape, natural: float) -> float:
    """The inverse of `shape.natural`."""
    from scipy.optimize import bisect  # slow to import, and most families have no shape

    ends = np.array([-_FURTHEST_SHAPE, _FURTHEST_SHAPE])
    target = np.clip(natural, *(shape.natural(np.array(end)) for end in ends))
    return float(bisect(lambda free: shape.natural(np.array(free)) - target, *ends, xtol=1e-14))
