"""Settings of the web console."""

import re
from ipaddress import ip_address
from typing import Annotated

from msgspec import Meta

from spamodds.settings.section import Section

LISTEN = re.compile(r"(?:(?P<host>[^:\[\]]*|\[.+\]):)?(?P<port>[0-9]{1,5})")


def parse_listen(text: str) -> tuple[str, int]:
    """A port alone means loopback."""
    advice = "write an IP address and a port, such as 127.0.0.1:8895 or [::1]:8895"
    if not (found := LISTEN.fullmatch(text.strip())) or int(found["port"]) > 65535:
        raise ValueError(advice)
    host = "127.0.0.1" if found["host"] in (None, "", "localhost") else found["host"].strip("[]")
    try:
        return str(ip_address(host)), int(found["port"])
    except ValueError:
        raise ValueError(advice) from None


def spell_listen(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def clean_listen(text: str) -> str:
    return spell_listen(*parse_listen(text))


def clean_proxy(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        raise ValueError("write the proxy's IP address") from None


class WebSettings(Section, frozen=True):
    """The console, which runs only if you start `spamodds web`."""

    listen: Annotated[
        Annotated[str, Meta(extra={"clean": clean_listen})],
        Meta(description="`ADDRESS:PORT`. The console speaks plain HTTP, so put a proxy with TLS before it."),
    ] = "127.0.0.1:8895"
    proxy: Annotated[
        Annotated[str, Meta(extra={"clean": clean_proxy})] | None,
        Meta(
            description="The address of a reverse proxy on another host, whose X-Forwarded headers are "
            "believed. Those from loopback always are.",
            examples=["192.0.2.10"],
        ),
    ] = None
