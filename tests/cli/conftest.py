from types import SimpleNamespace

import pytest

from bnlearn_clr._cli import main
from tests.runs.support import few_draws, without_rendering


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        found = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert found == status, err
        return SimpleNamespace(out=out, err=err)

    with few_draws(), without_rendering():
        yield call
