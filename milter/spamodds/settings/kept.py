"""Settings for the mail that is kept for release and review."""

from typing import Annotated

from msgspec import Meta

from spamodds.settings.section import Section


class KeptSettings(Section, frozen=True):
    """Refused and quarantined mail, which is kept whole for `spamodds kept` and `spamodds review`."""

    enabled: Annotated[
        bool,
        Meta(
            description="Whether mail is kept. If not, quarantined mail goes to the mail server's hold queue."
        ),
    ] = True
    keep_days: Annotated[float, Meta(gt=0, le=3650, description="A message is deleted after this long.")] = (
        14.0
    )
    max_megabytes: Annotated[
        int,
        Meta(
            ge=1,
            description="Above this size the oldest refused mail is deleted. Quarantined mail is never "
            "deleted to make room: what does not fit goes to the mail server's hold queue.",
        ),
    ] = 1000
    borderline_per_day: Annotated[
        int,
        Meta(
            ge=0,
            le=1000,
            description="Also keep this many delivered messages a day for `spamodds review`: those that "
            "scored nearest to the tag threshold. Administrators can then read them.",
        ),
    ] = 0
    smtp_host: Annotated[
        str,
        Meta(min_length=1, description="The mail server that takes released mail. It must use this filter."),
    ] = "127.0.0.1"
    smtp_port: Annotated[int, Meta(ge=1, le=65535, description="That server's SMTP port.")] = 25
