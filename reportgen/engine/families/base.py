"""The mathematics that a response family provides."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.families import FamilySpec
from reportgen.engine.families.derivatives import Depth, Derivatives, Shapes

LARGEST_MEAN = 1e15  # counts stay exact as floats, and NumPy's samplers accept it


class Parameters(NamedTuple):
    """Natural parameters that broadcast together. `mu` is a probability where there are trials.

    A family with no dispersion or no trials ignores that entry.
    """

    mu: Array
    phi: Array
    trials: Array
    shapes: tuple[Array, ...] = ()

    def select(self, chosen: Array) -> "Parameters":
        """The entries where the mask `chosen` holds, flattened."""
        parts = (*self[:3], *self.shapes)
        mu, phi, trials, *shapes = (np.broadcast_to(part, chosen.shape)[chosen] for part in parts)
        return Parameters(mu, phi, trials, tuple(shapes))


class Violation(NamedTuple):
    """Rows that a family cannot describe. The families that can are named after any `fix`."""

    rows: Array
    what: str
    fix: str = ""


class Limit(NamedTuple):
    """A parameter's boundary: the note that says what it means, and the family that it suggests.
    It has that meaning only if no response equals `without`."""

    note: str
    family: str | None = None
    without: float | None = None


class Shape(NamedTuple):
    """A parameter that all rows share. `natural` rises with its unbounded value, which refits
    start within `inside`. `limits` are what it means for that value to fall or rise without end."""

    name: str
    natural: Callable[[Array], Array]
    limits: tuple[Limit | None, Limit | None]
    inside: tuple[float, float] = (-np.inf, np.inf)
    variance_needs: float = -np.inf  # the response has a variance only above this natural value


class Family(ABC):
    """Other code asks for these traits, and never for a family by name."""

    spec: ClassVar[FamilySpec]

    # The response's range. A continuous one has its density strictly inside it.
    support: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    # The ends of that range that a continuous response can reach, with a probability of their own.
    point_masses: ClassVar[tuple[float, ...]] = ()
    # Whether the predictor and the dispersion describe log(y), so that mu is a quantile.
    on_log_scale: ClassVar[bool] = False
    # Whether they are the location and the scale of y, or of log(y), and nothing else is estimated.
    location_scale: ClassVar[bool] = False
    # Whether the response over its mean has one distribution, whatever that mean.
    mean_is_scale: ClassVar[bool] = False
    # Whether some rows may be known only by their limits. See `with_censoring`.
    censored = False
    discrete: ClassVar[bool] = False
    # Whether the response is the rank of an ordered category.
    ordered: ClassVar[bool] = False
    # Whether it is an exponential family in the mean, were its other parameters known.
    exponential_family = False
    # Whether the log-likelihood is quadratic in the working predictor.
    quadratic = False
    # Whether a far row pulls less than a near one, so that a cluster's effect can have two modes.
    discounts_outliers: ClassVar[bool] = False
    # Whether the spread is fitted apart from the mean, so that no overdispersion is possible.
    fits_variance: ClassVar[bool] = False
    # Whether glm() would estimate the scale from Pearson residuals, and use t intervals.
    pearson_scale = False

    # The family that remains when the dispersion runs to its boundary.
    simpler: ClassVar[str | None] = None
    # The family that remains at a dispersion of one, and as the shape grows without end.
    special_case: ClassVar[str | None] = None
    shape_limit: ClassVar[str | None] = None

    # A dispersion at which it cannot be told from the `simpler` family.
    negligible_dispersion: ClassVar[float] = 1e12
    dispersion_limits: ClassVar[tuple[Limit | None, Limit | None]] = (None, None)
    # Parameters beyond the mean and the dispersion: how many, and those reported as shapes.
    shape_count = 0
    shapes: ClassVar[tuple[Shape, ...]] = ()
    # Further starts for each shape, where the likelihood can have several peaks.
    other_starting_shapes: ClassVar[tuple[float, ...]] = ()
    # Whether the dispersion's unit depends on the shapes, so that neither means anything alone.
    shapes_set_dispersion_unit = False

    @abstractmethod
    def derivatives(
        self, y: Array, eta: Array, delta: Array, trials: Array, depth: Depth, shapes: Shapes = ()
    ) -> Derivatives:
        """The log-likelihood less `constant`, in the working predictor and log dispersion."""

    @abstractmethod
    def constant(self, y: Array, trials: Array) -> Array:
        """The terms of the log-likelihood that hold no parameter. Zero at a count of zero."""

    @abstractmethod
    def moments(self, p: Parameters) -> tuple[Array, Array]:
        """Mean and variance."""

    @abstractmethod
    def survival(self, y: Array, p: Parameters) -> Array:
        """P(Y > y)."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, p: Parameters) -> Array: ...

    @abstractmethod
    def violations(self, y: Array, trials: Array) -> Iterator[Violation]: ...

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def title(self) -> str:
        return self.spec.title

    @property
    def links(self) -> tuple[str, ...]:
        return self.spec.links

    @property
    def counts(self) -> bool:
        return self.spec.counts

    @property
    def has_trials(self) -> bool:
        return self.spec.has_trials

    @property
    def dispersion_name(self) -> str | None:
        return self.spec.dispersion_name

    @property
    def weight_power(self) -> float | None:
        return self.spec.weight_power

    @property
    def has_zeros(self) -> bool:
        """Whether zero has a probability of its own."""
        return self.counts or 0 in self.point_masses

    def with_censoring(self) -> Self:
        """The same family, without the traits that hold only where every value is seen."""
        family = copy.copy(self)
        family.censored = True
        family.exponential_family = family.quadratic = family.pearson_scale = False
        return family

    def log_tails(self, y: Array, p: Parameters) -> tuple[Array, Array]:
        """log P(Y <= y) and log P(Y > y). A family that may be censored keeps both precise."""
        above = self.survival(y, p)
        return np.log1p(-above), np.log(above)

    def exceeded(self, log_survival: Array, p: Parameters) -> Array:
        """The value that is exceeded with this probability. By default it is found by bisection."""

        def value(place: Array) -> Array:
            if self.support[0] < 0:
                return np.asarray(p.mu + np.sinh(place))
            return np.asarray(
                special.expit(place) if self.support[1] == 1 else p.mu * np.exp(place)
            )

        place = np.zeros(np.broadcast_shapes(log_survival.shape, p.mu.shape))
        for step in 16 * 0.5 ** np.arange(45):
            place += np.where(self.log_tails(value(place), p)[1] > log_survival, step, -step)
        return value(place)

    def shapes_at(self, eta: Array, shapes: Shapes) -> Shapes:
        """What `Parameters` holds for the shapes, given the working predictor."""
        return shapes

    def positive(self, p: Parameters) -> Array:
        """P(Y > 0)."""
        return self.survival(np.zeros(1), p)

    def mass(self, value: float, p: Parameters) -> Array:
        """P(Y = value), for one of the `point_masses`."""
        raise NotImplementedError

    def information(self, p: Parameters) -> Array | None:
        """A row's expected information in the working predictor. A family gives it where y less
        its mean is a poor guide to the score, and the checks then use the score itself."""
        return None

    def starting_mean(self, y: Array, trials: Array) -> Array:
        return y

    def starting_dispersion(self, y: Array, mu: Array) -> float:
        return 1.0

    def starting_shapes(self, y: Array) -> Sequence[float]:
        """On the scale that is free of bounds."""
        return [0.0] * self.shape_count

    def away_from_boundary(self, p: Parameters) -> Array:
        """A dispersion near `p.phi` at which the likelihood still has a usable slope."""
        return p.phi


class CountFamily(Family):
    support = (0, np.inf)
    discrete = True
    has_deviance: ClassVar[bool] = False

    @abstractmethod
    def log_zero(self, p: Parameters) -> Array:
        """log P(Y = 0)."""

    @abstractmethod
    def ratio(self, p: Parameters) -> Callable[[Array | int], Array]:
        """The function from j to P(Y = j + 1) / P(Y = j)."""

    def positive(self, p: Parameters) -> Array:
        return -np.expm1(self.log_zero(p))

    def log_ratio(self, p: Parameters) -> Callable[[int], Array]:
        """The log of `ratio`, for a family in which that can overflow."""
        ratio = self.ratio(p)
        return lambda j: np.log(np.maximum(ratio(j), 1e-300))

    def variance_slope(self, p: Parameters) -> Array | None:
        """Third cumulant over variance, for a family whose mean fixes its variance."""
        return None

    def unit_deviance(self, y: Array, p: Parameters) -> Array:
        """Each row's share of the deviance, where `has_deviance`."""
        raise NotImplementedError

    def constant(self, y: Array, trials: Array) -> Array:
        return -special.gammaln(y + 1)

    def violations(self, y: Array, trials: Array) -> Iterator[Violation]:
        yield Violation(y < 0, "negative counts", "If that is a code, list it under data.missing.")
        yield Violation(
            y != np.round(y),
            "values that are not whole numbers",
            "For a rate, model the count and add offset(log(exposure)).",
        )
        yield Violation(y > LARGEST_MEAN, "counts above 1e15")

    def starting_mean(self, y: Array, trials: Array) -> Array:
        return y + min(0.5, float(y.mean()))
