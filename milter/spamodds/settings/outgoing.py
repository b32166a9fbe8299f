"""Settings for the mail that users send."""

from typing import Annotated, Literal

from msgspec import Meta

from spamodds.settings.policy import LogOdds
from spamodds.settings.section import Section


class OutgoingSettings(Section, frozen=True):
    """The mail that your users send. A burst of spam from one login suggests that its password is stolen."""

    spam_score: Annotated[
        LogOdds, Meta(description="From this score, an outgoing message counts as spam from its login.")
    ] = 3.5
    burst_messages: Annotated[
        int, Meta(ge=1, le=10_000, description="This many spam from one login within an hour are a burst.")
    ] = 10
    on_burst: Annotated[
        Literal["log", "defer"],
        Meta(description="`log`, or also `defer` all of that login's mail until `spamodds bursts --clear`."),
    ] = "log"
