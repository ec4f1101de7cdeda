"""The command line. A command's module is imported only to run it, once its paths are checked."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from bnlearn_clr._cli.parser import make_parser
from bnlearn_clr._cli.paths import check_paths
from bnlearn_clr._cli.wording import describe, plain_warnings, say

# What a shell reports for a program that Ctrl-C, or a closed pipe, has killed.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    parser = make_parser()
    options = parser.parse_args(argv)
    if options.command is None:
        parser.print_help(sys.stderr)
        return 2
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        check_paths(options)
        with plain_warnings(options):
            status = import_module(f"{__name__}.{options.command}").main(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (ValueError, TypeError, OSError, MemoryError) as error:
        say("error", describe(error, options))
        return 1
    return status or 0
