import pytest

from tests.sweep.support import Server


@pytest.fixture
def server(tmp_path, capsys, monkeypatch):
    # The command runs in this process, which must keep its priority.
    monkeypatch.setattr("spamodds.cli.sweep.yield_to_mail", lambda: None)
    return Server(tmp_path, capsys)
