"""YAML is read as plain, bounded data."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnlearn_clr._runs.strict_yaml import YamlError, dump, inline, parse_yaml


def test_only_numbers_booleans_and_null_are_not_text():
    text = "[no, yes, on, Off, None, NA, 007, 12:30, 2024-01-31, 1_000, =, '1', 0x1F]"
    assert parse_yaml(text)[0] == text[1:-1].replace("'", "").split(", ")
    assert parse_yaml("[1, -2.5, 1e-3, true, False, null, ~, .inf]")[0] == [
        *(1, -2.5, 0.001, True, False, None, None, float("inf"))
    ]
    assert parse_yaml("{2020: 1, true: 2}")[0] == {"2020": 1, "true": 2}


def test_bare_signs_work_or_are_explained():
    assert parse_yaml("{age: +, dose: -}")[0] == {"age": "+", "dose": "-"}
    assert parse_yaml("a -> b: +")[0] == {"a -> b": "+"}
    for text in ("x: 1\ndose: -\n", "x: 1\nm: {dose: - }", "x: 1\ndose: -  # falls"):
        with pytest.raises(YamlError, match="in quotes") as caught:
            parse_yaml(text)
        assert caught.value.line == 2


def test_aliases_and_merges_give_independent_copies():
    data, lines = parse_yaml("a: &a {x: &x [1], y: 2}\nb: {<<: *a, y: 3}\nc: *x")
    assert data == {"a": {"x": [1], "y": 2}, "b": {"x": [1], "y": 3}, "c": [1]}
    assert data["a"]["x"] is not data["b"]["x"]
    assert lines["b", "y"] == 2


_BOMB = f"a0: &a0 [{'x' * 99}]\n" + "".join(
    f"a{k + 1}: &a{k + 1} [{', '.join([f'*a{k}'] * 9)}]\n" for k in range(15)
)
_DEEP_BY_ALIAS = "a0: &a0 x\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}]\n" for k in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "'a' is repeated from line 1"),
        ("a: !!python/object/apply:print [hello]", "Tags"),
        ("a: &a [*a, *a]", "nested more than 20"),
        ("a: *a", "undefined alias"),
        ("a: &a 1\nb: &a 2", "duplicate anchor"),
        ("a: 1\n---\nb: 2", "a single document"),
        ("[a, b]: +", "parent -> child"),
        ("a:\n\tb: 1", "tabs"),
        ("a: \x01", "control character"),
        ('a: "\\ud800"', "not a character"),
        ('a: "\\UFFFFFFFF"', "not valid YAML"),
        pytest.param("[" * 100_000, "nested more than 20", id="deep"),
        pytest.param(_DEEP_BY_ALIAS, "nested more than 20", id="deep by alias"),
        pytest.param(_BOMB, "too large", id="bomb"),
        pytest.param(f"a: &a {'x' * 10_000}\nb: [{'*a,' * 1_000}]", "too large", id="long alias"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(YamlError, match=message):
        parse_yaml(text)


_TEXTS = st.text() | st.sampled_from(["no", "1e3", "null", "-", ".inf", "a -> b", "007", "True"])
_SCALARS = _TEXTS | st.integers(-(10**9), 10**9) | st.floats(allow_nan=False) | st.booleans()


@given(st.dictionaries(_TEXTS.filter(lambda key: key != "<<"), _SCALARS | st.lists(_SCALARS)))
@settings(derandomize=True, max_examples=100, deadline=None, database=None)
def test_what_is_written_reads_back(data):
    assert parse_yaml(dump(data))[0] == data
    assert parse_yaml(f"key: {inline(data)}")[0] == {"key": data}
