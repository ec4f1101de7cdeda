"""Exports, as pgmpy, pyAgrum and a DOT parser see them."""

import functools
import hashlib
import itertools
import json
import random
import re

import numpy as np
import pyagrum
import pytest
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork
from pgmpy.readwrite import NETReader, XDSLReader, XMLBIFReader

from bnlearn_clr import BNCClassifier, CLRClassifier, check_monotone, read_network
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._io.networks import export_network, from_pgmpy, needs_tables, read_file, to_pgmpy
from bnlearn_clr._io.networks.naming import Spelling
from bnlearn_clr._io.networks.portable import make_portable
from bnlearn_clr._io.plain import PlainNode
from bnlearn_clr.datasets import load_dataset
from tests.io.support import BIFReader

SINGLE_PRECISION = 1e-6  # pyAgrum parses the numbers of a BIF file as 32-bit floats
NET_WORDS = ["node", "a node", "net", "data", "potential", "states", "label", "utility"]
KEYWORDS = [*NET_WORDS, "variable", "probability", "a property", "default1", "x table.e"]


def network(states, parents):
    rng, nodes = np.random.default_rng(0), []
    for name, labels in states.items():
        given = tuple(sorted(parents.get(name, ())))
        table = rng.dirichlet(np.ones(len(labels)), [len(states[parent]) for parent in given])
        nodes.append(PlainNode(Variable(name, tuple(labels)), given, table))
    return nodes


def small():
    return network({"z": "uv", "a": [2, 10, 30], "y": [False, True], "lone": "pq"}, {"y": "za"})


def awkward():
    states = {
        "class": [False, True],
        "dose (mg)": ["(-inf, -1.5]", "(-1.5, 2.0]", "(2.0, 1e+06]", "(1e+06, inf)", "<blank>"],
        "Age": ["é", "è", "e", "E"],
        "age": [1.5, -2, 3, "3", "1e5", "10-19"],
        "table": ["table", "default", "variable", "a, b", ""],
        "defaulted": ["only"],
        "2nd.table1": ["<b>x</b>", "=1+1", "// c", '"', "日本"],
        "lone variable": ["type", "stable1"],
    }
    parents = {name: ["class"] for name in ("dose (mg)", "Age", "table")}
    parents |= {"age": ["class", "Age", "defaulted"], "2nd.table1": ["table", "class"]}
    return network(states, parents)


def joint(nodes):
    axes = {node.name: axis for axis, node in enumerate(nodes)}
    factors = [(node.table, [axes[name] for name in (*node.parents, node.name)]) for node in nodes]
    return np.einsum(*(part for factor in factors for part in factor), list(axes.values()))


def assert_same(found, meant):
    assert [(node.name, node.states, node.parents) for node in found] == [
        (node.name, node.states, node.parents) for node in meant
    ]
    for got, wanted in zip(found, meant, strict=True):
        np.testing.assert_array_equal(got.table, wanted.table)


@pytest.mark.parametrize("nodes", [small(), awkward()])
def test_pgmpy_round_trip_keeps_every_node_and_state(nodes):
    model = to_pgmpy(nodes)
    assert model.check_model()
    assert_same(from_pgmpy(model), nodes)


def test_pgmpy_sees_each_cell_where_it_belongs():
    nodes = small()
    assert to_pgmpy(nodes).get_cpds("y").get_value(y=True, a=30, z="u") == nodes[2].table[2, 0, 1]


def test_parents_come_back_sorted():
    model = to_pgmpy(small())
    states = model.states
    values = model.get_cpds("y").values.transpose(0, 2, 1).reshape(2, -1)
    model.remove_cpds("y")
    model.add_cpds(TabularCPD("y", 2, values, ["z", "a"], [2, 3], state_names=states))
    assert read_network(model).table("y").equals(read_network(to_pgmpy(small())).table("y"))


def test_unusable_pgmpy_models_are_named():
    with pytest.raises(ValueError, match="no CPD for 'a', 'b'"):
        from_pgmpy(DiscreteBayesianNetwork([("a", "b")]))
    with pytest.raises(ValueError, match="must be strings, and these are not: 7"):
        from_pgmpy(DiscreteBayesianNetwork([("a", 7)]))
    with pytest.raises(TypeError, match="not a dict"):
        from_pgmpy({})
    gaussian = LinearGaussianBayesianNetwork()
    gaussian.add_node("a")
    gaussian.add_cpds(LinearGaussianCPD("a", [0.0], 1.0))
    with pytest.raises(ValueError, match="TabularCPD, and those of 'a'"):
        from_pgmpy(gaussian)
    rewired = to_pgmpy(small())
    rewired.add_edge("lone", "y")
    with pytest.raises(ValueError, match="CPD of 'y' is conditioned on"):
        from_pgmpy(rewired)


@pytest.fixture(scope="module")
def keywords_file(tmp_path_factory):
    """Export the awkward nodes and some keywords, and load them in pgmpy, once for each format."""
    readers = {".bif": BIFReader, ".bifxml": XMLBIFReader, ".net": NETReader, ".xdsl": XDSLReader}
    nodes = [*awkward(), *network({word: [word, "%"] for word in KEYWORDS}, {})]

    @functools.cache
    def load(suffix):
        path = tmp_path_factory.mktemp("export") / f"m{suffix}"
        meant = exported(nodes, path)
        return path, meant, readers[suffix](str(path)).get_model()

    return load


@pytest.mark.parametrize("suffix", [".bif", ".bifxml", ".net"])
def test_pgmpy_and_pyagrum_give_our_posteriors(keywords_file, suffix):
    nodes, (path, _, model) = awkward(), keywords_file(suffix)
    entries = json.loads(path.with_name(f"{path.name}.json").read_text())["nodes"]
    in_pgmpy = VariableElimination(model)
    in_pyagrum = pyagrum.loadBN(str(path))
    rng, whole = np.random.default_rng(1), joint(nodes)
    for _ in range(10):
        seen = {i: rng.integers(len(nodes[i].states)) for i in 1 + rng.permutation(7)[:4]}
        wanted = whole[tuple(seen.get(i, slice(None)) for i in range(8))].reshape(2, -1).sum(axis=1)
        wanted /= wanted.sum()
        evidence = {
            entries[i]["exported_name"]: entries[i]["exported_states"][seen[i]] for i in seen
        }
        got = in_pgmpy.query(["class"], evidence, show_progress=False).values
        np.testing.assert_allclose(got, wanted, atol=1e-12)
        got = pyagrum.getPosterior(in_pyagrum, evs=evidence, target="class").toarray()
        np.testing.assert_allclose(got, wanted, atol=SINGLE_PRECISION)


def randomly_named():
    rng = random.Random(0)
    words = ["table", "default", "variable", "probability", "property", "class", *NET_WORDS]
    pieces = [*"eE1.-_ +(),|{};/*é0%", *words]

    def texts(count):
        return sorted({"".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(count)})

    names = sorted({*texts(60), *words})
    parents = {child: [parent] for parent, child in itertools.pairwise(names)}
    return network({name: texts(4) for name in names}, parents)


def exported(nodes, path, **options):
    """The nodes that the file should hold, under the names that the JSON beside it gives."""
    export_network(nodes, path, **options)
    entries = json.loads(path.with_name(f"{path.name}.json").read_text())["nodes"]
    names = {entry["name"]: entry["exported_name"] for entry in entries}
    return [
        PlainNode(
            Variable(
                entry["exported_name"],
                tuple(filter(None, (*entry["exported_states"], entry["padding_state"]))),
            ),
            tuple(names[parent] for parent in node.parents),
            padded.table,
        )
        for node, padded, entry in zip(
            nodes, make_portable(nodes, Spelling()), entries, strict=True
        )
    ]


@pytest.mark.parametrize("suffix", [".bif", ".net"])
def test_random_names_load_in_pyagrum(tmp_path, suffix):
    meant = exported(randomly_named(), tmp_path / f"m{suffix}")
    loaded = pyagrum.loadBN(str(tmp_path / f"m{suffix}"))
    for node in meant:
        assert loaded.variable(node.name).labels() == node.states
        np.testing.assert_allclose(loaded.cpt(node.name).toarray(), node.table, atol=1e-6)


@pytest.mark.parametrize("suffix", [".bif", ".xmlbif", ".net", ".xdsl"])
@pytest.mark.parametrize("strict", [False, True])
def test_an_export_reads_back_exactly(tmp_path, suffix, strict):
    for nodes in (awkward(), randomly_named()):
        meant = exported(nodes, tmp_path / f"m{suffix}", strict_names=strict)
        found = read_file(tmp_path / f"m{suffix}", None)
        assert_same(*(sorted(each, key=lambda node: node.name) for each in (found, meant)))


@pytest.mark.parametrize("suffix", [".bif", ".bifxml", ".net", ".xdsl"])
def test_pgmpy_gets_our_tables_exactly(keywords_file, suffix):
    assert_pgmpy_has(*keywords_file(suffix)[1:])


def test_random_names_load_in_pgmpy(tmp_path):
    meant = exported(randomly_named(), tmp_path / "m.bif")
    assert_pgmpy_has(meant, BIFReader(str(tmp_path / "m.bif")).get_model())


def assert_pgmpy_has(meant, model):
    assert len(model) == len(meant)
    for node in meant:
        cpd = model.get_cpds(node.name)
        assert cpd.variables == [node.name, *node.parents]
        assert tuple(cpd.state_names[node.name]) == node.states
        np.testing.assert_array_equal(np.moveaxis(cpd.values, 0, -1), node.table)


@pytest.mark.parametrize(
    ("suffix", "options", "state"),
    [(".bif", {"strict_names": True}, r"[A-Za-z]\w*|\d+"), (".xdsl", {}, r"[A-Za-z]\w*")],
)
def test_strict_names_are_letters_digits_and_underscores(tmp_path, suffix, options, state):
    for node in exported(randomly_named(), tmp_path / f"m{suffix}", **options):
        assert re.fullmatch(r"[A-Za-z]\w*", node.name, re.ASCII)
        assert all(re.fullmatch(state, word, re.ASCII) for word in node.states)


def test_strict_names_stay_readable_and_apart():
    strict = Spelling(strict_nodes=True, strict_states=True)
    names = ["Sepal.Length", "Sepal_Length", "blood-pressure", "2nd"]
    assert strict.nodes(names) == ["Sepal_Length_2", "Sepal_Length", "blood_pressure", "x2nd"]
    assert strict.states(["(-1.5, 2]", -1, 1]) == ["gt_minus1_5_le_2", "minus1", "1"]


def test_xdsl_lists_parents_first(tmp_path):
    export_network(small()[::-1], tmp_path / "m.xdsl")
    assert re.findall(r'<cpt id="(\w+)"', (tmp_path / "m.xdsl").read_text())[-1] == "y"


@pytest.mark.filterwarnings("ignore::bnlearn_clr.FitWarning")
@pytest.mark.parametrize(
    ("kind", "sign_on"), [(BNCClassifier, "prediction"), (CLRClassifier, "table")]
)
def test_a_sign_says_where_it_holds(tmp_path, kind, sign_on):
    X, y = load_dataset("pima")
    X = X.iloc[:200, :3]
    model = kind(monotone=dict.fromkeys(X.columns[:2], "+")).fit(X, y[:200] == "pos")
    signed = [(u, v, arc) for u, v, arc in model.dag_.edges(data=True) if arc["sign"]]
    assert [arc["sign_on"] for *_, arc in signed] == [sign_on] * 2
    signs = {(u, v) if arc["sign_on"] == "table" else v: arc["sign"] for u, v, arc in signed}
    assert check_monotone(model, signs).empty
    model.export(tmp_path / "m.bif")
    entries = json.loads((tmp_path / "m.bif.json").read_text())["nodes"]
    assert {(bool(e["signs"]), e["signs_on"]) for e in entries} == {(True, sign_on), (False, None)}


def test_renaming_is_readable_and_spares_good_names():
    bins = ["(-inf, 1.5]", "(1.5, 2.0]", "(2.0, inf)"]
    assert Spelling().states(bins) == ["le_1.5", "gt_1.5_le_2.0", "gt_2.0"]
    assert Spelling().states(["é", "e", "e_2", "<=50K", 7]) == ["e_3", "e", "e_2", "le_50K", "7"]
    names = ["dose (mg)", "Cl.thickness", "x", "X", "type"]
    assert Spelling().nodes(names) == ["dose_mg", "Cl.thickness", "x", "X_2", "type_"]


def test_sidecar_carries_what_the_file_cannot(tmp_path):
    states = ("(-inf, 5.5]", "(5.5, inf)", "(blank)")
    dose = PlainNode(Variable("dose (mg)", states, True, (5.5,), True, (0,)), (), np.full(3, 1 / 3))
    fixed = PlainNode(
        Variable("k", (np.int64(4),)), ("dose (mg)",), np.ones((3, 1)), {"dose (mg)": 1}
    )
    export_network([dose, fixed], tmp_path / "m.xml")
    record = json.loads((tmp_path / "m.xml.json").read_text())
    assert record["version"] == 1
    assert record["sha256"] == hashlib.sha256((tmp_path / "m.xml").read_bytes()).hexdigest()
    assert record["nodes"][0] == {
        "name": "dose (mg)",
        "exported_name": "dose_mg",
        "states": list(states),
        "exported_states": ["le_5.5", "gt_5.5", "blank"],
        "padding_state": None,
        "bin_edges": [5.5],
        "blank_state": "(blank)",
        "missing_values": [0],
        "special_values": [],
        "pool_state": None,
        "duration": False,
        "signs": {},
        "signs_on": None,
    }
    assert record["nodes"][1]["states"] == [4]
    assert record["nodes"][1]["padding_state"] == "never"


@pytest.mark.parametrize(
    ("table", "message"),
    [(np.ones(3), "shape"), (np.array([np.nan, 1]), "probabilities")],
)
def test_faulty_tables_are_refused(table, message):
    model = to_pgmpy(small())
    model.get_cpds("z").values = table
    with pytest.raises(ValueError, match=message):
        read_network(model)


def test_dot_shows_signs_and_keeps_text_as_text(tmp_path):
    parents = ("<b>x</b>", 'say "a" &lt;', "c:\\N\\")
    nodes = [PlainNode(Variable(name, (0, 1))) for name in parents]
    nodes.append(PlainNode(Variable("y", (0, 1)), parents, signs={parents[0]: 1, parents[2]: -1}))
    export_network(nodes, tmp_path / "m.dot")
    text = (tmp_path / "m.dot").read_text()
    assert '"<b>x</b>" [label="<b>x</b>"];' in text
    assert r'[label="say \"a\" &amp;lt;"];' in text
    assert '"<b>x</b>" -> "y" [label="+"' in text
    assert r'"say \"a\" &lt;" -> "y";' in text
    assert r'"c:\\N\\" -> "y" [label="-"' in text


def test_the_suffix_names_the_format():
    assert [needs_tables(name) for name in ("m.BIF", "m.xml", "m.gv")] == [True, True, False]
    with pytest.raises(ValueError, match=r"m\.dne.*\.bif.*\.xmlbif.*\.net.*\.xdsl.*\.dot"):
        needs_tables("m.dne")
