"""Columns that say which row it is, or whose, and nothing about it."""

from contextlib import suppress

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import with_warnings
from bnlearn_clr._data.blank_marks import BLANK_MARKS
from bnlearn_clr._data.columns import ColumnReader, Declarations
from bnlearn_clr._data.identifiers import FEWEST_IDS, ID_NAME, PERSON_NAME, is_counter
from bnlearn_clr._data.numerals import are_strays, is_amount
from bnlearn_clr._data.pooling import MOST_UNPOOLED
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._io.tables.dates import read_date

_FEWEST_PEOPLE = 10
_MOST_ROWS_EACH = 100
_FEWEST_CHANGES = 10
_MOSTLY_UNSHARED = 0.9


def is_ignored(column: pd.Series) -> bool:
    """Whether a model would ignore the column, if nothing were declared about it."""
    ones = np.ones(len(column))
    reader = ColumnReader(
        Declarations(), lambda *_: (), ColumnSummary(column, np.zeros(len(column), int), ones, ones)
    )
    with suppress(ValueError, TypeError):  # the fit will say what is wrong
        return with_warnings(reader.learn, str(column.name))[0][0].ignored
    return False


def id_numbers(ids: pd.Series) -> np.ndarray:
    """Number the ids in their order of appearance. Each row without one has a number to itself."""
    index, values = pd.factorize(ids)
    is_blank = np.array([*(str(value).lower() in BLANK_MARKS for value in values), True])[index]
    return pd.factorize(np.where(is_blank, -1 - np.arange(len(ids)), index))[0]


def holds_labels(column: pd.Series) -> bool:
    """Whether it is text, and not numbers with a few stray words."""
    if not pd.api.types.is_string_dtype(column.dtype):
        return False
    are_amounts = list(map(is_amount, column.dropna().unique()))
    return not are_strays(are_amounts.count(False), sum(are_amounts))


def holds_lists(column: pd.Series) -> bool:
    """Whether its cells are lists or records, as Parquet's may be. No model can use them."""
    return column.dtype == object and any(map(pd.api.types.is_list_like, column.dropna().head(1)))


def names_people(column: pd.Series, ids: np.ndarray) -> bool:
    """Whether it holds many texts, and in nearly every row one that no other id has."""
    if not holds_labels(column):
        return False
    texts = pd.Series(ids).groupby(column.to_numpy()).agg(["nunique", "size"])
    n_unshared = texts["size"][texts["nunique"] == 1].sum()
    return len(texts) > MOST_UNPOOLED and n_unshared >= _MOSTLY_UNSHARED * texts["size"].sum()


def repeated_ids(frame: pd.DataFrame, classes: np.ndarray) -> list[str]:
    """The columns that seem to name people with several rows each, those named so first."""
    frame = frame[[name for name in frame if not holds_lists(frame[name])]]
    found = [name for name in frame if _is_repeated_id(name, frame, classes)]
    return sorted(found, key=lambda name: not PERSON_NAME.fullmatch(name))


def _is_repeated_id(name: str, frame: pd.DataFrame, classes: np.ndarray) -> bool:
    """It is known by its name, or because the class or most columns never change within it."""
    column = frame[name]
    if column.dtype.kind in "bmM" or (column.dtype.kind == "f" and (column % 1).any()):
        return False
    if column.nunique() < _FEWEST_PEOPLE:
        return False
    texts = column.dropna().head(_FEWEST_PEOPLE).map(str)  # an ignored column is read as text
    if all(read_date(text, True) or read_date(text, False) for text in texts):
        return False
    sizes = np.bincount(ids := id_numbers(column))
    if sizes.max() == 1 or PERSON_NAME.fullmatch(name):
        return bool(sizes.max() > 1)
    if not max(FEWEST_IDS, len(ids) / _MOST_ROWS_EACH) <= len(sizes) <= 0.75 * len(ids):
        return False
    is_named = bool(ID_NAME.search(name))
    if column.dtype.kind in "iuf" and not is_named:
        numbers = column.to_numpy(float, na_value=np.nan)
        if not is_counter(name, np.unique(numbers)):
            return False
        # A measurement decides the class in a few long stretches.
        if np.count_nonzero(np.diff(classes[np.argsort(numbers)])) < _FEWEST_CHANGES:
            classes = np.zeros_like(classes)
    if _is_fixed(classes, ids):
        return True
    others = [pd.factorize(frame[other])[0] for other in frame if other != name]
    n_fixed = sum(_is_fixed(codes, ids) for codes in others)
    return n_fixed >= max(2, len(others) / 2)


def _is_fixed(codes: np.ndarray, ids: np.ndarray) -> bool:
    """Whether these hardly ever change within an id, where by chance they often would."""
    firsts = np.unique(ids, return_index=True)[1]
    proportions = np.bincount(codes + 1) / len(codes)
    expected = (len(ids) - len(firsts)) * (1 - proportions @ proportions)
    changes = np.count_nonzero(codes != codes[firsts][ids])
    return bool(expected >= _FEWEST_CHANGES and changes <= expected / 50)
