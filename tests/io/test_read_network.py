"""Other programs' networks. The files in `networks/` all hold the same one."""

import gzip
import itertools
import random
import re
from importlib.resources import files
from pathlib import Path

import numpy as np
import pyagrum
import pytest
from pgmpy.readwrite import BIFWriter, NETWriter, XDSLWriter, XMLBIFWriter

from bnlearn_clr import DataWarning, check_monotone, load, read_network
from bnlearn_clr._io.networks import bif, draft, net, reading
from bnlearn_clr._io.tables import arff
from tests.io.support import BIFReader

FOLDER = Path(__file__).parent / "networks"
ENDINGS = [".bif", ".xmlbif", ".net", ".xdsl"]
WRITERS = [BIFWriter, XMLBIFWriter, NETWriter, XDSLWriter]
RIVER = {ending: (FOLDER / f"river{ending}").read_text("utf-8") for ending in ENDINGS}


@pytest.fixture
def read(tmp_path):
    def read(ending, content, **options):
        path = tmp_path / f"network{ending}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_network(path, **options)

    return read


def assert_is_river(network):
    assert network.arcs == (("rain", "flood"), ("season", "flood"), ("season", "rain"))
    assert network.states("season") == ("winter", "été")
    assert network.table("rain").loc["été"].values.ravel().tolist() == [0.6, 0.3, 0.1]
    assert network.table("flood").index.names == ["rain", "season"]
    assert network.table("flood")["yes"].tolist() == [0.1, 0, 0.3, 0, 0.8, 0.4]


def assert_same_tables(one, other, atol=0):
    assert one.arcs == other.arcs
    for node in one.nodes:
        np.testing.assert_allclose(one.table(node), other.table(node), rtol=0, atol=atol)


def smile(*nodes):
    return f"<smile><nodes>{''.join(nodes)}</nodes></smile>"


def element(name, states, kind="cpt", **children):
    inner = [f'<state id="{state}"/>' for state in states]
    inner += [f"<{tag}>{text}</{tag}>" for tag, text in children.items()]
    return f'<{kind} id="{name}">{"".join(inner)}</{kind}>'


CAUSES = element("b", "xyz", probabilities=".2 .3 .5") + element("a", "uv", probabilities=".5 .5")


@pytest.mark.filterwarnings("ignore:.*Windows-1252")
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_every_format_reads_the_same_however_it_is_saved(read, ending, newline, encoding):
    assert_is_river(read(ending, RIVER[ending].replace("\n", newline).encode(encoding)))


@pytest.mark.filterwarnings("error")
def test_a_code_page_is_declared_or_named(read):
    text = RIVER[".xdsl"].replace("été", "лето").replace("UTF-8", "windows-1251")
    for content in (text.encode("cp1251"), text.encode()):
        assert read(".xdsl", content).states("season")[1] == "лето"
    content = RIVER[".net"].replace("été", "лето").encode("cp1251")
    assert read(".net", content, encoding="cp1251").states("season")[1] == "лето"


@pytest.mark.parametrize(
    ("ending", "like"),
    [(".bifxml", ".xmlbif"), (".XML", ".xmlbif"), (".xml", ".xdsl"), (".bif", ".xmlbif")],
)
def test_xml_is_known_by_its_content(read, ending, like):
    assert_is_river(read(ending, RIVER[like]))


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_read_network_is_like_any_other(tmp_path, ending):
    network = read_network(FOLDER / f"river{ending}")
    assert network.query("flood")["yes"] == pytest.approx(0.25 * 0.51 + 0.75 * 0.04)
    assert (network.sample(4000, random_state=0)["flood"] == "yes").mean() == pytest.approx(
        0.1575, abs=0.02
    )
    assert check_monotone(network, {("rain", "flood"): "+"}).empty
    network.save(tmp_path / "river.model")
    assert_is_river(load(tmp_path / "river.model"))
    assert_is_river(read_network(network.to_pgmpy()))
    network.export(tmp_path / f"again{ending}")
    assert_same_tables(read_network(tmp_path / f"again{ending}"), network)


def test_a_network_bundled_with_pgmpy_has_its_tables(read):
    text = gzip.decompress((files("pgmpy.utils") / "example_models/child.bif.gz").read_bytes())
    network = read(".bif", text)
    for cpd in BIFReader(string=text.decode()).get_model().cpds:
        assert network.states(cpd.variable) == tuple(cpd.state_names[cpd.variable])
        order = [*(1 + np.argsort(cpd.variables[1:])), 0]
        wanted = cpd.values.transpose(order).reshape(-1, cpd.variable_card)
        np.testing.assert_allclose(network.table(cpd.variable), wanted, atol=1e-6)


def test_what_other_libraries_write_is_read(read, tmp_path):
    network = read(".bif", RIVER[".bif"].replace("été", "summer"))
    for ending, writer in zip(ENDINGS, WRITERS, strict=True):
        writer(network.to_pgmpy()).write(str(tmp_path / f"pgmpy{ending}"))
        assert_same_tables(read_network(tmp_path / f"pgmpy{ending}"), network)
    for ending in (".bif", ".bifxml", ".net"):
        path = tmp_path / f"pyagrum{ending}"
        pyagrum.saveBN(pyagrum.loadBN(str(tmp_path / "pgmpy.bif")), str(path))
        assert_same_tables(read_network(path), network, atol=1e-6)


def test_pgmpy_may_write_a_space_in_a_name(read, tmp_path):
    network = read(".xmlbif", RIVER[".xmlbif"].replace("rain", "heavy rain").replace("été", "dry"))
    for ending, writer in zip(ENDINGS, WRITERS, strict=True):
        writer(network.to_pgmpy()).write(str(tmp_path / f"pgmpy{ending}"))
    for ending in (".bif", ".xmlbif"):
        assert_same_tables(read_network(tmp_path / f"pgmpy{ending}"), network)
    for ending in (".net", ".xdsl"):
        with pytest.raises(ValueError, match="no space in a node's name, as in 'heavy rain'"):
            read_network(tmp_path / f"pgmpy{ending}")


def test_agrums_xdsl_is_refused_if_its_order_of_parents_matters(tmp_path):
    path = tmp_path / "agrum.xdsl"
    pyagrum.saveBN(pyagrum.fastBN("a->c<-b"), str(path))
    with pytest.raises(ValueError, match=r"aGrUM.*'c'.*BIFXML"):
        read_network(path)
    pyagrum.saveBN(chain := pyagrum.fastBN("a[3]->b"), str(path))
    np.testing.assert_allclose(read_network(path).table("b"), chain.cpt("b").toarray(), atol=1e-5)


@pytest.mark.parametrize("module", [arff, bif, net])
def test_no_group_is_possessive_as_python_3_11_4_matches_those_wrongly(module):
    patterns = [getattr(value, "pattern", value) for value in vars(module).values()]
    texts = [pattern for pattern in patterns if isinstance(pattern, str)]
    assert any("(?>" in text for text in texts)
    assert not [text for text in texts if re.search(r"(?<!\\)\)[*+?]\+", text)]


def test_bif_names_may_be_quoted_or_hold_spaces_and_brackets(read):
    network = read(
        ".bif",
        """variable "a b" { type discrete[2] { "x, y" "z;" }; }
        variable c { type discrete[2] { very low, high (>3) }; }
        variable d { type discrete[2] { 0, 1 }; }
        probability ( "a b" ) { table 0.5 0.5 ; }
        probability ( "c" "a b" ) { ("z;") 0.1 0.9; ("x, y") 0.2 0.8; }
        probability ( d | c ) { (high (>3)) 0.3, 0.7; (very low) 0.4, 0.6; }""",
    )
    assert network.query("c", {"a b": "z;"})["very low"] == pytest.approx(0.1)
    assert network.query("d", {"c": "high (>3)"})["1"] == pytest.approx(0.7)


def test_rows_of_weights_are_scaled_with_a_warning(read):
    text = RIVER[".net"].replace("(0.25 0.75)", "(10 30)").replace("0.7 0.3", "0.699 0.3")
    with pytest.warns(DataWarning, match="Rows of 'season' do not sum to 1"):
        network = read(".net", text)
    assert network.query("season").tolist() == pytest.approx([0.25, 0.75])
    assert network.table("flood").sum(axis=1).tolist() == pytest.approx([1] * 6, abs=1e-15)


@pytest.mark.parametrize("row", ["(0.25 0.25)", "(0.75 0.75)", "(1 0.1)"])
def test_probabilities_that_miss_1_are_a_mistake(read, row):
    with pytest.raises(ValueError, match=r"row of 'season' is .* Make it sum to 1"):
        read(".net", RIVER[".net"].replace("(0.25 0.75)", row))


def test_a_hugin_class_with_numbered_and_boolean_nodes(read):
    network = read(
        ".net",
        """class dice { inputs = (); node_size = (80 40);
        node n { states = ("" ""); subtype = number; state_values = (1 2.5); }
        node big { subtype = boolean; }
        potential (n) { data = (0.5 0.5); }
        potential (big | n) { model_nodes = (); model_data = (n > 2); data = ((1 0) (0 1)); } }""",
    )
    assert network.query("n", {"big": True}).to_dict() == {"1": 0, "2.5": 1}


def test_a_deterministic_node(read):
    node = element("c", "pq", "deterministic", parents="b a", resultingstates="p q q q p p")
    assert read(".xdsl", smile(CAUSES, node)).table("c")["q"].tolist() == [0, 1, 0, 1, 1, 0]


def test_a_noisy_max_node_is_the_earliest_state_that_any_cause_gives(read):
    by_state = {"y": [0.5, 0.3, 0.2], "z": [0.1, 0.3, 0.6], "x": [0, 0, 1]}
    by_state |= {"u": [0.2, 0.1, 0.7], "v": [0, 0, 1], "leak": [0.01, 0.04, 0.95]}
    parameters = " ".join(str(p) for row in by_state.values() for p in row)
    node = element(
        "c", "pqr", "noisymax", parents="b a", strengths="1 2 0 0 1", parameters=parameters
    )
    table = read(".xdsl", smile(CAUSES, node)).table("c")
    for configuration, row in table.iterrows():
        wanted, causes = np.zeros(3), [by_state[cause] for cause in (*configuration, "leak")]
        for caused in itertools.product(range(3), repeat=3):
            wanted[min(caused)] += np.prod([p[k] for p, k in zip(causes, caused, strict=True)])
        np.testing.assert_allclose(row, wanted, atol=1e-15)


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        (
            ".xdsl",
            smile(
                element("x", [""] * 4, intervals="0 0 0.7 30 inf", probabilities=".1 .2 .3 .4"),
                element("y", "abcd", "deterministic", parents="x", resultingstates="a b c d"),
            ),
        ),
        (
            ".net",
            """node x { subtype = interval; state_values = (0 0 0.7 30 infinity); }
            node y { states = ("a" "b" "c" "d"); } potential (x) { data = (.1 .2 .3 .4); }
            potential (y | x) { data = ((1 0 0 0) (0 1 0 0) (0 0 1 0) (0 0 0 1)); }""",
        ),
    ],
    ids=["xdsl", "net"],
)
def test_intervals_take_raw_numbers_and_hold_their_lower_bounds(read, tmp_path, ending, text):
    read(ending, text).save(tmp_path / "m.model")
    network = load(tmp_path / "m.model")
    assert network.states("x") == ("0", "(0, 0.7)", "[0.7, 30)", "[30, inf)")
    values = [0, 1e-9, 0.6999, 0.7, np.float32(0.7), 29.9999, 30, 1e9, "[0.7, 30)"]
    assert "".join(network.query("y", {"x": x}).idxmax() for x in values) == "abbcccddc"
    with pytest.warns(DataWarning, match="'x' holds 1 value.*intervals, which run from 0 to inf"):
        assert network.query("y", {"x": -0.5}).idxmax() == "a"


@pytest.mark.parametrize(
    ("ending", "old", "new", "message"),
    [
        (".bif", "default 1, 0;", "", "'flood' is missing 2 of its 6 rows.*'été'.*'light'"),
        (".bif", "table 0.25, 0.75;", "", "no table for 'season'"),
        (".bif", "table 0.25", "tabel 0.25", "Line 13: expected a row of 'season'.*'tabel"),
        (".bif", "(été, heavy)", "(winter, heavy)", r"gives \(winter, heavy\) a second time"),
        (".bif", "(été, heavy)", "(spring, heavy)", "'season' has no state 'spring'"),
        (".bif", "(été, heavy)", "(été)", "each of its 2 parents"),
        (".bif", "0.6, 0.4;", "0,6, 0,4;", "'flood' has 4 numbers where it needs 2"),
        (".bif", "discrete[3]", "discrete[4]", "'rain' should have 4 states"),
        (".bif", "discrete[3] {light,steady,heavy}", "continuous", "'rain'.*'continuous'"),
        (".bif", "no, yes", "no, no", "more than one state named 'no'"),
        (".net", "discrete node", "decision", "influence diagram: 'rain' is a decision"),
        (".net", "discrete node", "continuous node", "'rain'.*'continuous'"),
        (".net", "data = (0.25 0.75);", "", "no table for 'season'"),
        (".net", "data = (0.25 0.75)", "model_data = (Binomial(1, 0.5))", "'season' has expr"),
        (".net", "(0.25 0.75)", "(0 0)", "row of 'season' is 0.0, 0.0"),
        (".net", "( 0.7 0.3 )", "( 1.1 -0.1 )", "'flood' for.*'winter'.*'steady'.* 1.1, -0.1"),
        (".net", "( 0.7 0.3 )", "( nan 0.3 )", "cannot be scaled"),
        (".net", "(season |) { data = (", "(season | flood) { data = (1 1 ", "cycle through"),
        (".net", "(rain | season)", "(rain | moon)", "unknown parents: 'moon'"),
        (".net", "(rain | season)", "(season)", "'season' has more than one table"),
        (".net", "subtype = label", "subtype = interval; state_values = (3 2 1)", "rising bounds"),
        (".xmlbif", "<VARIABLE>", '<VARIABLE TYPE="utility">', "'flood' is a utility node"),
        (".xmlbif", "<TABLE>0.25 0.75</TABLE>", "", "no table for 'season'"),
        (".xmlbif", '"0.3"', '"0.2"', "version '0.2'"),
        (".xmlbif", "0.25 0.75", "0,25 0,75", "number of 'season' is unreadable.*0,25"),
        (".xmlbif", "<!ELEMENT BIF ( NETWORK )*>", '<!ENTITY a "b">', "entities"),
        (".xdsl", "</nodes>", '<decision id="dam"/></nodes>', "influence diagram: 'dam'"),
        (".xdsl", "</nodes>", '<equation id="flow"/></nodes>', "'flow'.*'equation'"),
        (".xdsl", "</nodes>", "</nodes><dynamic/>", "dynamic network"),
        (".xdsl", "</nodes>", "", "not well-formed XML.*line"),
        (".xdsl", "season rain", "rain rain", "lists a parent twice"),
        (".xdsl", "smile", "svg", "neither XMLBIF nor XDSL"),
    ],
)
def test_what_cannot_be_read_faithfully_is_refused_by_name(read, ending, old, new, message):
    assert old in RIVER[ending]
    with pytest.raises(ValueError, match=f"Cannot read .*network{ending}.*{message}"):
        read(ending, RIVER[ending].replace(old, new))


def test_other_sources_are_refused(read):
    with pytest.raises(ValueError, match=r"ending is not one of \.bif.*\.xdsl"):
        read(".dne", "bnet x {}")
    with pytest.raises(ValueError, match="empty"):
        read(".net", "")
    with pytest.raises(FileNotFoundError):
        read_network("absent.net")
    with pytest.raises(TypeError, match="path or a pgmpy model, not a dict"):
        read_network({})


def test_the_file_and_its_tables_have_limits(read, monkeypatch):
    names = [f"v{number}" for number in range(40)]
    text = "".join(f"variable {name} {{ type discrete[2] {{ a, b }}; }}" for name in names)
    with pytest.raises(ValueError, match=r"1,099,511,627,776 cells of 'v0'.*16,777,216"):
        read(".bif", f"{text} probability ( {' '.join(names)} ) {{ default 0.5 0.5; }}")
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 2**20)
    full = RIVER[".bif"].encode().ljust(2**20).decode()
    assert read(".bif", full).nodes
    with pytest.raises(ValueError, match="1,048,577 bytes, and the limit is 1,048,576"):
        read(".bif", full + " ")


def test_a_limit_on_the_tables_gives_the_figure_that_passes_it(read, monkeypatch):
    names = [f"v{number}" for number in range(50)]
    text = "".join(f"variable {name} {{ type discrete[1] {{ a }}; }}" for name in names)
    with pytest.raises(ValueError, match="49 parents, and the limit is 48"):
        read(".bif", f"{text} probability ( {' '.join(names)} ) {{ default 1; }}")
    text += "".join(f"probability ( {name} ) {{ table 1; }}" for name in names)
    monkeypatch.setattr(draft, "MAX_TABLE_CELLS", 50)
    assert len(read(".bif", text).nodes) == 50
    monkeypatch.setattr(draft, "MAX_TABLE_CELLS", 49)
    with pytest.raises(ValueError, match="have 50 in all, and the limit is 49"):
        read(".bif", text)


@pytest.mark.filterwarnings("ignore::bnlearn_clr.DataWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("ending", ENDINGS)
def test_damaged_files_give_a_sound_network_or_a_clear_error(read, ending):
    rare = element("c", "pq", "noisymax", parents="a", strengths="0 1", parameters=".5 .5 0 1 0 1")
    rare += element(
        "d", "pq", "deterministic", parents="a", resultingstates="p q", intervals="0 1 2"
    )
    text = RIVER[ending].replace("</nodes>", f"{CAUSES}{rare}</nodes>")
    text = text.replace("subtype = label", "subtype = interval; state_values = (0 1 2)")
    rng, pieces, n_read = random.Random(0), re.findall(r"[\w.]+|\s+|.", text), 0
    odd = ["", "", "-1", "nan", "inf", "1e308", "9" * 30, "\0", '"', "%", "/*", "\\", "&", "²"]
    for _ in range(400):
        damaged = pieces.copy()
        for _ in range(rng.randint(1, 2)):
            damaged[rng.randrange(len(pieces))] = rng.choice(rng.choice([pieces, odd]))
        try:
            kept = damaged[: rng.randrange(12 * len(pieces))]
            network = read(ending, "".join(kept), encoding="utf-8")
        except ValueError as error:
            # Our own messages are sentences. Those of Python and NumPy are not.
            assert re.fullmatch(r"Cannot read \S+ [A-Z].*\.", str(error), re.DOTALL)
            continue
        n_read += 1
        for node in network._net.nodes:
            assert node.cpd.table().min() >= 0 and np.allclose(node.cpd.table().sum(axis=-1), 1)
    assert 20 < n_read < 380
