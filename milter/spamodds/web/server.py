"""Run the console under waitress, in a process that the filter knows nothing about."""

import logging
import os
import pwd
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from waitress.server import create_server

from spamodds.daemon.log import log, warn
from spamodds.daemon.process import systemd
from spamodds.errors import ConfigError, UnavailableError
from spamodds.settings.schema import Settings
from spamodds.settings.web import parse_listen, spell_listen
from spamodds.web.app import create_app
from spamodds.web.context import Console
from spamodds.web.pages.explain import MAX_BYTES
from spamodds.web.password import Password

NICENESS = 5


def serve(settings: Settings, listen: str, load_settings: Callable[[], Settings]) -> None:
    if not Password(settings).stored():
        raise ConfigError("the console has no password yet. Set one with `spamodds web --set-password`")
    listener = _listen(listen)
    host, port = listener.getsockname()[:2]
    app = create_app(console := Console(settings))
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    # When the CPUs are busy, mail goes first.
    os.nice(NICENESS)

    def reload(*_: object) -> None:
        try:
            console.settings = load_settings()
            log("reloaded: the console uses the new settings")
        except ConfigError as error:
            warn(f"keeping the old settings: {error}")

    signal.signal(signal.SIGHUP, reload)
    # waitress then lets the requests in progress finish.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        app,
        sockets=[listener],
        ident="spamodds",
        # Above the console's own limit, which has a clearer page.
        max_request_body_size=2 * MAX_BYTES,
        # `app` decides whose X-Forwarded headers to believe.
        clear_untrusted_proxy_headers=False,
    )
    _leave_root(Path(settings.state))
    if not ip_address(host).is_loopback:
        warn("other hosts can reach the console, and it sends the password and mail without encryption")
    log(f"ready: the console is at http://{spell_listen(host, port)}/")
    systemd.notify("READY=1")
    server.run()


def _listen(listen: str) -> socket.socket:
    host, port = parse_listen(listen)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise UnavailableError(f"cannot listen on {listen}: {reason}. Choose another with --listen") from None


def _leave_root(state: Path) -> None:
    """Under sudo, become the owner of the state folder."""
    folder = state.stat()
    if os.geteuid() != 0 or folder.st_uid == 0:
        return
    os.setgroups([])
    with suppress(KeyError):
        owner = pwd.getpwuid(folder.st_uid)
        os.initgroups(owner.pw_name, owner.pw_gid)
        # PostgreSQL's client looks for its password file there.
        os.environ["HOME"] = owner.pw_dir
    os.setgid(folder.st_gid)
    os.setuid(folder.st_uid)
