"""How the commands put figures into words."""

import msgspec


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode())


def counted(count: int, noun: str = "message") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('h') else 's'}"


def readiness(spam: int, ham: int, needed: int) -> str:
    counts = {"spam": spam, "ham": ham}
    lacking = [f"{needed - count:,} more {label}" for label, count in counts.items() if count < needed]
    return f"untrained: learn {' and '.join(lacking)} before any mail is tagged" if lacking else "ready"
