"""Real databases and a real browser. `.ci/run` provides those that pip cannot."""

import os
import shutil
import sqlite3
from contextlib import closing
from functools import cache

import pytest

from tests.explain.database import Database
from tests.explain.page import Calculator

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request):
    if request.param == "sqlite":
        connection = sqlite3.connect(":memory:")
    elif request.param == "duckdb":
        connection = pytest.importorskip("duckdb").connect(config={"threads": 1})
    elif address := os.environ.get("BNLEARN_CLR_TEST_POSTGRES"):
        connection = pytest.importorskip("psycopg").connect(address, autocommit=True)
    else:
        pytest.skip("BNLEARN_CLR_TEST_POSTGRES names no server")
    with closing(connection):
        yield Database(request.param, connection)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Each model's page is written once, because drawing its intervals takes a second."""

    @cache
    def page_of(model):
        model.export(path := tmp_path_factory.mktemp("page") / "model.html")
        return path

    return page_of


@pytest.fixture
def calculator(browser, exported):
    """Open a model's page offline. A script error, dialog or request fails the test."""
    contexts, events = [], []

    def opened(model, **options):
        path = exported(model)
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        for kind in ("pageerror", "console", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on("request", lambda own: own.url == path.as_uri() or events.append(own))
        page.goto(path.as_uri())
        return Calculator(model, page)

    yield opened
    for context in contexts:
        context.close()
    assert not events
