"""Settings that decide what is done with a message."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType, field, structs

from spamodds.settings.addresses import Network, Pattern, patterns_matching
from spamodds.settings.section import Section

LogOdds = Annotated[float, Meta(ge=-1e9, le=1e9)]


class Thresholds(Section, frozen=True):
    """Scores, in natural log-odds, from which mail is acted on: 2.2 is 9:1, 4.6 is 100:1, 6.9 is 1000:1."""

    tag: Annotated[LogOdds, Meta(description="Mark as spam from this score.")] = 2.2
    quarantine: Annotated[
        LogOdds | None,
        Meta(
            description="Keep undelivered, for `spamodds kept`, from this score. Off if unset.",
            examples=[4.6],
        ),
    ] = None
    reject: Annotated[
        LogOdds | None, Meta(description="Refuse with 550 from this score. Off if unset.", examples=[6.9])
    ] = None

    def check_order(self, whose: str) -> None:
        steps = [(name, score) for name, score in structs.asdict(self).items() if score is not None]
        for (milder, low), (harsher, high) in pairwise(steps):
            if high < low:
                raise ValueError(
                    f"{whose}.{harsher} ({high}) is below {whose}.{milder} ({low}); "
                    f"raise {harsher}, or set it to null"
                )


class Override(Section, frozen=True):
    tag: LogOdds | UnsetType = UNSET
    quarantine: LogOdds | UnsetType | None = UNSET
    reject: LogOdds | UnsetType | None = UNSET


def overridden(thresholds: Thresholds, overrides: Mapping[str, Override], pattern: str) -> Thresholds:
    """The thresholds for a pattern: each comes from the most specific override that sets it."""
    for wider in reversed(patterns_matching(pattern)):
        if wider in overrides:
            given = {
                name: score for name, score in structs.asdict(overrides[wider]).items() if score is not UNSET
            }
            thresholds = structs.replace(thresholds, **given)
    return thresholds


class Entry(Section, frozen=True):
    """A line of the allow or deny list. Mail must match every part that is given."""

    network: Network = ""
    sender: Pattern = ""
    recipient: Pattern = ""
    author: Pattern = field(default="", name="from")

    def __post_init__(self) -> None:
        if not (self.network or self.sender or self.recipient or self.author):
            raise ValueError("give a network, a sender, a recipient or `from`")

    def __str__(self) -> str:
        parts = zip(self.__struct_encode_fields__, structs.astuple(self), strict=True)
        return ",".join(f"{name}:{part}" for name, part in parts if part)


class PolicySettings(Section, frozen=True):
    """Mail that is not handled by its score alone."""

    outgoing_networks: Annotated[
        tuple[Network, ...],
        Meta(
            description="Mail from these networks is outgoing, like authenticated mail "
            "and mail on an ORIGINATING service. It passes with nothing added.",
            examples=[["10.0.0.0/8"]],
        ),
    ] = ()
    relay_networks: Annotated[
        tuple[Network, ...],
        Meta(
            description="Mail from these networks (a backup MX, fetchmail) is never refused, "
            "since they would bounce it to a forged sender.",
            examples=[["192.0.2.25"]],
        ),
    ] = ()
    allow: Annotated[
        tuple[Entry, ...],
        Meta(
            description="Accept mail that matches all of an entry's `network`, `sender`, `recipient` and "
            "`from`. `from` is the From header, when DKIM or DMARC vouches for it. Envelope senders can be "
            "forged, so a sender without a network or `from` only prevents refusal.",
            examples=[
                [
                    {"recipient": "abuse@example.org"},
                    {"from": "partner.example"},
                    {"sender": "example.net", "network": "192.0.2.0/24"},
                ]
            ],
        ),
    ] = ()
    deny: Annotated[
        tuple[Entry, ...],
        Meta(
            description="Refuse mail that matches an entry, whatever its score.",
            examples=[[{"sender": ".example.com"}]],
        ),
    ] = ()
    other_filter: Annotated[
        Literal["ignore", "either"],
        Meta(
            description="With `either`, mail that an earlier filter has marked as spam is tagged too. "
            "That verdict never gets mail refused, and is not learned."
        ),
    ] = "ignore"
    on_error: Annotated[
        Literal["accept", "tempfail"],
        Meta(description="For mail that cannot be scored: `accept`, or `tempfail` to defer it."),
    ] = "accept"
    shadow: Annotated[
        bool,
        Meta(description="Only add an X-Spamodds-Shadow header, and record what would have been done."),
    ] = False
    reject_gtube: Annotated[
        bool, Meta(description="For tests: refuse mail with the GTUBE string, which is otherwise tagged.")
    ] = False

    @property
    def follows_other_filter(self) -> bool:
        """Shadow mode compares the two filters, so it keeps them apart."""
        return self.other_filter == "either" and not self.shadow
