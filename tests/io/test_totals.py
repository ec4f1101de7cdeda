"""Rows of totals are skipped, and words among numbers leave them numbers."""

import pandas as pd
import pytest

from bnlearn_clr import DataWarning, read_table
from bnlearn_clr._io.tables import read_chunks
from bnlearn_clr._io.tables.parts import read_parts

ROWS = "key,age,ill\n1,30,0\n2,40,1\n3,50,1\n4,60,0\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "last",
    [
        "Total,180,2",
        "TOTAL:,,2\n,,\n",
        ",180,Total",
        "Grand total",
        "Total,180,2\nSource: ward 3",
        "Total,,\n\n,,Printed in March\nSee the notes,,\n",
        "Total,180,2\nMean,45,0.5\nPrinted by,Ann,2024-03-01",
        "Total,180,2\nGrand total,180,2",
    ],
)
def test_a_last_row_of_totals_is_skipped(tmp_path, last, encoding):
    (file := tmp_path / "a.csv").write_text(ROWS)
    clean = read_table(file, text_columns="key")
    file.write_text(ROWS + last, encoding)
    for read in (
        read_table,
        lambda *a, **k: pd.concat(read_chunks(*a, rows=2, **k)),
        lambda _, **k: read_parts(tmp_path, **k).whole(),
    ):
        with pytest.warns(DataWarning, match="Skipped row 6"):
            pd.testing.assert_frame_equal(read(file, text_columns=["key"]), clean)


def test_a_case_below_the_totals_stays(tmp_path):
    (tmp_path / "a.csv").write_text(ROWS + "Total,180,2\n5,70,NA\nSource: ward 3\n")
    with pytest.warns(DataWarning, match="row 6.*notes below it: 'Source: ward 3'"):
        assert read_table(tmp_path / "a.csv")["key"].tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("notes", [[], [[None, "Source: ward 3"]]])
def test_a_workbooks_totals_are_skipped(tmp_path, notes):
    frame = pd.DataFrame([[1, 1], [2, 0], [3, 1], ["Total", 2], *notes], columns=["key", "ill"])
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.warns(DataWarning, match="Skipped row 5"):
        assert read_table(tmp_path / "a.xlsx").sum().tolist() == [6, 2]


@pytest.mark.parametrize(
    "text", ["a,1\nb,3\nc,2\nTotal,2", "Total,1\nb,3\nc,2\nTotal,6", "a,1\nb,3\nc,2\nTotal,\nd,4"]
)
def test_a_state_called_total_stays(tmp_path, text):
    (tmp_path / "a.csv").write_text("loss,size\n" + text)
    assert len(read_table(tmp_path / "a.csv")) == len(text.split())


def test_numbers_beside_a_stray_word_are_made_plain(tmp_path):
    cells = [*(f"{k},5" for k in range(10)), "1.200,5", "NA", ">2000"]
    (tmp_path / "a.csv").write_text("x;y\n" + "".join(f"{cell};1\n" for cell in cells))
    assert read_table(tmp_path / "a.csv")["x"].fillna("").tolist()[-4:] == [
        "9.5",
        "1200.5",
        "",
        ">2000",
    ]


def test_a_packed_part_is_not_passed_over(tmp_path):
    (tmp_path / "0.csv").write_text(ROWS)
    (tmp_path / "1.csv.gz").write_bytes(b"\x1f\x8b")
    with pytest.raises(ValueError, match="would be left out"):
        read_parts(tmp_path)
