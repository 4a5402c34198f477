"""Tests that several linear quantities are all zero, under the model and by the jackknife."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.results.effects import JointTest, WholeTest
from reportgen.inference.covariance import positive_part
from reportgen.inference.intervals import Intervals, two_sided_p
from reportgen.inference.jackknife import Linearised
from reportgen.inference.leverage import Sampling

_SINGULAR = 1e-10
_FEW_DF_EACH = 6  # for each quantity that is tested
_BALANCED = 0.9  # the share of the residual degrees of freedom that the trace keeps


def wald_statistic(values: Array, covariance: Array) -> float:
    return float(values @ np.linalg.pinv(covariance, hermitian=True) @ values)


def _canonical(values: Array, gradients: Array, metric: Array) -> tuple[Array, Array]:
    """The same hypothesis in combinations that are orthonormal under `metric`. These are unique up
    to a rotation, so that no reference level can change a test."""
    sizes = np.sqrt(np.diag(metric))
    variances, axes = np.linalg.eigh(metric / np.outer(sizes, sizes))
    whitening = (axes / np.sqrt(np.maximum(variances, _SINGULAR**2))).T / sizes
    return whitening @ values, whitening @ gradients


def corrected_test(intervals: Intervals, values: Array, gradients: Array) -> JointTest:
    """F, with the denominator df that match its mean (Fai and Cornelius 1996), as in lmerTest."""
    small, count = intervals.small_sample, len(values)
    values, gradients = _canonical(values, gradients, gradients @ gradients.T)
    covariance = gradients @ small.covariance @ gradients.T
    dfs = small.errors_and_dfs(np.linalg.eigh(covariance)[1].T @ gradients)[1]
    df = dfs.min()
    if 2 < df < np.inf:
        excess = np.sum(2 / (dfs - 2))
        df = 2 + 2 * count / excess
    return f_test(wald_statistic(values, covariance) / count, count, df)


def robust_test(intervals: Intervals, values: Array, gradients: Array) -> JointTest | None:
    """Hotelling's test on the jackknife's covariance, where there are enough units to invert that.
    None where one of the quantities rests on a single unit."""
    errors, dfs = intervals.errors_and_dfs(gradients, robust=True)
    if intervals.jackknife is None or not (errors > 0).all():
        return None
    if (count := len(values)) == 1:
        t, df = float(values[0] / errors[0]), float(dfs[0])
        return JointTest(t * t, df, two_sided_p(t, df))
    jackknife, under_model = intervals.jackknife.over(gradients), intervals.small_sample.covariance
    fewest, *others = sorted(jackknife.clusterings, key=lambda each: len(each.shifts))
    values, scaled = _canonical(values, gradients, gradients @ under_model @ gradients.T)
    covariance = scaled @ fewest.covariance @ scaled.T
    shared = jackknife.cells.covariance if jackknife.cells else 0
    for other in others:
        covariance += positive_part(scaled @ (other.covariance - shared) @ scaled.T)
    if jackknife.floor is not None and dfs.min() < jackknife.floor_df:
        covariance += positive_part(scaled @ jackknife.floor @ scaled.T - covariance)
    if intervals.smoothing_bias:
        covariance = intervals.smoothing_bias.widened_jointly(covariance, scaled)
    units = fewest.count
    sampling = fewest.sampling(scaled)
    if sampling and fewest.units.are_single and _is_small_and_balanced(sampling, count, units):
        # Too few rows to invert a covariance, but its trace is the model's own mean square. So
        # this is the model's F, with both degrees of freedom cut as far as the variances differ.
        return _rescaled_test(values, covariance / sampling.bias, sampling.trace_df / count + 1)
    if units < 2 * count or np.linalg.eigvalsh(covariance)[0] < _SINGULAR:
        return _rescaled_test(values, covariance, units)
    statistic = wald_statistic(values, covariance)
    plain = hotelling(statistic, count, units - 1)
    if sampling is None:
        return plain
    if sampling.df < count:
        return max(
            plain, _rescaled_test(values, covariance / sampling.bias, sampling.df + 1), key=_p
        )
    return max(plain, hotelling(statistic * sampling.bias, count, sampling.df), key=_p)


def with_baselines(
    intervals: Intervals, values: Array, quantities: Sequence[Linearised]
) -> WholeTest:
    """Both tests of quantities that rest on a Cox baseline, and need not be independent."""
    gradients = np.array([each.gradient for each in quantities])
    noise = np.vstack([each.baseline.noise for each in quantities if each.baseline])
    variances, axes = np.linalg.eigh(
        gradients @ intervals.small_sample.covariance @ gradients.T + noise @ noise.T
    )
    kept = variances > _SINGULAR * variances[-1]
    whitening, count = (axes[:, kept] / np.sqrt(variances[kept])).T, int(kept.sum())
    values, tests = whitening @ values, []
    guides = np.array([each.guiding_gradient for each in quantities])
    robust = intervals.jackknife
    for units in robust.over(guides).clusterings if robust else ():
        changes = whitening @ np.array([units.changes(each) for each in quantities])
        df = min(units.scale_and_df(guide)[1] for guide in guides)
        tests.append(_rescaled_test(values, changes @ changes.T * (1 - 1 / units.count), df + 1))
    model = f_test(float(values @ values) / count, count, np.inf)
    return WholeTest(count, model, max(tests, key=_p, default=None))


def _is_small_and_balanced(sampling: Sampling, count: int, rows: int) -> bool:
    residual_df = (rows - 1) / sampling.bias
    return sampling.df < _FEW_DF_EACH * count and sampling.trace_df >= _BALANCED * residual_df


def _p(test: JointTest) -> float:
    return test.p_value


def hotelling(statistic: float, count: int, df: float) -> JointTest:
    """For a covariance that was estimated on `df` degrees of freedom."""
    return f_test(statistic * (df - count + 1) / (count * df), count, df - count + 1)


def _rescaled_test(values: Array, ratios: Array, units: float) -> JointTest:
    """The model's Wald statistic, with the second-order correction of Rao and Scott (1984). The F
    that is given has the same p-value on the term's own df. `values` have unit covariance under
    the model, so their robust covariance is a matrix of `ratios`."""
    total = float(np.trace(ratios))
    effective = max(total**2 / float(np.trace(ratios @ ratios)), 1)
    df = effective * (units - 1)  # Thomas and Rao (1987)
    p_value = f_test(float(values @ values) / total, effective, df).p_value
    share = special.betaincinv(df / 2, len(values) / 2, p_value)
    return JointTest(float(df * (1 - share) / (len(values) * max(share, 1e-300))), df, p_value)


def f_test(f: float, count: float, df: float) -> JointTest:
    tail = special.chdtrc(count, count * f) if np.isinf(df) else special.fdtrc(count, df, f)
    p_value = max(float(tail), float(np.finfo(float).tiny))
    return JointTest(f, float(df) if np.isfinite(df) else None, p_value)
