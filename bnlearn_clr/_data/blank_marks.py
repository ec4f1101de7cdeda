"""The texts that stand in for a missing value, in lower case."""

STATE_WORDS = frozenset(["na", "none", "null", "missing", "-", "--", ".", "\N{EN DASH}"])
"""Blanks among numbers that may well be states anywhere else."""

SPREADSHEET_ERRORS = frozenset(["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"])
BLANK_MARKS = STATE_WORDS | SPREADSHEET_ERRORS | {"?", "n/a", "n.a.", "#n/a", "nan", "<na>", "\\n"}
