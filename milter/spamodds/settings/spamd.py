"""Settings of the second socket, which speaks SpamAssassin's spamd protocol."""

from typing import Annotated, Literal

from msgspec import Meta

from spamodds.settings.addresses import Network
from spamodds.settings.section import Section
from spamodds.settings.sockets import Mode, Socket


class SpamdSettings(Section, frozen=True):
    """The socket for spamc, Exim and other SpamAssassin clients."""

    socket: Annotated[
        Socket | None,
        Meta(
            description="`unix:PATH` or `inet:PORT@HOST`. If unset, only a systemd socket is used.",
            examples=["unix:/run/spamodds/spamd.sock"],
        ),
    ] = None
    mode: Annotated[Mode, Meta(description="The unix socket's permissions, in octal.")] = "0660"
    group: Annotated[
        str | None,
        Meta(description="The unix socket's group, whose members may score and train.", examples=["vmail"]),
    ] = None
    tell: Annotated[
        Literal["guarded", "anyone", "never"],
        Meta(
            description="Who may train. `guarded` requires a unix socket that is closed to other users, "
            "or a client in `spamd.tell_networks`; `anyone` trusts all who can connect, over TCP too."
        ),
    ] = "guarded"
    tell_networks: Annotated[
        tuple[Network, ...],
        Meta(
            description="Under `tell: guarded`, TCP clients in these networks may train too.",
            examples=[["192.0.2.143"]],
        ),
    ] = ()
    max_message_megabytes: Annotated[int, Meta(ge=1, le=2000, description="A larger request is refused.")] = (
        256
    )
    idle_seconds: Annotated[
        float, Meta(gt=0, le=3600, description="A client that is silent for this long is dropped.")
    ] = 30.0
    request_seconds: Annotated[
        float, Meta(gt=0, le=3600, description="A client that takes longer over one request is dropped.")
    ] = 300.0
    max_connections: Annotated[int, Meta(ge=1, le=10_000, description="Clients above this number wait.")] = (
        200
    )
