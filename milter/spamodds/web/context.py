"""What a page knows about the console and the request at hand."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal, cast

from flask import current_app, g, request

from spamodds.daemon.log import log
from spamodds.decisions.index.reader import DecisionIndex
from spamodds.settings.schema import Settings
from spamodds.web.attempts import Attempts
from spamodds.web.health import Health
from spamodds.web.visits import Notice, Visit, Visits

PAGE_ROWS = 50
# For records that the daemon has not indexed yet. If some remain, the page says so.
INDEXING_SECONDS = 0.1


@dataclass
class Console:
    """What outlives a request. A reload replaces the settings."""

    settings: Settings
    attempts: Attempts = field(default_factory=Attempts)
    visits: Visits = field(default_factory=Visits)
    health: Health = field(default_factory=Health)
    searchers: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(4))


def console() -> Console:
    return cast(Console, current_app.extensions["console"])


def settings() -> Settings:
    return console().settings


def open_index() -> DecisionIndex:
    return DecisionIndex(settings(), INDEXING_SECONDS)


def visit() -> Visit:
    return cast(Visit, g.visit)


def notify(text: str, level: Literal["good", "warning"] = "good", batch: int = 0) -> None:
    visit().notices.append(Notice(text, level, batch))


def audit(event: str, **facts: object) -> None:
    """Log who did what. A value that could pass for more fields is quoted."""
    who = {"user": g.visit.user} if g.get("visit") else {}
    fields = who | {"client": request.remote_addr} | facts
    log(" ".join([f"event={event}", *(f"{name}={_quoted(str(value))}" for name, value in fields.items())]))


def _quoted(value: str) -> str:
    return value if value and not set(value) & set(' "=\\') else json.dumps(value, ensure_ascii=False)
