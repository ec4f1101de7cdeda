"""Damaged files give a frame or one of our own messages, and chunks never change a value."""

import io
import random
import traceback

import pandas as pd
import pytest

from bnlearn_clr._io.tables import read_chunks, read_table

ROUNDS = 150
CSV = b'n,x,ward,seen\n1,2.5,north,2024-01-31\n2,?,"a, b",2024-02-01\n3,1e3,North,\n'
ARFF = b"@attribute x real\n@attribute w {a,'b c'}\n@data\n1.5,a\n?,'b c'\n{1 a}\n"
PIECES = [
    *(bytes([byte]) for byte in b",;\t|\"'\n\r\0 .-%{}()e9\\\xff\xe9\x1e"),
    *(text.encode() for text in ("NA", "inf", "1,234", "1.234", "9" * 25, "²", "\u2028", "true")),
]


def sample(suffix):
    if suffix in (".xlsx", ".parquet"):
        frame, file = pd.read_csv(io.BytesIO(CSV)), io.BytesIO()
        (frame.to_excel if suffix == ".xlsx" else frame.to_parquet)(file, index=False)
        return file.getvalue()
    return {".csv": CSV, ".txt": CSV.replace(b",", b";").replace(b".", b","), ".arff": ARFF}[suffix]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        start, piece = rng.randrange(len(content) + 1), rng.choice([b"", *PIECES])
        content[start : start + rng.choice([0, len(piece), len(piece), 9])] = piece
    return content[: rng.randrange(len(content) + 1)] if rng.random() < 0.1 else content


def raised_by_us(error):
    """Tell our explanations from a library's error that only passed through."""
    place = traceback.extract_tb(error.__context__.__traceback__)[-1]
    return "_io" in place.filename and place.line.startswith("raise")


@pytest.mark.filterwarnings("ignore::bnlearn_clr.DataWarning")
@pytest.mark.parametrize("suffix", [".csv", ".txt", ".arff", ".xlsx", ".parquet"])
def test_damaged_files(tmp_path, suffix):
    rng, content, path = random.Random(suffix), sample(suffix), tmp_path / f"data{suffix}"
    refused = 0
    for _ in range(ROUNDS):
        path.write_bytes(damaged(content, rng))
        try:
            whole = read_table(path)
        except ValueError as error:
            assert str(error).startswith(f"Cannot read {path}. ")
            assert raised_by_us(error), path.read_bytes()
            refused += 1
            continue
        if suffix in (".csv", ".txt"):
            assert pd.concat(read_chunks(path, rows=2)).equals(whole), path.read_bytes()
    assert 0 < refused < ROUNDS
