import json

import pytest

from spamodds.cli.main import main


@pytest.fixture
def command(tmp_path, capsys):
    """Runs spamodds on the test's own state folder, and gives what it printed."""

    def run(*arguments, status=0):
        try:
            found = main(["--state", str(tmp_path / "state"), *map(str, arguments)])
        except SystemExit as usage:
            found = usage.code
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed.err if status else printed.out

    return run


@pytest.fixture
def evaluate(command):
    return lambda *arguments: json.loads(command("evaluate", *arguments, "--json"))
