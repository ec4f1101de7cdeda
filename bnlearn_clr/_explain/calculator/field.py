"""One column, as the form shows it and as its scripts read it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bnlearn_clr._data.special import FLAGS
from bnlearn_clr._data.variable import Variable, unused_name
from bnlearn_clr._explain.calculator import packing


@dataclass(frozen=True)
class Field:
    node: int
    variable: Variable
    label: str

    @property
    def choices(self) -> list[tuple[str, int]] | None:
        """The values to choose from, with their codes, or None for a number that is typed."""
        variable = self.variable
        is_flag = variable.snaps and variable.states[: variable.n_levels] in FLAGS
        if variable.coding.cuts is not None and not is_flag:
            return None
        codes = range(variable.size - variable.has_blank)
        choices = [(str(value), code) for code in codes for value in variable.values_of(code)]
        blank = unused_name("not recorded", dict(choices)), variable.blank_code
        return [*choices, blank] if variable.has_blank else choices

    @property
    def keypad(self) -> str:
        """A phone's decimal keypad has no minus sign and no letters."""
        low, _ = self.variable.training_range or (-1, 0)
        codes = [low, *self.variable.special_values]
        return (
            "decimal" if all(not isinstance(code, str) and code >= 0 for code in codes) else "text"
        )

    @property
    def shown_range(self) -> list[float]:
        """The ends of the training range, rounded to be read."""
        return [
            float(round(end) if abs(end) >= 1e6 else f"{end:.6g}")
            for end in self.variable.training_range or ()
        ]

    def record(self) -> dict[str, Any]:
        variable, coding = self.variable, self.variable.coding
        record = {"node": self.node, "label": self.label, "blank": coding.blank}
        record["results"] = variable.size - variable.has_blank
        if self.choices is not None:
            return record
        ends = [*self.shown_range, *(variable.training_range or ())]  # a shown end may be typed
        return record | {
            "levels": variable.n_levels,
            "range": (min(ends), max(ends)) if ends else None,
            "words": list(coding.folded.items()),
            "spots": packing.exactly(np.array(coding.spots, float)),
            "nines": coding.nines,
            "cuts": packing.exactly(np.array(coding.cuts, float)),
        }
