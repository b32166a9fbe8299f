"""The daemon's log: whole lines on standard error, which the journal stamps and keeps."""

import os
import traceback
from pathlib import Path

from spamodds.errors import SpamoddsError
from spamodds.printable import printable


def log(line: str) -> None:
    """One write, so that workers' lines never mix. A log that cannot be written does not stop mail."""
    try:  # noqa: SIM105 (runs for every message)
        os.write(2, f"{printable(line)}\n".encode())
    except OSError:
        pass


def warn(line: str) -> None:
    log(f"warning: {line}")


def describe(error: BaseException) -> str:
    """What went wrong. An unforeseen error's own text may quote mail, so it gives way to its place."""
    if isinstance(error, SpamoddsError | OSError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return f"{type(error).__name__} at {places}"
