"""An inexact expert, signs and a few rows: how near the true tables the factory comes.

    python -m benchmarks.expert [--seeds N] [--no-intervals] [TRUTH ...]

A truth is `additive`, or `gates`, where each node follows its lowest or its highest parent. The
Dirichlet prior gets the best of five weights, with hindsight. Divergences are in nats.
"""

import argparse
import itertools
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, rel_entr

from bnlearn_clr import CPDFactory

TRUTHS = ("additive", "gates")
NOISES = (0.2, 0.7, 1.5)
SIZES = (25, 200)
DIRICHLET_ROWS = (1, 3, 10, 30, 100)  # for each parent configuration

Tables = dict[str, np.ndarray]


@dataclass(frozen=True)
class Problem:
    """Twelve nodes of three levels, each with up to three parents. Every arc is "+"."""

    parents: dict[str, list[str]]
    truth: Tables
    expert: Tables
    rows: pd.DataFrame

    @classmethod
    def generate(cls, kind: str, noise: float, n_rows: int, seed: int) -> "Problem":
        """The expert's logits are off by `noise` for the whole table, and again in each row."""
        rng, row_rng = np.random.default_rng(seed).spawn(2)
        parents, truth, expert = {}, {}, {}
        for number in range(12):
            name = f"v{number:02}"
            parents[name] = [f"v{other:02}" for other in sorted(rng.permutation(number)[:3])]
            levels = np.indices((3,) * len(parents[name]))
            effects = [np.r_[0, rng.gamma(2, 0.45, 2).cumsum()] for _ in levels]
            if kind == "gates" and number:
                gate = levels.min(axis=0) if number % 2 else levels.max(axis=0)
                signal = 2.5 * (gate - gate.mean())
            else:
                signal = sum(
                    effect[at] - effect.mean() for effect, at in zip(effects, levels, strict=True)
                )
            logits = signal + rng.normal(0, 0.6)
            error = rng.normal(0, noise) + rng.normal(0, noise, np.shape(logits))
            truth[name], expert[name] = _ordinal(logits), _ordinal(logits + error)
        return cls(parents, truth, expert, _sample(parents, truth, n_rows, row_rng))

    @property
    def arcs(self) -> list[tuple[str, str]]:
        return [(parent, name) for name, above in self.parents.items() for parent in above]

    def elicited(self) -> dict[str, pd.DataFrame]:
        return {
            name: pd.DataFrame(
                self.expert[name].reshape(-1, 3),
                pd.MultiIndex.from_product([range(3)] * len(above), names=above) if above else None,
            )
            for name, above in self.parents.items()
        }

    def divergence(self, tables: Tables) -> float:
        rows, total = _sample(self.parents, self.truth, 20_000, np.random.default_rng(0)), 0.0
        for name, above in self.parents.items():
            true = self.truth[name]
            by_configuration = rel_entr(true, tables[name].reshape(true.shape)).sum(axis=-1)
            total += by_configuration[tuple(rows[parent] for parent in above)].mean()
        return total


def _ordinal(logits: np.ndarray) -> np.ndarray:
    return -np.diff(expit(np.add.outer(logits, [0.9, -0.9])), prepend=1, append=0)


def _sample(
    parents: dict[str, list[str]], tables: Tables, n_rows: int, rng: np.random.Generator
) -> pd.DataFrame:
    rows: dict[str, np.ndarray] = {}
    for name, above in parents.items():
        below = tables[name][tuple(rows[parent] for parent in above)].cumsum(axis=-1)[..., :2]
        rows[name] = (rng.random((n_rows, 1)) > below).sum(axis=1)
    return pd.DataFrame(rows)


def measure(problem: Problem, intervals: bool) -> list[float]:
    """Our divergence, the expert's, our 90% intervals' coverage, and then each Dirichlet's."""
    factory = CPDFactory(monotone=dict.fromkeys(problem.arcs, "+"), expert=problem.elicited())
    network = factory.fit_network(problem.arcs, problem.rows)
    covered = [] if intervals else [np.nan]
    for name in network.nodes if intervals else ():
        lower, upper = (end.to_numpy().ravel() for end in network.table_interval(name))
        true = problem.truth[name].ravel()
        covered += list((lower <= true) & (true <= upper))

    def dirichlet(name: str, weight: float) -> np.ndarray:
        rows = network.row_counts(name).to_numpy() + weight * problem.expert[name].reshape(-1, 3)
        return rows / rows.sum(axis=1, keepdims=True)

    ours = {name: network.table(name).to_numpy() for name in network.nodes}
    others = ({name: dirichlet(name, weight) for name in ours} for weight in DIRICHLET_ROWS)
    first = [problem.divergence(ours), problem.divergence(problem.expert), np.mean(covered)]
    return [*first, *map(problem.divergence, others)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("truths", nargs="*", default=TRUTHS, metavar="TRUTH")
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--intervals", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| truth | noise | rows | expert alone | Dirichlet | ours | of Dirichlet's | coverage |")
    for case in itertools.product(options.truths, NOISES, SIZES):
        problems = (Problem.generate(*case, seed) for seed in range(options.seeds))
        found = np.mean([measure(problem, options.intervals) for problem in problems], axis=0)
        (ours, expert, coverage), best = found[:3], found[3:].min()
        figures = f"{expert:.3f} | {best:.3f} | {ours:.3f} | {ours / best:.2f} | {coverage:.3f}"
        print("|", " | ".join(map(str, case)), "|", figures, "|", flush=True)


if __name__ == "__main__":
    main()
