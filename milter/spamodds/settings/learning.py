"""Settings that limit what is learned and kept."""

from typing import Annotated

from msgspec import Meta

from spamodds.settings.section import Section


class LearningSettings(Section, frozen=True):
    """How much is learned, and for how long it is kept."""

    max_messages: Annotated[
        int,
        Meta(ge=2, description="Above this many learned messages, the oldest of the larger class expire."),
    ] = 200_000
    max_reports_per_day: Annotated[
        int, Meta(ge=1, description="How many messages one reporter may report over spamd in 24 hours.")
    ] = 2_000
    redo_days: Annotated[
        int,
        Meta(
            ge=0,
            le=3650,
            description="How long the text of an undone or expired message is kept, so undo can restore it.",
        ),
    ] = 7
