"""Check that Postfix gives incoming mail to the milter, and that no mail is forgotten on hold."""

import contextlib
import grp
import os
import pwd
import re
from collections.abc import Iterator
from pathlib import Path

from spamodds.checks.finding import Finding, Level
from spamodds.checks.permissions import permits
from spamodds.checks.postfix_config import Postfix, SmtpService, split_list
from spamodds.checks.verifiers import MilterChain
from spamodds.settings.sockets import Address, parse_socket

UNDER_QUEUE = "spamodds/milter.sock"
# Keys for smtpd_milter_maps that stand for any sender on the Internet. They are reserved for examples.
ANY_IPV4_CLIENT, ANY_IPV6_CLIENT = "203.0.113.251", "2001:db8:ffff::251"
DEFAULT_ACTION = re.compile(r"\bdefault_action\s*=\s*(\w+)")


def check_postfix(postfix: Postfix, ours: Address) -> Iterator[Finding]:
    services = [Wiring(postfix, service, ours) for service in postfix.services()]
    problems = [*check_incoming(services), *(found for each in services for found in each.check_socket())]
    yield from dict.fromkeys(problems) or [Finding(Level.OK, "postfix", "uses the milter")]
    yield from dict.fromkeys(found for each in services for found in each.check_default_action())
    if held := count_held(postfix):
        fix = "list them with `mailq`, then release with `postsuper -H ID` or delete with `postsuper -d ID`"
        yield Finding(Level.WARNING, "postfix", f"quarantined messages wait in the hold queue: {held:,}", fix)


def count_held(postfix: Postfix) -> int | None:
    try:
        return sum('"queue_name": "hold"' in entry for entry in postfix.ask("postqueue", "-j"))
    except OSError as error:
        # postqueue is setgid, which has no effect in a service with NoNewPrivileges, such as the console.
        if "Permission denied" in str(error):
            return None
        raise


def postfix_milter_chain(postfix: Postfix, ours: Address) -> MilterChain:
    """That of the service which is most likely to take mail from the Internet."""
    services = [each for each in postfix.services() if not each.is_submission]
    if not services:
        return MilterChain([], [], "")
    service = min(services, key=lambda each: (not each.is_port_25, each.is_loopback))
    return Wiring(postfix, service, ours).chain()


def check_incoming(services: list["Wiring"]) -> Iterator[Finding]:
    """Every public service on port 25 must be filtered. Without one, any service but submission will do."""
    others = [each for each in services if not each.service.is_port_25 and not each.service.is_submission]
    filtering = [each.service for each in others if not each.bypass]
    on_25 = [each for each in services if each.service.is_port_25]
    incoming = [each for each in on_25 if not each.service.is_loopback] or on_25
    if not incoming and not others:
        text = "no SMTP service takes incoming mail, and submitted mail is not filtered"
        yield Finding(Level.CRITICAL, "postfix", text, "enable `smtp inet` in master.cf, without ORIGINATING")
    for each in incoming or others:
        if not each.bypass:
            continue
        cause, fix = each.bypass
        name, parameters = each.service.name, each.service.parameters
        if filtering and (parameters["smtpd_proxy_filter"] or parameters["content_filter"]):
            text = (
                f"mail on {name} is filtered only if the content filter returns it to {filtering[0].name}, "
                "where the milter cannot see who sent it"
            )
            yield Finding(Level.WARNING, "postfix", text, fix)
        elif incoming or not filtering:
            yield Finding(Level.CRITICAL, "postfix", f"{cause}, so mail on {name} is not filtered", fix)


class Wiring:
    """How one SMTP service is connected to our milter."""

    def __init__(self, postfix: Postfix, service: SmtpService, ours: Address) -> None:
        self.service, self._postfix, self._ours = service, postfix, ours
        self._listed = service.parameters["smtpd_milters"]
        protocols = service.parameters["inet_protocols"]
        clients = [ANY_IPV4_CLIENT] * (protocols != "ipv6") + [ANY_IPV6_CLIENT] * (protocols != "ipv4")
        self._mapped = [postfix.look_up(key, service.parameters["smtpd_milter_maps"]) for key in clients]
        # Our item in the list of milters that applies to each kind of client, or "".
        self._items = [self._find_ours(mapped or self._listed) for mapped in self._mapped]
        self._is_disabled = "no_milters" in split_list(service.parameters["receive_override_options"].lower())
        self.bypass = self._find_bypass()

    def _find_bypass(self) -> tuple[str, str] | None:
        """Why this service's mail is not scored, and the fix."""
        if self.service.parameters["smtpd_proxy_filter"]:
            fix = "run that filter as a content_filter or as a milter instead"
            return "smtpd_proxy_filter hides the message from every milter", fix
        if self._is_disabled:
            options = split_list(self.service.parameters["receive_override_options"])
            kept = ", ".join(option for option in options if option.lower() != "no_milters")
            return "receive_override_options has no_milters", self._set("receive_override_options", kept)
        for mapped, item in zip(self._mapped, self._items, strict=True):
            if mapped and not item:
                fix = "limit that entry to your own networks, or add this milter to it"
                return f"smtpd_milter_maps gives `{mapped}` for clients on the Internet", fix
            if not item:
                fault = f"({self._listed}) does not name this milter" if self._listed else "is unset"
                return f"smtpd_milters {fault}", self._how_to_list()
        if self.service.is_originating:
            fix = "set milter_macro_daemon_name=ORIGINATING on submission services only"
            return "ORIGINATING marks all mail as outgoing", fix
        return None

    def check_socket(self) -> Iterator[Finding]:
        items = split_list(self._listed)
        if repeats := [item for item in items if self._find_ours(item)][1:]:
            for item in repeats:
                items.remove(item)
            text = "smtpd_milters lists this milter more than once, so mail passes through it again"
            yield Finding(Level.WARNING, "postfix", text, self._set("smtpd_milters", " ".join(items)))
        for name in map(socket_of, self._items_in_use()):
            if not self._leads_to_ours(name, self.service.is_chrooted):
                text = f"smtpd runs in a chroot under {self._postfix.queue}, where {name} does not exist"
                yield Finding(Level.CRITICAL, "postfix", text, self._how_to_list(replacing=name))
            elif isinstance(self._ours, str) and Path(self._ours).exists():
                socket = self._locate(name.partition(":")[2], self.service.is_chrooted)
                yield from check_access(self._postfix, socket)

    def check_default_action(self) -> Iterator[Finding]:
        text = "refuses all mail permanently while the milter is down"
        for item in self._items_in_use():
            if own := DEFAULT_ACTION.search(item):
                if own[1].lower() == "reject":
                    yield Finding(Level.WARNING, "postfix", text, f"write default_action=tempfail in {item}")
            elif self.service.parameters["milter_default_action"].lower() == "reject":
                yield Finding(Level.WARNING, "postfix", text, self._set("milter_default_action", "tempfail"))

    def chain(self) -> MilterChain:
        items = split_list(self._mapped[0] or self._listed)
        at = items.index(self._items[0]) if self._items[0] else len(items)
        sockets = [socket_of(item) for item in items]
        hostname = self.service.parameters["myhostname"]
        return MilterChain(sockets[:at], sockets[at + 1 :], hostname, self._removes_header)

    def _removes_header(self, header: str) -> bool:
        if "no_header_body_checks" in self.service.parameters["receive_override_options"].lower():
            return False
        action = self._postfix.look_up(header, self.service.parameters["header_checks"])
        return action.upper().startswith(("IGNORE", "STRIP", "REPLACE", "REJECT", "DISCARD"))

    def _items_in_use(self) -> list[str]:
        return [item for item in self._items if item and not self._is_disabled]

    def _find_ours(self, milters: str) -> str:
        """The item that means our socket, even if the chroot hides it."""
        for item in split_list(milters):
            if any(self._leads_to_ours(socket_of(item), each) for each in {self.service.is_chrooted, False}):
                return item
        return ""

    def _leads_to_ours(self, name: str, is_chrooted: bool) -> bool:
        try:
            named, ours = parse_socket(name), self._ours
        except ValueError:
            return False
        if isinstance(named, str) and isinstance(ours, str):
            path = self._locate(named, is_chrooted)
            if is_chrooted and not path.is_relative_to(self._postfix.queue):
                return False
            with contextlib.suppress(FileNotFoundError, PermissionError):
                return path == Path(ours).resolve() or path.samefile(ours)
        return isinstance(named, tuple) and isinstance(ours, tuple) and named[1] == ours[1]

    def _locate(self, named: str, is_chrooted: bool) -> Path:
        return (self._postfix.queue / (named.lstrip("/") if is_chrooted else named)).resolve()

    def _set(self, parameter: str, value: str) -> str:
        return self._postfix.how_to_set(self.service, parameter, value)

    def _how_to_list(self, replacing: str = "") -> str:
        """The milters that are already listed stay."""
        first, ours, queue = "", self._ours, self._postfix.queue
        if not isinstance(ours, str):
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(ours[0], ours[0])
            name = f"inet:{f'[{host}]' if ':' in host else host}:{ours[1]}"
        elif (path := Path(ours).resolve()).is_relative_to(queue):
            name = f"unix:{path.relative_to(queue)}"
        else:
            first, name = f"move the socket to {queue / UNDER_QUEUE}, then ", f"unix:{UNDER_QUEUE}"
        listed = self._listed
        wanted = listed.replace(replacing, name) if replacing and replacing in listed else f"{listed} {name}"
        return first + self._set("smtpd_milters", wanted.strip())


def socket_of(item: str) -> str:
    """An item is a socket, or a socket and its options in braces."""
    return "".join(split_list(item.strip("{}"))[:1])


def check_access(postfix: Postfix, socket: Path) -> Iterator[Finding]:
    try:
        user = pwd.getpwnam(postfix.main["mail_owner"])
    except KeyError:
        raise OSError(f"there is no user {postfix.main['mail_owner']}") from None
    # smtpd enters the queue directory as root.
    for folder in (folder for folder in reversed(socket.parents) if folder not in postfix.queue.parents):
        if not permits(folder, user, os.X_OK):
            fix = (
                f"move the socket to a folder that is open to it, like {(postfix.queue / UNDER_QUEUE).parent}"
            )
            yield Finding(Level.CRITICAL, "postfix", f"the user {user.pw_name} cannot enter {folder}", fix)
            return
    if not permits(socket, user, os.W_OK):
        group = str(user.pw_gid)
        with contextlib.suppress(KeyError):
            group = grp.getgrgid(user.pw_gid).gr_name
        fix = (
            f"give it the group {group} and the mode 0660: milter.group and milter.mode, "
            "or SocketGroup= and SocketMode= in spamodds.socket"
        )
        yield Finding(Level.CRITICAL, "postfix", f"the user {user.pw_name} cannot write to {socket}", fix)
