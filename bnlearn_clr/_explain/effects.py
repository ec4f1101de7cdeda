"""A model's terms as people read them: an intercept, main effects and interactions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._data.variable import Variable, unused_name
from bnlearn_clr._explain.purify import Purifier
from bnlearn_clr._terms.model import TermModel, TermTables, add


@dataclass(frozen=True)
class Effect:
    """A purified term. `rows` has an axis for each node, and `table` one more, the logits.

    `total_size` adds up the size of the training rows' entries.
    """

    name: str
    nodes: Nodes
    variables: tuple[Variable, ...]
    table: np.ndarray
    rows: np.ndarray
    total_size: float

    def at(self, codes: np.ndarray) -> np.ndarray:
        """Map codes (nodes, rows) to (rows, logits). A row with a blank here gets 0, the mean."""
        cells = codes[list(self.nodes)]
        return self.table[tuple(cells)] * (cells.min(axis=0, initial=0) >= 0)[:, None] + 0.0


@dataclass(frozen=True)
class Effects:
    """They add up to the model's logits. The work waits until someone asks.

    There is a main effect for each of the input `columns`, in their order.
    """

    model: TermModel
    columns: tuple[str, ...]

    @cached_property
    def all(self) -> tuple[Effect, ...]:
        """The intercept, the main effects, and the interactions, strongest first."""
        model, purifier, taken = self.model, Purifier(self.model), set(self.columns)
        pure, names = purifier(model.tables()), [variable.name for variable in model.variables]
        for nodes in sorted(model.centres):
            add(
                pure, nodes, np.zeros((*purifier.count(nodes).shape, 1)) - model.centres[nodes].mean
            )
            add(pure, (), model.centres[nodes].mean)

        def effect(name: str, nodes: Nodes) -> Effect:
            rows = purifier.count(nodes)
            table = pure.get(nodes, np.zeros((*rows.shape, model.link.n_logits)))
            table.flags.writeable = rows.flags.writeable = False
            centre, variables = model.centres.get(nodes), tuple(model.variables[v] for v in nodes)
            size = centre.total_size if centre else np.vdot(rows, np.abs(table).mean(axis=-1))
            return Effect(name, nodes, variables, table, rows, float(size))

        interactions = [
            effect(claim(" * ".join(names[v] for v in nodes), taken), nodes)
            for nodes in sorted(pure)
            if len(nodes) > 1
        ]
        numbers = {name: v for v, name in enumerate(names)}
        return (
            effect(claim("intercept", taken), ()),
            *(effect(name, (numbers[name],)) for name in self.columns),
            *sorted(interactions, key=lambda interaction: -interaction.total_size),
        )

    @property
    def intercept(self) -> Effect:
        return self.all[0]

    @property
    def mains(self) -> tuple[Effect, ...]:
        return self.all[1 : 1 + len(self.columns)]

    @property
    def interactions(self) -> tuple[Effect, ...]:
        return self.all[1 + len(self.columns) :]

    @property
    def active(self) -> list[Effect]:
        """The main effects and interactions that are not 0 everywhere."""
        return [effect for effect in self.all[1:] if effect.table.any()]

    @cached_property
    def standard_errors(self) -> TermTables | None:
        """For each cell of each effect, the root mean square of the draws' departures from it."""
        if self.model.uncertainty is None:
            return None
        squares = {effect.nodes: np.zeros(effect.table.shape) for effect in self.all}
        purifier, n_draws = Purifier(self.model), 0
        for batch in self.model.uncertainty.departures(self.model):
            size = next(iter(batch.values())).shape[-2]
            pure = purifier({nodes: t.reshape(*t.shape[:-2], -1) for nodes, t in batch.items()})
            for nodes in squares.keys() & pure.keys():
                draws = pure[nodes].reshape(*pure[nodes].shape[:-1], size, -1)
                squares[nodes] += (draws**2).sum(axis=-2)
            n_draws += size
        return {nodes: np.sqrt(total / n_draws) for nodes, total in squares.items()}

    def strength(self, effect: Effect) -> float:
        """The mean size of an effect's entry, over the training rows and the logits."""
        return effect.total_size / (float(self.intercept.rows) or 1.0)

    def importances(self) -> np.ndarray:
        """Each column's share of the effects' strengths. An interaction's is split equally."""
        sizes = np.zeros(len(self.model.variables))
        for effect in self.active:
            sizes[list(effect.nodes)] += self.strength(effect) / len(effect.nodes)
        return sizes[[effect.nodes[0] for effect in self.mains]] / (sizes.sum() or 1.0)


def claim(name: str, taken: set[str]) -> str:
    """Return the name, in as many brackets as make it new, and add it to those taken."""
    taken.add(name := unused_name(name, taken))
    return name
