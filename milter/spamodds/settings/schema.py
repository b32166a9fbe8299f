"""The whole configuration file."""

from typing import Annotated

from msgspec import Meta

from spamodds.settings.scoring import ModelSettings, TokenSettings
from spamodds.settings.section import Section


class Thresholds(Section, frozen=True):
    """Scores, in natural log-odds, at which mail is acted on."""

    tag: Annotated[float, Meta(description="Mark as spam from this score.")] = 2.2


class Settings(Section, frozen=True):
    state: Annotated[str, Meta(description="The folder for the ledger and the model.")] = "/var/lib/spamodds"
    ledger: Annotated[
        str | None, Meta(description="A postgresql:// address. Unset, SQLite in the state folder.")
    ] = None
    thresholds: Thresholds = Thresholds()
    model: ModelSettings = ModelSettings()
    tokens: TokenSettings = TokenSettings()
