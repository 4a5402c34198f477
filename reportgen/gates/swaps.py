"""Whether a coding was swapped: two levels took each other's places, or a relation was reversed."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from scipy import special

from reportgen.gates.profile import Coding
from reportgen.gates.ranges import Sign

# The least move that matters: in a difference of shares or a correlation, and in one of mean ranks.
_LEAST_MOVE, _LEAST_MOVE_IN_RANK = 0.1, 0.04
_BETTER = 4  # how many times better a swap must fit than no change does
_CLEAR = 2  # standard errors


class Contrast(NamedTuple):
    """Something that a swap negates. `variance` is that of `now` less `before`."""

    before: float
    now: float
    variance: float
    least: float

    def misfit(self, sign: int) -> float:
        return (self.now - sign * self.before) ** 2 / self.variance


def swap(before: Coding, now: Coding, effect: float) -> Sign | None:
    """The clearest. `effect` is a further design effect of tonight's rows."""
    candidates = list(_candidates(before, now, effect))
    signs = []
    for values, contrasts in candidates:
        same, swapped = (sum(each.misfit(sign) for each in contrasts) for sign in (1, -1))
        large = any(abs(each.now - each.before) >= each.least for each in contrasts)
        if large and same > _BETTER * swapped:
            # Moves in the other direction do not count, which halves the chance.
            p_value = float(special.chdtrc(len(contrasts), same)) / 2
            signs.append((same - swapped, Sign(min(p_value * len(candidates), 1), values)))
    if not signs:
        return None
    best = max(signs, key=lambda pair: pair[0])[1]
    return Sign(min(sign.p_value for _, sign in signs), best.values)


def all_reversed(before: Mapping[str, Coding], now: Mapping[str, Coding]) -> bool:
    """Whether no predictor clearly goes with the response in the way that it did."""
    relations = (
        contrast
        for name in before.keys() & now.keys()
        for _, contrasts in _candidates(before[name], now[name], 1, shares=False)
        for contrast in contrasts
    )
    return not any(each.misfit(-1) - each.misfit(1) > _CLEAR**2 * 2 for each in relations)


def _candidates(
    before: Coding, now: Coding, effect: float, *, shares: bool = True
) -> Iterator[tuple[dict[str, object], list[Contrast]]]:
    common = [level for level in before.levels if level in now.levels]
    for pair in combinations(common, 2):
        old, new = ([run.levels[level] for level in pair] for run in (before, now))
        contrasts = []
        if shares:
            sizes = before.rows, now.rows / effect
            gaps = [(a.rows - b.rows) / run.rows for (a, b), run in ((old, before), (new, now))]
            both = sum(level.rows for level in (*old, *new)) / (before.rows + now.rows)
            pooled = (gaps[0] * before.rows + gaps[1] * now.rows) / (before.rows + now.rows)
            variance = (both - pooled**2) * sum(1 / size for size in sizes)
            variance *= before.design_effect or now.design_effect or 1
            contrasts.append(Contrast(gaps[0], gaps[1], variance, _LEAST_MOVE * both))
        if all(level.error for level in (*old, *new)):
            gaps = [(a.rank or 0) - (b.rank or 0) for a, b in (old, new)]
            was, is_now = (sum((level.error or 0) ** 2 for level in run) for run in (old, new))
            contrasts.append(Contrast(gaps[0], gaps[1], was + is_now * effect, _LEAST_MOVE_IN_RANK))
        if contrasts:
            yield {"levels": list(pair)}, contrasts
    if before.error and now.error and len(common) != 2:
        variance = before.error**2 + now.error**2 * effect
        yield {}, [Contrast(before.correlation or 0, now.correlation or 0, variance, _LEAST_MOVE)]
