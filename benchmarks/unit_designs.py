"""Simulated tables whose models, as first written, name no units.

Each function draws a table in which `t` has the effect that it is given. The columns of units have
plain names such as `g` wherever a telling name would make the search easier.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import signal

from benchmarks.effect_designs import respond
from reportgen.core.arrays import Array


@dataclass(frozen=True)
class UnitDesign:
    """`real_effect` gives a power of about 80%, in a design whose rows are independent."""

    description: str
    draw: Callable[[Generator, float], pd.DataFrame]
    formula: str
    family: str = "gaussian"
    real_effect: float = 0.0


def autoregressive(rng: Generator, rho: float, *shape: int) -> Array:
    shocks = rng.normal(size=(*shape[:-1], shape[-1] + 100))
    return signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], shocks)[..., 100:]


def panel(
    rng: Generator,
    effect: float,
    rho: float = 0.7,
    treated: int = 12,
    staggered: bool = False,
    each: int = 1,
    names: tuple[str, str] = ("state", "year"),
    family: str = "gaussian",
) -> pd.DataFrame:
    states, years = 24, 12
    state, year = np.divmod(np.repeat(np.arange(states * years), each), years)
    starts = rng.integers(2, years - 1, states) if staggered else np.full(states, years // 2)
    t = 1 * ((rng.permutation(states) < treated)[state] & (year >= starts[state]))
    shared = rng.normal(size=states)[state] + rng.normal(0, 0.5, years)[year]
    eta = shared + autoregressive(rng, rho, states, years)[state, year]
    plain = family == "gaussian" and each == 1
    y = eta + effect * t if plain else respond(rng, family, 0.4 * eta + effect * t)
    return pd.DataFrame({names[0]: [f"s{k}" for k in state], names[1]: 2000 + year, "t": t, "y": y})


def by_site(
    rng: Generator,
    effect: float,
    sizes: tuple[int, ...] = (12,) * 20,
    sd: float = 0.6,
    family: str = "gaussian",
    name: str = "g",
    treated: int = 0,
    spread: float = 1.0,
    numbered: bool = False,
) -> pd.DataFrame:
    """Treated sites vary `spread` times as much. If `numbered`, they have the first numbers."""
    count = len(sizes)
    g = np.repeat(np.arange(count), sizes)
    is_treated = (np.arange(count) if numbered else rng.permutation(count)) < (
        treated or count // 2
    )
    effects = rng.normal(0, sd, count) * np.where(is_treated, spread, 1)
    t = 1 * is_treated[g]
    y = respond(rng, family, effect * t + effects[g])
    return pd.DataFrame({name: g + 1 if numbered else [f"s{k}" for k in g], "t": t, "y": y})


def partly_by_site(rng: Generator, effect: float, name: str) -> pd.DataFrame:
    g = np.repeat(np.arange(30), 20)
    t = rng.normal(0, 0.7, 30)[g] + rng.normal(size=600)
    y = respond(rng, "gaussian", effect * t + rng.normal(0, 0.6, 30)[g])
    return pd.DataFrame({name: [f"s{k}" for k in g], "t": t, "y": y})


def site_measure(rng: Generator, effect: float) -> pd.DataFrame:
    """No column names the sites, but each has its own value of the predictor."""
    g = np.repeat(np.arange(16), 10)
    t = rng.normal(size=16)[g]
    return pd.DataFrame(
        {"t": t, "y": respond(rng, "gaussian", effect * t + rng.normal(0, 0.7, 16)[g])}
    )


def clinics(rng: Generator, effect: float) -> pd.DataFrame:
    patient = np.repeat(np.arange(96), 3)
    g, t = patient // 8, rng.permutation(12) % 2
    eta = effect * t[g] + rng.normal(0, 0.7, 12)[g] + rng.normal(size=96)[patient]
    y = respond(rng, "gaussian", eta)
    return pd.DataFrame({"g": [f"c{k}" for k in g], "patient": patient, "t": t[g], "y": y})


def split_plot(rng: Generator, effect: float) -> pd.DataFrame:
    plot = np.repeat(np.arange(12), 4)
    y = respond(rng, "gaussian", effect * (plot % 2) + rng.normal(size=12)[plot])
    return pd.DataFrame({"block": [f"b{k}" for k in plot // 2], "t": plot % 2, "y": y})


def numbered_plots(
    rng: Generator, effect: float, count: int = 3, sd: float = 0.5, name: str = "plot"
) -> pd.DataFrame:
    """Each of two treatments has `count` plots of ten rows, which are numbered from one."""
    plot = np.repeat(np.arange(2 * count), 10)
    y = respond(rng, "gaussian", effect * (plot % 2) + rng.normal(0, sd, 2 * count)[plot])
    return pd.DataFrame({name: plot // 2 + 1, "t": plot % 2, "y": y})


def paired(
    rng: Generator,
    effect: float,
    count: int = 10,
    sd: float = 2.0,
    each: int = 1,
    family: str = "gaussian",
    name: str = "subject",
) -> pd.DataFrame:
    """Every subject has `each` rows with the treatment, and as many without."""
    g, t = np.divmod(np.repeat(np.arange(2 * count), each), 2)
    y = respond(rng, family, effect * t + rng.normal(0, sd, count)[g])
    return pd.DataFrame({name: g + 1, "t": t, "y": y})


def series(
    rng: Generator, effect: float, rho: float, length: int = 96, step: bool = True
) -> pd.DataFrame:
    month = np.arange(length)
    t = 1 * (month >= length // 2) if step else autoregressive(rng, 0.8, length)
    y = 0.01 * month + effect * t + autoregressive(rng, rho, length)
    return pd.DataFrame({"month": month, "t": t, "y": y})


def shared_years(rng: Generator, effect: float) -> pd.DataFrame:
    site, year = np.divmod(np.arange(20 * 14), 14)
    t = rng.normal(size=14)[year]
    eta = effect * t + rng.normal(size=20)[site] + rng.normal(0, 0.5, 14)[year]
    return pd.DataFrame(
        {"site": site, "year": 2000 + year, "t": t, "y": respond(rng, "gaussian", eta)}
    )


def on_a_map(rng: Generator, effect: float) -> pd.DataFrame:
    places = rng.uniform(size=(200, 2))
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    t, field = (np.linalg.cholesky(np.exp(-distances / 0.15)) @ rng.normal(size=(200, 2))).T
    y = respond(rng, "gaussian", effect * t + field)
    return pd.DataFrame({"lon": places[:, 0], "lat": places[:, 1], "t": t, "y": y})


def rare_level(rng: Generator, effect: float) -> pd.DataFrame:
    t = 1 * (np.arange(100) < 3)
    return pd.DataFrame({"t": t, "y": effect * t + rng.normal(size=100) * (1 + 2 * t)})


def independent(
    rng: Generator, effect: float, rows: int = 200, family: str = "gaussian", binary: bool = False
) -> pd.DataFrame:
    """With unrelated codes, recodings of the predictor, and columns made from the response."""
    age = rng.integers(20, 80, rows)
    t = 1 * (age >= 50) if binary else (age - 50) / 17
    y = respond(rng, family, effect * (t - t.mean()))
    noisy = y + rng.normal(0, 0.5 * y.std(), rows)
    table = pd.DataFrame({"t": t, "y": y, "age": age, "id": rng.permutation(rows)})
    for count in (3, 5, 8, 12, 30):
        table[f"code{count}"] = [f"k{k}" for k in rng.integers(count, size=rows)]
    for width in (5, 10, 15):
        table[f"band{width}"] = [f"from {k}" for k in (age - 20) // width * width + 20]
    return table.assign(
        site=rng.integers(10, size=rows),
        year=rng.integers(2000, 2015, rows),
        tenth=pd.qcut(age, 10, labels=False, duplicates="drop"),
        high=y > np.median(y),
        grade=[f"g{k}" for k in np.round(2 * y / y.std())],
        score=np.round(3 * noisy / noisy.std()),
        cell=[f"{a} {b}" for a, b in zip(age >= 50, y > np.median(y), strict=True)],
        rank=pd.Series(y).rank(method="first"),
    )


def sorted_arms(rng: Generator, effect: float) -> pd.DataFrame:
    t = np.repeat([0, 1], 30)
    y = respond(rng, "gaussian", effect * t)
    arm = np.where(t, "drug", "placebo")
    return pd.DataFrame(
        {"row": np.arange(60), "rep": np.arange(60) % 30, "arm": arm, "t": t, "y": y}
    )


_FIXED = "y ~ t + state + factor(year)"
_UNEVEN = (2, 3, 4, 5, 6, 8, 10, 14, 20, 28, 40, 60)

DEPENDENT = {
    "panel": UnitDesign("24 states by 12 years as fixed factors, AR(1) of 0.7", panel, _FIXED),
    "staggered": UnitDesign(
        "The same, with staggered laws", partial(panel, staggered=True), _FIXED
    ),
    "plain_names": UnitDesign(
        "The same, with columns named g and h",
        partial(panel, staggered=True, names=("g", "h")),
        "y ~ t + g + factor(h)",
    ),
    "panel_omitted": UnitDesign(
        "Staggered, with no term for the states",
        partial(panel, staggered=True, names=("g", "year")),
        "y ~ t + factor(year)",
    ),
    "panel_counts": UnitDesign(
        "Staggered Poisson counts",
        partial(panel, staggered=True, family="poisson"),
        _FIXED,
        "poisson",
    ),
    "panel_people": UnitDesign(
        "Five people in each state and year", partial(panel, each=5), _FIXED
    ),
    "panel_three": UnitDesign("A panel with 3 treated states", partial(panel, treated=3), _FIXED),
    "sites": UnitDesign(
        "20 sites of 12 counts, treated by site",
        partial(by_site, family="nbinom2", name="site"),
        "y ~ t",
        "nbinom2",
    ),
    "binary": UnitDesign(
        "100 people seen 4 times, binary",
        partial(by_site, sizes=(4,) * 100, sd=2, family="binomial"),
        "y ~ t",
        "binomial",
    ),
    "numbered": UnitDesign(
        "20 sites, the treated numbered first, SD 0.3",
        partial(by_site, numbered=True, sd=0.3),
        "y ~ t",
    ),
    "uneven": UnitDesign("12 sites of 2 to 60", partial(by_site, sizes=_UNEVEN), "y ~ t"),
    "uneven_numbered": UnitDesign(
        "The same, numbered",
        partial(by_site, sizes=_UNEVEN[::2] + _UNEVEN[1::2], numbered=True),
        "y ~ t",
    ),
    "six": UnitDesign("6 sites of 10", partial(by_site, sizes=(10,) * 6), "y ~ t"),
    "four": UnitDesign("4 tanks of 15", partial(by_site, sizes=(15,) * 4, name="tank"), "y ~ t"),
    "two_treated": UnitDesign(
        "2 treated sites of 20, which vary twice as much",
        partial(by_site, treated=2, spread=2),
        "y ~ t",
    ),
    "two_modelled": UnitDesign(
        "The same, with a random intercept",
        partial(by_site, treated=2, spread=2),
        "y ~ t + (1 | g)",
    ),
    "rare": UnitDesign("A level of 3 rows in 100, with 3 times the SD", rare_level, "y ~ t"),
    "partly": UnitDesign(
        "30 sites, which share a third of the predictor", partial(partly_by_site, name="g"), "y ~ t"
    ),
    "measure": UnitDesign(
        "16 sites that only the predictor's values reveal", site_measure, "y ~ t"
    ),
    "clinics": UnitDesign(
        "Treated by clinic, with a term for patients alone", clinics, "y ~ t + (1 | patient)"
    ),
    "years": UnitDesign(
        "A predictor of the year, with a term for sites alone", shared_years, "y ~ t + (1 | site)"
    ),
    "split_plot": UnitDesign("A split plot with 6 fixed blocks", split_plot, "y ~ t + block"),
    "plots": UnitDesign("3 plots an arm, numbered anew in each, SD 0.5", numbered_plots, "y ~ t"),
    "plots_two": UnitDesign("The same with 2 plots", partial(numbered_plots, count=2), "y ~ t"),
    "plots_in_blocks": UnitDesign(
        "The same in 3 fixed blocks", partial(numbered_plots, name="block"), "y ~ t + factor(block)"
    ),
    "pairs": UnitDesign("10 pairs", paired, "y ~ t"),
    "pairs_five": UnitDesign(
        "5 pairs that differ little", partial(paired, count=5, sd=0.7), "y ~ t"
    ),
    "pairs_binary": UnitDesign(
        "15 pairs, binary", partial(paired, count=15, family="binomial"), "y ~ t", "binomial"
    ),
    "crossover": UnitDesign(
        "12 subjects named g, with 3 rows an arm",
        partial(paired, count=12, each=3, name="g"),
        "y ~ t",
    ),
    "step": UnitDesign(
        "A step in 96 months, AR(1) of 0.6", partial(series, rho=0.6), "y ~ month + t"
    ),
    "step_weak": UnitDesign("The same, AR(1) of 0.25", partial(series, rho=0.25), "y ~ month + t"),
    "step_short": UnitDesign(
        "The same in 30 months, AR(1) of 0.5", partial(series, rho=0.5, length=30), "y ~ month + t"
    ),
    "two_series": UnitDesign(
        "Two unrelated series of 300, AR(1) of 0.8",
        partial(series, rho=0.8, length=300, step=False),
        "y ~ month + t",
    ),
    "map": UnitDesign("Two unrelated fields on a map", on_a_map, "y ~ t"),
}

INDEPENDENT = {
    "number": UnitDesign("200 rows, a number", independent, "y ~ t", real_effect=0.2),
    "two_levels": UnitDesign(
        "200 rows, two levels", partial(independent, binary=True), "y ~ t", real_effect=0.41
    ),
    "small": UnitDesign(
        "50 rows, two levels", partial(independent, rows=50, binary=True), "y ~ t", real_effect=0.83
    ),
    "counts": UnitDesign(
        "200 counts", partial(independent, family="poisson"), "y ~ t", "poisson", 0.12
    ),
    "events": UnitDesign(
        "400 binary rows, two levels",
        partial(independent, rows=400, family="binomial", binary=True),
        "y ~ t",
        "binomial",
        0.58,
    ),
    "strong": UnitDesign("200 rows, a strong effect", independent, "y ~ t", real_effect=1),
    "sorted": UnitDesign(
        "Two arms, in the order of the row numbers", sorted_arms, "y ~ t", real_effect=0.75
    ),
    "quiet_sites": UnitDesign(
        "20 sites that do not differ", partial(by_site, sd=0), "y ~ t", real_effect=0.37
    ),
    "quiet_panel": UnitDesign(
        "A panel with independent errors", partial(panel, rho=0), _FIXED, real_effect=0.68
    ),
    "quiet_step": UnitDesign(
        "A step in 96 independent months", partial(series, rho=0), "y ~ month + t", real_effect=1.17
    ),
}
