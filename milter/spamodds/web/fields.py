"""Read the fields of a form, as people type them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from enum import StrEnum
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import urlencode

from flask import render_template, request
from flask.typing import ResponseReturnValue

from spamodds.decisions.totals import midnight
from spamodds.errors import ConfigError, UsageError
from spamodds.web.wording import sentence

MAX_CHARS = 1000
YEARS = range(2000, 3000)
Choice = TypeVar("Choice", bound=StrEnum)


class FormPage:
    """A page that shows a mistake beside its form, with all that was typed, in place of its results."""

    def __init__(self, template: str) -> None:
        self._template = template
        self._values: dict[str, Any] = {"problem": ""}

    def show(self, **values: object) -> None:
        self._values |= values

    @contextmanager
    def checking(self) -> Iterator[None]:
        try:
            yield
        except (UsageError, ConfigError) as error:
            self.show(problem=sentence(str(error)))

    def render(self) -> ResponseReturnValue:
        status = HTTPStatus.BAD_REQUEST if self._values["problem"] else HTTPStatus.OK
        return render_template(self._template, **self._values), status


def text(name: str) -> str:
    if len(value := request.values.get(name, "").replace("\0", "").strip()) > MAX_CHARS:
        raise UsageError(f"a field can have at most {MAX_CHARS:,} characters")
    return value


def number(name: str) -> float | None:
    if not (typed := text(name)):
        return None
    try:
        value = float(typed.replace("−", "-").replace(",", "."))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e15:
        raise UsageError(f"“{typed}” is not a number; write it like 2.2")
    return value


def day(name: str) -> date | None:
    if not (typed := text(name)):
        return None
    try:
        if (found := date.fromisoformat(typed)).year in YEARS:
            return found
    except ValueError:
        pass
    raise UsageError(f"“{typed}” is not a date; write it like 2026-03-14")


def period() -> tuple[float, float]:
    """From the start of the day `since` to the end of the day `until`, in the server's time zone."""
    first, last = day("since"), day("until")
    if first and last and last < first:
        raise UsageError("the last day is before the first")
    return midnight(first) if first else 0, midnight(last + timedelta(1)) if last else math.inf


def choice(name: str, kind: type[Choice]) -> Choice | None:
    try:
        return kind(typed) if (typed := text(name)) else None
    except ValueError:
        raise UsageError(f"{name} must be one of {', '.join(kind)}") from None


def this_page(**changes: object) -> str:
    """The present address with some fields changed. None removes one."""
    given = request.args.to_dict() | {"wait": None} | changes
    query = sorted((name, str(value)) for name, value in given.items() if value)
    return f"{request.script_root}{request.path}?{urlencode(query)}"
