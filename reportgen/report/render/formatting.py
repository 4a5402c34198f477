"""How numbers and lists are written. Each of `FILTERS` is a Jinja filter and a column format."""

import html
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from markupsafe import Markup, escape

from reportgen.report.render.code import r_lines, to_yaml
from reportgen.report.render.scripts import isolated, without_isolates

MISSING = "–"
_TAG, _BLANKS = re.compile(r"<[^>]*>"), re.compile(r"[\x00-\x20]+")
_MOST_DIGITS = 15
_LARGEST_EXPONENT = 700
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _scientific(value: float, digits: int) -> str:
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    power = str(int(exponent)).translate(_SUPERSCRIPTS)
    return f"{mantissa.replace('-', '−')}\u00a0×\u00a010{power}"


def _is_missing(value: float | str | None) -> bool:
    return value is None or (not isinstance(value, str) and math.isnan(value))


def fixed(value: float, places: int = 1) -> str:
    if _is_missing(value):
        return MISSING
    if 10**_MOST_DIGITS <= abs(value) < math.inf:  # its further figures would be noise
        return _scientific(value, 3)
    return f"{value:z,.{places}f}".replace("-", "−").replace("inf", "∞")


def number(value: float | str, digits: int = 3) -> str:
    """To `digits` significant figures, though a whole part is never rounded away."""
    if isinstance(value, str):
        return value
    if _is_missing(value) or isinstance(value, int) or value == 0 or math.isinf(value):
        return fixed(value, 0)
    value = float(f"{value:.{max(digits, 12)}g}")  # or noise would round one tie both ways
    power = int(f"{value:.{digits - 1}e}".split("e")[1])
    if not -4 <= power < 9:
        return _scientific(value, digits)
    return fixed(value, max(digits - 1 - power, 0))


def digits(ends: Iterable[float | str | None], least: int = 3, null: float | None = 1) -> int:
    """The significant figures that an estimate needs, given its intervals' limits in pairs: enough
    to show their width, and that no limit rounds to the `null`, which for a ratio is no effect."""
    limits = [end if isinstance(end, int | float) else math.nan for end in ends]
    # A limit that is the null to within a fit's own tolerance has no further figures to show.
    values = [v for v in limits if math.isfinite(v) and null and not math.isclose(v, null)]
    # The last figure is worth a third of an interval at most.
    needs = [
        math.floor(math.log10(max(abs(a), abs(b)))) + 1 - math.floor(math.log10(abs(b - a) / 3))
        for a, b in zip(limits[::2], limits[1::2], strict=True)
        if math.isfinite(b - a) and not math.isclose(a, b, rel_tol=1e-12, abs_tol=1e-300)
    ]
    fine = max(needs, default=0)
    for figures in range(least, _MOST_DIGITS):
        if figures >= fine and all(float(f"{v:.{figures}g}") != null for v in values):
            return figures
    return least


def evenly(
    value: float,
    estimate: float,
    ends: Sequence[float | None],
    null: float,
    figures: int = 3,
    least_places: int = 0,
) -> str:
    """An `estimate` or one of its limits, which come in pairs, all with the same decimal places.
    Those show each interval's width. A limit that would still round to the `null` gets more."""
    limits = [math.nan if end is None else end for end in ends]
    widths = [b - a for a, b in zip(limits[::2], limits[1::2], strict=True) if 0 < b - a < math.inf]
    sizes = [abs(v) for v in (estimate, *limits) if math.isfinite(v) and v] or [1.0]
    size = sizes[0] if null or not widths else max(abs(estimate), min(widths) / 2)
    if not (1e-4 <= size < 1e9 and abs(value) < 1e3 * size) or value == 0 != null:
        return number(value, digits(ends))

    def needed(limit: float, least: int) -> int:
        is_bound = not math.isfinite(limit) or limit == 0 or math.isclose(limit, null)
        enough = (p for p in range(least, _MOST_DIGITS) if round(limit, p) not in (0, null))
        return least if is_bound else next(enough, _MOST_DIGITS)

    # The last figure is worth a third of an interval at most.
    resolving = (-math.floor(math.log10(width / 3)) for width in widths)
    power = int(f"{size:.{figures - 1}e}".split("e")[1])
    places = min(max(figures - 1 - power, least_places, *resolving), _MOST_DIGITS)
    places += any(needed(limit, places) == places + 1 for limit in limits)
    if value in limits and (more := needed(value, places)) > places:
        return number(value, 2) if abs(value) < 1e-4 else fixed(value, more)
    return fixed(value, places)


def exponential(value: float | None) -> float | str | None:
    """A ratio from its logarithm. One that no float can hold stays in the form "exp(812)"."""
    if value is None:
        return None
    held = abs(value) <= _LARGEST_EXPONENT or math.isinf(value)
    return math.exp(value) if held else f"exp({number(value)})"


def short(value: float, digits: int = 3) -> str:
    """Like `number`, without trailing zeros: for values that were typed or counted."""
    return re.sub(r"\.0+$|(\.\d*[1-9])0+$", r"\1", number(value, digits))


def ratio(value: float) -> str:
    """For values near 1, whose second decimal matters."""
    return fixed(value, 2)


def exact(value: float) -> str:
    """A value from the data, such as a year, with enough figures to recognise it."""
    text = short(value, 5)
    return text.replace(",", "") if not _is_missing(value) and abs(value) < 1e4 else text


def count(value: float) -> str:
    """A count, or an expected one, whose fraction matters only while it is small."""
    if _is_missing(value) or abs(value) >= 10:
        return fixed(value, 0)
    return short(value, 2)


def percent(share: float) -> str:
    """Never 0% or 100%, unless it is exactly that."""
    if _is_missing(share):
        return MISSING
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    places = 0 if 0.1 <= abs(share) <= 0.99 or share > 1 else 1
    return fixed(100 * share, places).removesuffix(".0") + "%"


def p_value(value: float) -> str:
    if _is_missing(value):
        return MISSING
    if value < 0.0005:
        return "<0.001"
    places = 3 if value < 0.0995 else 2
    # Rounded to 0.05, it would not say on which side of no effect its 95% interval ends.
    while places < 6 and round(value, places) == 0.05 and not math.isclose(value, 0.05):
        places += 1
    return fixed(value, places)


def p_equals(value: float) -> str:
    text = p_value(value)
    return "p\u00a0" + (text.replace("<", "<\u00a0") if text[0] == "<" else f"=\u00a0{text}")


def interval(ends: Sequence[float], style: str = "number") -> str:
    lower, upper = ends
    if _is_missing(lower) and _is_missing(upper):
        return MISSING
    if lower == upper:
        return FILTERS[style](lower)
    if style == "number":
        return " to ".join(number(end, digits(ends)) for end in ends)
    return f"{FILTERS[style](lower)} to {FILTERS[style](upper)}"


def plural(amount: float, singular: str, several: str = "") -> str:
    return f"{count(amount)} {singular if count(amount) == '1' else several or singular + 's'}"


def listing(items: Iterable[Any], last: str = "and", most: int = 12) -> Markup:
    """'a, b and c'. Past `most` items, the rest are counted."""
    words = [escape(isolated(word)) for word in items]
    if len(words) > most + 1:
        words[most:] = [escape(f"{len(words) - most:,} more")]
    if len(words) < 2:
        return Markup("").join(words)
    return Markup(" ").join([Markup(", ").join(words[:-1]), last, words[-1]])


def runs(rows: Iterable[int]) -> list[str]:
    """Row numbers with consecutive ones joined into ranges."""
    ends: list[list[int]] = []
    for row in sorted(rows):
        if ends and row <= ends[-1][1] + 1:
            ends[-1][1] = row
        else:
            ends.append([row, row])
    return [str(first) if first == last else f"{first}–{last}" for first, last in ends]


def cell(value: Any) -> str:
    """Any value, by its type."""
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return number(value)
    return value if isinstance(value, str) else str(value)


def sentence(text: str) -> str:
    """With a capital first letter. Unlike `capitalize`, it leaves the rest alone."""
    return text[:1].upper() + text[1:]


def plain(text: str) -> str:
    """What a reader sees of a piece of a template, on one line."""
    if isinstance(text, Markup):
        text = html.unescape(_TAG.sub("", str(text)))
    return _BLANKS.sub(" ", without_isolates(text)).strip(" ")


def markdown(text: str) -> Markup:
    """Raw HTML stays text, and images are off, so a note can load nothing."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    tokens = parser.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h3" if token.tag in ("h1", "h2") else "h4"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def flatten(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return [item for each in lists for item in each]


FILTERS: dict[str, Callable[..., Any]] = {
    "cell": cell,
    "count": count,
    "digits": digits,
    "exact": exact,
    "fixed": fixed,
    "flatten": flatten,
    "interval": interval,
    "listing": listing,
    "markdown": markdown,
    "number": number,
    "p": p_equals,
    "p_value": p_value,
    "percent": percent,
    "plain": plain,
    "plural": plural,
    "r_lines": r_lines,
    "ratio": ratio,
    "row_number": str,
    "runs": runs,
    "sentence": sentence,
    "short": short,
    "yaml": to_yaml,
}
