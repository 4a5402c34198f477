"""The answers to an analysis's questions, as one flat table."""

from reportgen.core.results import Results
from reportgen.core.results.answers import Answer
from reportgen.core.results.charts import Cell, Table

FIXED_KEYS = (
    *("question", "model", "level", "group", "scale"),
    *("estimate", "std_error", "lower", "upper", "p_value", "conclusion"),
)
_NAMED_KEYS = "reference", "reference_group", "within", "category"
TEXT_KEYS = ("level", "group", *_NAMED_KEYS, "margin")
_ROBUST_KEYS = "std_error", "lower", "upper", "p_value", "df"


def answers_table(results: Results) -> Table:
    rows = [_row(answer) for answer in results.answers]
    if times := {(q.name, q.model): q.event_times for q in results.questions if q.event_times}:
        for row, answer in zip(rows, results.answers, strict=True):
            span = times.get((answer.question, answer.model))
            ends = answer.scale not in ("hazard_ratio", "time_ratio", "median")
            row["horizon"] = span.horizon if span and ends else None
    return Table("answers", rows)


def _row(answer: Answer) -> dict[str, Cell]:
    """The two averages are given where there are just two."""
    averages = [average.estimate for average in answer.averages]
    before, after = averages if len(averages) == 2 else (None, None)
    return {
        **{key: getattr(answer, key) for key in (*FIXED_KEYS, "df")},
        **{f"robust_{key}": getattr(answer.robust, key, None) for key in _ROBUST_KEYS},
        "reason": answer.reason.values.get("why", answer.reason.code),
        "label": answer.label,
        **{key: getattr(getattr(answer, key), "name", None) for key in _NAMED_KEYS},
        "before": before,
        "after": after,
        "number_needed": answer.number_needed.estimate if answer.number_needed else None,
        "margin": answer.margin.verdict if answer.margin else None,
        "marginal": answer.marginal,
    }
