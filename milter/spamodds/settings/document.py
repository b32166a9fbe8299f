"""Turn a YAML document into settings, saying where each mistake is and how to fix it.

The schema decides what a value is, and YAML's own guess is ignored: that would read
the mode 0660 as 432, the domain `no` as false and the number 1e3 as text.
"""

import difflib
import re
from collections.abc import Iterator
from typing import Annotated, Any, get_args, get_origin

import msgspec
import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from spamodds.settings.schema import Settings
from spamodds.settings.shape import Shape, shape_of

TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
NOTHING = {"none", "off", "never", "no", "false"}


class Mistake(Exception):
    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.line = line


def read_settings(document: bytes) -> Settings:
    try:
        # Text that is pasted from a web page has no-break spaces.
        root = yaml.compose(document.replace("\xa0".encode(), b" "), yaml.SafeLoader)
        settings: Settings = read(root, Shape(Settings), "") if root else Settings()
    except yaml.MarkedYAMLError as error:
        raise syntax_mistake(error) from None
    except yaml.YAMLError:
        raise Mistake(None, "this is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise Mistake(None, "this is nested too deeply to be settings") from None
    return settings


def syntax_mistake(error: yaml.MarkedYAMLError) -> Mistake:
    """PyYAML's own message quotes the line, which may hold a password."""
    problem = error.problem or ""
    if "'\\t'" in problem:
        advice = "YAML allows no tabs; use spaces"
    elif "'`'" in problem:
        advice = "remove the backticks"
    elif "cannot start any token" in problem or re.search("alias|tag", f"{error.context} {problem}"):
        advice = "put a value that starts with @, *, ! or % in quotes"
    else:
        advice = f"{problem}; check the indentation, quotes and colons here and on the line before"
    return Mistake(error.problem_mark.line + 1 if error.problem_mark else None, f"not valid YAML: {advice}")


def mistake(node: Node, key: str, message: str) -> Mistake:
    return Mistake(node.start_mark.line + 1, f"{key}: {message}" if key else message)


def quoted(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        return "a list" if isinstance(node, SequenceNode) else "a group of settings"
    may_be_secret = re.search(r"://|:.*@.*/|passw", node.value, re.IGNORECASE | re.DOTALL)
    return "this value" if may_be_secret else repr(node.value[:80])


def is_null(node: Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"


def read(node: Node, shape: Shape, key: str) -> Any:
    if shape.is_section:
        return read_section(node, shape, key)
    if get_origin(shape.base) is tuple:
        return read_list(node, shape_of(get_args(shape.base)[0]), key)
    if get_origin(shape.base) is dict:
        return read_table(node, *map(shape_of, get_args(shape.base)), key=key)
    return read_value(node, shape, key)


def pairs(node: Node, key: str, examples: list[str]) -> list[tuple[Node, Node]]:
    """A mapping's names and values, with those that `<<` merges in and it does not set itself."""
    if is_null(node):
        return []
    if not isinstance(node, MappingNode):
        forms = " or ".join(f"`{name}: VALUE`" for name in examples)
        advice = f"write {forms}, with a space after the colon"
        raise mistake(node, key, f"expected names with values, not {quoted(node)}; {advice}")
    own, inherited = [], {}
    for name, value in node.value:
        if name.tag == "tag:yaml.org,2002:merge":
            for source in reversed(value.value) if isinstance(value, SequenceNode) else [value]:
                inherited.update({str(pair[0].value): pair for pair in pairs(source, key, examples)})
        else:
            own.append((name, value))
    for name, _ in own:
        inherited.pop(str(name.value), None)
    return [*inherited.values(), *own]


def read_section(node: Node, shape: Shape, key: str) -> Any:
    fields = shape.fields()
    nodes: dict[str, Node] = {}
    for name_node, value_node in pairs(node, key, list(fields)[:3]):
        name = str(name_node.value).lower().replace("-", "_")
        if name not in fields:
            raise mistake(name_node, key, f"{quoted(name_node)} is not a setting; {suggest(name, shape)}")
        if name not in nodes:
            nodes[name] = value_node
        elif both := joined(nodes[name], value_node, fields[name]):
            nodes[name] = both
        else:
            raise mistake(name_node, f"{key}.{name}".lstrip("."), "is given twice; merge the two")
    values = {name: read(inner, fields[name], f"{key}.{name}".lstrip(".")) for name, inner in nodes.items()}
    try:
        # A setting such as `from` cannot have its own name in Python.
        attributes = {field.encode_name: field.name for field in msgspec.structs.fields(shape.base)}
        return shape.base(**{attributes[name]: value for name, value in values.items()})
    except ValueError as error:
        raise (mistake(node, key, str(error)) if key else Mistake(None, str(error))) from None


def joined(first: Node, second: Node, shape: Shape) -> Node | None:
    """Two blocks under one heading, as when an example is pasted at the end of the sample file."""
    blocks = [node for node in (first, second) if not is_null(node)]
    is_group = shape.is_section or get_origin(shape.base) is dict
    if not is_group or not all(isinstance(block, MappingNode) for block in blocks):
        return None
    lines = [pair for block in blocks for pair in block.value]
    return MappingNode("tag:yaml.org,2002:map", lines, second.start_mark)


def suggest(name: str, section: Shape) -> str:
    fields = section.fields()
    elsewhere = [key for key in every_key(Shape(Settings)) if name in (key, key.rpartition(".")[2])]
    close = difflib.get_close_matches(name, fields, n=1, cutoff=0.8 if elsewhere else 0.6)
    if close := close or [field for field in fields if field.startswith(f"{name}_")]:
        return f"did you mean {close[0]}?"
    if elsewhere:
        homes = [key.rpartition(".")[0] for key in elsewhere]
        places = [f"indented under `{home}:`" if home else "at the left margin" for home in homes]
        return f"`{name.rpartition('.')[2]}:` belongs {' or '.join(places)}"
    return f"the settings here are {', '.join(fields)}"


def every_key(section: Shape) -> Iterator[str]:
    for name, shape in section.fields().items():
        yield name
        if shape.is_section:
            yield from (f"{name}.{inner}" for inner in every_key(shape))


def read_list(node: Node, item: Shape, key: str) -> tuple[Any, ...]:
    if isinstance(node, SequenceNode):
        items = node.value
    elif isinstance(node, ScalarNode) and not item.is_section and not is_null(node):
        if item.extra("may_have_spaces") and any(len(name.split()) > 1 for name in node.value.split(",")):
            advice = "write a list, such as [Old Mail, Private]"
            raise mistake(node, key, f"{quoted(node)} could be one name or several; {advice}")
        # As in main.cf: values separated by commas or spaces.
        items = [ScalarNode(node.tag, word, node.start_mark) for word in node.value.replace(",", " ").split()]
    else:
        items = [node]
    return tuple(read(each, item, key) for each in items if not is_null(each))


def read_table(node: Node, name_shape: Shape, row: Shape, *, key: str) -> dict[str, Any]:
    table = {}
    for name_node, value_node in pairs(node, key, ["NAME"]):
        name = read_value(name_node, name_shape, key)
        if name in table:
            raise mistake(name_node, f"{key}.{name}", "is given twice; merge the two")
        table[name] = read(value_node, row, f"{key}.{name}")
    return table


def read_value(node: Node, shape: Shape, key: str) -> Any:
    if not isinstance(node, ScalarNode):
        raise mistake(node, key, f"expected one value, not {quoted(node)}; write {shape.expected()}")
    text = node.value.strip()
    if shape.nullable and (is_null(node) or not text or text.lower() in NOTHING):
        return None
    if is_null(node):
        raise mistake(node, key, f"has no value; write {shape.expected()}, or remove the line")
    try:
        return convert(text, shape)
    except ValueError as error:
        advice = f"write {shape.expected()}" if isinstance(error, msgspec.ValidationError) else str(error)
        if shape.base is float and "," in text:
            advice = "write the number with a decimal point and no commas"
        raise mistake(
            node, key, f"{'this value' if key == 'ledger' else quoted(node)} is not valid; {advice}"
        ) from None


def convert(text: str, shape: Shape) -> Any:
    value: object = text
    if not text.isprintable():
        raise ValueError("remove its line breaks and invisible characters")
    if clean := shape.extra("clean"):
        value = clean(text)
    elif shape.choices:
        value = text.lower()
    elif shape.base is bool:
        value = TRUTHS.get(text.lower(), text)
    elif shape.base in (int, float):
        try:
            value = float(text)
        except ValueError:
            raise ValueError(f"write {shape.expected()}") from None
    kind = Annotated[shape.base, *shape.notes] if shape.notes else shape.base
    return msgspec.convert(value, kind, strict=False)
