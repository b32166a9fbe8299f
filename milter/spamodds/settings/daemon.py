"""Settings of the running daemon."""

from typing import Annotated

from msgspec import Meta

from spamodds.settings.section import Section
from spamodds.settings.sockets import Mode, Socket

MAX_WORKERS = 512


class MilterSettings(Section, frozen=True):
    """The socket that the mail server talks to, and the workers behind it."""

    socket: Annotated[
        Socket | None,
        Meta(
            description="`unix:PATH` or `inet:PORT@HOST`. A systemd socket overrides this. "
            "If unset, it is milter.sock in the state folder.",
            examples=["inet:8894@127.0.0.1"],
        ),
    ] = None
    mode: Annotated[Mode, Meta(description="The unix socket's permissions, in octal.")] = "0660"
    group: Annotated[
        str | None,
        Meta(description="The unix socket's group, which the mail server must be in.", examples=["postfix"]),
    ] = None
    workers: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_WORKERS)] | None,
        Meta(description="How many processes score mail. If unset, there is one for each CPU.", examples=[4]),
    ] = None
    hung_seconds: Annotated[
        float,
        Meta(ge=1, le=3600, description="A worker that does not respond for this long is replaced."),
    ] = 15.0
    stop_seconds: Annotated[
        float,
        Meta(
            ge=0,
            le=3600,
            description="How long mail in flight may delay a stop. During a restart new mail waits, "
            "so stay under Postfix's milter_command_timeout of 30 s.",
        ),
    ] = 20.0


class DecisionSettings(Section, frozen=True):
    """The record of each decision, for `search`, `report`, `explain --queue-id` and `status`."""

    enabled: Annotated[bool, Meta(description="Whether decisions are recorded.")] = True
    subjects: Annotated[
        bool, Meta(description="Also record each subject, which administrators can then read and search for.")
    ] = False
    keep_days: Annotated[float, Meta(gt=0, le=3650, description="A record expires after this long.")] = 14.0
    max_megabytes: Annotated[
        int,
        Meta(
            ge=1,
            description="Above this size the oldest records are deleted. 1 MB holds about 1,400. "
            "Their index takes about as much again.",
        ),
    ] = 2000


class MetricsSettings(Section, frozen=True):
    """Prometheus metrics over HTTP."""

    port: Annotated[
        Annotated[int, Meta(ge=1, le=65535)] | None,
        Meta(description="The port to serve /metrics on. If unset, metrics are off.", examples=[9894]),
    ] = None
    address: Annotated[
        str, Meta(description="The address to listen on. Anyone who can reach it can read the metrics.")
    ] = "127.0.0.1"
