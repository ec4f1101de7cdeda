"""ARFF, Parquet and Excel: formats whose cells have types."""

import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from bnlearn_clr._core.messages import DataWarning
from bnlearn_clr._io.tables import excel, read_chunks, read_table

ARFF = r"""% A comment, with an apostrophe: it's ignored
@RELATION 'a study'
@attribute 'dose (mg)' REAL
@attribute grade {low, 'very, high', None, "?", 5%} % five states
@attribute note string
@attribute seen date "yyyy-MM-dd"
@data
1.5, 'very, high', 'it\'s 5 %', 2024-01-31
?,None,NA,?
{1 '?', 2 b, 3 ?}
"""


def workbook(path, merged=(), formats=None, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
        for column, number_format in (formats or {}).items():
            for cell in sheet[column]:
                cell.number_format = number_format
    book.save(path)
    return path


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_typed_files_equal_the_csv(tmp_path, suffix):
    (tmp_path / "a.csv").write_text(
        "n,x,ward,smoker,seen\n1,0.125,NA,true,2024-01-31\n2,,EU,,2024-02-01\n3,-2.5,,false,\n"
    )
    frame, path = read_table(tmp_path / "a.csv"), tmp_path / f"a{suffix}"
    (frame.to_excel if suffix == ".xlsx" else frame.to_parquet)(path, index=False)
    assert_frame_equal(read_table(path), frame)
    chunks = list(read_chunks(path, rows=2))
    assert [len(chunk) for chunk in chunks] == [2, 1]
    assert_frame_equal(pd.concat(chunks), frame)


def test_arff_keeps_declared_states(tmp_path):
    (tmp_path / "a.arff").write_text(ARFF)
    frame = read_table(tmp_path / "a.arff")
    np.testing.assert_equal(frame["dose (mg)"].tolist(), [1.5, np.nan, 0])
    assert frame["grade"].tolist() == ["very, high", "None", "?"]
    assert list(frame["grade"].cat.categories) == ["low", "very, high", "None", "?", "5%"]
    assert frame["note"].tolist() == ["it's 5 %", "NA", "b"]
    assert frame["seen"].tolist() == [pd.Timestamp("2024-01-31"), pd.NaT, pd.NaT]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("?,None", "?,mid", "'mid' in column 'grade', line 9, is not one of its declared"),
        ("1.5,", "much,", "'much' in column 'dose .mg.', line 8, is not a number"),
        ("NA,?", "NA", "Line 9 has 3 values for 4"),
        ("NA,?", ",?", r"Line 9 has 3 values for 4 attributes. Write \? for a blank"),
        ("NA,?", "not said,?", "Line 9 has 5 values.*quotes around a value with spaces"),
        ("NA,?", "'NA,?", "quote on line 9"),
        ("2 b", "9 b", "'9 b' on line 10"),
        ("string", "relational", "'note' on line 5"),
        ("@data", "", "Line 8 should declare"),
    ],
)
def test_arff_faults_are_named(tmp_path, old, new, message):
    (tmp_path / "a.arff").write_text(ARFF.replace(old, new))
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "a.arff")


@pytest.mark.parametrize("states", ["x, y, 'z z'", "x y 'z z'", "x\ty\t'z z'", "x,y,'z z',"])
@pytest.mark.parametrize(
    "row",
    [
        "1\ty\t'a, b'",
        "1  y 'a, b'",
        "1,y,'a, b',",
        "1, y 'a, b'",
        "1\ty,'a, b',",
        "{0 1 1 y,2 'a, b',}",
    ],
)
def test_arff_is_split_as_weka_splits_it(tmp_path, states, row):
    header = f"@attribute n real\n@attribute w {{{states}}}\n@attribute s string\n@data\n"
    (tmp_path / "a.arff").write_text(header + row)
    frame = read_table(tmp_path / "a.arff")
    assert frame.to_numpy().tolist() == [[1, "y", "a, b"]]
    assert list(frame["w"].cat.categories) == ["x", "y", "z z"]


def test_arff_ranges_weights_of_attributes_and_nan_are_passed_over(tmp_path):
    header = (
        "@attribute n real[0,1]\n@attribute w {x,y} {2.0}\n@attribute k INTEGER% count\n@data\n"
    )
    (tmp_path / "a.arff").write_text(f"{header}NaN,y,3\n")
    frame = read_table(tmp_path / "a.arff")
    assert frame["n"].isna().all() and frame["k"].tolist() == [3]
    assert list(frame["w"].cat.categories) == ["x", "y"]


def test_arff_integers_beside_blanks_are_exact(tmp_path):
    (tmp_path / "a.arff").write_text(f"@attribute id integer\n@data\n?\n{2**53 + 1}\n")
    assert read_table(tmp_path / "a.arff")["id"].tolist() == [pd.NA, 2**53 + 1]


@pytest.mark.parametrize(
    ("declared", "text", "moment"),
    [
        ("yyyy-dd-MM", "2024-01-02", "2024-02-01"),
        ("'EEE, d MMM y HH:mm z'", "Thu, 1 Feb 2024 03:04 UTC", "2024-02-01 03:04"),
        ("'M/d/yy'", "2/1/24", "2024-02-01"),
        ("", "2024-02-01T03:04:05", "2024-02-01 03:04:05"),
        ("\"dd.MM.yyyy'T'HH:mm\"", "01.02.2024T13:04", "2024-02-01 13:04"),
        ('"d MMM yy hh:mm:ss.SSS a Z"', "3 Feb 24 01:02:03.045 PM +0100", "2024-2-3 12:02:03.045"),
    ],
)
def test_arff_dates_follow_the_declared_format(tmp_path, declared, text, moment):
    (tmp_path / "a.arff").write_text(f"@attribute seen date {declared}\n@data\n'{text}'\n")
    assert read_table(tmp_path / "a.arff")["seen"].tolist() == [pd.Timestamp(moment)]


def test_arff_dates_that_break_their_format_stay_text(tmp_path):
    (tmp_path / "a.arff").write_text("@attribute seen date yyyy-dd-MM\n@data\n2024-01-31\n")
    with pytest.warns(DataWarning, match="'2024-01-31' is not a date like yyyy-dd-MM"):
        assert read_table(tmp_path / "a.arff")["seen"].tolist() == ["2024-01-31"]


def test_a_sheets_escaped_line_ends_are_decoded(tmp_path):
    rows = [["x_x000D_"], ["yes"], ["yes_x000D_"], ["a_x000D_\nb"], ["a_x005F_x0020_b"]]
    with pytest.warns(DataWarning, match="as 'yes'"):
        frame = read_table(workbook(tmp_path / "a.xlsx", data=rows))
    assert frame["x"].tolist() == ["yes", "yes", "a\nb", "a_x0020_b"]


@pytest.mark.parametrize("number_format", ["[h]:mm:ss", "h:mm:ss", "mm:ss"])
@pytest.mark.parametrize("days", [[0.25, 0.5, 0], [0.25, 1, 1.25, 70.5], [1.25, 2]])
def test_a_sheets_durations_are_days(tmp_path, number_format, days):
    rows = [["stay"], *([timedelta(value)] for value in days)]
    path = workbook(tmp_path / "a.xlsx", formats={"A": number_format}, data=rows)
    assert read_table(path)["stay"].tolist() == days


@pytest.mark.parametrize("epoch", [datetime(1899, 12, 30), datetime(1904, 1, 1)])
def test_long_and_negative_durations_are_days_in_both_of_excels_calendars(tmp_path, epoch):
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.active.append(["stay"])
    for row, days in enumerate([0.25, 1.5, 400.5, -0.25, -3], 2):
        book.active.cell(row, 1, days).number_format = "h:mm:ss"
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx")["stay"].tolist() == [0.25, 1.5, 400.5, -0.25, -3]


def test_a_date_in_1900_beside_others_is_a_date(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["born"], [date(1900, 1, 1)], [date(1980, 5, 6)]])
    assert read_table(path)["born"].tolist() == list(pd.to_datetime(["1900-01-01", "1980-05-06"]))


def test_a_sheets_errors_are_blanks(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["x", "y"], [1, "a"], ["#DIV/0!", "b"]])
    assert read_table(path)["x"].isna().tolist() == [False, True]


def test_a_merged_cell_fills_its_range_but_a_merged_title_is_skipped(tmp_path):
    rows = [["Survey"], ["ward", "n", "left", "right"], ["north", 1, "ok"], [None, 2]]
    rows += [[None, 3, "weak", "ok"], ["south", 4, "ok", "weak"], [None, 5, "ok", "ok"]]
    with pytest.warns(DataWarning, match="above row 2"):
        frame = read_table(workbook(tmp_path / "a.xlsx", ["A1:D1", "A3:A5", "C3:D4"], data=rows))
    assert frame["ward"].fillna("").tolist() == ["north", "north", "north", "south", ""]
    assert frame["left"].tolist() == ["ok", "ok", "weak", "ok", "ok"]
    assert frame["right"].tolist() == ["ok", "ok", "ok", "weak", "ok"]


def test_a_column_that_is_merged_sideways_is_not_copied(tmp_path):
    rows = [["ward", None, "n"], ["north", None, 1], ["south", None, 2]]
    frame = read_table(workbook(tmp_path / "a.xlsx", ["A1:B1", "A2:B2", "A3:B3"], data=rows))
    assert frame.dropna(axis=1).to_dict("list") == {"ward": ["north", "south"], "n": [1, 2]}


def test_merging_adds_no_rows_and_does_not_spread_a_note(tmp_path):
    rows = [["ward", "n"], [], ["north", 1], [], ["See notes"]]
    merged = ["A1:A2", "B1:B2", "A3:A4", "B3:B4", "A5:B5"]
    frame = read_table(workbook(tmp_path / "a.xlsx", merged, data=rows))
    np.testing.assert_equal(
        frame.to_dict("list"), {"ward": ["north", "See notes"], "n": [1, np.nan]}
    )


def test_a_stray_cell_in_the_far_corner_meets_the_same_limit(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="17,179,869,184 cells, and the limit is 67,108,864"):
        read_table(tmp_path / "a.xlsx")


def test_a_sheet_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "MAX_SHEET_CELLS", 4)
    assert len(read_table(workbook(tmp_path / "a.xlsx", data=[["x", "y"], [1, 2]]))) == 1
    with pytest.raises(ValueError, match="has 6 cells, and the limit is 4"):
        read_table(workbook(tmp_path / "a.xlsx", data=[["x", "y"], [1, 2], [3]]))


def test_a_sheet_with_a_title_margins_and_numbers_typed_as_text(tmp_path):
    rows = [["Survey"], [], [None, "x ", "id"], [None, 1.234, "007"], [], [None, "2,5", 8]]
    path = workbook(tmp_path / "a.xlsx", data=rows)
    with pytest.warns(DataWarning, match="above row 3"):
        frame = read_table(path, text_columns=["id"])
    assert frame.to_dict("list") == {"x": [1.234, 2.5], "id": ["007", "8"]}


def test_several_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", north=[["x"], [1]], south=[["x"], [2]])
    with pytest.raises(ValueError, match=r"several sheets: 'north', 'south'.*sheet="):
        read_table(path)
    with pytest.raises(ValueError, match="Did you mean 'south'"):
        read_table(path, sheet="South")
    assert read_table(path, sheet="south")["x"].tolist() == [2]
    assert read_table(path, sheet=2)["x"].tolist() == [1]  # after the empty first sheet


def test_parquet_keeps_orders_and_drops_an_unnamed_index(tmp_path):
    grade = pd.Categorical(["high", "low", "low"], ["low", "mid", "high"], ordered=True)
    frame = pd.DataFrame({"grade": grade}, index=[5, 3, 9])
    frame.to_parquet(tmp_path / "a.parquet")
    chunks = read_chunks(tmp_path / "a.parquet", rows=1)
    assert_frame_equal(pd.concat(chunks), frame.reset_index(drop=True))


@pytest.mark.parametrize(
    ("value", "stored", "dtype"),
    [
        (2**53 + 1, "int64", "Int64"),
        (-(2**63), "int64", "Int64"),
        (2**64 - 1, "uint64", "UInt64"),
        (2**53 + 1, pa.decimal128(38, 0), "Int64"),
        (7, pa.decimal128(38, 0), "float64"),
        (7, "uint8", "float64"),
    ],
)
def test_parquet_integers_beside_nulls_are_exact(tmp_path, value, stored, dtype):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"id": pa.array([1, None, value], stored)}), path)
    expected = pd.DataFrame({"id": pd.array([1, None, value], dtype)})
    assert_frame_equal(read_table(path), expected, check_exact=True)
    assert_frame_equal(pd.concat(read_chunks(path, rows=1)), expected, check_exact=True)


@pytest.mark.parametrize("options", [{}, {"text_columns": ["tags"]}, {"needed": frozenset("x")}])
@pytest.mark.parametrize("tags", [[[1, 2], None], [{"a": 1}, None]], ids=["list", "struct"])
def test_parquet_lists_pass_through(tmp_path, tags, options):
    pq.write_table(pa.table({"x": [1, 2], "tags": tags}), tmp_path / "a.parquet")
    (frame,) = read_chunks(tmp_path / "a.parquet", **options)
    assert frame["x"].tolist() == [1, 2]
    assert pa.array(frame["tags"]).to_pylist() == tags


def test_parquet_ids_decimals_dates_and_spellings(tmp_path):
    columns = {
        "id": [2**60 + 1, None],
        "x": [Decimal("1.5"), None],
        "seen": [date(2024, 1, 31), None],
        "ward": ["North", "north"],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    with pytest.warns(DataWarning, match="'ward'"):
        first = next(read_chunks(tmp_path / "a.parquet", rows=1, text_columns=["id"]))
    assert first.iloc[0].tolist() == [str(2**60 + 1), 1.5, pd.Timestamp("2024-01-31"), "north"]


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.xlsx", "python_calamine", "excel"), ("a.parquet", "pyarrow.parquet", "parquet")],
)
def test_a_missing_extra_gets_its_pip_command(tmp_path, monkeypatch, name, module, extra):
    (tmp_path / name).touch()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=rf'pip install "bnlearn-clr\[{extra}\]"'):
        read_table(tmp_path / name)
