"""What a run checks before it trusts a Dask cluster: that all of it runs this very code."""

import time
from collections.abc import Callable
from typing import Any

from bnlearn_clr._core.messages import FitWarning, warn
from bnlearn_clr._runs.folder import versions
from bnlearn_clr._runs.problems import ConfigError

_PACKAGE = "bnlearn-clr"
_PATIENCE_MINUTES = 10


class Inspector:
    """Checks the scheduler at once, and each worker the first time that it is seen."""

    def __init__(self, client: Any) -> None:
        self._client, self._probe = client, _make_probe(list(versions()))
        self._ours = self._probe()
        self._checked: set[str] = set()
        self._said: set[str] = set()
        self._last_staffed = time.monotonic()
        # The scheduler fits nothing, but it does unpickle each job.
        self._compare_package("The scheduler", client.run_on_scheduler(self._probe))

    def check_workers(self) -> None:
        """Workers come and go, so this is called before each result is accepted."""
        try:
            workers = set(self._client.nthreads())
            new = sorted(workers - self._checked)
            answers = self._client.run(self._probe, workers=new, on_error="return") if new else {}
        except OSError as error:
            raise _refusal(f"The scheduler has stopped answering. {error}") from None
        if workers:
            self._last_staffed = time.monotonic()
        else:
            self._wait()
        for address, theirs in answers.items():
            if not isinstance(theirs, OSError):  # else it has just left
                self._compare_package(f"The worker at {address}", theirs)
                self._compare_libraries(theirs)
                self._checked.add(address)

    def _wait(self) -> None:
        """A batch queue starts workers late, and an adaptive cluster on demand."""
        scheduler = f"The Dask scheduler at {self._client.scheduler.address}"
        remedy = "Start one with `dask worker` and that address"
        if time.monotonic() - self._last_staffed > 60 * _PATIENCE_MINUTES:
            raise _refusal(
                f"{scheduler} has had no workers for {_PATIENCE_MINUTES:g} minutes. {remedy}, "
                "and give the same command again."
            )
        self._warn_once(
            f"{scheduler} has no workers, so the run is waiting, for {_PATIENCE_MINUTES:g} minutes "
            f"at most. {remedy}, or press Ctrl-C."
        )

    def _compare_package(self, who: str, theirs: dict[str, str] | Exception) -> None:
        ours = self._ours
        if isinstance(theirs, Exception):
            fault = f"cannot say what it has installed ({theirs!r})"
        elif "error" in theirs:
            fault = f"cannot import {_PACKAGE} ({theirs['error']})"
        elif theirs[_PACKAGE] != ours[_PACKAGE]:
            fault = f"has version {theirs[_PACKAGE]} of {_PACKAGE}"
        elif theirs["source"] != ours["source"]:
            fault = f"has other code under the same version of {_PACKAGE}"
        else:
            return
        raise _refusal(
            f"{who} {fault}. Install this machine's {_PACKAGE} {ours[_PACKAGE]} there, and "
            "restart it."
        )

    def _compare_libraries(self, theirs: dict[str, str]) -> None:
        pairs = ((name, theirs[name], here) for name, here in self._ours.items())
        if odd := [f"{name} {other} (here {here})" for name, other, here in pairs if other != here]:
            self._warn_once(
                f"A Dask worker has {', '.join(odd)}. Its results may differ from this "
                "machine's, whose versions the run records. Install the same versions there."
            )

    def _warn_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            warn(message, FitWarning)


def _refusal(message: str) -> ConfigError:
    return ConfigError(("parallel", "dask"), message)


def _make_probe(names: list[str]) -> Callable[[], dict[str, str]]:
    """A nested function is pickled with its code, so it runs where this package is absent."""

    def probe() -> dict[str, str]:
        import hashlib
        import platform
        from importlib import import_module, metadata
        from pathlib import Path

        try:
            package = import_module("bnlearn_clr")
            found = {_PACKAGE: package.__version__, "python": platform.python_version()}
            found |= {name: metadata.version(name) for name in names if name not in found}
        except ImportError as error:
            return {"error": str(error)}
        # Two checkouts may carry the same number. Line ends differ between systems.
        files = Path(package.__path__[0]).rglob("*.py")
        sources = sorted(file.read_bytes().replace(b"\r", b"") for file in files)
        return found | {"source": hashlib.sha256(b"".join(sources)).hexdigest()}

    return probe
