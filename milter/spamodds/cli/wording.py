"""How the commands put figures into words and JSON."""

import json

import msgspec


def json_text(value: object, *, indent: bool = False) -> str:
    """For every `--json`. Characters that act on a terminal, such as U+009B and U+202E, are escaped."""
    text = msgspec.json.encode(value).decode()
    if not text.isprintable():
        text = "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
    return msgspec.json.format(text) if indent else text


def print_json(value: object, *, indent: bool = False) -> None:
    print(json_text(value, indent=indent))


def counted(count: int, noun: str = "message") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('h') else 's'}"


def readiness(spam: int, ham: int, needed: int) -> str:
    counts = {"spam": spam, "ham": ham}
    lacking = [f"{needed - count:,} more {label}" for label, count in counts.items() if count < needed]
    return f"untrained: learn {' and '.join(lacking)} before any mail is tagged" if lacking else "ready"
