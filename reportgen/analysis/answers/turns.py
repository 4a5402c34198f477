"""What an answer says of a curve that turns."""

from reportgen.analysis.answers.answering import Answering
from reportgen.analysis.conclusions.alternatives import Alternative, direction
from reportgen.core.results import Note
from reportgen.inference.changes import is_curved, written_value
from reportgen.inference.turns import turn_of


def turn_note(answering: Answering) -> Note | None:
    """Of the model's own curve, or if it has none, that of the curved models with a say, if all
    turn alike. Groups may each turn elsewhere, so a question about them gets none."""
    model, plan = answering.model, answering.plan
    if plan.kind not in ("step", "curve") or plan.spec.within or plan.spec.across:
        return None
    fits = [Alternative(model.name, answering.estimates, has_say=True)]
    if not is_curved(model, plan.spec.column):
        fits = [other for other in answering.judgement.others if other.has_say]
    notes = [_note(answering, fit) for fit in fits if is_curved(fit.model, plan.spec.column)]
    shapes = {note and note.values["shape"] for note in notes}
    return notes[0] if len(shapes) == 1 else None


def _note(answering: Answering, fit: Alternative) -> Note | None:
    model, plan = answering.model, answering.plan
    if (turn := turn_of(fit.estimates, plan.changes[0])) is None:
        return None
    rises = (turn.sign * direction(model, fit.model) > 0) != plan.measures[0].is_turned(model)
    first, middle, last = turn.knots
    place = written_value(middle, (first, last), model.frame[plan.spec.column].dtype.kind == "M")
    shape = "peak" if rises else "trough"
    return Note("turns", {"model": fit.name, "mended": fit.mended, "shape": shape, "at": place})
