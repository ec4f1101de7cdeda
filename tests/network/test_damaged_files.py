"""Whatever is wrong with a saved file, `load` says so or returns a model that works."""

import hashlib
import itertools
import json
import pickle
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import load
from tests.network.models import answers, mixed_rows

SAVED = Path(__file__).parent / "saved"
DAMAGED = "is not a whole bnlearn-clr model"
NODES = tuple(sorted([*mixed_rows(1)[0], "outcome"]))
ODD_VALUES = [None, True, 0, 1, -1, 2**70, 0.5, float("nan"), float("inf"), "", "age", [], [0], {}]


@cache
def members_of(kind, version):
    with zipfile.ZipFile(SAVED / f"v{version}-{kind}.model") as archive:
        return archive.read("model.json"), archive.read("arrays.bin")


def parts_of(kind, version=1):
    text, arrays = members_of(kind, version)
    return json.loads(text), bytearray(arrays)


def write(path, document, arrays, digest=None, compression=zipfile.ZIP_STORED):
    text = document if isinstance(document, bytes) else json.dumps(document).encode()
    path.unlink(missing_ok=True)  # to write over a file, the system first flushes it to the disk
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("model.json", text)
        archive.writestr("arrays.bin", arrays)
        archive.writestr("sha256", digest or hashlib.sha256(text + arrays).hexdigest())
    return path


def test_truncated_and_foreign_files(tmp_path):
    whole, path = (SAVED / "v1-clr.model").read_bytes(), tmp_path / "model"
    cuts = [whole[:size] for size in (*range(0, len(whole), 499), len(whole) - 1)]
    for content in (*cuts, pickle.dumps({}), b"a,b\n1,2\n", b"PK\x05\x06" + bytes(18)):
        path.unlink(missing_ok=True)
        path.write_bytes(content)
        with pytest.raises(ValueError, match=DAMAGED):
            load(path)


def test_an_edit_breaks_the_checksum(tmp_path):
    with pytest.raises(ValueError, match="checksum does not match"):
        load(write(tmp_path / "model", *parts_of("clr"), digest="0" * 64))


def test_a_newer_file_asks_for_an_upgrade_whatever_else_it_holds(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "bnlearn-clr model", "version": 4}))
    with pytest.raises(ValueError, match=r"version 4, from a newer release.*Upgrade"):
        load(tmp_path / "model")


def test_sizes_and_depths_are_limited(tmp_path):
    document, arrays = parts_of("network")
    packed = write(tmp_path / "model", document, arrays, compression=zipfile.ZIP_DEFLATED)
    assert len(load(packed).nodes) == 6
    with pytest.raises(ValueError, match="far more than its size"):
        load(write(packed, document, bytes(2**26 + 1), compression=zipfile.ZIP_DEFLATED))
    with pytest.raises(ValueError, match=DAMAGED):
        load(write(packed, b"[" * 100_000, b""))


@pytest.mark.parametrize(
    ("node", "field", "value", "message"),
    [
        ("dose", "states", ["low", "low", "high"], "the states of 'dose'"),
        ("dose", "states", ["low", "high"], "the table of 'dose'"),
        ("dose", "snaps", True, "the states of 'dose'"),
        ("age", "bin_edges", [65, 40], "the states of 'age'"),
        ("age", "training_range", [65, 40], "the training_range"),
        ("dose", "plausible_range", [0, 99], "the states of 'dose'"),
        ("age", "has_pool", True, "the states of 'age'"),
        ("dose", "special_values", ["low"], "the states of 'dose'"),
        ("outcome", "labels", [{"bytes": "00"}], "the states of 'outcome'"),
        ("outcome", "signs", [], "the signs"),
        ("outcome", "parents", ["weight"], "unknown: 'weight'"),
    ],
)
def test_an_edit_with_a_new_checksum_is_still_checked(node, field, value, message, tmp_path):
    document, arrays = parts_of("clr")
    next(own for own in document["nodes"] if own["name"] == node)[field] = value
    with pytest.raises(ValueError, match=message):
        load(write(tmp_path / "model", document, arrays))


def test_an_argument_that_the_class_lacks_is_refused(tmp_path):
    document, arrays = parts_of("clr")
    document["arguments"]["max_parents"] = 2
    with pytest.raises(ValueError, match=f"{DAMAGED}.*max_parents"):
        load(write(tmp_path / "model", document, arrays))


@pytest.mark.parametrize("kind", ["clr", "default"])
def test_any_edit_to_the_uncertainty_is_refused_or_gives_intervals(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 4)
    recorded = json.loads((SAVED / "v2-default.json").read_text(encoding="utf-8"))
    rows, n_refused = (mixed_rows()[0] if kind == "clr" else pd.DataFrame(recorded["rows"]))[:3], 0
    n_places = len(list(places(parts_of(kind, 2)[0]["uncertainty"])))
    for place, value in itertools.product(range(n_places), [None, -1, 7, float("nan"), "age", []]):
        document, arrays = parts_of(kind, 2)
        container, key = list(places(document["uncertainty"]))[place]
        container[key] = value
        try:
            model = load(write(tmp_path / "model", document, arrays))
        except ValueError as error:
            assert DAMAGED in str(error)
            n_refused += 1
        else:
            assert np.isfinite(model.predict_interval(rows)).all()
    assert n_refused > 4 * n_places


def places(value):
    """Every (container, key) in a JSON document."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutate(rng, path, kind):
    (document, arrays), how = parts_of(kind), rng.random()
    spots = list(places(document))
    (container, key), (other, other_key) = (spots[i] for i in rng.integers(len(spots), size=2))
    if how < 0.15:
        content = np.frombuffer((SAVED / f"v1-{kind}.model").read_bytes(), np.uint8).copy()
        content[rng.integers(-220, 60)] = rng.integers(256)  # the zip's own records
        path.unlink(missing_ok=True)
        path.write_bytes(content.tobytes())
        return
    if how < 0.35:
        at = 2 * rng.integers(len(arrays) // 2)
        arrays[at : at + 2] = rng.bytes(2)
    elif how < 0.45:
        del container[key]
    elif how < 0.6:
        container[key] = json.loads(json.dumps(other[other_key]))
    else:
        container[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
    write(path, document, arrays)


def assert_works(model, folder):
    network = getattr(model, "network_", model)
    rows = network.sample(3, random_state=0)
    for name in network.nodes:
        table = network.table(name).to_numpy()
        assert np.abs(table.sum(axis=1) - 1).max() <= 1e-5
        assert network.row_counts(name).shape == table.shape
    first, *others = network.nodes
    assert network.query(first, rows[others].iloc[0]).sum() == pytest.approx(1)
    if model is not network and network.nodes == NODES:
        columns = rows[list(model._columns)]
        named = columns if hasattr(model, "feature_names_in_") else columns.to_numpy()
        np.testing.assert_allclose(answers(model, named).sum(axis=1), 1)
    model.save(folder / "again")
    (folder / "again").unlink()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ["network", "clr", "bnc"])
def test_a_seeded_fuzz_gives_clear_errors_or_working_models(
    kind, tmp_path, monkeypatch, n_files=200
):
    monkeypatch.setattr("os.fsync", lambda _: None)
    rng, path, n_refused = np.random.default_rng(0), tmp_path / "model", 0
    for _ in range(n_files):
        mutate(rng, path, kind)
        try:
            model = load(path)
        except ValueError as error:
            assert DAMAGED in str(error) or "newer release" in str(error)
            n_refused += 1
        else:
            assert_works(model, tmp_path)
    assert n_files / 3 < n_refused < n_files


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record.update(history=["ab"]),
        lambda record: record["nodes"][0].update(members=[[0.5, 0]]),
        lambda record: record["nodes"][2]["members"].append(record["nodes"][2]["members"][0]),
    ],
)
def test_a_damaged_history_or_group_is_refused(damage, tmp_path):
    record, arrays = parts_of("revised", 3)
    write(tmp_path / "model", record, arrays)
    assert len(load(tmp_path / "model").history_) == 2
    damage(record)
    write(tmp_path / "model", record, arrays)
    with pytest.raises(ValueError, match=DAMAGED):
        load(tmp_path / "model")
