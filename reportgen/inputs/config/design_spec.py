"""What the user knows of how the data were gathered."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from reportgen.inputs.config.fields import ColumnUse, Lower, Name, Names, Section, SpecError

ROWS, TRIALS = "rows", "trials"


class StudyDesign(Section):
    """The study's design, for every model."""

    units: Names = Field(
        default=(),
        description="The column of independent units, several that cross, or `rows` or `trials` if "
        "those are independent. Default: found from the table.",
    )
    time: Name | None = Field(
        default=None,
        description="The column of numbers or dates that orders the rows in time. Default: found "
        "from the table.",
    )
    sampling: Annotated[Literal["case_control"], Lower] | None = Field(
        default=None,
        description="`case_control` if rows were chosen by their outcome, so that only odds ratios "
        "mean anything.",
    )

    @model_validator(mode="after")
    def _rows_stand_alone(self) -> Self:
        word = next((name for name in self.units if name in (ROWS, TRIALS)), None)
        if word and (len(set(self.units)) > 1 or self.time):
            other = (
                "`time`"
                if self.time
                else "a column of units"
                if self.unit_columns
                else "the other word"
            )
            raise SpecError(
                f"`units: {word}` says that the {word} are independent, which {other} contradicts.",
                "Remove one of them.",
                ("units",),
            )
        return self

    @property
    def unit_columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.units if name not in (ROWS, TRIALS))

    def column_uses(self) -> Iterator[ColumnUse]:
        yield from (ColumnUse(name, "label", ("units",)) for name in self.unit_columns)
        if self.time:
            yield ColumnUse(self.time, "time", ("time",))
