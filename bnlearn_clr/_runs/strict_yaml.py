"""YAML as plain data: no tags, no repeated keys, bounded size, and no surprising types.

As in YAML 1.2, `no`, `on`, `12:30` and dates are text. So are `007` and every key.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from bnlearn_clr._base.limits import MAX_CONFIG_BYTES, MAX_CONFIG_DEPTH
from bnlearn_clr._runs.problems import Place

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INFINITIES = {".inf": float("inf"), "-.inf": float("-inf")}
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,29})")
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,29})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_BARE = re.compile(r"[A-Za-z_./][\w./-]*( -> [A-Za-z_][\w.-]*)?", re.ASCII)
_MERGE = "<<"


class YamlError(ValueError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def parse(text: str) -> tuple[Any, dict[Place, int]]:
    """Return the data, and the line on which each place begins."""
    try:
        builder = _Builder(yaml.parse(text, yaml.BaseLoader))
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        raise YamlError(line + 1, _explain(error, "".join(text.splitlines()[line:][:1]))) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position)
        raise YamlError(line + 1, "This line holds a control character.") from None
    except (OverflowError, ValueError) as error:
        if isinstance(error, YamlError):
            raise
        raise YamlError(1, f"This is not valid YAML: {error}.") from None  # such as "\UFFFFFFFF"


def _explain(error: yaml.MarkedYAMLError, line: str) -> str:
    if re.search(r":\s+-\s*($|[#,}])", line):
        return 'To YAML, a bare - starts a list. Put the sign in quotes: "-".'
    if "'\\t'" in str(error.problem):
        return "YAML does not allow tabs here. Indent with spaces."
    return (
        f"This is not valid YAML: {error.problem}. Check the indentation, and put quotes around "
        "names that hold symbols."
    )


class _Builder:
    """An alias replays its anchor's events, so that the limits see what it expands to."""

    def __init__(self, events: Iterator[Any]) -> None:
        self.lines: dict[Place, int] = {}
        self._source = events
        self._seen: list[Any] = []
        self._replay: list[Any] = []
        self._anchors: dict[str, slice] = {}
        self._size = 0

    def document(self) -> Any:
        next(self._source)
        if isinstance(next(self._source), yaml.StreamEndEvent):
            return None
        data = self._value(self._next(), ())
        next(self._source)
        if not isinstance(event := next(self._source), yaml.StreamEndEvent):
            raise _refusal(event, "A config is one document, but a second starts here.")
        return data

    def _next(self) -> Any:
        event = self._replay.pop() if self._replay else next(self._source)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                message = f"*{event.anchor} refers to no finished anchor. If it is text, quote it."
                raise _refusal(event, message)
            self._replay = self._seen[self._anchors[str(event.anchor)]][::-1]
            event = self._replay.pop()
        self._size += 4 + len(getattr(event, "value", ""))
        if self._size > 2 * MAX_CONFIG_BYTES:
            raise _refusal(event, "The config is too large, once its aliases are written out.")
        if getattr(event, "tag", None) is not None:
            raise _refusal(event, "Tags, which start with !, are not allowed. Quote such text.")
        self._seen.append(event)
        return event

    def _value(self, event: Any, place: Place) -> Any:
        if len(place) > MAX_CONFIG_DEPTH:
            raise _refusal(event, f"The config is nested more than {MAX_CONFIG_DEPTH} deep.")
        self.lines.setdefault(place, event.start_mark.line + 1)
        start, anchor, event.anchor = len(self._seen) - 1, event.anchor, None
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = _text(event) if event.style else typed(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := self._next(), yaml.SequenceEndEvent):
                value.append(self._value(item, (*place, len(value))))
        else:
            value = self._mapping(place)
        if anchor is not None:
            self._anchors[anchor] = slice(start, len(self._seen))
        return value

    def _mapping(self, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise _refusal(event, "A key must be text. Write an arc as parent -> child.")
            if (key := _text(event)) in own:
                first = self.lines[*place, key]
                raise _refusal(event, f"The key {key!r} is repeated from line {first}.")
            self.lines[*place, key] = _line(event)
            own[key] = self._value(self._next(), (*place, key))
            if key == _MERGE and not isinstance(own[key], dict):
                raise _refusal(event, "<< takes one mapping, as in <<: *name.")
        return own.pop(_MERGE, {}) | own


def _line(event: Any) -> int:
    return event.start_mark.line + 1


def _refusal(event: Any, message: str) -> YamlError:
    return YamlError(_line(event), message)


def _text(event: Any) -> str:
    try:  # JSON, which is YAML too, writes some characters as a pair of escapes
        return event.value.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise _refusal(event, "An escape in this text is not a character.") from None


def typed(text: str) -> Any:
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
        is_bare = _BARE.fullmatch(text) and typed(text) == text
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_bare else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(data: Any, flow: bool | None = None) -> str:
    """Write data that `parse` reads back the same."""
    return yaml.dump(
        data, None, _Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=1e9
    )


def inline(value: Any) -> str:
    """Write a value on one line."""
    return dump([value], flow=True).strip()[1:-1]
