"""The result of one check."""

from enum import StrEnum

from msgspec import Struct, field


class Level(StrEnum):
    """From the best to the worst."""

    OK = "OK"
    UNKNOWN = "UNKNOWN"
    WARNING = "WARNING"
    CRITICAL = "CRITICAL"


class Finding(Struct, frozen=True):
    level: Level
    topic: str
    text: str
    # Programs that read `check --json` know it by this key.
    fix: str = field(default="", name="mend")
