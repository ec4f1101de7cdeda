"""Numbers as people write them."""

import re
import unicodedata
from typing import NamedTuple

PLAIN = re.compile(
    r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf(?:inity)?))"
)
"""A number that pandas reads unaided."""

INTEGER = re.compile(r"[-+]?[0-9]{1,20}")

EXACT_IN_FLOAT = 2**53
_COMMA_DECIMAL = re.compile(r"-?[0-9]+,(?:[0-9]{1,2}|[0-9]{4,})")  # common, so it has a short cut
_DECORATED = re.compile(
    r"(?P<open>\()?(?P<sign>[-+]?)(?P<before>[$€£¥₹]?) ?(?P<inner>-?)"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?)(?P<exponent>[eE][-+]?[0-9]+)?"
    r" ?(?P<after>[$€£¥₹%]?)(?P<close>(?(open)\)|-?))"
)
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+{lakhs})"
        rf"(?:[{mark}](?P<fraction>[0-9]*))?"
    )
    for mark, group, lakhs in [(".", ",", r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"), (",", ".", "")]
}
_TYPOGRAPHY = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
    | {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width forms
)


class Numeral(NamedTuple):
    """`readings` maps each decimal mark under which the text is a number to its plain form.

    `closing` is the bracket or minus with which accountants end a negative number.
    """

    readings: dict[str, str]
    unit: str = ""
    closing: str = ""


def read_numeral(text: str) -> Numeral | None:
    """Read stripped text as a number under both decimal marks; None if it is not one."""
    if PLAIN.fullmatch(text):
        if "." not in text:
            return Numeral({".": text, ",": text})
        if text[-4:-3] != ".":  # so the point cannot be grouping thousands
            return Numeral({".": text})
    elif _COMMA_DECIMAL.fullmatch(text):
        return Numeral({",": text.replace(",", ".")})
    if not text.isascii():
        text = "".join(" " if unicodedata.category(c) == "Zs" else c for c in text)
        text = text.translate(_TYPOGRAPHY)
    parts = _DECORATED.fullmatch(text)
    if not parts or sum(bool(parts[sign]) for sign in ("sign", "inner", "close")) > 1:
        return None
    sign = "-" if parts["close"] else parts["sign"] + parts["inner"]
    exponent = parts["exponent"] or ""
    if parts["after"] == "%":
        if exponent:
            return None
        exponent = "e-2"
    readings = {
        mark: sign + digits + exponent
        for mark in _DIGITS
        if (digits := _plain_digits(parts["digits"], mark))
    }
    unit = parts["before"] + parts["after"]
    return Numeral(readings, unit, parts["close"]) if readings else None


def _plain_digits(digits: str, mark: str) -> str | None:
    parts = _DIGITS[mark].fullmatch(digits)
    if not parts or not (parts["whole"] or parts["fraction"]):
        return None
    whole = re.sub("[^0-9]", "", parts["whole"])
    return whole if parts["fraction"] is None else f"{whole}.{parts['fraction']}"
