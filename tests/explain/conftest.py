"""Real databases, and pages in a real browser. `.ci/run` provides those that pip cannot."""

import os
import sqlite3
from contextlib import closing
from functools import cache

import pytest

from tests.explain.database import Database
from tests.explain.page import Calculator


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
def exported(tmp_path_factory):
    """Each model's page is written once, because its intervals take time to draw."""

    @cache
    def page_of(model, title, labels):
        model.export(path := tmp_path_factory.mktemp("page") / "model.html", title, dict(labels))
        return path

    return page_of


@pytest.fixture(scope="module")
def tab(browser):
    """One for all the tests, because starting a tab takes longer than most of them."""
    return browser.new_context(offline=True).new_page()


@pytest.fixture
def calculator(tab, exported):
    """Open a model's page offline. A script error, dialog or request fails the test."""
    events, pages, devtools = [], set(), tab.context.new_cdp_session(tab)
    listeners = dict.fromkeys(["pageerror", "console", "dialog"], lambda e: events.append(e))
    listeners["request"] = lambda request: request.url in pages or events.append(request)

    def opened(model, title=None, labels=(), locale="en-US", zone="UTC", screen=(1280, 720)):
        pages.add(address := exported(model, title, tuple(dict(labels).items())).as_uri())
        devtools.send(
            "Emulation.setUserAgentOverride", {"userAgent": "-", "acceptLanguage": locale}
        )
        devtools.send("Emulation.setTimezoneOverride", {"timezoneId": zone})
        tab.set_viewport_size({"width": screen[0], "height": screen[1]})
        tab.emulate_media(media="null")
        tab.goto(address)
        return Calculator(model, tab)

    for kind, listener in listeners.items():
        tab.on(kind, listener)
    yield opened
    for kind, listener in listeners.items():
        tab.remove_listener(kind, listener)
    devtools.detach()
    assert not events
