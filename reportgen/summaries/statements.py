"""How strongly the results paragraph may speak of each predictor. The templates give the words."""

from collections.abc import Iterator
from dataclasses import replace

from reportgen.results import ModelResult, Tally
from reportgen.results.summaries import Statement, TermTest

_LEVEL = 0.05


def with_statements(result: ModelResult) -> ModelResult:
    """`result` must have its conclusions and its term tests."""
    return replace(result, statements=list(statements(result)))


def statements(result: ModelResult) -> Iterator[Statement]:
    """One for each of the model's tallies, so that the paragraph cannot depart from page one."""
    for tally in result.conclusions:
        effects = [k for k, own in enumerate(result.effects) if (own.column,) == (*tally.columns,)]
        tests = [k for k, own in enumerate(result.term_tests) if _is_of(own, tally)]
        count = tally.holds + tally.fragile + tally.none
        found = Statement(
            kind="interaction"
            if len(tally.columns) > 1
            else "other"
            if not effects
            else "curve"
            if tally.partial == "curve"
            else "single"
            if count == 1
            else "levels",
            label=tally.label,
            columns=tally.columns,
            conclusion="holds" if tally.holds else "fragile" if tally.fragile else "none",
            holding=tally.holds,
            contrasts=count,
            effects=effects,
            test=max(tests, key=lambda k: _is_clear(result.term_tests[k]), default=None),
        )
        if count > 1 and found.kind != "curve":
            # Among many contrasts one may hold by chance, and none may though the levels differ.
            clear = found.test is not None and _is_clear(result.term_tests[found.test])
            if found.conclusion == "holds" and not clear:
                found = replace(found, conclusion="unconfirmed")
            elif found.conclusion == "none" and clear:
                found = replace(found, conclusion="joint_only")
        yield found


def _is_of(test: TermTest, tally: Tally) -> bool:
    return {*test.columns} == {*tally.columns} and test.part != "dispersion" and bool(test.p_value)


def _is_clear(test: TermTest) -> bool:
    """Under the model, and by the jackknife where there are enough units for its test."""
    return max(test.p_value or 1, test.robust.p_value if test.robust else 0) < _LEVEL
