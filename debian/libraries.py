"""Divide the dependencies in pyproject.toml between Debian's packages and private copies.

libraries.py depends    the Debian packages, as a Depends field
libraries.py shared     the versions that those packages hold, as pip requirements
libraries.py private    what Debian lacks or has too old, as pip requirements
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

DEVELOPERS_EXTRAS = ("demo", "dev")
# dh-python's table of the Debian package for each name on PyPI.
DEBIAN_NAMES = Path("/usr/share/dh-python/dist/cpython3_fallback")


def requirements() -> list[Requirement]:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    lines = [line for extra in extras if extra not in DEVELOPERS_EXTRAS for line in extras[extra]]
    found = map(Requirement, dict.fromkeys(project["dependencies"] + lines))
    return [requirement for requirement in found if requirement.name != project["name"]]


def debian_packages(names: set[str]) -> dict[str, tuple[str, str]]:
    """The package and upstream version that apt would install for each name, if any."""
    rows = (line.split() for line in DEBIAN_NAMES.read_text().splitlines())
    wanted = {row[1]: name for row in rows if (name := canonicalize_name(row[0])) in names}
    command = ["apt-cache", "show", "--no-all-versions", *wanted]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    offered = re.findall(r"^Package: (\S+)$.*?^Version: ((?:\d+:)?\d+(?:\.\d+)*)", shown, re.M | re.S)
    return {wanted[package]: (package, version) for package, version in offered}


def main(question: str) -> None:
    wanted = requirements()
    offered = debian_packages({canonicalize_name(requirement.name) for requirement in wanted})
    major, minor = sys.version_info[:2]
    # The compiled modules fit one version of Python.
    depends = [f"python3 (>= {major}.{minor})", f"python3 (<< {major}.{minor + 1})"]
    shared, private = [], []
    for requirement in wanted:
        package, version = offered.get(canonicalize_name(requirement.name), ("", ""))
        upstream = version.rpartition(":")[2]
        if package and not requirement.extras and upstream in requirement.specifier:
            depends.append(f"{package} (>= {version})")
            shared.append(f"{requirement.name}=={upstream}")
        else:
            private.append(str(requirement))
    print(*{"depends": [", ".join(depends)], "shared": shared, "private": private}[question], sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
