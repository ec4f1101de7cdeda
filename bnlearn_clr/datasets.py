"""Small data sets that come with the package. `data/README.md` says where each is from."""

from pathlib import Path

import pandas as pd

from bnlearn_clr._core.messages import unknown

__all__ = ["list_datasets", "load_dataset"]

# A wheel carries the files inside the package; a checkout has them beside it.
_PACKAGED = Path(__file__).parent / "_bundled"
_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[1] / "data"


def list_datasets() -> list[str]:
    """Return the names that `load_dataset` takes."""
    return sorted(_files())


def load_dataset(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return the columns and the class of a data set, as its file has them."""
    if name not in list_datasets():
        raise unknown("data set", name, list_datasets())
    frame = pd.read_csv(_files()[name], keep_default_na=False, na_values=[""])
    return frame.drop(columns="class"), frame["class"]


def _files() -> dict[str, Path]:
    return {path.stem: path for path in _FOLDER.rglob("*.csv")}
