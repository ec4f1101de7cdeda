"""A clean text file against its everyday variants, and files that could be read in two ways."""

import io
import tracemalloc
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bnlearn_clr._core.messages import DataWarning, UnknownName
from bnlearn_clr._io import decoding
from bnlearn_clr._io.tables import delimited, read_chunks, read_table

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = """\
age,income,ward,smoker,class
41,52000.5,north,True,yes
7,,café,False,no
63,-987.25,New York,True,no
58,1234567.75,north,False,None
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
LINES = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    """Read some content whole, having checked that chunks give the same frame."""

    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        whole = read_table(path, **options)
        chunks = read_chunks(path, rows=len(whole) // 3 + 1, **options)
        assert_frame_equal(pd.concat(chunks), whole, check_exact=True)
        return whole

    return read


def clean():
    return pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, na_values=[""])


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("data/*.csv")), ids=str)
def test_shipped_data_equal_pandas(path):
    assert_frame_equal(read_table(path), pd.read_csv(path), check_exact=True)


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": SEMICOLONS,
    "quoted decimal commas": '"' + SEMICOLONS.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands commas": CLEAN.replace("1234567.75", '"1,234,567.75"'),
    "thousands points": SEMICOLONS.replace("52000", "52.000"),
    "thousands spaces": SEMICOLONS.replace("52000", "52\u202f000"),
    "thousands apostrophes": CLEAN.replace("52000", "52'000"),
    "lakhs": CLEAN.replace("1234567.75", '"12,34,567.75"'),
    "currency": CLEAN.replace("52000.5", "$52000.5").replace("-987", "-$987"),
    "brackets": CLEAN.replace("-987.25", "(987.25)"),
    "trailing minus": CLEAN.replace("-987.25", "987.25-"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-16 little-endian without a mark": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "end-of-file mark and padding": CLEAN + "\x1a" + "\0" * 100,
    "separate accent": CLEAN.replace("é", "e\u0301"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("no\n", "no\n\n  \n,,,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in LINES),
    "delimiter after data only": "\n".join([LINES[0], *(f"{line}," for line in LINES[1:])]),
    "stray spaces": "".join(f" {line.replace(',', ' , ')} \n" for line in LINES),
    "no-break space": CLEAN.replace("New York", "New\xa0York"),
    "boolean case": CLEAN.replace("True", "TRUE").replace("False", "false"),
    **{f"blank {mark}": CLEAN.replace("7,,", f"7,{mark},") for mark in ("?", "NA", " N/A", "-")},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_equal_the_clean_file(read, variant):
    assert_frame_equal(read(VARIANTS[variant]), clean(), check_exact=True)


@pytest.mark.parametrize(
    "text", ["café", "€€€€", "£2 coin", "5 °C", "ÉÉ", "Þórður", "Hämäläinen", "jäääär", "ÄÖÜ äöüß"]
)
def test_windows_1252_is_read_and_reported(read, text):
    content = CLEAN.replace("café", text)
    with pytest.warns(DataWarning, match="Windows-1252.*encoding='cp1252'"):
        assert_frame_equal(read(content.encode("cp1252")), read(content), check_exact=True)
    assert read(content.encode("cp1252"), encoding="cp1252")["ward"][1] == text


@pytest.mark.parametrize("name", ["Größe", "café", "5 °C", "µg/l"])
def test_one_accent_in_a_table_of_numbers_is_read(read, name):
    with pytest.warns(DataWarning, match="is not UTF-8"):
        assert read((f"id;{name}\n" + "1;2,5\n" * 40).encode("cp1252")).columns[1] == name


@pytest.mark.parametrize("text", ["Москва и Казань", "больной здоров", "Иван"])
def test_cyrillic_is_read_and_its_encoding_reported(read, text):
    content = CLEAN.replace("café", text).encode("cp1251")
    with pytest.warns(DataWarning, match=f"{text[:2]}.*encoding='cp1251'"):
        assert read(content)["ward"][1] == text
    assert read(content, encoding="cp1251")["ward"][1] == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Wrocław", "cp1250"), ("šťastný", "cp1250"), ("Αθήνα", "cp1253"), ("東京と大阪", "cp932")],
)
def test_another_code_page_never_passes_in_silence(read, text, encoding):
    content = CLEAN.replace("café", text).encode(encoding)
    with pytest.warns(DataWarning, match="if not, name another, such as 'cp1250'") as said:
        garbled = read(content)["ward"][1]
    assert repr(garbled) in str(said[0].message)
    assert read(content, encoding=encoding)["ward"][1] == text


@pytest.mark.parametrize("text", ["£2 coin", "5 °C", "½", "™"])
def test_short_utf8_is_not_taken_for_windows_1252(read, text):
    assert read(f"x\n{text}\n")["x"].tolist() == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("rows", [1022, 1023, 30_000])
def test_the_first_accent_may_come_anywhere(read, encoding, rows):
    content = "ward\n" + "abc\n" * rows + "abécé\n" * 2000
    with pytest.warns(DataWarning) if encoding == "cp1252" else nullcontext():
        assert read(content.encode(encoding))["ward"].iloc[-1] == "abécé"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "utf-32-le", "utf-32-be"])
def test_wide_encodings_keep_rare_characters(read, encoding):
    assert read(CLEAN.replace("café", "😀").encode(encoding))["ward"][1] == "😀"


@pytest.mark.parametrize("name", ["BMI", "MZ", "ID3", "PAR1", "OTTO"])
def test_a_first_name_is_not_taken_for_a_file_signature(read, name):
    assert read(CLEAN.replace("age", name)).columns[0] == name


@pytest.mark.parametrize(
    "title",
    [
        "Ward survey\n",
        "sep=,\n",
        "Survey,,,,\n,,,,\n",
        "Survey, north, 2024\n\n",
        "By,Ann\nOn,2024-01-31\n",
        "Patients, ward 3, March\n",
        "One, two, three, four, five, six, seven\n",
    ],
)
def test_a_title_is_skipped_and_reported(read, title):
    with pytest.warns(DataWarning, match="header_row"):
        assert_frame_equal(read(title + CLEAN), clean())
    assert_frame_equal(read(title + CLEAN, header_row=title.count("\n") + 1), clean())


@pytest.mark.parametrize(
    "rows", ["40,71.5,yes\n62,80,no\n", "40,71.5,1\n62,80,0\n" * 3, "a,b,c\n" * 4]
)
@pytest.mark.parametrize(
    "title",
    [
        "Patients, ward 3, March\n",
        "Report,,2024-03-01\n",
        "Report,ward 3,2024-03-01\n",
        "Report,2024,Q1\n",
        "Patients, ward 3\n",
        "Patients, ward 3, March\nReport,,2024-03-01\n",
    ],
)
def test_a_title_as_wide_as_the_header_is_skipped(read, title, rows):
    with pytest.warns(DataWarning, match="Skipped the text above"):
        assert_frame_equal(read(f"{title}age,kg,ill\n{rows}"), read(f"age,kg,ill\n{rows}"))


@pytest.mark.parametrize("rows", ["old,m,yes\nyoung,f,no\n", "40,m,yes\n62,f,no\n"])
def test_a_title_in_cells_is_known_by_the_states_below_the_header(read, rows):
    table = "age,sex,ill\n" + rows * 5
    with pytest.warns(DataWarning, match="Skipped the text above"):
        assert_frame_equal(read("Patients,ward 3,March\n" + table), read(table))


@pytest.mark.filterwarnings("ignore:.*looks like numbers")
@pytest.mark.parametrize(
    "rows",
    [
        ["age, kg, ill", "40,71,yes", "62,80,no"],
        ["sex, ward, ill", "m,a,yes", "f,b,no", "m,b,no", "f,a,no"],
        ["age,kg,ill", "old,heavy,yes", "62,80,yes"],
        ["age,kg,ill", "unknown,unknown,maybe", "62,80,yes"],
        ["city,land", "Oslo,Norway", *["Lyon,France", "Bonn,Germany"] * 5],
        ["name,born", "Ann,2020-01-01", "Bob,unknown", "Cy,2021-01-01"],
    ],
)
def test_an_odd_row_does_not_displace_the_header(read, rows):
    frame = read("\n".join(rows))
    assert (list(frame), len(frame)) == (rows[0].replace(" ", "").split(","), len(rows) - 1)


@pytest.mark.parametrize(
    "content",
    [
        "Rain Dam Flood\n1.5 shut yes\n20 open no\n",
        " Rain  Dam   Flood\n  1.5  shut  yes \n\n   20  open  no\n",
        '"Rain" "Dam" "Flood"\n1.5 "shut" "yes"\n20 "open" "no"\n',
    ],
)
def test_spaces_may_separate_the_fields(read, content):
    assert_frame_equal(read(content), read("Rain,Dam,Flood\n1.5,shut,yes\n20,open,no\n"))


@pytest.mark.parametrize("rows", ["1.5 shut\n20 open\n9 shut", "no shut\nyes open\nno shut"])
def test_a_title_of_one_word_may_stand_above_spaced_rows(read, rows):
    with pytest.warns(DataWarning, match="Skipped the text above"):
        frame = read(f"Floods\nRain Dam\n{rows}\n")
    assert_frame_equal(frame, read(f"Rain Dam\n{rows}\n"))


@pytest.mark.parametrize("rows", ["Ann Lee\nBo Ray\nAl Ray", "New York\nNew Delhi", "5 kg\n7 kg"])
def test_one_column_of_spaced_values_stays_one(read, rows):
    assert list(read(f"what\n{rows}\n")) == ["what"]


@pytest.mark.parametrize("delimiter", " ,;\t")
@pytest.mark.parametrize(
    ("written", "meant"),
    [(r"a \"big\" one", 'a "big" one'), (r"5\" disk", '5" disk'), ("C:\\", "C:\\")],
)
def test_a_backslash_escapes_a_quote_where_nothing_else_fits(read, delimiter, written, meant):
    frame = read(f'"what"~"n"\n"{written}"~3\n"b"~4\n'.replace("~", delimiter))
    assert frame.to_dict("list") == {"what": [meant, "b"], "n": [3, 4]}


def test_commas_in_numbers_do_not_hide_that_spaces_separate_the_fields(read):
    frame = read("kg band\n71,5 (0,1]\n80,5 (-2,-1]\n")
    assert frame.to_dict("list") == {"kg": [71.5, 80.5], "band": ["(0,1]", "(-2,-1]"]}
    assert read('"kg" "ill"\n"1" 71,5 "no"\n"2" 8,5 "no"\n')["kg"].tolist() == [71.5, 8.5]
    with pytest.warns(DataWarning, match="Skipped the text above"):
        assert list(read("Ward survey\nfull name,kg\nAnn Lee,71\n")) == ["full name", "kg"]


@pytest.mark.parametrize("labels", ["12", "73", "uv"])
@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("delimiter", " ,;\t")
def test_the_header_of_write_table_lacks_the_row_names(read, delimiter, quote, labels):
    written = "'kg' 'ill'\n'{}' 71.5 'yes'\n'{}' NA 'no'\n".format(*labels)
    frame = read(written.replace(" ", delimiter).replace("'", quote))
    assert_frame_equal(frame, read(",kg,ill\n{},71.5,yes\n{},,no\n".format(*labels)))


def test_a_tsv_file_with_tabs_is_split_at_them(read):
    assert read("weight, kg\tname\n71,5\tAnn\n", "data.tsv")["weight, kg"].tolist() == [71.5]


def test_the_limits_hold_to_the_character(read, monkeypatch):
    field = "a" * 131_072
    assert read(f'x,y\n"{field}",1\n{field}b,2\n', delimiter=",")["x"].tolist() == [
        field,
        field + "b",
    ]
    assert read(f'x,y\n{field}b,"1"\n', delimiter=",")["x"][0] == field + "b"
    for more in ("b", '""', "\n"):
        with pytest.raises(ValueError, match=r"line 2 has 131,073 characters.*limit is 131,072"):
            read(f'x,y\n"{field}{more}",1\n', delimiter=",")
    monkeypatch.setattr(decoding, "_BLOCK", 16)
    monkeypatch.setattr(decoding, "MAX_LINE_CHARACTERS", 100)
    for end in ("", "\n", "\nb\n"):
        assert read(f"x\n{field[:100]}{end}")["x"][0] == field[:100]
        with pytest.raises(ValueError, match="101 characters, and the limit is 100"):
            read(f"x\n{field[:101]}{end}")


@pytest.mark.parametrize(
    ("other", "n_pairs", "repeats"), [("aBc", 100, 1), ("ABC", 10, 1), ("aBc", 30, 5)]
)
def test_ids_that_differ_only_by_case_stay_apart(read, other, n_pairs, repeats):
    ids = [f"{stem}{k}" for k in range(n_pairs) for stem in ("abc", other)] * repeats
    assert read("\n".join(["x", *ids, ids[0]]))["x"].tolist() == [*ids, ids[0]]


@pytest.mark.parametrize(
    ("content", "message", "options", "values"),
    [
        ('x,y\n"1,234",a\n5,b\n', "'1,234' in column 'x'.*decimal=", {"decimal": "."}, [1234, 5]),
        ('x,y\n"1,234",a\n5,b\n', "decimal=", {"decimal": ","}, [1.234, 5]),
        ("x;y\n1.234;a\n5;b\n", "'1.234'.*decimal=", {"decimal": ","}, [1234, 5]),
        ("x;y, z\na, b;c\n", "any of ',', ';'.*delimiter=", {"delimiter": ";"}, ["a, b"]),
        ("g,g\nx,y\n1,2\n", "named 'g'.*header_row", {"header_row": 2}, [1]),
        ("5.1,3.5,x\n4.9,3,2\n", "looks like data.*header_row=1", {"header_row": 1}, [2]),
        ("x\n1,5\n2,5\n", "delimiter=';'", {"delimiter": ";"}, [1.5, 2.5]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    read, content, message, options, values
):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, **options)["x"].tolist() == values


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN + "1,2\n", {}, "Line 6 has 2 fields.*has 5"),
        (CLEAN + "1,2,a,True,no,3\n", {}, "Line 6 has 6 fields"),
        ("id,kg\n1,71,5\n2,80,5\n", {}, "Line 2 has 3 fields.*every column a name"),
        ("name age\nAnn Lee 3\nBob Ray 4\n", {}, "Line 2 has 3 fields"),
        ("name,ill\nLee, Ann,no\nRay, Bob,no\n", {}, "Line 2 has 3 fields.*R's row names"),
        ("a b c\nu v w\nv u w\nEnd\n", {}, "Line 4 has 1 field"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", {}, "Line 3 has 2 fields"),
        ('a,b\n"u,1\n"v,2\n', {}, "quote on line 2"),
        ('a,b\n1,"u\n', {}, "quote on line 2"),
        ("", {}, "empty"),
        (b"\x1f\x8b\x08", {}, "gzip"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not utf-8 text.*encoding="),
        (CLEAN, {"encoding": "utf-9"}, "Unknown encoding"),
        (CLEAN, {"text_columns": ["wards"]}, "Did you mean 'ward'"),
        (CLEAN, {"header_row": 0}, "counts from 1"),
        (CLEAN, {"header_row": 9}, "`header_row` is 9"),
        (CLEAN, {"delimiter": ", "}, "one character"),
        (CLEAN, {"sheet": "a"}, "not an Excel workbook"),
        (CLEAN, {"name": "data.xls"}, "Save it as"),
    ],
)
def test_faults_are_named(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_an_unknown_text_column_carries_its_facts(read):
    with pytest.raises(UnknownName, match=r"Cannot read .*data\.csv") as caught:
        read(CLEAN, text_columns=["wards"])
    error = caught.value
    assert (error.kind, error.name) == ("column", "wards") and "Did you mean 'ward'?" in str(error)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.csv"):
        read_table(tmp_path / "gone.csv")
    with pytest.raises(OSError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ('x,y\n"1,234",0.5\n', [1234]),
        ("x;y\n1,234;0,5\n", [1.234]),
        ("x;y\n1.234;0,5\n", [1234]),
        ('x,y\n1.234,"0,5"\n', [1234]),
        ("x;y\n1.234;0.5\n", [1.234]),
        ("x,y\n1.234,a\n", [1.234]),
        ("x,y\n7%,a\n12.5%,b\n", [0.07, 0.125]),
        ("x,y\nNA,1\nNone,2\nnull,3\nEU,4\n?,5\n", ["NA", "None", "null", "EU", "?"]),
        ("x,y\nNA,1\n", ["NA"]),
        ('"x","y"\nTRUE,"a"\nNA,"b"\n', [True, pd.NA]),
        ("x,y\n(1),a\n(2),b\n", ["(1)", "(2)"]),
        ('x,y\n"a, ""b""\nc",1\n5" nail,2\n', ['a, "b"\nc', '5" nail']),
        ("x\nu\nv\nw;z\n", ["u", "v", "w;z"]),
        ("x\nNew York\nLos Angeles\n", ["New York", "Los Angeles"]),
        ("x;y, kg\n1;2,5\n", [1]),
        ("id,x\n1,a|b|c\n2,a|a|b\n3,c|b|a\n", ["a|b|c", "a|a|b", "c|b|a"]),
        ("x,y z\n1 Jan,2\n3 Feb,4\n", ["1 Jan", "3 Feb"]),
        ("x,y\n1,a\n2,b\n2-,c\n3,d\n", ["1", "2", "2-", "3"]),
        ("x,y\n10,a\n9-,b\n", ["10", "9-"]),
        ("x,y\n5,a\n12.50-,b\n", [5, -12.5]),
        (",x\n0,u\n1,v\n", ["u", "v"]),
        ("x,2019,2020\nu,1,2\n", ["u"]),
        ("x,y\n", []),
        ("x,y\n2 Marketing 20,1\n3 Decks 21,2\n", ["2 Marketing 20", "3 Decks 21"]),
        ("x,y\n0.000000000000000012,a\n0.30000000000000004,b\n", [1.2e-17, 0.1 + 0.2]),
        ("x;y\n0,000000000000000012;a\n", [1.2e-17]),
        (f"x,y\n{2**53 + 1},a\n,b\n", [2**53 + 1, pd.NA]),
        (f"x;y\n-{2**53 + 1};a\n?;b\n", [-(2**53) - 1, pd.NA]),
    ],
)
def test_values(read, content, values):
    assert read(content)["x"].tolist() == values


@pytest.mark.parametrize("units", ["years,EUR,,,", "-,-,,,", "(a),[$],-,-,-"])
def test_a_row_of_units_is_skipped_and_reported(read, units):
    with pytest.warns(DataWarning, match=r"row 2.*units"):
        assert_frame_equal(read("\n".join([LINES[0], units, *LINES[1:]])), clean())


@pytest.mark.parametrize("row", ["?,NA,,,", "-,-,north,True,no"])
def test_a_first_row_of_blanks_is_data(read, row):
    assert len(read("\n".join([LINES[0], row, *LINES[1:]]))) == 5


@pytest.mark.parametrize("exponent", [-300, -23, -9, -7, 0, 14, 23, 300])
@pytest.mark.parametrize("digits", [3, 13, 17])
def test_decimals_are_exact(read, digits, exponent):
    texts = [f"{x:.{digits}f}E{exponent}" for x in np.random.default_rng(0).uniform(1, 9, 200)]
    assert read("\n".join(["x", *texts]))["x"].tolist() == list(map(float, texts))


def test_a_named_empty_column_stays(read):
    assert read("x,y\n,1\n?,2\n")["x"].isna().tolist() == [True, True]


def test_text_columns_keep_the_files_text(read):
    frame = read("id,n\n007,007\n1.50,2\nNA,3\nabc,4\nABC,5\n", text_columns=["id"])
    assert frame["id"].tolist() == ["007", "1.50", "NA", "abc", "ABC"]
    assert frame["n"].tolist() == [7, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("cells", "message", "values"),
    [
        (["North", "north", "north ", "south"], "as 'north'", ["north"] * 3 + ["south"]),
        (["New  York", "NewYork", "New York"], "as 'New York'", ["New York"] * 3),
        (["a", "A"], "kept apart: 'A', 'a'", ["a", "A"]),
        (["yes", "yes."], "kept apart", ["yes", "yes."]),
        (["1", "2", "3", "about 4"], "holds 'about 4'", ["1", "2", "3", "about 4"]),
        (["$1", "£2"], "mixes the units", ["$1", "£2"]),
        (["1.5", "2,5"], "mixes decimal marks", ["1.5", "2,5"]),
        (["1", "#DIV/0!"], "spreadsheet errors", [1, np.nan]),
        (["5", "12-"], "'12-', which is read as a negative.*text_columns", [5, -12]),
        (["1.5", "2-"], "'2-', which is read as a negative", [1.5, -2]),
        (["01/02/2024"], "Took the month first", [pd.Timestamp("2024-01-02")]),
    ],
)
def test_doubtful_cells_are_reported(read, cells, message, values):
    with pytest.warns(DataWarning, match=message):
        frame = read("x\ty\n" + "".join(f"{cell}\t1\n" for cell in cells))
    np.testing.assert_equal(frame["x"].tolist(), values)


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-02-01", "2024-01-31"),
        ("2024-02-01T01:00+01:00", "2024-01-31T00:00:00Z"),
        ("01/02/2024", "31/01/2024"),
        ("2/1/24 12:00 AM", "1/31/24 0:00"),
        ("01.02.2024", "31.01.2024"),
        ("1 Feb 2024", "January 31, 2024"),
        ("1-FEBRUARY-24", "Jan. 31 2024"),
    ],
)
def test_dates(read, cells):
    dates = read("x\ty\n" + "".join(f"{cell}\t1\n" for cell in (*cells, "")))["x"]
    assert dates.tolist() == [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-01-31"), pd.NaT]


def test_the_last_row_of_a_long_file_bears_on_the_first(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BATCH_CELLS", 1)
    with pytest.warns(DataWarning, match="holds 'x7'"):
        frame = read("code\tn\tdose\n" + "007\t1\t1.250\n" * 2500 + "x7\t?\t0,5\n")
    assert frame.iloc[0].tolist() == ["007", 1.0, 1250.0]


def test_chunks_take_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BATCH_CELLS", 1)
    monkeypatch.setattr(decoding, "_BLOCK", 2**14)

    def peak(rows):
        path = tmp_path / "long.csv"
        path.write_text("x,note\n" + f"1.5,{'words ' * 30}end\n" * rows)
        tracemalloc.start()
        try:
            assert sum(map(len, read_chunks(path, rows=1000))) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    read_table(Path(__file__).parents[2] / "data/iris.csv")  # imports would count in the first peak
    assert peak(15_000) < 1.5 * peak(5_000)
