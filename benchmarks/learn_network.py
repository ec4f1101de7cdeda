"""`learn_network` beside pgmpy's hill climber for score, and pyAgrum's for time.

    python -m benchmarks.learn_network [--seeds 3] [--without-pgmpy]

Each seed draws 10,000 rows from ALARM and from insurance. pgmpy scores every graph, and a score is
given in nats above the true graph's. Times are CPU seconds on one thread, the best of five runs in
turn, from a frame of categories. Ours include the tables, and pyAgrum's do not. Its search is also
timed alone, with the rows loaded. pgmpy's graphs change with PYTHONHASHSEED.
"""

import argparse
import warnings
from collections.abc import Iterable
from typing import Any

import pandas as pd
import pyagrum
from pgmpy.causal_discovery import HillClimbSearch
from pgmpy.structure_score import BIC, BDeu
from pgmpy.utils import get_example_model

from benchmarks.timing import cpu_seconds
from bnlearn_clr import learn_network, read_network

ORACLES = {"mdl": BIC, "bdeu": BDeu}


def pyagrum_learner(rows: pd.DataFrame, criterion: str) -> Any:
    learner = pyagrum.BNLearner(rows)
    learner.setNumberOfThreads(1)
    learner.useGreedyHillClimbing()
    learner.useNoPrior()
    (learner.useScoreBIC if criterion == "mdl" else learner.useScoreBDeu)()
    return learner


def times(rows: pd.DataFrame, criterion: str) -> pd.Series:
    def run() -> dict[str, float]:
        loaded = pyagrum_learner(rows, criterion)
        return {
            "our time": cpu_seconds(lambda: learn_network(rows, criterion=criterion)),
            "pyAgrum's": cpu_seconds(lambda: pyagrum_learner(rows, criterion).learnDAG()),
            "its search": cpu_seconds(loaded.learnDAG),
        }

    return pd.DataFrame([run() for _ in range(5)]).min()


def scores(rows: pd.DataFrame, criterion: str, true_arcs: Iterable, with_pgmpy: bool) -> pd.Series:
    texts = rows.astype(object)
    oracle = ORACLES[criterion](texts)
    graphs = {"ours": learn_network(rows, criterion=criterion).arcs}
    if with_pgmpy:
        climber = HillClimbSearch(scoring_method=oracle, return_type="dag", show_progress=False)
        graphs["pgmpy"] = climber.fit(texts).causal_graph_.edges()

    def score(arcs: Iterable) -> float:
        return sum(oracle.local_score(v, tuple(u for u, to in arcs if to == v)) for v in rows)

    return pd.Series({tool: score(arcs) for tool, arcs in graphs.items()}) - score(true_arcs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--without-pgmpy", action="store_true", help="it takes 10 s a search")
    options, found = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    for name in ("alarm", "insurance"):
        truth = read_network(get_example_model(name))
        for seed in range(options.seeds):
            rows = truth.sample(10_000, random_state=seed)
            rows = rows.apply(lambda column: column.cat.remove_unused_categories())
            for criterion in ORACLES:
                reached = scores(rows, criterion, truth.arcs, not options.without_pgmpy)
                found[name, criterion, seed] = pd.concat([reached.round(), times(rows, criterion)])
    table = pd.DataFrame(found).T.sort_index()
    table["ratio"] = table["our time"] / table["pyAgrum's"]
    table["to its search"] = table["our time"] / table["its search"]
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
