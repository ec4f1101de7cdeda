"""`bnlearn-clr update`"""

import sys
import warnings
from argparse import Namespace

from bnlearn_clr._cli.inputs import check_confidence, header, matched, open_model, reading_for
from bnlearn_clr._cli.outputs import expert_lines
from bnlearn_clr._core.messages import ExpertWarning
from bnlearn_clr._network.network import Network
from bnlearn_clr._runs.reading import read_dataset
from bnlearn_clr._runs.schema import DatasetSpec


def main(options: Namespace) -> None:
    network = open_model(options.model)
    if not isinstance(network, Network):
        raise ValueError(f"{options.model} is a classifier. Fit it again, on all the rows.")
    check_confidence(network, options.model, options.data, options.out)
    reading = reading_for(network, matched(network.nodes, header(options)), options)
    spec = DatasetSpec(path=str(options.data), weight=options.weight, **reading)
    dataset = read_dataset(spec, options.data)
    with warnings.catch_warnings(action="ignore", category=ExpertWarning):  # printed in full below
        updated = network.update(dataset.features(), dataset.given_weights(slice(None)))
    updated.save(options.out)
    print(f"Saved {options.out}, with {dataset.n_train:,} more rows.", file=sys.stderr)
    for line in expert_lines(updated):
        print(line)
