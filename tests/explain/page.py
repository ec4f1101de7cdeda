"""An exported calculator, open in the browser."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_ANSWER = """([rows, recordBlanks]) => rows.map(row => {
  const inputs = [...document.querySelectorAll(".field [name]")];
  inputs.forEach((input, i) => {
    const tick = input.parentElement.querySelector("[type=checkbox]");
    const blank = [...(input.options ?? [])].find(option => option.value === "not recorded");
    input.value = row[i] || (recordBlanks && blank?.value) || "";
    if (tick) tick.checked = recordBlanks && !row[i];
  });
  document.querySelector("#inputs").dispatchEvent(new Event("input"));
  for (const input of inputs) input.parentElement.querySelector("button")?.click();
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const value = (data) => Number(data.value);
  return {
    risk: value(document.querySelector("#risk")),
    classes: all(document, "#classes tr").map(line => all(line, "data").map(value)),
    reasons: all(document, "#reasons tr").map(line =>
      [line.querySelector("b").textContent, value(line.querySelector("data"))]),
    next: all(document, "#next data").map(data => [data.textContent, value(data)]),
    context: document.querySelector("#context").textContent,
  };
})"""


@dataclass
class Calculator:
    model: Any
    page: Any

    def answers(self, rows, blank=True):
        """Enter each row, confirm it, and read what is shown. `blank` marks gaps not recorded."""
        network = self.model.network_
        left_out = [name for name in network.nodes if network.states(name) == ("not chosen",)]
        rows = rows.drop(columns=left_out, errors="ignore")
        cells = rows.astype(object).where(rows.notna(), "").to_numpy().tolist()
        return self.page.evaluate(_ANSWER, [[list(map(str, row)) for row in cells], blank])

    def figures(self, answers):
        """The probabilities, lower ends and upper ends, each laid out like `predict_proba`."""
        order = pd.Index(self.model.class_order_).get_indexer(self.model.classes_)
        return np.moveaxis(np.array([answer["classes"] for answer in answers])[:, order], 2, 0)

    def field(self, name):
        return self.page.get_by_label(" ".join(name.split()), exact=True)

    def note(self, name):
        return self.field(name).evaluate_all(
            "([it]) => document.getElementById(`${it.id}-note`).innerText"
        )

    def enter(self, name, text):
        """Type in a field, and return what the page says beneath it."""
        self.field(name).fill(text)
        return self.note(name)

    def confirm(self, number):
        self.page.get_by_role("button", name=f"Confirm {number}", exact=True).click()

    @property
    def has_result(self):
        return self.page.inner_text("#risk") != "No result"

    @property
    def risk(self):
        return float(self.page.get_attribute("#risk", "value"))
