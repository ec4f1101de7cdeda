"""An exported calculator, open in the browser."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_ANSWER = """rows => rows.map(row => {
  const inputs = [...document.querySelectorAll(".field [name]")];
  inputs.forEach((input, i) => { input.value = row[i]; });
  inputs[0].dispatchEvent(new Event("input", { bubbles: true }));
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

    def answers(self, rows):
        """Put each row in the fields, and read what the page then shows."""
        network = self.model.network_
        left_out = [name for name in network.nodes if network.states(name) == ("not chosen",)]
        rows = rows.drop(columns=left_out, errors="ignore")
        cells = rows.astype(object).where(rows.notna(), "").to_numpy().tolist()
        return self.page.evaluate(_ANSWER, [list(map(str, row)) for row in cells])

    def figures(self, answers):
        """The probabilities, lower ends and upper ends, each laid out like `predict_proba`."""
        order = pd.Index(self.model.class_order_).get_indexer(self.model.classes_)
        return np.moveaxis(np.array([answer["classes"] for answer in answers])[:, order], 2, 0)

    def field(self, name):
        return self.page.get_by_label(" ".join(name.split()), exact=True)

    @property
    def risk(self):
        return float(self.page.get_attribute("#risk", "value"))
