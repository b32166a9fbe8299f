"""No `--json` passes on a character that acts on a terminal."""

import json
from pathlib import Path

import pytest

from spamodds import cli
from spamodds.cli.output import json_text

HOSTILE = "é\x7f\x85\x9b2J\u202e\u2028\u2066\u200b\U000e0041\x1b\n"


@pytest.mark.parametrize("indent", [False, True])
def test_json_is_printable_and_reads_back_the_same(indent):
    text = json_text({HOSTILE: [HOSTILE]}, indent=indent)
    assert text.replace("\n", "").isprintable()
    assert json.loads(text) == {HOSTILE: [HOSTILE]}
    assert "é" in text


def test_every_command_uses_the_one_printer():
    modules = Path(cli.__file__).parent.glob("*.py")
    own = [
        path.name
        for path in modules
        if any(call in path.read_text() for call in ("json.encode", "json.dump"))
    ]
    assert own == ["output.py"]
