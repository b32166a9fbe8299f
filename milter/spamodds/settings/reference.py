"""The sample file and the reference page, both written from the schema."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any, get_origin

import msgspec
import yaml

from spamodds.settings.load import DEFAULT_FILE
from spamodds.settings.schema import Settings
from spamodds.settings.shape import Shape

WIDTH = 100

SAMPLE_HEAD = """\
# Settings for spamodds. Every one is optional: remove the # before a setting to change it.
# Then run `spamodds check` and `systemctl reload spamodds`.
"""

PAGE_HEAD = f"""\
# Settings

Every setting is optional. They are read from `--config FILE`, or else from `{DEFAULT_FILE}`
if it exists. With `--state DIR` and no `--config`, no file is read. Flags override the file.

`spamodds check --settings-only` validates the file, and `systemctl reload spamodds` applies it.
Sockets and the metrics port change only at a restart.

The file is YAML. A misspelt or repeated key or a wrong value is refused, with its line number and the fix.
Quote a value that starts with `@` or `*`. A relative `state` starts from the folder of the settings file.

This page is the output of `spamodds show settings`, and `config/spamodds.yaml` of `spamodds show config`.
"""


def entries(section: Shape) -> Iterator[tuple[str, Shape, Any]]:
    defaults = section.base()
    for name, shape in section.fields().items():
        yield name, shape, getattr(defaults, name)


def summary(section: Shape) -> str:
    return " ".join(section.base.__doc__.split())


def comment(text: str, indent: str) -> list[str]:
    prefix = f"{indent}# "
    return textwrap.wrap(text, WIDTH, initial_indent=prefix, subsequent_indent=prefix, break_on_hyphens=False)


def sample_lines(section: Shape, indent: str) -> Iterator[str]:
    for name, shape, default in entries(section):
        if not indent:
            yield ""
        if shape.is_section:
            yield from comment(summary(shape), indent)
            yield f"{indent}{name}:"
            yield from sample_lines(shape, indent + "  ")
            continue
        examples = shape.note("examples")
        yield from comment(shape.note("description") + " For example:" * bool(examples), indent)
        value = msgspec.to_builtins(examples[0] if examples else default)
        flow = None if isinstance(value, list | tuple | dict) else False
        for line in yaml.safe_dump({name: value}, default_flow_style=flow, sort_keys=False).splitlines():
            yield f"{indent}#{line}"


def sample_file() -> str:
    return SAMPLE_HEAD + "".join(f"{line}\n" for line in sample_lines(Shape(Settings), ""))


def table(section: Shape, prefix: str) -> Iterator[str]:
    yield "| Setting | Takes | Default | Meaning |"
    yield "|---|---|---|---|"
    for name, shape, default in entries(section):
        if not shape.is_section:
            takes = {tuple: "a list", dict: "a mapping"}.get(get_origin(shape.base)) or shape.expected()
            shown = "unset" if default is None else "empty" if default in ((), {}) else f"`{spelt(default)}`"
            meaning = shape.note("description")
            if examples := shape.note("examples"):
                meaning += f" Example: `{spelt(examples[0])}`"
            yield f"| `{prefix}{name}` | {takes} | {shown} | {meaning} |"


def spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def reference_page() -> str:
    lines = [PAGE_HEAD, *table(Shape(Settings), "")]
    for name, shape, _ in entries(Shape(Settings)):
        if shape.is_section:
            lines += ["", f"## {name}", "", summary(shape), "", *table(shape, f"{name}.")]
    return "\n".join(lines) + "\n"
