"""The validated, immutable config."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from os.path import expanduser
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, field_validator

from reportgen.core.limits import MAX_MODELS, MAX_REPLICATES
from reportgen.inputs.config.change_spec import ChangeSpec
from reportgen.inputs.config.check_options import (
    CHECK_OPTIONS,
    DEFAULT_CHECKS,
    CheckOptions,
    Checks,
)
from reportgen.inputs.config.data_spec import DataSpec
from reportgen.inputs.config.design_spec import StudyDesign
from reportgen.inputs.config.fields import (
    AsNumber,
    AsWhole,
    ColumnUse,
    Distinct,
    Lower,
    Name,
    Names,
    Section,
    SpecError,
    Text,
    Texts,
    one_or_more,
)
from reportgen.inputs.config.model_spec import AnyModel, ModelSpec
from reportgen.inputs.config.origin import ConfigOrigin
from reportgen.inputs.config.paper_spec import DescribeSpec, FigureSpec
from reportgen.inputs.config.question_spec import QuestionSpec
from reportgen.inputs.config.replicate_count import ReplicateCount

Target = Literal["refit", "conditional", "unconditional"]

_Format = Annotated[Literal["html", "pdf", "docx", "json"], Lower]
_FigureFormat = Annotated[Literal["svg", "pdf", "png", "tiff"], Lower]
_SectionName = Literal[
    "summary",
    "notes",
    "history",
    "data",
    "comparison",
    "results",
    "checks",
    "methods",
    "provenance",
]
_ReportSection = Annotated[_SectionName, Lower]
PATH_KEYS = {"path", "replicates", "tree", "distances", "templates"}


class ReportSpec(Section):
    """What is written, and how it looks."""

    formats: Annotated[tuple[_Format, ...], one_or_more(_Format), Distinct] = Field(
        default=("html", "pdf"), description="The reports to write. results.json is always written."
    )
    figure_formats: Annotated[tuple[_FigureFormat, ...], one_or_more(_FigureFormat), Distinct] = (
        Field(default=("svg",), description="The formats of the files in figures/.")
    )
    detail: Annotated[Literal["brief", "standard", "full"], Lower] = Field(
        default="standard", description="How much is printed. In HTML the rest folds open."
    )
    sections: Annotated[tuple[_ReportSection, ...], one_or_more(_ReportSection), Distinct] = Field(
        default=get_args(_SectionName), min_length=1, description="The sections to write."
    )
    voice: Annotated[Literal["advisory", "neutral"], Lower] = Field(
        default="advisory", description="Neutral drops the advice, as for a paper's supplement."
    )
    paper: Annotated[Literal["a4", "letter"], Lower] = Field(
        default="a4", description="The PDF's paper."
    )
    prefix: Text = Field(default="", description="Put before figure and table numbers, such as S.")
    identifiers: Annotated[Literal["hide", "show"], Lower] = Field(
        default="hide", description="Whether to name a grouping's levels, or call them by row."
    )
    rows: bool = Field(
        default=False, description="Write each row's fitted value, and each cluster's effects."
    )
    templates: Name | None = Field(
        default=None, description="A folder of templates that override the built-in ones."
    )


class Config(Section):
    """The data, models and checks of one reportgen analysis."""

    title: Text = Field(
        default="Model diagnostics",
        description="The report's title. By default, one with answers is named for its response.",
    )
    authors: Texts = Field(default=(), description="The names under the title.")
    notes: Text = Field(default="", description="Your own notes for the report, in Markdown.")
    labels: dict[Name, Text] = Field(default={}, description="Readable names for columns.")
    level_labels: dict[Name, dict[Name, Text]] = Field(
        default={}, description="Readable names for the levels of each column."
    )
    data: Annotated[
        DataSpec | None, BeforeValidator(DataSpec.expand, json_schema_input_type=DataSpec | str)
    ] = Field(
        default=None, description="A data file, relative to the config, or a mapping of options."
    )
    by: Name | None = Field(
        default=None, description="Write one report for each value of this column."
    )
    questions: dict[Name, QuestionSpec] = Field(
        default={}, description="What the analysis is for, by name. Default: from the formula."
    )
    effects: Names = Field(
        default=(), description="Short for a question about the effect of each of these columns."
    )
    design: StudyDesign = Field(
        default_factory=StudyDesign, description="The independent units, and the order in time."
    )
    figures: dict[Name, FigureSpec] = Field(
        default={}, description="Your own effect plots, by name."
    )
    describe: Annotated[
        DescribeSpec | None,
        BeforeValidator(DescribeSpec.from_switch, json_schema_input_type=DescribeSpec | bool),
    ] = Field(default=None, description="A descriptive table by group, and the flow of rows.")
    seed: Annotated[int, Field(ge=0, lt=2**63), AsWhole] = Field(
        default=1, description="The seed of all random numbers."
    )
    alpha: Annotated[float, Field(gt=0, lt=1), AsNumber] = Field(
        default=0.05, description="The chance that a correct model is flagged, over all its checks."
    )
    replicates: ReplicateCount = Field(
        default="auto",
        validate_default=True,
        description="How many data sets to simulate from each model, or as many as it needs.",
    )
    replication: Annotated[Target, Lower] = Field(
        default="refit",
        description="Whether each replicate is refitted, or how it is drawn if not.",
    )
    remedies: bool = Field(
        default=True, description="When no model passes, whether to search for one that does."
    )
    models: dict[Name, AnyModel] = Field(description="The models, by name.")
    # Only the checks that the user named: their options, or False where switched off.
    checks: Checks = Field(
        default={}, description="Options for checks, or false to switch one off."
    )
    change: ChangeSpec = Field(
        default_factory=ChangeSpec, description="The thresholds of --fail-on change."
    )
    report: ReportSpec = Field(default_factory=ReportSpec, description="The output options.")

    _origin: ConfigOrigin = PrivateAttr(default_factory=ConfigOrigin)

    @field_validator("replicates")
    @classmethod
    def _can_reach_alpha(cls, replicates: ReplicateCount, info: ValidationInfo) -> ReplicateCount:
        alpha, most = info.data.get("alpha"), MAX_REPLICATES if replicates == "auto" else replicates
        if alpha is None or (most + 1) * alpha >= 1 - 1e-12:
            return replicates
        fix = f"Raise `alpha`: even the limit of {MAX_REPLICATES:,} replicates is too few."
        if (MAX_REPLICATES + 1) * alpha >= 1:
            fix = f"Set `replicates: {math.ceil(1 / alpha - 1e-9) - 1}` or more, or raise `alpha`."
        raise SpecError(
            f"With {most:,} replicates no p-value can reach alpha = {alpha:g}, "
            "so no model could ever be flagged.",
            fix,
        )

    @field_validator("models", mode="before")
    @classmethod
    def _has_models(cls, models: Any) -> Any:
        if not isinstance(models, Mapping) or not models or isinstance(models.get("formula"), str):
            raise SpecError(
                "`models` must give each model under a name of your choice.",
                "Write, for example, `models: {main: {formula: y ~ x, family: poisson}}`.",
            )
        if len(models) > MAX_MODELS:
            raise SpecError(
                f"There are {len(models):,} models, and the limit is {MAX_MODELS}.",
                "Split them over several configs.",
            )
        return models

    @property
    def source_path(self) -> Path | None:
        """The config's file as an absolute path, or None if it was a dict."""
        return self._origin.path

    @property
    def overrides(self) -> tuple[str, ...]:
        return self._origin.overrides

    def with_origin(self, origin: ConfigOrigin) -> Self:
        config = self.model_copy()
        config._origin = origin
        return config

    def resolve(self, path: str) -> Path:
        """A path from the config, taken relative to the config's folder."""
        # Path.expanduser would raise on a name such as Excel's "~$counts.xlsx".
        return self._origin.folder / expanduser(path)  # noqa: PTH111

    def place(self, *keys: str | int) -> str:
        """Where a key stands, for messages: 'analysis.yaml, line 7'."""
        return self._origin.place(keys)

    def check_options(self, name: str) -> CheckOptions | None:
        """A check's options, or None if it is switched off or needs options that it lacks."""
        if name in self.checks:
            return self.checks[name] or None
        return CHECK_OPTIONS[name]() if name in DEFAULT_CHECKS else None

    @property
    def focus(self) -> tuple[str, ...]:
        """The predictors that the analysis is about, or none if it does not say."""
        asked = (question.column for question in self.questions.values())
        return tuple(dict.fromkeys([*asked, *self.effects]))

    def level_label(self, column: str, level: str) -> str:
        return self.level_labels.get(column, {}).get(level, level)

    @property
    def searches_for_units(self) -> bool:
        """Whether some fitted model's independent units are left for the table to show."""
        fitted = (spec for spec in self.models.values() if type(spec) is ModelSpec)
        return not self.design.units and any(not spec.cluster_columns for spec in fitted)

    def column_uses(self) -> Iterator[ColumnUse]:
        sections: dict[str, Mapping[str, Any]] = {"models": self.models, "checks": self.checks}
        for section, entries in sections.items():
            for name, entry in entries.items():
                for use in entry.column_uses() if entry else ():
                    yield replace(use, keys=(section, name, *use.keys))
        for use in self.design.column_uses():
            yield replace(use, keys=("design", *use.keys))
        for use in self.describe.column_uses() if self.describe else ():
            yield replace(use, keys=("describe", *use.keys))
        if self.by:
            yield ColumnUse(self.by, "label", ("by",))

    def to_dict(self) -> dict[str, Any]:
        """The config with defaults filled in, as JSON values, with no absolute path or secret."""
        plain: dict[str, Any] = self._plain(self)
        plain["checks"] = {
            name: self._plain(self.check_options(name) or False)
            for name in CHECK_OPTIONS
            if name in DEFAULT_CHECKS or name in self.checks
        }
        return plain

    def _plain(self, value: Any) -> Any:
        if isinstance(value, Section):
            return {
                key: portable_path(setting)
                if key in PATH_KEYS and isinstance(setting, str)
                else self._plain(setting)
                for key, (_, setting) in zip(value.known_keys(), value, strict=True)
            }
        if isinstance(value, Mapping):
            return {key: self._plain(entry) for key, entry in value.items()}
        if isinstance(value, tuple):
            return [self._plain(entry) for entry in value]
        return getattr(value, "__name__", type(value).__name__) if callable(value) else value


def portable_path(path: str) -> str:
    """A relative path as written. Of an absolute one, on any system, only the last name."""
    parsed = PureWindowsPath(path)
    return parsed.name if parsed.anchor or path.startswith("~") else path
