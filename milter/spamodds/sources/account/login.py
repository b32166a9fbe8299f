"""Log in to an IMAP server, only ever over verified TLS."""

import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient, exceptions

from spamodds.errors import AccessError, NoInputError, UnavailableError, UsageError

PORTS = {"imaps": 993, "imap": 143}
TIMEOUT_SECONDS = 60


class ImapAddress(NamedTuple):
    scheme: str
    user: str
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> "ImapAddress":
        # No message here repeats the address, as there may be a password in it.
        shape = "write the mailbox as imaps://USER@HOST[:PORT], or imap://... for STARTTLS"
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise UsageError(shape) from None
        if parts.password is not None:
            raise UsageError("other users can see a password in the address; use --password-file")
        if parts.scheme not in PORTS or not (parts.username and parts.hostname) or parts.path.strip("/"):
            raise UsageError(shape)
        return cls(parts.scheme, unquote(parts.username), parts.hostname, port or PORTS[parts.scheme])

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{self.user}@{host}" + (
            "" if self.port == PORTS[self.scheme] else f":{self.port}"
        )


def log_in(address: ImapAddress, password: str, ca_file: str | None) -> Any:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise NoInputError(f"cannot read certificates from {ca_file}: {error.strerror}") from error
    # Python 3.13 changed both defaults. Strict checks refuse an authority made by plain `openssl req -x509`.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    implicit = address.scheme == "imaps"
    with explained(address, ca_file), ExitStack() as on_failure:
        client = IMAPClient(
            address.host, address.port, ssl=implicit, ssl_context=context, timeout=TIMEOUT_SECONDS
        )
        on_failure.push(client)
        if not implicit:
            client.starttls(context)
        # LOGIN cannot carry a password that is not ASCII.
        method = client.plain_login if client.has_capability("AUTH=PLAIN") else client.login
        method(address.user, password)
        on_failure.pop_all()
    return client


@contextmanager
def explained(address: ImapAddress, ca_file: str | None) -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        fix = f"{ca_file} must hold it or its authority" if ca_file else "if it is your own, use --ca-file"
        raise UnavailableError(
            f"{address}: the server's certificate is not trusted: {error.verify_message}\n"
            f"{fix}; it must also be current, and name {address.host}"
        ) from error
    except exceptions.LoginError as error:
        raise AccessError(f"{address}: the server refused the login: {error}") from error
    except exceptions.CapabilityError as error:
        raise UnavailableError(f"{address}: the server offers no TLS, so no password was sent") from error
    except ssl.SSLError as error:
        raise UnavailableError(
            f"{address}: TLS failed ({error.reason}); a STARTTLS port needs imap://"
        ) from error
    except (OSError, UnicodeError, exceptions.IMAPClientError) as error:
        raise UnavailableError(f"{address}: cannot connect: {error}") from error
