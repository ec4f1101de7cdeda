"""The commands and their options."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any

from bnlearn_clr import __version__

_START = """\
To go from a table to a report:
  bnlearn-clr init data.csv --target outcome > study.yaml
  bnlearn-clr run study.yaml

To fit one model and use it:
  bnlearn-clr fit data.csv --target outcome --out model.bnc
  bnlearn-clr predict model.bnc new.csv > predictions.csv
  bnlearn-clr validate model.bnc later.csv --target outcome --out checked
  bnlearn-clr export model.bnc model.bif

To start from an expert's network, with no class:
  bnlearn-clr fit rows.csv --network --expert river.net --out river.bnc
  bnlearn-clr query river.bnc flood --evidence rain=heavy --interval
  bnlearn-clr update river.bnc more.csv --out newer.bnc
"""
_DATA = "a CSV, TSV, ARFF, Parquet or Excel file"
_PARTS = f"{_DATA}, or a folder of Parquet or CSV parts"
_MODEL = "a file that fit or run saved"
_ANY_MODEL = f"{_MODEL}, or a .bif, .xmlbif, .net or .xdsl file"
_FOLLOW_UP = "each row's time until its event or its last contact"
_NEW_FOLLOW_UP = f"for a model with a horizon, {_FOLLOW_UP} (default: as in the fit)"
_PRESETS = "bnc-2p, bnc-mdl, bnc-full, nb, tan, hgc, ml-mdl, ml-2p, nb-elr or tan-elr"
_READING = ("delimiter", "decimal", "encoding", "header_row", "sheet", "text_columns")


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="bnlearn-clr",
        description="Learn Bayesian network classifiers, whose probabilities can obey signs.",
        epilog=_START,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"bnlearn-clr {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, add_options, summary in (
        ("init", _init, "print a starting config for a data file"),
        ("run", _run, "evaluate the models of a config, and write a report"),
        ("fit", _fit, "fit one model to a data file or folder, and save it"),
        ("predict", _predict, "print a saved model's predictions as CSV"),
        ("validate", _validate, "judge a saved model on new rows, with or without outcomes"),
        ("recalibrate", _recalibrate, "fit a saved model's intercept and slope to new rows"),
        ("query", _query, "print the probabilities of any nodes, given findings, as CSV"),
        ("update", _update, "let a saved network learn from more rows"),
        ("export", _export, "write a saved model as SQL, an HTML calculator or a network file"),
    ):
        description = f"{summary[0].upper()}{summary[1:]}."
        # An abbreviation would stop working when a later release adds an option.
        add_options(
            commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        )
    return parser


def reading_options(options: Namespace) -> dict[str, Any]:
    """The arguments of `read_table` that were given."""
    return {key: value for key in _READING if (value := getattr(options, key)) not in (None, [])}


def _init(parser: ArgumentParser) -> None:
    _training_data(parser, _DATA)
    _expert(parser.add_argument_group("with --network"))
    _reading(parser)


def _run(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="a YAML file, such as one that init prints")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="the folder for the results; a run that was stopped resumes there "
        "(default: runs/ and the config's name)",
    )
    add(
        "--data", type=Path, metavar="PATH", help="a file or folder to use in place of the config's"
    )
    add("--jobs", type=int, metavar="N", help="how many fits run at once; -1 is one for each core")
    _repeated(parser, "--set", "KEY=VALUE", "change a key, as in --set evaluation.folds=10")
    add("--check", action="store_true", help="check the config against its data, and fit nothing")


def _fit(parser: ArgumentParser) -> None:
    _training_data(parser, _PARTS)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the file to save")
    model = parser.add_argument_group("the model")
    model.add_argument(
        "--preset", metavar="NAME", help=f"scorecard, or a published method: {_PRESETS}"
    )
    for flag, what in (("columns", "columns"), ("bins", "groups of each column's values")):
        model.add_argument(f"--max-{flag}", type=int, metavar="N", help=f"use at most N {what}")
    model.add_argument("--clr", action="store_true", help="fit one constrained logistic node")
    _repeated(model, "--set", "KEY=VALUE", "any argument of the estimator, as in --set cpd=m3")
    network = parser.add_argument_group(
        "with --network (with no --expert or --arcs, the arcs are learned)"
    )
    _expert(network)
    network.add_argument(
        "--confidence",
        metavar="ROWS",
        help="how many rows each of the expert's tables is worth (default: auto)",
    )
    _repeated(network, "--fixed", "NODE", "a node that keeps the expert's table")
    network.add_argument(
        "--arcs",
        action="extend",
        nargs="+",
        metavar="ARC",
        help="the graph, as in 'a -> b' 'b -> c'",
    )
    columns = parser.add_argument_group("the columns (repeat an option for each column)")
    _repeated(
        columns,
        "--monotone",
        "COLUMN=SIGN",
        "with +, the higher classes never get less likely as the column rises; with -, never "
        "more likely. An arc is 'a -> b=+'",
    )
    columns.add_argument("--class-order", metavar="LOW,HIGH", help="the classes, lowest first")
    _repeated(columns, "--levels", "COLUMN=LOW,HIGH", "a column's states, lowest first")
    _repeated(columns, "--missing-values", "COLUMN=A,B", "values that mean a blank")
    _repeated(columns, "--special-values", "COLUMN=A,B", "codes that are states of their own")
    _repeated(columns, "--bins", "COLUMN=CUT,CUT", "where to cut a number")
    _repeated(columns, "--categorical", "COLUMN", "a column whose numbers are only codes")
    _repeated(columns, "--ignore", "COLUMN", "a column to leave out")
    columns.add_argument("--weight", metavar="COLUMN", help="how many rows each row stands for")
    columns.add_argument(
        "--weighting",
        choices=["auto", "counts", "relative"],
        default="auto",
        help="whether a weight is that many rows, or only the ratios matter (default: auto)",
    )
    _cluster(parser)
    _reading(parser)


def _predict(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help=_MODEL)
    add("data", type=Path, metavar="DATA", help=f"{_PARTS}; columns are matched by name")
    add("--id", metavar="COLUMN", help="a column to copy to the front of the output")
    _interval(parser)
    add(
        "--reasons",
        type=int,
        nargs="?",
        const=4,
        metavar="N",
        help="add the columns and states that push each row most towards a class (default: 4)",
    )
    add("--towards", metavar="CLASS", help="the class of --reasons (default: the event)")
    add(
        "--out",
        type=Path,
        metavar="FILE",
        help="write here in place of standard output; for a folder of parts, a new folder",
    )
    _cluster(parser)
    _reading(parser)


def _validate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", metavar="COLUMN", help="the outcomes; without it, only risks and drift")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for report and tables")
    _repeated(parser, "--subgroups", "COLUMN", "a column by which to break the figures down")
    add(
        "--thresholds",
        type=float,
        action="extend",
        nargs="+",
        metavar="RISK",
        help="the risks from which to flag a row, as in 0.1 0.3",
    )
    _model_and_rows(parser)


def _recalibrate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", required=True, metavar="COLUMN", help="the outcomes")
    add("--out", type=Path, required=True, metavar="NEW", help="the file to save")
    add("--intercept-only", action="store_true", help="hold the slope at 1")
    _model_and_rows(parser)


def _model_and_rows(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help=_MODEL)
    add("data", type=Path, metavar="DATA", help=f"{_DATA}; columns are matched by name")
    add("--follow-up", metavar="COLUMN", help=_NEW_FOLLOW_UP)
    add("--weight", metavar="COLUMN", help="how many rows each row stands for")
    add("--weighting", choices=["auto", "counts", "relative"], help="(default: as in the fit)")
    _reading(parser)


def _query(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help=_ANY_MODEL)
    parser.add_argument(
        "nodes", nargs="+", metavar="NODE", help="several give a joint distribution"
    )
    found = parser.add_argument_group("the findings (repeat an option for each node)")
    _repeated(found, "--evidence", "NODE=VALUE", "a state or number that was seen")
    _repeated(found, "--likelihoods", "NODE=A:P,B:P", "soft evidence, as in test=pos:0.9,neg:0.2")
    _repeated(found, "--do", "NODE=VALUE", "set a node, and cut it from its parents")
    either = parser.add_mutually_exclusive_group()
    _interval(either)
    either.add_argument(
        "--value-of-information",
        action="store_true",
        help="print how much each other node would tell about NODE, in nats",
    )


def _update(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        type=Path,
        metavar="MODEL",
        help="a network with no class that fit, run or update saved",
    )
    add("data", type=Path, metavar="DATA", help=f"{_DATA}, with the new rows only")
    add("--out", type=Path, required=True, metavar="MODEL", help="the file to save")
    add("--weight", metavar="COLUMN", help="how many rows each row stands for")
    _reading(parser)


def _export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help=_ANY_MODEL)
    add(
        "out",
        type=Path,
        metavar="OUT",
        help="ends in .sql, .html, .bif, .xmlbif, .net, .xdsl or .dot",
    )
    page = parser.add_argument_group("for a .html file")
    page.add_argument("--title", metavar="TEXT", help="the heading, which says what is predicted")
    _repeated(page, "--labels", "COLUMN=TEXT", "the wording and unit of a column, or of the class")
    sql = parser.add_argument_group("for a .sql file")
    sql.add_argument("--table", metavar="NAME", help="the table of the rows (default: data)")
    sql.add_argument(
        "--dialect", choices=["sqlite", "duckdb", "postgres"], help="(default: sqlite)"
    )
    _repeated(sql, "--keep", "COLUMN", "a column to copy to the front of the result")
    add = parser.add_argument_group("for a network file").add_argument
    add("--compact", action="store_true", help="rewrite a logistic node too wide to write out")
    add("--strict-names", action="store_true", help="use only letters, digits and _, as R needs")


def _training_data(parser: ArgumentParser, summary: str) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help=summary)
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--target", metavar="COLUMN", help="the column to predict")
    add("--network", action="store_true", help="model all the columns, with no class")
    add = parser.add_argument_group("where some rows were not followed to the end").add_argument
    add("--follow-up", metavar="COLUMN", help=_FOLLOW_UP)
    add(
        "--horizon",
        metavar="TIME",
        help="predict the event by this time: a number, or a duration such as '365 days'",
    )


def _expert(parser: Any) -> None:
    parser.add_argument(
        "--expert",
        type=Path,
        metavar="FILE",
        help="arcs and tables to start from: a .bif, .xmlbif, .net or .xdsl file",
    )


def _interval(parser: Any) -> None:
    parser.add_argument(
        "--interval",
        type=float,
        nargs="?",
        const=0.9,
        metavar="LEVEL",
        help="add the ends of a credible interval for each probability (default level: 0.9)",
    )


def _cluster(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "for a folder of parts, which is read by Dask's workers"
    ).add_argument
    add(
        "--jobs", type=int, metavar="N", help="how many to start (default: up to one for each core)"
    )
    add("--dask", metavar="ADDRESS", help="use a scheduler's instead, as in tcp://host:8786")


def _reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file (each is found from the file if left out)")
    add = group.add_argument
    add("--delimiter", type=_delimiter, metavar="CHARACTER", help="between fields; 'tab' for a tab")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, '.' or ','")
    add("--encoding", metavar="NAME", help="such as cp1251")
    add("--header-row", type=int, metavar="N", help="the row with the names, counting from 1")
    add("--sheet", type=_sheet, metavar="SHEET", help="a sheet's name, or its position from 1")
    _repeated(group, "--text-columns", "COLUMN", "a column to keep as text, such as codes like 007")


def _repeated(parser: Any, flag: str, metavar: str, explanation: str) -> None:
    parser.add_argument(flag, action="append", default=[], metavar=metavar, help=explanation)


def _delimiter(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def _sheet(text: str) -> str | int:
    """A longer number, such as 2024, is a sheet's name."""
    return int(text) if text.isdecimal() and len(text) <= 2 and text[0] != "0" else text
