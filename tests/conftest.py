import gc
import os
import shutil

# Tests run in several processes at once, and each has small matrices.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")
gc.set_threshold(50_000)

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # emulating one is slow


def pytest_collection_finish():
    """The imported libraries hold very many objects, which each full collection would visit."""
    gc.freeze()


@pytest.fixture
def small_blocks(monkeypatch):
    """A few hundred rows then take the path of millions."""
    monkeypatch.setattr("bnlearn_clr._data.sharded.BLOCK_ROWS", 100)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*_QUIET, *_NO_GPU])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


def fail_if_skipped(report):
    """`.ci/run` provides every oracle, so there a missing one must not pass unseen."""
    if (
        report.skipped
        and os.environ.get("BNLEARN_CLR_TEST_NO_SKIPS")
        and type(report.longrepr) is tuple
    ):
        report.outcome, report.longrepr = "failed", f"CI allows no skips. {report.longrepr[2]}"
    return report
