"""A frozen model in the engine's terms, and draws of its parameters from their uncertainty."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.errors import FitError
from reportgen.engine.families.derivatives import SHAPES
from reportgen.engine.families.links import SCALED_LINKS
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.basis import independent_columns
from reportgen.engine.fitting.estimate import Fit, at_modes
from reportgen.engine.fitting.fitted import build_structure, on_its_grid, responses_of
from reportgen.engine.model import frozen_names as names
from reportgen.engine.model.censored import strata_codes
from reportgen.engine.model.frozen import FrozenModel
from reportgen.engine.model.frozen_events import cut_at
from reportgen.inputs.config.frozen_spec import DEVIATES, Uncertainty
from reportgen.inputs.formula import Design
from reportgen.inputs.formula.matrix import INTERCEPT

_NARROWEST_CATEGORY = 1e-9
_FURTHEST_HAZARD = 50.0  # on the log scale


class _Effects(NamedTuple):
    """A random term's own effects, and their `shares` (kept, all) in those that the engine has."""

    names: tuple[str, ...]
    shares: Array


class FrozenParameters:
    """Turns the model's named values (B, K) into the engine's parameters (B, P). The engine keeps
    only the columns that these rows can tell apart, which give the same predictors."""

    def __init__(self, frozen: FrozenModel) -> None:
        self._effects: dict[tuple[str, str, tuple[str, ...]], _Effects] = {}
        designs = {
            part: self._reduced(part, design) for part, design in frozen.model.designs.items()
        }
        self.model = replace(frozen.model, designs=designs)
        if frozen.horizon and frozen.horizon.baselines:
            self.model = cut_at(self.model, frozen.horizon.time)
        self._frozen, self._curves = frozen, frozen.curves
        self.values = np.array(list(frozen.values.values()))
        self._places = {name: k for k, name in enumerate(frozen.values)}
        self._draws = (uncertainty := frozen.stored.uncertainty) and _Draws(uncertainty, frozen)
        self._build(unit=1.0)
        if self.structure.likelihood.link in SCALED_LINKS:
            self._build(self._residual_size())

    def _reduced(self, part: str, design: Design) -> Design:
        """Without the random effects that these rows cannot tell apart, as when a slope's variable
        is constant. The others then stand for them."""
        terms = []
        for term in design.random:
            if kept := independent_columns(term.matrix):
                reduced = replace(
                    term, names=tuple(term.names[k] for k in kept), matrix=term.matrix[:, kept]
                )
                shares = np.linalg.lstsq(reduced.matrix, term.matrix)[0]
                self._effects[part, reduced.group, reduced.names] = _Effects(term.names, shares)
                terms.append(reduced)
        return replace(design, random=tuple(terms))

    def _build(self, unit: float) -> None:
        structure = build_structure(self.model, unit)
        bases, self._maps = dict(structure.bases), dict[str, Array]()
        for part, design in self.model.designs.items():
            basis = bases[part]
            self._maps[part] = replace(basis, offset=np.zeros(1)).nearest(design.matrix.T)
            bases[part] = replace(basis, offset=basis.offset + self._curves[part])
        self.structure = replace(structure, bases=bases)

    @np.errstate(all="ignore")
    def _residual_size(self) -> float:
        """On the link scale. It comes from the model, since the rows may be too few to show it."""
        likelihood, at = (
            self.structure.likelihood,
            self.structure.predictors(self.of(self.values[None])),
        )
        variance = likelihood.family.moments(likelihood.parameters(at))[1]
        size = float(np.median(np.sqrt(variance) / np.abs(likelihood.mean_slope(at.m))))
        return size if 0 < size < np.inf else 1.0

    def fitted(self) -> Fitted:
        """The model at its frozen values. Only the modes of any clusters come from the rows."""
        structure, y = self.structure, self.model.response.values
        parameters, modes = self.of(self.values[None])[0], np.zeros(structure.mode_count)
        with np.errstate(all="ignore"):
            mean, variance = structure.likelihood.distribution(
                structure.predictors(parameters[None])
            ).moments
            if self.model.is_survival:  # whose moments need not exist
                mean = variance = structure.predictors(parameters[None]).m
            if impossible := int(np.sum(~np.isfinite(mean + variance + y))):
                raise FitError(
                    f"Under its {structure.likelihood.link} link, the model gives no possible mean "
                    f"for {impossible:,} of the rows. Check their units, and the coefficients."
                )
            point = at_modes(structure, responses_of(self.model), parameters, modes)
        value = point.value[0] + structure.likelihood.constant(responses_of(self.model))[0]
        exact = np.zeros((structure.size,) * 2)
        fit = Fit(parameters, point.modes[0], float(value), exact, exact[:, :0])
        return on_its_grid(Fitted(self.model, structure, fit))

    def drawn(self, generators: list[np.random.Generator]) -> Array:
        """Values that the truth may have, one set from each generator, or one for all."""
        if not self._draws:
            return self.values[None]
        values = np.tile(self.values, (len(generators), 1))
        uncertain = [self._places[name] for name in self._draws.names]
        values[:, uncertain] = self._draws.about(self.values[uncertain], generators)
        return values

    def log_hazards(self, values: Array) -> Array:
        """The logarithm of each row's cumulative hazard by the horizon, (B, n)."""
        horizon, design = self._frozen.horizon, self.model.designs["m"]
        assert horizon is not None
        if not horizon.baselines:
            likelihood = self.structure.likelihood
            p = likelihood.parameters(self.structure.predictors(self.of(values)))
            times = np.full((len(values), len(design.matrix)), horizon.time)
            hazards = -likelihood.family.log_tails(times, p)[1]
            return np.log(np.maximum(hazards, np.exp(-_FURTHEST_HAZARD)))
        coefficients, baselines = (
            values[:, [self._places[name] for name in wanted]]
            for wanted in (design.names, horizon.baselines)
        )
        linear = coefficients @ design.matrix.T + self.structure.bases["m"].offset
        logs = linear - self._frozen.stored.baseline_predictor + baselines[:, strata_codes(design)]
        return np.clip(logs, -_FURTHEST_HAZARD, _FURTHEST_HAZARD)

    def of(self, values: Array) -> Array:
        model, structure = self.model, self.structure
        parameters = np.zeros((len(values), structure.size))

        def named(*wanted: str) -> Array:
            return values[:, [self._places[name] for name in wanted]]

        shapes = named(*(names.free_shape(shape.name) for shape in model.family.shapes))
        for part, design in model.designs.items():
            coefficients = named(*(names.in_part(part, name) for name in design.names))
            if part == "m" and model.family.ordered:
                thresholds = np.sort(named(*names.threshold_names(model)))
                coefficients[:, design.names.index(INTERCEPT)] = -thresholds[:, 0]
                shapes = np.log(np.expm1(np.maximum(np.diff(thresholds), _NARROWEST_CATEGORY)))
            parameters[:, structure.places[part]] = coefficients @ self._maps[part]
        if model.family.dispersion_name and "d" not in model.designs:
            parameters[:, structure.places["d"]] = named(names.log_dispersion(model.family))
        for part, shape in zip(SHAPES, shapes.T, strict=False):
            parameters[:, structure.places[part]] = shape[:, None]
        for block in structure.random.blocks if structure.random else ():
            group = names.in_part(block.part, block.term.group)
            effects, shares = self._effects[block.part, block.term.group, block.term.names]
            sds = named(*(names.sd_name(group, effect) for effect in effects))
            pairs = (names.correlation_name(group, *pair) for pair in combinations(effects, 2))
            to_engine = np.linalg.solve(block.basis.to_original, shares)
            structure.theta(parameters)[:, block.theta] = _theta(to_engine, sds, named(*pairs))
        return parameters


def _theta(to_engine: Array, sds: Array, correlations: Array) -> Array:
    """The lower triangle of a root of the covariance, which may be singular."""
    size = sds.shape[1]
    matrix = np.tile(np.eye(size), (len(sds), 1, 1))
    matrix[:, *np.triu_indices(size, 1)] = np.clip(correlations, -1, 1)
    spreads, axes = np.linalg.eigh(matrix, "U")
    root = axes * np.sqrt(np.maximum(spreads, 0))[:, None]
    root *= (np.abs(sds) / np.linalg.norm(root, axis=-1))[..., None]
    return np.linalg.qr((to_engine @ root).mT).R.mT[:, *np.tril_indices(len(to_engine))]


class _Draws:
    """Normal deviates with the estimates' correlations. The mean's values take them as t, and a
    value with `quantiles` takes its own distribution."""

    def __init__(self, uncertainty: Uncertainty, frozen: FrozenModel) -> None:
        self.names, self._df, covariance = uncertainty.names, uncertainty.df, uncertainty.matrix
        self._sds = np.sqrt(np.maximum(np.diag(covariance), 0))
        scales = np.where(self._sds > 0, self._sds, 1)
        correlations = covariance / scales / scales[:, None]
        np.fill_diagonal(correlations, 1)
        spreads, axes = np.linalg.eigh(correlations)
        # The symmetric root, since the signs of eigenvectors may differ between machines.
        self._root = axes * np.sqrt(np.maximum(spreads, 0)) @ axes.T
        self._quantiles = {self.names.index(n): q for n, q in uncertainty.quantiles.items()}
        in_mean = {*frozen.model.designs["m"].names, *names.threshold_names(frozen.model)}
        self._in_mean = np.array([name in in_mean for name in self.names], dtype=bool)

    def about(self, estimates: Array, generators: list[np.random.Generator]) -> Array:
        deviates = (
            np.array([rng.standard_normal(len(estimates)) for rng in generators]) @ self._root
        )
        errors = deviates * self._sds
        if self._df:
            chances = np.array([[rng.random()] for rng in generators])
            errors[:, self._in_mean] *= np.sqrt(self._df / special.chdtri(self._df, chances))
        values = estimates + errors
        for k, quantiles in self._quantiles.items():
            values[:, k] = np.interp(deviates[:, k], DEVIATES, quantiles)
        return values
