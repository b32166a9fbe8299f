"""The source stays easy to search and to enter."""

import ast
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "milter/spamodds"


def test_each_class_name_has_one_meaning():
    places = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for name in re.findall(r"^\s*class (\w+)[(:]", path.read_text(), re.MULTILINE):
            places[name].append(str(path.relative_to(ROOT)))
    assert places["Scorer"]
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_each_package_says_how_it_works():
    openings = {path: ast.get_docstring(ast.parse(path.read_text())) for path in PACKAGE.rglob("__init__.py")}
    without_code = PACKAGE / "shipped/__init__.py"
    assert [path for path, text in openings.items() if "\n\n" not in (text or "")] == [without_code]
