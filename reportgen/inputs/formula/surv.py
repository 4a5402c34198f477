"""A censored response, `Surv(...)`, with the arguments that R's survival package gives it."""

from dataclasses import dataclass
from typing import Literal, get_args

from reportgen.inputs.formula.arguments import match_arguments
from reportgen.inputs.formula.errors import syntax_error
from reportgen.inputs.formula.syntax import Node

SurvType = Literal["right", "left", "counting", "interval", "interval2"]

_PARAMETERS = ("time", "time2", "event", "type")
_USAGE: dict[SurvType, str] = {
    "right": "Surv(time, status)",
    "left": 'Surv(value, detected, type = "left")',
    "counting": "Surv(start, stop, status)",
    "interval": 'Surv(from, to, status, type = "interval")',
    "interval2": 'Surv(from, to, type = "interval2")',
}


@dataclass(frozen=True)
class SurvCall:
    """`time2` is the end of a span that starts at `time`. With neither it nor a `status`, every
    time is that of an event."""

    type: SurvType
    time: Node
    time2: Node | None
    status: Node | None

    @property
    def times(self) -> tuple[Node, ...]:
        return (self.time, self.time2) if self.time2 else (self.time,)

    @property
    def parts(self) -> tuple[Node, ...]:
        return (*self.times, self.status) if self.status else self.times

    @property
    def open_ends(self) -> tuple[Node, ...]:
        """The times that may be missing, which leaves that end of an interval open."""
        return (
            self.times if self.type == "interval2" else self.times[1:] * (self.type == "interval")
        )

    @property
    def outcome(self) -> tuple[Node, ...]:
        """All but a row's time of entry, which is known before its event."""
        return self.parts[self.type == "counting" :]


def read_surv(call: Node, source: str) -> SurvCall:
    usage = f"Write {_USAGE['right']}, {_USAGE['counting']} or {_USAGE['interval2']}."
    named, rest = match_arguments(
        list(zip(call.keywords, call.children, strict=True)),
        _PARAMETERS,
        abbreviable=_PARAMETERS,
        positional=_PARAMETERS,
    )
    if rest or "time" not in named:
        stray = f"cannot take '{rest[0][0] or rest[0][1].text}'" if rest else "needs a time"
        raise syntax_error(f"Surv() {stray}.", source, call.position, usage)
    time, time2, status = (named.get(name) for name in _PARAMETERS[:3])
    assert time is not None
    given = 1 + bool(time2) + bool(status)
    kind = (
        _type(named["type"], source) if "type" in named else "counting" if given == 3 else "right"
    )
    if kind in ("right", "left") and given == 2:
        return SurvCall(kind, time, None, status or time2)
    needed = {"right": 1, "left": 2, "interval2": 2}.get(kind, 3)
    if given != needed or (kind == "interval2" and status):
        message = f'These arguments do not suit Surv(type = "{kind}").'
        raise syntax_error(message, source, call.position, f"Write {_USAGE[kind]}.")
    return SurvCall(kind, time, time2, status)


def _type(node: Node, source: str) -> SurvType:
    text = node.value if isinstance(node.value, str) else None
    if text == "mstate":
        fix = 'Pick one kind of event, as in Surv(time, status == "relapse").'
        raise syntax_error("Competing events cannot be modelled.", source, node.position, fix)
    kinds: tuple[SurvType, ...] = get_args(SurvType)
    matches = [k for k in kinds if k == text] or [k for k in kinds if text and k.startswith(text)]
    if len(matches) != 1:
        fix = "It is one of " + ", ".join(f'"{kind}"' for kind in kinds) + "."
        raise syntax_error(f"Surv() has no type {node.text}.", source, node.position, fix)
    return matches[0]
