"""YAML as plain data: no tags, no repeated keys, bounded size, and no surprising types.

As in YAML 1.2, `no`, `on`, `12:30` and dates are text. So are `007` and every key.
"""

import re
from typing import Any

import yaml

from bnlearn_clr._core.limits import MAX_CONFIG_BYTES, MAX_CONFIG_DEPTH
from bnlearn_clr._core.messages import Argument
from bnlearn_clr._runs.problems import Place

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INFINITIES = {".inf": float("inf"), "-.inf": float("-inf")}
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,29})")
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,29})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_BARE = re.compile(r"[A-Za-z_./][\w./-]*( -> [A-Za-z_][\w.-]*)?", re.ASCII)
_MERGE = "<<"
_TOO_DEEP = (
    f"The config is nested more than {MAX_CONFIG_DEPTH} deep: this is level {MAX_CONFIG_DEPTH + 1}."
)


class YamlError(ValueError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def parse_yaml(text: str) -> tuple[Any, dict[Place, int]]:
    """Return the data, and the line on which each place begins."""
    builder = _Builder()
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        return None if root is None else builder.value(root, ()), builder.lines
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position)
        raise YamlError(line + 1, "This line holds a control character.") from None
    except YamlError:
        raise
    except (OverflowError, ValueError) as error:  # such as "\UFFFFFFFF"
        raise YamlError(loader.line + 1, f"This is not valid YAML: {error}.") from None


def _explained(error: Any, text: str) -> YamlError:
    mark = error.problem_mark
    if re.search(r":\s+-\s*($|[#,}])", "".join(text.splitlines()[mark.line :][:1])):
        message = 'To YAML, a bare - starts a list. Put the sign in quotes: "-".'
    elif text.startswith("\t", mark.index):
        message = "YAML does not allow tabs here. Indent with spaces."
    else:
        problem = ", ".join(filter(None, [error.context, error.problem]))
        message = (
            f"This is not valid YAML: {problem}. Check the indentation, and put quotes around "
            "names that hold symbols."
        )
    return YamlError(mark.line + 1, message)


class _Loader(yaml.BaseLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if len(self.marks) > MAX_CONFIG_DEPTH:  # it has a mark for each open list and mapping
            raise _refusal(self.peek_event(), _TOO_DEEP)
        if getattr(event := self.peek_event(), "tag", None) is not None:
            raise _refusal(event, "Tags, which start with !, are not allowed. Quote such text.")
        return super().compose_node(parent, index)


class _Builder:
    """Data from nodes. Each alias is built afresh, so the limits see what it expands to.

    PyYAML's types would change what a config means: it reads the state 007 as 7, 2024-01-31 as a
    date, and the key 2020 as a number.
    """

    def __init__(self) -> None:
        self.lines: dict[Place, int] = {}
        self._size = 0

    def value(self, node: Any, place: Place) -> Any:
        if len(place) > MAX_CONFIG_DEPTH:
            raise _refusal(node, _TOO_DEEP)
        self._size += 3 + len(node.value)
        if self._size > 2 * MAX_CONFIG_BYTES:
            raise _refusal(
                node,
                f"The config is too large, once its aliases are written out: it reaches "
                f"{self._size:,} characters here, and the limit is {2 * MAX_CONFIG_BYTES:,}.",
            )
        self.lines.setdefault(place, _line(node))
        if isinstance(node, yaml.ScalarNode):
            return _text(node) if node.style else plain_value(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*place, k)) for k, item in enumerate(node.value)]
        mapping: dict[str, Any] = {}
        for name, item in node.value:
            self._size += len(name.value)
            if (key := _text(name)) in mapping:
                first = self.lines[*place, key]
                raise _refusal(name, f"The key {key!r} is repeated from line {first}.")
            self.lines[*place, key] = _line(name)
            mapping[key] = self.value(item, (*place, key))
            if key == _MERGE and not isinstance(mapping[key], dict):
                raise _refusal(name, "<< takes one mapping, as in <<: *name.")
        return mapping.pop(_MERGE, {}) | mapping


def _line(node: Any) -> int:
    return node.start_mark.line + 1


def _refusal(node: Any, message: str) -> YamlError:
    return YamlError(_line(node), message)


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _refusal(node, "A key must be text. Write an arc as parent -> child.")
    try:  # JSON, which is YAML too, writes some characters as a pair of escapes
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise _refusal(node, "An escape in this text is not a character.") from None


def plain_value(text: str) -> Any:
    """The value that text without quotes stands for."""
    if text.lower() in ("true", "false") or text in _WORDS:
        return _WORDS[text.lower()]
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if _NUMBER.fullmatch(text) else _INFINITIES.get(text, text)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_bare = _BARE.fullmatch(text) and plain_value(text) == text
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_bare else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(data: Any, flow: bool | None = None) -> str:
    """Write data that `parse_yaml` reads back the same."""
    return yaml.dump(
        data, None, _Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=1e9
    )


def inline(value: Any) -> str:
    """Write a value on one line."""
    return dump([value], flow=True).strip()[1:-1]


def as_key(argument: Argument) -> str:
    """An argument as a config gives it."""
    return argument.name if argument.value is ... else f"{argument.name}: {inline(argument.value)}"
