"""What templates call while a page is written: it numbers figures and tables, and keeps files."""

import base64
import inspect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup

from reportgen.core.file_names import Names, slug
from reportgen.core.results.charts import Figure, Table
from reportgen.inputs.config.spec import ReportSpec
from reportgen.report.render.columns import Row, Sheet, TableColumn, default_columns, fill
from reportgen.report.render.environment import Wording
from reportgen.report.render.exports import to_csv, to_latex
from reportgen.report.render.formatting import plain
from reportgen.report.render.paper import FOLD_END, FOLD_START
from reportgen.report.render.sandbox import PlainCopies, Record
from reportgen.report.render.small_plots import small_plots

if TYPE_CHECKING:
    from reportgen.report.render.drawing import Drawing

Caption = Callable[[], str]
_HALF_WIDTH = 250


def figure_formats(options: ReportSpec) -> list[str]:
    return list(dict.fromkeys(["svg", *options.figure_formats]))


def svg_uri(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


class Document:
    """Templates get a plain copy of each value in `context` that is not a function, and they hand
    those copies of figures and tables back. A `scope`, such as a model's name, tells apart the
    files of figures and tables that have the same id."""

    def __init__(
        self,
        environment: jinja2.Environment,
        context: Mapping[str, Any],
        drawings: Sequence[tuple[Figure, "Drawing"]],
        options: ReportSpec,
        printed: bool = False,
    ) -> None:
        self.files: dict[str, bytes] = {}
        self._environment = environment
        self._plain = PlainCopies()
        self._drawings = {id(self._plain(drawn[0])): drawn for drawn in drawings}
        self._options = options
        self._printed = printed
        self._anchors = Names()
        self._scopes = Names()
        self._stems: dict[tuple[str, str], Figure | Table] = {}
        self._counts: Counter[str] = Counter()
        self._contents: list[Record] = []
        self._folds_entered = 0
        self._said: set[str] = set()
        self.variables = {
            "options": self._plain(options),
            "detail": options.detail,
            "advice": options.voice == "advisory",
            "contents": self._contents,
            "fold": self.fold,
            "once": self.once,
            "anchor": self._anchors,
            "badge": self.badge,
            "heading": self.heading,
            "figure": self.figure,
            "small_plots": self.small_plots,
            "table": self.table,
            "is_wide": self.is_wide,
            "wording": self.wording,
            **{
                name: value if inspect.isfunction(value) else self._plain(value)
                for name, value in context.items()
            },
        }
        self._parts = self.wording("parts.html")
        self.variables["part"] = self._parts

    @property
    def drawings(self) -> list[tuple[Figure, "Drawing"]]:
        """Those that were given, and those that the templates put together."""
        return list(self._drawings.values())

    def wording(self, *files: str, **variables: Any) -> Wording:
        return Wording(self._environment, files, self.variables | variables)

    def badge(self, status: str, borderline: bool = False) -> Markup:
        return self._parts("badge", status=status, borderline=borderline)

    def heading(self, level: int, text: str, *key: str, status: str | None = None) -> Markup:
        """A heading that the contents list. `anchor(*key)` links to it."""
        anchor = self._anchors(*(key or ("section", text)))
        entry = Record({"level": level, "text": text, "anchor": anchor, "status": status})
        if not self._folds_entered:
            self._contents.append(entry)
        return self._parts("heading", entry=entry)

    def fold(self, title: str, when: bool = True, *, caller: Caption) -> Markup:
        """What only a full report prints. Otherwise it folds open on a screen."""
        if self._options.detail == "full" or not when:
            return Markup(caller())
        self._folds_entered += 1
        content = Markup(caller())
        self._folds_entered -= 1
        if not content.strip():
            return Markup()
        folded = self._parts("fold", summary=title, content=content)
        return folded if self._folds_entered else FOLD_START + folded + FOLD_END

    def once(self, text: str) -> str:
        """The text, unless a shortened report has printed it already."""
        if self._options.detail == "full" or self._folds_entered:
            return text
        repeated = text in self._said
        self._said.add(text)
        return "" if repeated else text

    def figure(self, figure: Figure, scope: str = "", alt: str = "", *, caller: Caption) -> Markup:
        self.export_figure(figure, scope)
        _, drawing = self._drawings[id(figure)]
        return self._parts(
            "figure",
            chart=figure,
            **self._number_and_id("figure"),
            source=svg_uri(drawing.files["svg"]),
            wide=self.is_wide(figure),
            width=drawing.width,
            height=drawing.height,
            caption=caller(),
            alt=alt,
        )

    def small_plots(self, name: str, plots: Sequence[tuple[str, Figure, str]]) -> Figure:
        """A new figure, with one panel from each of these."""
        from reportgen.report.render.drawing import draw

        originals = (
            (plain(title), self._drawings[id(figure)][0], about) for title, figure, about in plots
        )
        figure = small_plots(name, originals)
        drawing = draw(figure_formats(self._options), figure, self._printed)
        self._drawings[id(self._plain(figure))] = figure, drawing
        return self._plain(figure)

    def is_wide(self, figure: Figure) -> bool:
        """Whether the figure needs more than half of the page's width."""
        return self._drawings[id(figure)][1].width > _HALF_WIDTH

    def export_figure(self, figure: Figure, scope: str) -> None:
        name = self._stem("figure", figure, scope)
        for extension, content in self._drawings[id(figure)][1].files.items():
            self.files[f"figures/{name}.{extension}"] = content

    def table(
        self,
        table: Table,
        columns: Sequence[TableColumn] = (),
        scope: str = "",
        *,
        caller: Caption,
        shown: bool = True,
        rows: Sequence[Row] | None = None,
        marked: str | None = None,
        kind: str = "",
        complete: bool = False,
    ) -> Markup:
        """The files hold the whole table. The page shows `rows`, if given, and marks those in
        which the key `marked` is true. It counts the other rows, unless these are `complete`
        without them."""
        columns, caption = columns or default_columns(table.rows), caller()
        whole = fill(columns, table.rows)
        name = self._export_table(table, whole, scope, caption)
        rows = table.rows if rows is None else rows
        if not shown or not rows:
            return Markup()
        return self._parts(
            "table",
            sheet=self._sheet(whole if rows is table.rows else fill(columns, rows)),
            marks=[bool(marked and row[marked]) for row in rows],
            **self._number_and_id("table"),
            caption=caption,
            file=f"tables/{name}.csv",
            left_out=0 if complete else len(table.rows) - len(rows),
            kind=kind,
        )

    def _export_table(self, table: Table, whole: Sheet, scope: str, caption: str) -> str:
        name = self._stem("table", table, scope)
        if table.rows:
            self.files[f"tables/{name}.csv"] = to_csv(table.csv_rows or table.rows)
            self.files[f"tables/{name}.tex"] = to_latex(whole, caption, name)
        return name

    def export_rest(self, items: Sequence[tuple[str, Figure | Table]]) -> None:
        """Files for what the templates left off the page."""
        exported = set(map(id, self._stems.values()))
        for scope, original in items:
            if id(exhibit := self._plain(original)) in exported:
                continue
            if isinstance(original, Figure):
                self.export_figure(exhibit, scope)
            else:
                whole = fill(default_columns(exhibit.rows), exhibit.rows)
                self._export_table(exhibit, whole, scope, exhibit.id)

    def _sheet(self, sheet: Sheet) -> Record:
        return Record({**self._plain(sheet), "shares": sheet.shares})

    def _stem(self, kind: str, exhibit: Figure | Table, scope: str) -> str:
        """All the files of one scope start alike, and no two items share a name."""
        name = stem = f"{self._scopes(scope)}-{slug(exhibit.id)}" if scope else slug(exhibit.id)
        copy = 1
        while self._stems.setdefault((kind, name), exhibit) is not exhibit:
            copy += 1
            name = f"{stem}-{copy}"
        return name

    def _number_and_id(self, kind: str) -> dict[str, str]:
        """What is folded has no number, so that every format counts alike and without gaps."""
        series = f"more-{kind}" if self._folds_entered else kind
        self._counts[series] += 1
        number = f"{self._options.prefix}{self._counts[series]}"
        return {
            "number": "" if self._folds_entered else number,
            "id": self._anchors(series, number),
        }
