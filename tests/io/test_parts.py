"""A folder of parts reads as the same rows in one file do."""

import warnings
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from bnlearn_clr import DataWarning, read_table
from bnlearn_clr._io.tables import pieces
from bnlearn_clr._io.tables.parts import read_parts
from tests.runs.support import patients


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "parts").mkdir()
    return tmp_path / "parts"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), folder / name)
        else:
            (folder / name).write_text(content, encoding="utf-8")


def whole(folder, **options):
    """Also checks that each piece has the rows that it promises, and the types of the others."""
    parts = read_parts(folder, **options)
    frames = [piece.read(parts.columns) for piece in parts.pieces]
    assert [len(frame) for frame in frames] == [piece.n_rows for piece in parts.pieces]
    assert all(frame.dtypes.equals(frames[0].dtypes) for frame in frames)
    return pd.concat(frames, ignore_index=True)


def outcome(read, path):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            return read(path), sorted(str(warning.message) for warning in caught)
        except ValueError:
            return None, []


KINDS = [
    ["1", "20", "", "NA"],
    ["1", "2.5", "007", "1e3", ""],
    ["1", "1.0", "x", ""],
    ["1", "9007199254740993", ""],
    ["yes", "Yes", "YES ", "no", "NA", ""],
    ["true", "FALSE", ""],
    ["01/02/2024", "13/02/2024", "02/14/2024", ""],
    ['"1,5"', '"1,234"', "1.234", "2", ""],
    ["5%", "7%", "$3", "(4)", "#DIV/0!"],
    ['"a\nb"', '"a,b"', "é"],
]


@st.composite
def split_tables(draw):
    kinds = draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=3))
    row = st.tuples(*map(st.sampled_from, kinds)).map(lambda cells: f"k,{','.join(cells)}\n")
    parts = draw(st.lists(st.lists(row, max_size=3), min_size=2, max_size=4).filter(any))
    return ",".join("kabc"[: len(kinds) + 1]) + "\n", ["".join(rows) for rows in parts]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(split_tables())
@example(("k,a\n", ["k,9007199254740993\n", "k,\n"]))
@example(("k,a\n", ["k,1\nk,1.0\n", "", "k,x\n"]))
def test_text_parts_give_the_cells_and_warnings_of_one_file(table):
    header, parts = table
    with TemporaryDirectory() as name:
        files = {f"parts/{k}.csv": header + rows for k, rows in enumerate(parts)}
        write(Path(name), files | {"one.csv": header + "".join(parts)})
        found, said = outcome(whole, Path(name, "parts"))
        expected, expected_said = outcome(read_table, Path(name, "one.csv"))
    assert (found is None) == (expected is None) and said == expected_said
    if expected is not None:
        assert_frame_equal(found, expected)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_long_text_part_is_cut_between_records(folder, monkeypatch, encoding, end):
    monkeypatch.setattr(pieces, "PIECE_CELLS", 14)
    rows = [f'{k};"é{end}{k % 3}"' if k % 4 else f"{k};plain{end}" for k in range(40)]
    (folder / "0.csv").write_bytes(end.join(["n;note", *rows]).encode(encoding))
    assert len(read_parts(folder, encoding=encoding).pieces) > 5
    expected = read_table(folder / "0.csv", encoding=encoding)
    assert_frame_equal(whole(folder, encoding=encoding), expected)


def test_a_fault_in_a_later_piece_has_its_file_and_line(folder, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CELLS", 10)
    write(folder, {"0.csv": "a,b\n1,2\n", "1.csv": "a,b\n" + "1,2\n" * 30 + "1,2,3\n"})
    with pytest.raises(ValueError, match=r"1\.csv\. Line 32 has 3 fields"):
        read_parts(folder)


@pytest.mark.parametrize(("group", "most"), [(7, 28), (30, 30), (1_000, 120)])
def test_a_long_parquet_part_is_cut(folder, monkeypatch, group, most):
    monkeypatch.setattr(pieces, "PIECE_CELLS", 120)
    monkeypatch.setattr("bnlearn_clr._io.tables.parquet._BATCH_ROWS", 50)
    patients(500).to_parquet(folder / "0.parquet", row_group_size=group)
    assert max(piece.n_rows for piece in read_parts(folder).pieces) == most
    assert_frame_equal(whole(folder), patients(500))


def test_parquet_parts_take_one_type(folder):
    def states(*cells):
        return pa.array(cells).dictionary_encode()

    columns = {
        "widened": ([1, 2], [0.5, 1.5]),
        "blank later": ([1, 2], pa.array([None, 3], pa.int8())),
        "long": ([2**60 + 1, 2], [None, 3]),
        "null": ([None, None], ["a", "b"]),
        "guessed": (pa.nulls(2, pa.float64()), ["a", "b"]),
        "never": ([None, None], pa.nulls(2, pa.float64())),
        "flag": ([True, False], [None, True]),
        "spelled": (["yes", "yes"], ["Yes", "no"]),
        "coded once": (states("a", "b"), ["b", "c"]),
        "money": ([Decimal("1.5"), None], [Decimal("200.25"), Decimal(1)]),
    }
    first, second = ({name: halves[k] for name, halves in columns.items()} for k in (0, 1))
    first["states"], second["states"] = states("b", "b"), states("a", "c")
    write(folder, {"0.parquet": first, "1.parquet": dict(reversed(second.items()))})
    rows = {
        name: [*pa.array(first[name]).to_pylist(), *pa.array(cells).to_pylist()]
        for name, cells in second.items()
    }
    write(folder.parent, {"one.parquet": rows | {"states": states("b", "b", "a", "c")}})
    with pytest.warns(DataWarning, match="spells a state in several ways"):
        assert_frame_equal(whole(folder), read_table(folder.parent / "one.parquet"))


def test_ordered_states_must_agree(folder):
    def save(name, states):
        pd.DataFrame({"a": pd.Categorical(states, states, ordered=True)}).to_parquet(folder / name)

    save("0.parquet", ["low", "high"])
    save("1.parquet", ["low", "mid", "high"])
    assert whole(folder)["a"].dtype == pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    save("2.parquet", ["high", "low"])
    with pytest.raises(ValueError, match="order the states of 'a' differently"):
        read_parts(folder)


def test_marks_drafts_and_empty_parts_are_passed_over_and_numbers_set_the_order(folder):
    empty = {"part.3.parquet": {"a": pa.array([], pa.string())}, "part.4.parquet": ""}
    hidden = dict.fromkeys(
        ["_SUCCESS", "_metadata", ".part.2.parquet.crc", "_temporary/0.csv"], "x"
    )
    write(folder, {"part.10.parquet": {"a": [2]}, "part.2.parquet": {"a": [1]}} | empty | hidden)
    write(folder, {"part_11": {"a": [3]}})
    with warnings.catch_warnings(action="error"):
        assert whole(folder)["a"].tolist() == [1, 2, 3]
    write(folder, {"README.md": "Some words."})
    with pytest.warns(DataWarning, match="Skipped 'README.md'"):
        read_parts(folder)


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_what_dask_writes(folder, kind):
    import dask.dataframe as dd

    frame = dd.from_pandas(patients(), npartitions=12)
    frame = frame[frame["age"] > 70]  # which leaves some parts empty
    if kind == "csv":
        frame.to_csv(folder, index=False, compute_kwargs={"scheduler": "sync"})
    else:
        frame.to_parquet(folder, write_metadata_file=True, compute_kwargs={"scheduler": "sync"})
    assert_frame_equal(whole(folder), patients().query("age > 70").reset_index(drop=True))


def test_hive_partitions_are_columns(folder):
    rows = patients().assign(
        site=np.resize(["a/b", "c d", None], 90), year=np.resize([9, 10], 90), row=range(90)
    )
    rows.to_parquet(folder, partition_cols=["site", "year"], index=False)
    found = whole(folder).sort_values("row", ignore_index=True)
    assert_frame_equal(found, rows, check_like=True)
    assert set(whole(folder, text_columns=["year"])["year"]) == {"9", "10"}


def test_a_key_that_is_also_stored_is_read_once(folder):
    write(folder, {"b=01/0.csv": "a,b\nx,1\n", "b=02/0.csv": "a,b\ny,2\n"})
    assert read_parts(folder).whole().to_dict("list") == {"a": ["x", "y"], "b": [1, 2]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"_SUCCESS": ""}, "has no Parquet, CSV or TSV part"),
        ({"0.csv.gz": "x"}, "only '0.csv.gz'. Unpack"),
        ({"0.csv": "a,b\n", "1.csv": '""\n'}, "has no rows"),
        ({"0.parquet": {"a": []}}, "has no rows"),
        ({"0.csv": "a,b\n1,2\n", "1.csv": "a,c\n1,2\n"}, r"1\.csv lacks 'b' and adds 'c'"),
        ({"0.parquet": {"a": [1]}, "1.parquet": {"a": [1], "b": [1]}}, r"1\.parquet adds 'b'"),
        ({"0.csv": "a,b\n1,2\n", "1.csv": "a;b\n1;2\n"}, r"and ';' in \S+1\.csv"),
        ({"k=1/0.csv": "a\n1\n", "z.csv": "a\n1\n"}, r"z\.csv lacks 'k'"),
        ({"0.csv": "a,b\n1,2\n", "1.csv": "4,3\n1,2\n"}, r"1\.csv\. Row 1 looks like data"),
        ({"0.parquet": {"a": [1]}, "1.parquet": {"a": ["x"]}}, r"'a' is stored as int64 in \S+0"),
        ({"0.parquet": {"a": [1]}, "1.parquet": "cut short"}, r"1\.parquet\. It is damaged"),
        ({"0.parquet": {"a": [1]}, "1.csv": "a\n1\n"}, "mixes Parquet and text"),
        ({"0.parquet": {"a": [1]}, "_delta_log/0.json": "{}"}, "may hold deleted rows"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(folder, files, message):
    write(folder, files)
    with pytest.raises(ValueError, match=message):
        read_parts(folder)


def test_a_column_of_two_types_may_be_read_as_text(folder):
    write(folder, {"0.parquet": {"a": [1]}, "1.parquet": {"a": ["x"]}})
    assert whole(folder, text_columns=["a"])["a"].tolist() == ["1", "x"]
