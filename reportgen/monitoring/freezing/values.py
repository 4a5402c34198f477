"""One fit as the keys of a frozen model: its values, what its formulas learnt, and their
uncertainty."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.privacy import Coarsening
from reportgen.engine.families.derivatives import SHAPES
from reportgen.engine.fitting import Fitted
from reportgen.engine.model import Model
from reportgen.engine.model import frozen_names as names
from reportgen.inference.coefficients import PART_NAMES, coefficient_gradients, gradients_by_term
from reportgen.inference.covariance import estimate_count, moves_freely
from reportgen.inference.delta_method import central_differences
from reportgen.inference.new_rows import point_estimates
from reportgen.inference.small_sample import small_sample
from reportgen.inference.thresholds import thresholds
from reportgen.inference.variances import blocks_in_formula_order
from reportgen.inputs.formula.curves import FrozenCurve
from reportgen.inputs.formula.learnt import Learnt, learns
from reportgen.inputs.formula.spec import DesignSpec
from reportgen.inputs.formula.values import from_series
from reportgen.monitoring.freezing.baseline import Baseline
from reportgen.monitoring.freezing.curves import tabulated
from reportgen.monitoring.freezing.knots import Coarsen, Personal, impersonal
from reportgen.monitoring.freezing.skewed import quantiles

_PARTS = {name: part for part, name in PART_NAMES.items()}
_NEARLY_NORMAL = 0.03  # a standard error below this share of a notable change needs no profile
_NORMAL_FROM = 200  # degrees of freedom
_FEWEST_DF = 3.0
_BOUNDARY = 4.0  # on a log or logit scale, where the likelihood begins to level off


class FitValues:
    """`keys` go into the config. `unbounded` names the coefficients that have no finite estimate,
    and whose uncertainty could not be kept. No value is one that `coarsen` would round. Raises
    FormulaError where a term needs such a value."""

    def __init__(
        self, fitted: Fitted, coarsen: Coarsen = Coarsening.of, baseline: Baseline | None = None
    ) -> None:
        self._coarsen, self._baseline = coarsen, baseline or Baseline()
        self._fitted, self._structure, self._model = fitted, fitted.structure, fitted.model
        self._small = small_sample(fitted)
        self._estimates = point_estimates(fitted)
        self._gradients: dict[str, Array] = {}
        self._quantiles: dict[str, list[float]] = {}
        self._absorbed: list[str] = []  # by the strata's baselines
        self.unbounded: list[str] = []
        learnt = _learnt(fitted.model, coarsen)
        keys = {
            **self._coefficients(),
            "parameters": dict(self._parameters()),
            **self._random_effects(),
            "levels": {text: list(levels) for text, levels in learnt.levels.items()},
            "transforms": {
                text: {
                    key: numbers[0] if len(numbers) == 1 else numbers
                    for key, numbers in settings.items()
                }
                for text, settings in learnt.transforms.items()
            },
            "smooths": dict(self._smooths()),
            **self._baseline.keys,
            "training": _without_empty(self._training()),
        }
        keys["coefficients"] |= dict.fromkeys(self._absorbed, 0.0)
        self._profile_coefficients()
        self._gradients |= self._baseline.gradients
        self.keys: dict[str, Any] = {"coefficients": {}} | _without_empty(
            keys | {"uncertainty": self._covariance()}
        )

    def _coefficients(self) -> dict[str, Any]:
        fitted = self._fitted
        by_key: dict[str, dict[str, float]] = {key: {} for key in names.COEFFICIENT_KEYS.values()}
        for (name, term), gradient in gradients_by_term(fitted).items():
            self._gradients[names.in_part(_PARTS[name], term)] = gradient
            by_key[names.COEFFICIENT_KEYS[_PARTS[name]]][term] = float(gradient @ self._estimates)
        if self._model.family.ordered:
            intercept = coefficient_gradients(fitted, "m")[0]
            for term, estimate, gradient in thresholds(fitted, intercept):
                by_key["coefficients"][term], self._gradients[term] = estimate, gradient
        return by_key

    def _parameters(self) -> Iterator[tuple[str, float]]:
        family, places, positions = self._model.family, self._structure.places, {}
        parameters = self._fitted.fit.parameters
        if family.dispersion_name and "d" not in self._model.designs:
            positions[names.log_dispersion(family)] = k = places["d"].start
            yield family.dispersion_name, float(np.exp(parameters[k]))
        for part, shape in zip(SHAPES, family.shapes, strict=False):
            positions[names.free_shape(shape.name)] = k = places[part].start
            yield shape.name, float(shape.natural(parameters[k]))
        for name, k in positions.items():
            self._gradients[name] = np.eye(1, len(self._estimates), k)[0]
        self._profile_linear(list(positions), self._small.restricted)

    def _profile_coefficients(self) -> None:
        """A lone chance of a zero, and coefficients that each run off by themselves."""
        fitted = self._fitted if self._structure.jeffreys else self._fitted.by_likelihood
        size = self._structure.size
        for part, design in self._model.designs.items():
            columns = (names.in_part(part, name) for name in design.names)
            gradients = {name: self._gradients[name] for name in columns if name in self._gradients}
            free = [name for name, g in gradients.items() if moves_freely(fitted, g[None])[0]]
            along = np.reshape([gradients[name][:size] for name in free], (len(free), size))
            if free and np.linalg.matrix_rank(along @ fitted.fit.flat, 1e-3) < len(free):
                self.unbounded += free
            else:
                lone = part == "z" and len(gradients) == 1
                self._profile_linear(list(gradients) if lone else free, fitted)

    def _profile_linear(self, wanted: list[str], fitted: Fitted) -> None:
        size = self._structure.size
        gradients = np.reshape(
            [self._gradients[name][:size] for name in wanted], (len(wanted), size)
        )
        errors = np.sqrt(np.abs(np.vecdot(gradients @ fitted.fit.covariance, gradients)))
        far, centres = (
            moves_freely(fitted, gradients) | (errors > 1),
            gradients @ fitted.fit.parameters,
        )
        errors = np.where(far, 1, errors)
        centres = np.where(far, centres.clip(-_BOUNDARY, _BOUNDARY), centres)
        if len(skewed := np.flatnonzero(errors > _NEARLY_NORMAL)):
            profiled = quantiles(
                fitted, lambda p: p @ gradients[skewed].T, centres[skewed], errors[skewed], -np.inf
            )
            self._quantiles |= {
                wanted[k]: row for k, row in zip(skewed, profiled.tolist(), strict=True)
            }

    def _random_effects(self) -> dict[str, Any]:
        blocks, structure = blocks_in_formula_order(self._fitted), self._structure
        if not blocks:
            return {}

        def roots(parameters: Array) -> list[Array]:
            return [b.basis.to_original @ b.factor(structure.theta(parameters)) for b in blocks]

        def sds(parameters: Array) -> Array:
            return np.hstack([np.linalg.norm(root, axis=-1) for root in roots(parameters)])

        def correlations(parameters: Array) -> Array:
            rows = (r / (np.linalg.norm(r, axis=-1)[..., None] + 1e-150) for r in roots(parameters))
            return np.hstack([(r @ r.mT)[:, *np.triu_indices(r.shape[1], 1)] for r in rows])

        groups = [(names.in_part(b.part, b.term.group), b.term.names) for b in blocks]
        effects = [(group, name) for group, term_names in groups for name in term_names]
        pairs = [
            (group, *pair) for group, term_names in groups for pair in combinations(term_names, 2)
        ]
        here, spare = self._fitted.fit.parameters[None], len(self._estimates) - structure.size
        keys: dict[str, dict[str, dict[str, float]]] = {"variances": {}, "correlations": {}}
        for (group, name), sd in zip(effects, sds(here)[0].tolist(), strict=True):
            keys["variances"].setdefault(group, {})[name] = sd * sd
        for (group, *pair), value in zip(pairs, correlations(here)[0], strict=True):
            keys["correlations"].setdefault(group, {})[", ".join(pair)] = float(value.clip(-1, 1))
        sd_names = [names.sd_name(*effect) for effect in effects]
        slopes = np.vstack(
            [central_differences(function, here)[0] for function in (sds, correlations)]
        )
        everything = [*sd_names, *(names.correlation_name(*pair) for pair in pairs)]
        self._gradients |= dict(zip(everything, np.pad(slopes, [(0, 0), (0, spare)]), strict=True))

        restricted = self._small.restricted
        there = restricted.fit.parameters[None]
        slopes, estimates = central_differences(sds, there)[0], sds(there)[0]
        units = np.concatenate([np.linalg.norm(b.basis.to_original, axis=-1) for b in blocks])
        errors = np.sqrt(np.abs(np.vecdot(slopes @ restricted.fit.covariance, slopes)))
        errors = np.where(estimates > 0.01 * units, errors.clip(1e-3 * units, units), 0.1 * units)
        if len(skewed := np.flatnonzero(errors > _NEARLY_NORMAL * estimates)):
            profiled = quantiles(
                restricted, lambda p: sds(p)[:, skewed], estimates[skewed], errors[skewed], 0.0
            )
            self._quantiles |= {
                sd_names[k]: q for k, q in zip(skewed, profiled.tolist(), strict=True)
            }
        return keys

    def _smooths(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for block in self._structure.random.smooths if self._structure.random else ():
            curve = block.term.curve
            personal = Personal(curve.points[:, 0], self._coarsen)
            table = tabulated(self._fitted, block, self._small.covariance, personal)
            name = names.in_part(block.part, block.term.name)
            keys = {
                "term": curve.call.node.text,
                "level": curve.level,
                "knots": table.knots.tolist(),
                "values": table.values.tolist(),
                "uncertain_at": table.uncertain_at.tolist(),
            }
            columns = FrozenCurve(name, **keys).column_names
            self._gradients |= dict(zip(columns, table.gradients, strict=False))
            yield name, {key: value for key, value in keys.items() if value is not None}

    def _training(self) -> dict[str, Any]:
        model, aliases = self._model, {}
        for part, design in model.designs.items():
            kept = list(self._structure.bases[part].kept)
            for k in sorted(set(range(len(design.names))).difference(kept)):
                sizes = np.linalg.norm(design.matrix[:, kept], axis=0)
                shares = np.linalg.lstsq(design.matrix[:, kept] / sizes, design.matrix[:, k])[0]
                if model.family.spec.baseline and not np.allclose(
                    design.matrix[:, kept] / sizes @ shares, design.matrix[:, k]
                ):
                    self._absorbed.append(design.names[k])
                    continue
                aliases[names.in_part(part, design.names[k])] = {
                    names.in_part(part, design.names[j]): float(f"{share / size:.12g}")
                    for j, share, size in zip(kept, shares, sizes, strict=True)
                    if abs(share) > 1e-9 * np.abs(shares).max()
                }
        columns = dict.fromkeys(
            name for design in model.designs.values() for name in design.numerics
        )
        ranges = {
            name: list(Personal(from_series(model.frame[name]).data, self._coarsen).outward())
            for name in columns
        }
        return {"rows": len(model.frame), "ranges": ranges, "aliases": aliases}

    def _covariance(self) -> dict[str, Any]:
        if not self._gradients:
            return {}
        count = estimate_count(self._structure)
        gradients = np.reshape(list(self._gradients.values()), (len(self._gradients), count))
        spreads, axes = np.linalg.eigh(self._small.covariance)
        root = gradients @ axes * np.sqrt(np.maximum(spreads, 0))
        in_mean = coefficient_gradients(self._fitted, "m")
        average = np.zeros(count)
        average[self._structure.places["m"]] = self._structure.bases["m"].columns.mean(axis=1)
        wanted = in_mean if self._structure.is_partial else (average, *in_mean)
        df = min((self._small.error_and_df(gradient)[1] for gradient in wanted), default=np.inf)
        noise, covariance = self._baseline.noise, root @ root.T
        covariance[len(root) - len(noise) :, len(root) - len(noise) :] += noise
        keys = {
            "names": list(self._gradients),
            "covariance": [row[: k + 1] for k, row in enumerate(covariance.tolist())],
            "df": round(max(df, _FEWEST_DF), 1) if df < _NORMAL_FROM else None,
            "quantiles": {
                n: [float(f"{q:.6g}") for q in points] for n, points in self._quantiles.items()
            },
        }
        return _without_empty(keys)


def _learnt(model: Model, coarsen: Coarsen) -> Learnt:
    """What the designs stored, restated where that would be one person's value."""
    learnt = Learnt.merged([design.spec.learnt for design in model.designs.values()])
    formulas = model.spec.formulas().values()
    as_written = (DesignSpec.of(formula, model.frame, model.dot_columns) for formula in formulas)
    roots = (root for spec in as_written for root in spec.expressions)
    calls = {node.text: node for root in roots for node in root.walk() if learns(node)}
    restated = {text: impersonal(n, learnt, model, coarsen) for text, n in calls.items()}
    return replace(learnt, transforms={**learnt.transforms, **restated})


def _without_empty(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}
