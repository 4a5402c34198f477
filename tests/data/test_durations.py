"""Durations are numbers, in a unit that is recorded."""

import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest

ODD = Path(__file__).parent / "saved" / "odd.rds"
HOURS = [0.5, 2, 10.25, 30]


def column(*texts):
    return "y;x\n" + "".join(f"1;{text}\n" for text in texts)


@pytest.fixture(params=["frame", "objects", "parquet", "xlsx", "spss", "pandas text", "clock text"])
def source(request, tmp_path):
    frame = pd.DataFrame({"y": 1, "x": pd.to_timedelta([*HOURS, None], unit="h")})
    frame.to_parquet(tmp_path / "d.parquet")
    book = openpyxl.Workbook()
    for row in [("y", "x"), *((1, datetime.timedelta(hours=h)) for h in HOURS), (1,)]:
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    seconds = frame.assign(x=frame.x.dt.total_seconds())
    pyreadstat.write_sav(seconds, tmp_path / "d.sav", variable_format={"x": "TIME8"})
    return {
        "frame": frame,
        "objects": frame.astype(object),
        "parquet": tmp_path / "d.parquet",
        "xlsx": tmp_path / "d.xlsx",
        "spss": tmp_path / "d.sav",
        "pandas text": frame.to_csv(index=False),
        "clock text": column("0:30:00", "2:00:00", "10:15:00", "30:00:00", "NA"),
    }[request.param]


def test_durations_are_numbers_with_a_unit(source, read):
    dataset = read(source)
    assert dataset.frame.x.tolist() == HOURS
    assert dataset.summary.reading["units"] == {"x": "hours"}
    assert read(source, durations={"x": "minutes"}).frame.x.tolist() == [30, 120, 615, 1800]


def test_a_filter_does_not_change_the_unit(source, read):
    assert read(source, filter="x < 1").frame.x.tolist() == [0.5]
    assert read(source, "y ~ 1", filter="x < 1").summary.reading["units"] == {"x": "hours"}


def test_whole_days_are_counted_in_days(read):
    dataset = read(pd.DataFrame({"y": 1, "x": pd.to_timedelta([2, 10, -1], unit="D")}))
    assert dataset.frame.x.tolist() == [2, 10, -1]
    assert dataset.summary.reading["units"] == {"x": "days"}


def test_r_keeps_its_own_unit(read):
    dataset = read(ODD, "y ~ wait + clock")
    assert dataset.frame.wait.tolist() == [90, 5, 1440]
    assert dataset.summary.reading["units"] == {"clock": "seconds", "wait": "minutes"}
    assert read(ODD, "y ~ wait", durations={"wait": "hours"}).frame.wait.tolist()[::2] == [1.5, 24]


def test_two_parts_need_a_unit(read, refusal):
    content = column("10:15", "2:30")
    assert "`durations: {x: hours}`" in refusal(content)
    assert read(content, durations={"x": "hours"}).frame.x.tolist() == [10.25, 2.5]
    assert read(content, types={"x": "factor"}).frame.x.cat.categories.tolist() == ["2:30", "10:15"]


@pytest.mark.parametrize("levels", [["08:00", "14:00"], ["1:20", "1:40", "1:80", "1:160"]])
def test_fixed_times_and_dilutions_stay_levels(levels, read):
    assert read(column(*levels)).frame.x.tolist() == levels


def test_plain_numbers_take_no_unit(refusal):
    assert "is not read as times" in refusal(column(1, 2), durations={"x": "hours"})
