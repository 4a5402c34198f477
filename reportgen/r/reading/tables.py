"""The allow-list of what a script may do to its data frame, with the names that it has defined."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_FORMULA_LENGTH
from reportgen.inputs.formula import quote_name
from reportgen.inputs.formula.tokens import Token
from reportgen.r.reading.calls import (
    Argument,
    Call,
    as_call,
    closing,
    deferred,
    piped_call,
    shown,
    split,
    strings,
    unfollowed,
)
from reportgen.r.reading.expressions import column_of
from reportgen.r.reading.frames import Frame, RColumn
from reportgen.r.reading.readers import READERS, file_named_in, read_frame, unread_frame
from reportgen.r.reading.remarks import Remarks
from reportgen.r.reading.survival import surv_column
from reportgen.r.reading.tokens import Code, code_of, refusal, text_of, with_neighbours

DO_IT_IN_R = "Do that in R, save the table with saveRDS(), and paste the lines that follow."
# A function of a data frame. It gives None for arguments that it cannot follow.
Verb = Callable[["Tables", Frame, Sequence[Argument]], Frame | None]


@dataclass
class Tables:
    """`names` holds frames, Surv objects, and the code of constants, formulas and families.
    Anything else is the error to raise if a model ever needs it. `files` are all those that the
    script reads."""

    path: Path
    files: set[str]
    remarks: Remarks
    names: dict[str, Frame | RColumn | Code | InputError] = field(default_factory=dict)
    line: int = 0
    is_rearranged: bool = False
    _read: dict[str, Frame] = field(default_factory=dict)

    def frame(self, code: Code) -> Frame:
        """The data frame that `code` gives."""
        if len(code) == 1 and code[0].kind == "name":
            return self._named(code[0].unquoted)
        call = piped_call(code)
        if call and call.function in READERS:
            return self._from_file(call)
        if call and call.function in VERBS and call.arguments and not call.arguments[0][0]:
            frame = self.frame(call.arguments[0][1])
            if made := VERBS[call.function](self, frame, call.arguments[1:]):
                return made
        elif len(code) > 3 and code[1].text == "[" and closing(code, 1) == len(code) - 1:
            rows, *columns = split(code[2:-1], ",")
            if len(columns) == 1:
                frame = self._indexed(self.frame(code[:1]), rows)
                return _selected(frame, strings(self.filled(columns[0]))) if columns[0] else frame
        raise unfollowed(code, DO_IT_IN_R)

    def whole_file(self, name: str) -> Frame:
        if name not in self._read:
            self._read[name] = unread_frame(name, self.path)
        return self._read[name]

    def filled(self, code: Code, columns: Sequence[str] = (), depth: int = 0) -> Code:
        """With each named value in place of its name. As in R, a column comes first."""
        filled: Code = ()
        for before, token, after in with_neighbours(code):
            is_part = (before and before.text == "$") or (after and after.text in ("=", "(", "::"))
            is_free = token.kind == "name" and not is_part and token.unquoted not in columns
            value = self.names.get(token.unquoted) if is_free else None
            if isinstance(value, InputError):
                raise value
            if isinstance(value, tuple) and depth < 2:
                value = self.filled(value, columns, depth + 1)
                if len(value) > 1 and len(code) > 1 and not as_call(value):
                    value = (*code_of("("), *value, *code_of(")"))
                filled += (value[0]._replace(spaced=token.spaced), *value[1:])
            else:
                filled += (token,)
            if len(filled) > MAX_FORMULA_LENGTH:
                raise refusal(f"With its names filled in, {shown(code)} is too long to read.")
        return filled

    def text(self, code: Code, frame: Frame, *, masked: bool = True) -> str:
        """With `d$x` as `x`. Only `masked` code, as in subset(), can name a column by itself."""
        code = self.filled(code, list(frame.columns) if masked else ())
        if text_of(code[-4:]).replace(" ", "") == "[,1]" and (call := as_call(code[:-4])):
            code = code[:-4] if call.function == "scale" else code  # which has one column
        tokens: list[Token] = []
        position = 0
        while position < len(code):
            token, following = code[position], text_of(code[position + 1 : position + 2])
            if reference := column_reference(code[position:]):
                name, size = reference
                owner = self._named(token.unquoted)
                if not owner.rows.equals(frame.rows) or owner.column(name) is not frame.column(
                    name
                ):
                    message = f"{shown(code[position : position + size])} is of another table."
                    raise refusal(message, "Take all the columns from one data frame.")
                tokens.append(Token("name", quote_name(name), token.spaced))
                position += size
                continue
            is_bare = token.unquoted in frame.columns and following not in ("(", "=")
            if token.kind == "name" and is_bare and not masked:
                raise refusal(f"{shown((token,))} stands without its data frame.", "Write d$x.")
            if token.kind == "string" and "\\" in token.text:
                raise refusal(f"The backslash in {shown((token,))} cannot be followed.")
            tokens.append(token)
            position += 1
        return text_of(tuple(tokens))

    def column(self, name: str, code: Code, frame: Frame, *, masked: bool = True) -> RColumn:
        return column_of(name, self.text(code, frame, masked=masked), frame)

    def surv(self, code: Code, frame: Frame | None = None, *, masked: bool = False) -> RColumn:
        """The object that `code` stores, for which `is_surv` holds. `frame` is the one that it is
        assigned into."""
        call = as_call(code)
        assert call is not None
        if call.function == "with":
            source, code, masked = self.frame(call.arguments[0][1]), call.arguments[1][1], True
        elif owner := frame or self.first_owner(code):
            source = owner
        else:
            raise unfollowed(code, "Write each column as d$x.")
        if frame and not same_rows(source, frame):
            raise refusal(f"{shown(code)} is of another table.")
        return surv_column(self.text(code, source, masked=masked), source)

    def first_owner(self, code: Code) -> Frame | None:
        """The d of the first `d$x`."""
        starts = (k for k in range(len(code)) if column_reference(code[k:]))
        return next((self.frame(code[start : start + 1]) for start in starts), None)

    def assigned(
        self, frame: Frame, name: str, code: Code, source: Frame, *, masked: bool = True
    ) -> Frame:
        """With a column computed in `source`. One that cannot be followed harms only its users."""
        if text_of(code) == "NULL":
            return _selected(frame, [other for other in frame.columns if other != name])
        read = self.surv if is_surv(code) else partial(self.column, name)
        column = deferred(self.line, lambda: read(code, source, masked=masked))
        return frame.with_column(name, column)

    def _named(self, name: str) -> Frame:
        if isinstance(value := self.names.get(name), InputError):
            raise value
        if isinstance(value, Frame):
            return value
        if value is not None or self.files:
            raise refusal(f"`{name}` is no data frame here.", "Paste the lines that make it too.")
        return self.whole_file(name)

    def _from_file(self, call: Call) -> Frame:
        name = file_named_in(call)
        if name != self.path.name and len(self.files) > 1:
            message = f"The script reads several files, and this one is not {self.path.name}."
            raise refusal(message, "Name the file that the models use, and paste only its lines.")
        if name != self.path.name:
            self.remarks.note(f"{self.path.name} is taken to be the script's `{name}`.")
        parameters = READERS[call.function].parameters
        given, rest = call.matched(parameters)
        given.pop(parameters.split()[0], None)
        arguments = [*((key, self.filled(code)) for key, code in given.items()), *rest]
        key = f"{call.function}({', '.join(f'{k} = {text_of(c)}' for k, c in arguments)})"
        if key not in self._read:
            self._read[key] = read_frame(Call(call.function, arguments), key, self.path)
        return self._read[key]

    def _indexed(self, frame: Frame, rows: Code) -> Frame:
        """`d[rows, ]`."""
        call = as_call(rows)
        only = call.arguments[0][1] if call and len(call.arguments) == 1 else ()
        if call and only and call.function == "complete.cases":
            if not (looked_at := self.frame(only)).rows.equals(frame.rows):
                raise refusal(f"{shown(only)} is another table.")
            return replace(_complete(looked_at), columns=frame.columns)
        rows = only if call and only and call.function == "which" else rows
        return frame.where(self.column("", rows, frame, masked=False)) if rows else frame


def is_surv(code: Code) -> bool:
    """Whether it is `Surv(...)` or `with(d, Surv(...))`."""
    call = as_call(code)
    if call and call.function == "with" and [key for key, _ in call.arguments] == ["", ""]:
        call = as_call(call.arguments[1][1])
    return bool(call and call.function == "Surv")


def same_rows(first: Frame, second: Frame) -> bool:
    return first.source is second.source and first.rows.equals(second.rows)


def column_reference(code: Code) -> tuple[str, int] | None:
    """The x, and the number of tokens, of a `d$x` or `d[["x"]]` at the start of `code`."""
    texts = [token.text for token in code[:6]]
    if len(texts) > 2 and code[0].kind == "name" and texts[1] == "$":
        return code[2].unquoted, 3
    if texts[1:3] == ["[", "["] and texts[4:] == ["]", "]"] and code[3].kind == "string":
        return code[3].unquoted, 6
    return None


def _selected(frame: Frame, names: Sequence[str]) -> Frame:
    for name in (name for name in names if name not in frame.columns):
        frame.column(name)
    return replace(frame, columns={name: frame.columns[name] for name in names})


def _complete(frame: Frame, names: Sequence[str] = ()) -> Frame:
    whole = frame
    for name, values in whole.table(names or whole.columns).items():
        if values.hasnans:
            frame = frame.where(column_of("", f"!is.na({quote_name(str(name))})", whole))
    return frame


def _plain_names(arguments: Sequence[Argument], frame: Frame) -> list[str] | None:
    """The columns of `a, b`, `c(a, "b")`, `-a` or `-c(a, b)`."""
    signs, names = set(), []
    for key, code in arguments:
        signs.add(removed := bool(code) and code[0].text == "-")
        call = as_call(code[removed:])
        entries = call.arguments if call and call.function == "c" else [(key, code[removed:])]
        if key or any(k or len(c) != 1 or c[0].unquoted not in frame.columns for k, c in entries):
            return None
        names += [entry[0].unquoted for _, entry in entries]
    if True in signs:
        return None if False in signs else [name for name in frame.columns if name not in names]
    return names


def _bare(change: Callable[[Frame], Frame]) -> Verb:
    """A verb that can be followed only if it has no arguments."""
    return lambda _, frame, arguments: None if arguments else change(frame)


def _arranged(tables: Tables, frame: Frame, _: Sequence[Argument]) -> Frame:
    """Only a Surv object that stands apart from its table depends on the rows' order."""
    tables.is_rearranged = True
    return frame


def _data_frame(_: Tables, frame: Frame, arguments: Sequence[Argument]) -> Frame | None:
    """data.frame() changes a name that needs backticks."""
    return None if arguments or any(quote_name(n) != n for n in frame.columns) else frame


def _drop_na(_: Tables, frame: Frame, arguments: Sequence[Argument]) -> Frame | None:
    names = _plain_names(arguments, frame)
    return None if names is None else _complete(frame, names)


def _select(_: Tables, frame: Frame, arguments: Sequence[Argument]) -> Frame | None:
    names = _plain_names(arguments, frame)
    return _selected(frame, names) if names else None


def _rename(_: Tables, frame: Frame, arguments: Sequence[Argument]) -> Frame | None:
    old = _plain_names([("", code) for _, code in arguments], frame)
    if not old or not all(name and len(code) == 1 for name, code in arguments):
        return None
    new = dict(zip(old, (name for name, _ in arguments), strict=True))
    return replace(frame, columns={new.get(name, name): c for name, c in frame.columns.items()})


def _filter(tables: Tables, frame: Frame, arguments: Sequence[Argument]) -> Frame | None:
    if any(name for name, _ in arguments):
        return None
    for condition in [tables.column("", code, frame) for _, code in arguments]:
        frame = frame.where(condition)
    return frame


def _subset(tables: Tables, frame: Frame, arguments: Sequence[Argument]) -> Frame | None:
    given, rest = Call("subset", arguments).matched("subset select")
    if "subset" in given:
        frame = frame.where(tables.column("", given["subset"], frame))
    if rest:
        return None
    return _select(tables, frame, [("", given["select"])]) if "select" in given else frame


def _mutate(tables: Tables, frame: Frame, arguments: Sequence[Argument]) -> Frame | None:
    if any(not name or name.startswith(".") for name, _ in arguments):
        return None
    for name, code in arguments:
        frame = tables.assigned(frame, name, code, frame)
    return frame


def _transform(tables: Tables, frame: Frame, arguments: Sequence[Argument]) -> Frame | None:
    before = frame
    for name, code in arguments:
        frame = tables.assigned(frame, name, code, before)
    return _data_frame(tables, frame, []) if all(name for name, _ in arguments) else None


def _droplevels(_: Tables, frame: Frame, arguments: Sequence[Argument]) -> Frame | None:
    for name, column in frame.columns.items():
        is_factor = isinstance(column, RColumn) and column.type.kind in ("factor", "ordered")
        if is_factor and not frame.table([name])[name].value_counts().all():
            frame = frame.with_column(name, column_of(name, f"factor({quote_name(name)})", frame))
    return None if arguments else frame


VERBS: dict[str, Verb] = {
    **dict.fromkeys(("as.data.frame", "as_tibble", "ungroup"), _bare(lambda frame: frame)),
    "droplevels": _droplevels,
    "data.frame": _data_frame,
    "arrange": _arranged,
    "na.omit": _bare(_complete),
    "drop_na": _drop_na,
    "select": _select,
    "rename": _rename,
    "filter": _filter,
    "subset": _subset,
    "mutate": _mutate,
    "transform": _transform,
}
