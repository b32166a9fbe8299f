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
from spamodds.web.sessions import Notice, WebSession, WebSessions

PAGE_ROWS = 50
# For records that the daemon has not indexed yet. If some remain, the page says so.
INDEXING_SECONDS = 0.1


@dataclass
class Console:
    """What outlives a request. A reload replaces the settings."""

    settings: Settings
    attempts: Attempts = field(default_factory=Attempts)
    sessions: WebSessions = field(default_factory=WebSessions)
    health: Health = field(default_factory=Health)
    searchers: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(4))


def console() -> Console:
    return cast(Console, current_app.extensions["console"])


def settings() -> Settings:
    return console().settings


def open_index() -> DecisionIndex:
    return DecisionIndex(settings(), INDEXING_SECONDS)


def web_session() -> WebSession:
    return cast(WebSession, g.web_session)


def notify(text: str, level: Literal["good", "warning"] = "good", batch: int = 0) -> None:
    web_session().notices.append(Notice(text, level, batch))


def audit(event: str, **facts: object) -> None:
    """Log who did what. A value that could pass for more fields is quoted."""
    who = {"user": g.web_session.user} if g.get("web_session") else {}
    fields = who | {"client": request.remote_addr} | facts
    log(" ".join([f"event={event}", *(f"{name}={_quoted(str(value))}" for name, value in fields.items())]))


def _quoted(value: str) -> str:
    return value if value and not set(value) & set(' "=\\') else json.dumps(value, ensure_ascii=False)
