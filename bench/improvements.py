"""Whether each field, and each of the textbook's improvements, helps: python -m bench.improvements CORPORA

Only the training half of each split is used, divided again as `evaluate` does by default.
"""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from spamodds.cli.main import main as spamodds
from spamodds.field import FIELD_NAMES

FILTERS = {
    "default": "",
    "textbook": "--estimator bernoulli --tokenizer alphanumeric",
}
CHANGES = {
    "none": "",
    "stemming": "--stem",
    "stop words": "--stop-words",
    "minimum count 2": "--min-count 2",
    "minimum count 5": "--min-count 5",
    "number and phone features": "--features numbers,phones",
    "link and address features": "--features links,addresses",
    **{f"no `{field}` field": f"--without {field}" for field in FIELD_NAMES},
}
# Added to each (1-ROCA)%, so that one nearly perfect split cannot rule the mean.
FLOOR = 0.01


def figures(index: Path, options: str) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as state, contextlib.redirect_stdout(io.StringIO()) as printed:
        arguments = ["--index", str(index), "--test-size", "50%", "--top", "0", "--json", *options.split()]
        if status := spamodds(["--state", state, "evaluate", *arguments]):
            sys.exit(status)
    found = json.loads(printed.getvalue())["figures"]
    return found["ranking_error_percent"] + FLOOR, found["fewest_errors"]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    indexes = sorted(Path(sys.argv[1]).glob("splits/*/train"))
    print("| Change |" + "".join(f" {name}: (1−ROCA)% | better, worse | errors |" for name in FILTERS))
    print("|---|" + "---|" * 3 * len(FILTERS))
    unchanged: dict[str, tuple[float, ...]] = {}
    for change, option in CHANGES.items():
        cells = []
        for name, base in FILTERS.items():
            if base and option.startswith("--without"):
                cells += [""] * 3
                continue
            ranking, errors = zip(*(figures(index, f"{base} {option}") for index in indexes), strict=True)
            ratios = [
                new / old for new, old in zip(ranking, unchanged.setdefault(name, ranking), strict=True)
            ]
            moved = f"{sum(ratio < 1 for ratio in ratios)}, {sum(ratio > 1 for ratio in ratios)}"
            cells += [f"{geometric_mean(ratios):.2f}×", moved, str(sum(errors))]
        print(f"| {change} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
