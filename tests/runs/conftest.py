import pytest

from tests.runs.support import few_draws, without_rendering, without_report


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _few_draws():
    with few_draws():
        yield


@pytest.fixture
def no_report():
    with without_report():
        yield


@pytest.fixture
def no_rendering():
    with without_rendering():
        yield
