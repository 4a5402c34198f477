"""Follows a script's statements to its models, and stops at any that could change one unseen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_MODELS
from reportgen.core.unsupported_models import unsupported_function
from reportgen.inputs.config.suggest import listing
from reportgen.inputs.formula import quote_name
from reportgen.inputs.formula.tokens import Token
from reportgen.r.reading.calls import (
    SWITCHES,
    Call,
    as_call,
    at_line,
    closing,
    deferred,
    piped_call,
    shown,
    spans,
    split,
    unfollowed,
    without_packages,
)
from reportgen.r.reading.families import FAMILY_NAMES, is_family
from reportgen.r.reading.formulas import formula_code, updated_formula
from reportgen.r.reading.frames import Frame, RColumn
from reportgen.r.reading.functions import FUNCTIONS, OTHER_FITTERS
from reportgen.r.reading.inert import REPORTING, WRITERS, possible_effect
from reportgen.r.reading.models import ModelCall, RModel, read_model
from reportgen.r.reading.readers import READERS, file_named_in
from reportgen.r.reading.remarks import Remarks
from reportgen.r.reading.tables import DO_IT_IN_R, Tables, column_reference, is_surv
from reportgen.r.reading.tokens import (
    FUNCTION_WORDS,
    Code,
    RStatement,
    refusal,
    statements,
    text_of,
    word_of,
)

_FITTING = (*FUNCTIONS, "update")
_TERMS = ("s", "offset", "diag", "cs", "us", "ar1", "ou", "mat")
_HARMLESS = {*READERS, *FAMILY_NAMES, *_TERMS}
_READABLE = f"The models that can be read are those of {listing(FUNCTIONS, 99)}."
_REMOVE = "Remove it if no model depends on it. " + DO_IT_IN_R.replace("Do that", "Or else do it")


def models_of(text: str, path: Path, remarks: Remarks) -> list[RModel]:
    """In the script's order, each under the name that it was given, or else its function's."""
    lines = [RStatement(n, without_packages(code)) for n, code in statements(text) if code]
    script = _Script(Tables(path, set(_files_read(lines)), remarks))
    for statement in lines:
        with at_line(statement.line):
            script.follow(statement)
    if not script.models:
        fix = f"Paste a call of {listing(FUNCTIONS, 99).replace(' and ', ' or ')}."
        raise script.doubt or refusal("The R code has no model that can be read.", fix)
    if script.doubt:
        place = script.doubt.problems[0].place
        remarks.note(f"Passed over, since no model follows: an unknown call at {place}.")
    return script.models


def _files_read(lines: Sequence[RStatement]) -> Iterator[str]:
    for line, code in lines:
        with at_line(line):
            calls = [as_call(code[start:stop]) for start, stop in spans(code, list(READERS))]
            yield from [file_named_in(call) for call in calls if call]


@dataclass
class _Script:
    """`doubt` is about a statement that could change any later model, but no earlier one.
    `redefined` are the script's own functions."""

    tables: Tables
    models: list[RModel] = field(default_factory=list)
    fitted: dict[str, tuple[ModelCall, RModel]] = field(default_factory=dict)
    redefined: set[str] = field(default_factory=set)
    doubt: InputError | None = None
    has_written: bool = False

    def follow(self, statement: RStatement) -> None:
        self.tables.line = statement.line
        target, code = _assignment(statement.code)
        name = word_of(target)
        if name and code and code[0].text in FUNCTION_WORDS:
            self.redefined.add(name)
        elif any(spans(code, _FITTING)):
            if target and not name:
                self._spoil(target, statement.code)
            self._fit(name, code, statement.code)
        elif effect := self._effect(code) or self._effect(target[2:]):
            fitters = any(token.text in OTHER_FITTERS for token in code)
            error = self._error(
                f"{shown(statement.code)} cannot be followed, because of {effect}.",
                _lacking(code) or (_READABLE if fitters else _REMOVE),
            )
            if target or fitters or not effect.endswith("()"):
                raise error
            self.doubt = self.doubt or error
        elif name:
            self._define(name, code)
        elif target:
            self._assign_into(target, code, statement.code)
        if self.has_written and any(spans(code, list(READERS))):
            raise refusal("This may read a file that the script wrote.", "Paste from here on.")
        self.has_written |= any(token.text in WRITERS for token in code)

    def _effect(self, code: Code) -> str | None:
        return possible_effect(code, self.redefined, _HARMLESS)

    def _error(self, message: str, fix: str) -> InputError:
        return refusal(message, fix, self.tables.line)

    def _define(self, name: str, code: Code) -> None:
        tables, alias = self.tables, text_of(code)
        if alias == name:  # as in select <- dplyr::select
            return
        fitted = self.fitted.get(alias)
        self._forget_model(name)
        if fitted:
            self.fitted[name] = fitted
        is_alias = len(code) == 1 and code[0].kind == "name"
        # In a script that reads no file, an unknown name would be taken for the data.
        is_new = is_alias and alias not in tables.names and alias not in SWITCHES
        tables.names[name] = deferred(tables.line, lambda: self._value(code))
        # It may be a function under the name of another.
        is_unknown = is_new or (is_alias and isinstance(tables.names[name], InputError))
        may_be_function = is_unknown or any(token.text in FUNCTION_WORDS for token in code)
        if (
            may_be_function
            and not fitted
            and (name in _FITTING or not self._effect(_call_of(name)))
        ):
            self.redefined.add(name)

    def _value(self, code: Code) -> Frame | RColumn | Code:
        if is_surv(code):
            return self.tables.surv(code)
        if len(split(formula_code(code), "~")) > 1:
            return code  # R looks up a formula's names only when it fits
        if is_family(code) or self._is_constant(code):
            return self.tables.filled(code)
        return self.tables.frame(code)

    def _forget_model(self, name: str) -> None:
        """A model whose name now stands for something else goes by its function's."""
        if earlier := self.fitted.pop(name, None):
            function = earlier[0].function
            self.models = [replace(m, name=function) if m.name == name else m for m in self.models]

    def _is_constant(self, code: Code) -> bool:
        known = ("c", "NA", "Inf", *SWITCHES)
        names = (token.unquoted for token in code if token.kind == "name")
        return all(n in known or isinstance(self.tables.names.get(n), tuple) for n in names)

    def _assign_into(self, target: Code, code: Code, statement: Code) -> None:
        reference = column_reference(target)
        if not reference or reference[1] != len(target):
            self._spoil(target, statement)
        elif frame := self._frame_or_none(target[0].unquoted):
            assigned = self.tables.assigned(frame, reference[0], code, frame, masked=False)
            self.tables.names[target[0].unquoted] = assigned

    def _frame_or_none(self, name: str) -> Frame | None:
        """Anything else that is assigned into is spoilt."""
        self.fitted.pop(name, None)
        frame = deferred(self.tables.line, lambda: self.tables.frame(_call_of(name)[:1]))
        if isinstance(frame, Frame):
            return frame
        self.tables.names[name] = frame
        return None

    def _spoil(self, target: Code, statement: Code) -> None:
        """After `d$x[i] <- 0` or `levels(d$x) <- v` the column is unknown, and after
        `names(d) <- v` the whole frame."""
        error = self._error(f"{shown(statement)} cannot be followed.", DO_IT_IN_R)
        while len(target) > 2 and target[1].text == "(":
            if target[0].text not in ("levels", "contrasts", "names", "colnames", "rownames"):
                raise error
            target = target[2:]
        if target[0].kind != "name" or text_of(target[1:2]) not in ("$", "[", ")"):
            raise error
        name, reference = target[0].unquoted, column_reference(target)
        if frame := self._frame_or_none(name):
            self.tables.names[name] = frame.with_column(reference[0], error) if reference else error

    def _fit(self, name: str, code: Code, statement: Code, within: Code = ()) -> None:
        """A model may stand only by itself, in with(), or inside calls that look at it."""
        call = piped_call(code)
        if call and call.function in _FITTING and call.function not in self.redefined:
            return self._add(name, call, within)
        if name:
            self._forget_model(name)
            self.tables.names[name] = self._error(f"{shown(code)} cannot be followed.", DO_IT_IN_R)
        if call and call.function == "with" and [key for key, _ in call.arguments] == ["", ""]:
            return self._fit(name, call.arguments[1][1], statement, call.arguments[0][1])
        if not call or call.function not in REPORTING or call.function in self.redefined:
            fix = _lacking(code) or "Paste the call of each model as a statement of its own."
            raise unfollowed(statement, fix)
        for key, argument in call.arguments:
            target, value = _assignment(argument)
            if len(target) < 2 and any(spans(value, _FITTING)):
                self._fit(text_of(target), value, statement, within)
                if call.function == "list" and key and not target:
                    self.models[-1] = replace(self.models[-1], name=key)
            elif effect := self._effect(argument):
                raise refusal(f"{shown(statement)} cannot be followed, because of {effect}.")
        return None

    def _add(self, name: str, call: Call, within: Code) -> None:
        if self.doubt:
            raise self.doubt
        if len(self.models) == MAX_MODELS:
            raise refusal(f"The R code has more models than the limit of {MAX_MODELS}.")
        if call.function == "update":
            model_call = self._updated(call)
        else:
            given, rest = call.matched(FUNCTIONS[call.function].parameters)
            model_call = ModelCall(call.function, {"data": within} | given, rest)
        model = read_model(name or model_call.function, model_call, self.tables)
        for code in model_call.given.values():
            if effect := self._effect(code):
                raise refusal(f"{shown(code)} cannot be followed, because of {effect}.")
        self.models.append(model)
        if name:
            self.tables.names[name] = self._error(f"`{name}` is a model.", DO_IT_IN_R)
            self.fitted[name] = model_call, model

    def _updated(self, call: Call) -> ModelCall:
        """R runs the earlier call again, with whatever its names stand for by now."""
        given, changes = call.matched("object formula.")
        if not (earlier := self.fitted.get(text_of(given.get("object", ())))):
            raise refusal("update() is not given the name of an earlier model.")
        old, model = earlier
        if old.function == "glmer.nb":
            message = "update() of a glmer.nb() fit keeps its dispersion fixed."
            raise refusal(message, "Write the call of glmer.nb() out.")
        names = FUNCTIONS[old.function].parameters.split()
        arguments = dict(old.given)
        for key, code in changes:
            if key not in names:
                fix = "Give the argument's whole name."
                raise unfollowed(code, fix, name=key, within="update")
            arguments[key] = code
        arguments = {key: code for key, code in arguments.items() if text_of(code) != "NULL"}
        if "formula." in given:
            change = given["formula."]
            change = self.tables.filled(change) if len(change) == 1 else change
            arguments["formula"] = updated_formula(change, model.written)
        return replace(old, given=arguments)


def _lacking(code: Code) -> str | None:
    """A sentence on the first call that is for a kind of model which cannot be fitted here."""
    called = (token.text for token, following in pairwise(code) if following.text == "(")
    return next(filter(None, map(unsupported_function, called)), None)


def _call_of(name: str) -> Code:
    return Token("name", quote_name(name)), Token("symbol", "("), Token("symbol", ")")


def _assignment(statement: Code) -> tuple[Code, Code]:
    """The target, which may be empty, and the value."""
    while len(statement) > 2 and statement[0].text == "(":
        if closing(statement, 0) != len(statement) - 1:
            break
        statement = statement[1:-1]
    target, *others = split(statement, "<-", "=")
    if others and target:
        return target, statement[len(target) + 1 :]
    return (sides[1], sides[0]) if len(sides := split(statement, "->")) == 2 else ((), statement)
