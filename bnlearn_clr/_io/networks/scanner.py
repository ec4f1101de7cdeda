"""A cursor over the text of a BIF or NET file.

The parsers' patterns never backtrack: a character is repeated possessively, as in `\\s*+`, and a
group inside an atomic `(?>...)`. Before Python 3.11.5, a possessive group matches wrongly.
"""

import re

_SPACE = re.compile(r"\s*")


class Scanner:
    def __init__(self, text: str, string: str, comment: str) -> None:
        """Drop what matches `comment`, except inside a `string`. Line numbers are kept."""
        either = re.compile(rf"({string})|{comment}", re.DOTALL)
        self._text = either.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
        self._position = 0
        self.take(_SPACE)

    @property
    def done(self) -> bool:
        return self._position == len(self._text)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move past the pattern and the space after it, if it comes next."""
        if found := pattern.match(self._text, self._position):
            space = _SPACE.match(self._text, found.end())
            self._position = space.end() if space else found.end()
        return found

    def expect(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        line = self._text.count("\n", 0, self._position) + 1
        ahead = self._text[self._position : self._position + 40].partition("\n")[0]
        seen = "the file ends" if self.done else f"found {ahead!r}"
        raise ValueError(f"Line {line}: expected {what}, but {seen}.")
