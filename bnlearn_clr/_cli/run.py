"""`bnlearn-clr run`"""

import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from bnlearn_clr._cli.outputs import arc_lines, event_line
from bnlearn_clr._cli.wording import say
from bnlearn_clr._core.wording import exact_percent
from bnlearn_clr._runs.config import load_config
from bnlearn_clr._runs.paths import check_files

if TYPE_CHECKING:
    from bnlearn_clr._runs.results import Final, Results

_SOME_FITS_FAILED = 3
_MOST_MESSAGES = 10
_MOST_NETWORKS = 4
_MOST_COLUMNS = 6


def main(options: Namespace) -> int:
    changes = (
        options.set if options.jobs is None else [*options.set, f"parallel.n_jobs={options.jobs}"]
    )
    config, source = load_config(options.config, changes, options.data)
    with source.explaining():
        check_files(config, source.path.parent)
    # Imported late, so that a typo in the config is reported at once.
    from bnlearn_clr._runs.run import plan_run, run

    if options.check:
        with source.explaining():
            datasets, jobs = plan_run(config, source.path.parent)
        print(f"{options.config} is valid. Data sets: {len(datasets):,}. Fits: {len(jobs):,}.")
        return 0
    results = run(config, source, options.out)
    _print_problems(results)
    _print_results(results)
    return _SOME_FITS_FAILED if len(results.failures) else 0


def _print_problems(results: "Results") -> None:
    for kind, table, file in (
        ("warning", results.tables["warnings"], "warnings.csv"),
        ("error", results.failures, "fits.csv"),
    ):
        # A fold's warnings are mostly those of the whole data again, so those come first.
        table = table.sort_values("fit", key=lambda fit: fit.str[0].str.isdigit(), kind="stable")
        distinct = table.drop_duplicates(["dataset", kind])
        for _, row in distinct.head(_MOST_MESSAGES).iterrows():
            where = f"{row['model']} on {row['dataset']}" if row["model"] else row["dataset"]
            say(kind, f"{where}: {row[kind]}")
        if (n_more := len(distinct) - _MOST_MESSAGES) > 0:
            say(kind, f"{n_more:,} more are in {results.folder / file}.")
    if n_failed := len(results.failures):
        print(f"{n_failed:,} of {len(results.tables['fits']):,} fits failed.", file=sys.stderr)


def _print_results(results: "Results") -> None:
    from bnlearn_clr._runs.advice import advice
    from bnlearn_clr._runs.text_tables import comparison_tables, replies, score_tables
    from bnlearn_clr._runs.verdict import censoring_notes, verdict

    for table in (*score_tables(results), *comparison_tables(results)):
        print(table, end="\n\n")
    for reply in replies(results):
        print(f"{reply.title}, with {exact_percent(reply.level)} credible intervals")
        print(f"{reply.question}{reply.answers}", end="\n\n")
    if len(results.finals) > _MOST_NETWORKS:
        print(f"Models: {results.folder / 'models'}")
    else:
        for final in results.finals:
            _print_model(final)
    if len(results.datasets) == 1 and len((dataset := results.datasets[0]).classes) == 2:
        print(event_line(dataset.spec.target, dataset.classes, dataset.horizon))
    for finding in censoring_notes(results):
        if finding.status == "note":
            print(finding.text)
    advised = advice(results, findings := verdict(results))
    print(advised.choice, advised.reason)
    for finding in findings:
        if finding.status == "check":
            print(f"Check the {finding.topic}: {finding.text}")
    print(f"Report: {results.folder / 'report.html'}")


def _print_model(final: "Final") -> None:
    model = final.outcome.fitted
    print(final.title)
    if final.model.listing_name == "effects" and final.listing is not None:
        ranked = sorted(zip(-model.feature_importances_, final.dataset.columns, strict=True))
        named = [f"{name} {-size:.0%}" for size, name in ranked[:_MOST_COLUMNS] if size < -1e-9]
        print("Strongest columns:", ", ".join(named) or "none")
    # The default's arcs mostly serve the joint distribution, and say little about the class.
    if getattr(model, "method_", None) != "smooth":
        print("Arcs", *arc_lines(model), sep="\n")
    for check in final.outcome.signs:
        if check["verdict"] != "holds":
            print(f"The sign on {check['on']} is {check['verdict']}.")
    for file in final.files:
        print(f"{'Calculator' if file.suffix == '.html' else 'Saved'}: {file}")
    print()
