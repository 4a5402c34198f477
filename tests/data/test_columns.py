"""What each column becomes."""

import numpy as np
import pandas as pd
import pytest


def column(*cells, delimiter="\t"):
    return f"y{delimiter}x\n" + "".join(f"1{delimiter}{cell}\n" for cell in cells)


def levels(dataset, name="x"):
    return dataset.frame[name].cat.categories.tolist()


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("extra", ["1", "1 000"], ids=["quick way", "slow way"])
def test_numbers_are_exact(mark, extra, read):
    random = np.random.default_rng(1)
    numbers = (random.normal(size=2000) * 10.0 ** random.integers(-200, 200, 2000)).tolist()
    content = column(*(repr(number).replace(".", mark) for number in numbers), extra)
    assert read(content).frame.x.tolist()[:-1] == numbers


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234", "5"], {"thousands": ","}, [1234, 5]),
        (["1,234", "5"], {"decimal": ","}, [1.234, 5]),
        (["1,234", "0,5"], {}, [1.234, 0.5]),
        (["1,234", "2,345.5"], {}, [1234, 2345.5]),
        (["1.234", "2.345,5"], {}, [1234, 2345.5]),
        (["1,234,567", "1,000"], {}, [1234567, 1000]),
        (["1 234", "1'000"], {}, [1234, 1000]),
        (["1.234", "5"], {}, [1.234, 5]),
        (['"1"', "+2", "1E3", ".5"], {}, [1, 2, 1000, 0.5]),
        (["1", "-999", "-999.0", "dead"], {"missing": [-999, "dead"]}, [1]),
        (["1", "99"], {"missing": {"y": 99}}, [1, 99]),
        (["1", "99"], {"missing": {"X": 99}}, [1]),
        (["1", "null", "na"], {}, [1]),
    ],
)
def test_numbers_as_written(cells, options, expected, read):
    assert read(column(*cells), **options).frame.x.tolist() == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (column("5", "1,234"), "line 3: Column 'x' holds '1,234', which could be 1234 or 1.234"),
        (column("0.5", "1,234"), "`thousands: ','`"),
        (column("5", "1.234", delimiter=";"), "`decimal: '.'`"),
        ("y;x;z\n1;1.234;0,5\n", "`thousands: '.'`"),
        (column("0.5", "1.5", "2,5"), "line 4: Column 'x' holds '2,5'"),
        (column("1", "2", "dead", "4"), "line 4: Column 'x' holds numbers, but has 'dead'"),
        (column("1", "2", "-"), "`missing: ['-']`"),
        (column("1", "2", "None"), "'None'"),
        (column("1", "2", "2020_01"), "'2020_01'"),
        (column("0.1", "0.2", *["<LOD"] * 9), "'<LOD'"),
        (column(*"12345", *(f"<{limit}" for limit in range(9))), "'<0'"),
        (column("12%", "15%"), "unit"),
        (column("(1.5)", "(2.5)"), "symbol"),
        (column(*(f"{weight} kg" for weight in range(30))), "unit"),
        (column("1", "Inf"), "line 3: Column 'x' holds an infinite value"),
        (column("1", "1e999"), "infinite"),
        (column("TRUE", "FALSE", "maybe"), "line 4"),
        (column("Oak", "oak", "oak", "ash"), "line 2: Column 'x' has levels that differ only in"),
        (column("oak", "oak."), "`letter_case: merge`"),
        (column("2024-01-02", "2024-01-03"), "`types: {x: date}`"),
    ],
)
def test_doubtful_columns_are_refused(content, words, refusal):
    assert words in refusal(content)


def test_all_columns_are_reported_at_once(refusal):
    message = refusal("y,x,z\n1,2,a\noops,3,A\n2,?,a\n", "y ~ x + z + zz")
    assert all(words in message for words in ("'oops'", "'?'", "differ only", "no column 'zz'"))


def test_words_that_are_levels(read):
    assert levels(read(column("None", "null", "Na", "low"))) == ["Na", "None", "low", "null"]
    assert levels(read(column("0", "1-2", "3+"))) == ["0", "1-2", "3+"]
    assert levels(read(column("10mg", "20mg"))) == ["10mg", "20mg"]
    assert levels(read(column("NA", "EU"), levels={"x": ["NA", "EU"]})) == ["NA", "EU"]


@pytest.mark.parametrize("formula", ["y ~ (1 | x)", "y ~ factor(x)"])
def test_labels_may_mix_numbers_and_words(formula, read):
    assert levels(read(column("1", "2", "2.0", "2b"), formula)) == ["1", "2", "2b"]
    assert read(column("10", "2", "2.0"), formula).frame.x.tolist() == [10, 2, 2]


@pytest.mark.parametrize("cells", [["1.1", "1.10"], ["01", "1"], ["9" * 17 + "1", "9" * 17 + "2"]])
def test_labels_that_are_equal_as_numbers_stay_apart(cells, read):
    assert levels(read(column(*cells), "y ~ (1 | x)")) == cells


def test_a_grouping_that_is_also_a_fixed_term_must_be_numbers(refusal):
    assert "'oops'" in refusal(column("1", "2", "oops"), "y ~ x + (1 | x)")


def test_declared_types(read, refusal):
    assert levels(read(column("10", "9", "9.0"), types={"x": "factor"})) == ["9", "10"]
    assert levels(read(column("0,5", "10", "2"), types={"x": "factor"})) == ["0.5", "2", "10"]
    assert read(column("0", "yes"), types={"x": "logical"}).frame.x.tolist() == [False, True]
    assert "line 3" in refusal(column("1", "2.5"), types={"x": "integer"})
    assert "must hold numbers" in refusal(column("a", "b"), "y ~ log(x)")


def test_declared_levels(read, refusal):
    dataset = read(column("no", "YES", "yes"), levels={"x": ["yes", "maybe", "no"]})
    assert levels(dataset) == ["yes", "no"]
    assert dataset.frame.x.tolist() == ["no", "yes", "yes"]
    assert levels(read(column("1.0", "2"), levels={"x": [2, 1]})) == ["2", "1"]
    assert levels(read(column("Aa", "AA"), levels={"x": ["Aa", "AA"]})) == ["Aa", "AA"]
    message = refusal(column("low", "hihg"), levels={"x": ["low", "high"]})
    assert "line 3" in message
    assert "meant to be 'high'" in message


def test_letter_case_option(read):
    content = column("Oak", "oak", "oak")
    assert levels(read(content, letter_case="merge")) == ["oak"]
    assert levels(read(content, letter_case="keep")) == ["Oak", "oak"]


@pytest.mark.parametrize("cells", [["Yes", "no"], ["YES", "no", "yes"], ["Y", "n"], ["T", "F"]])
def test_yes_is_the_event(cells, read):
    response = read(column(*cells), "x ~ 1").frame.x
    assert response.cat.codes.tolist() == [1, 0, 1][: len(cells)]


def test_only_the_config_can_make_no_the_event(read):
    frame = pd.DataFrame({"x": pd.Categorical(["yes", "no"], ["yes", "no"]), "y": 1})
    assert levels(read(frame, "x ~ 1")) == ["no", "yes"]
    assert levels(read(frame, "y ~ x")) == ["yes", "no"]
    assert levels(read(frame, "x ~ 1", levels={"x": ["yes", "no"]})) == ["yes", "no"]


def test_true_and_false_are_logical_in_any_case(read):
    values = read(column("TRUE", "false", "NA", "True"), "x ~ 1").frame.x
    assert (values.dtype, values.tolist()) == (bool, [True, False, True])


@pytest.mark.parametrize(
    ("cells", "options", "first"),
    [
        (["2024-02-01"], {}, "2024-02-01"),
        (["2024/2/1 10:30"], {}, "2024-02-01 10:30"),
        (["2024-02-01T10:30:15.5+01:00"], {}, "2024-02-01 09:30:15.5"),
        (["01/02/2024", "13/02/2024"], {}, "2024-02-01"),
        (["2/1/2024 12:05 AM", "2/13/2024 1:00 PM"], {}, "2024-02-01 00:05"),
        (["01.02.2024"], {"date_order": "dmy"}, "2024-02-01"),
        (["01/02/24"], {"date_order": "mdy"}, "2024-01-02"),
        (["1 February 2024"], {}, "2024-02-01"),
        (["Feb 1, 2024"], {}, "2024-02-01"),
        (["01-Feb-24"], {}, "2024-02-01"),
        (["01feb2024"], {}, "2024-02-01"),
        (["2024-02"], {}, "2024-02-01"),
        (["20240201"], {"types": {"x": "date"}}, "2024-02-01"),
    ],
)
def test_dates(cells, options, first, read):
    dataset = read(column(*cells), "y ~ 1", checks={"temporal": "x"}, **options)
    assert dataset.frame.x.iloc[0] == pd.Timestamp(first)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["01/01/2024", "01/02/2024"], "could be 2024-02-01 or 2024-01-02"),
        (["13/02/24", "14/02/24"], "`date_order: dmy`"),
        (["13/02/2024", "14/02/2024", "02/15/2024"], "line 4"),
        (["2024-02-28", "2024-02-30"], "line 3"),
        (["spring", "autumn"], "must hold dates"),
    ],
)
def test_doubtful_dates(cells, words, refusal):
    assert words in refusal(column(*cells), "y ~ 1", checks={"temporal": "x"})


def test_frame_dtypes(read):
    frame = pd.DataFrame(
        {
            "y": pd.array([1, 2, None], "Int64"),
            "alive": pd.array([True, False, None], "boolean"),
            "mixed": [1, "2.5", None],
            "moment": pd.to_datetime(["2024-01-01 01:00"] * 3).tz_localize("Europe/Paris"),
            "big": [2**60, 2**60 + 1, 0],
            "period": pd.Categorical([3, 1, 2], [3, 2, 1]),
        }
    )
    before = frame.copy()
    result = read(frame, "y ~ alive + mixed + moment + period + (1 | big)").frame
    assert result.index.tolist() == [1, 2]
    assert result.alive.dtype == bool
    assert result.mixed.tolist() == [1, 2.5]
    assert result.moment.iloc[0] == pd.Timestamp("2024-01-01")
    assert result.big.nunique() == 2
    assert result.period.cat.categories.tolist() == ["3", "1"]
    pd.testing.assert_frame_equal(frame, before)


def test_a_frames_hash_follows_its_content(read):
    def sha256(x):
        return read(pd.DataFrame({"y": [1, 2], "x": x})).summary.sha256

    assert sha256([1, 2]) == sha256([1.0, 2.0]) != sha256([1, 3])
    assert sha256(["a", "bc"]) != sha256(["ab", "c"])
