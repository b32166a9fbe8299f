"""Send a message through the running milter, as a mail server would."""

import time
from collections.abc import Iterator

from spamodds.checks.finding import Finding, Level
from spamodds.daemon.milter.client import PROBE_SERVICE, STALLED_LOG_HEADER, MilterClient
from spamodds.policy.headers import SHADOW_HEADER
from spamodds.settings.sockets import Address, spell_socket

TIMEOUT_SECONDS = 8.0
ADDRESS = "probe@spamodds.invalid"
MESSAGE = f"From: {ADDRESS}\nSubject: Probe\n\nIs the filter running?\n".encode()
READ_THE_LOG = "see `journalctl -u spamodds`"
RUN_AS_OWNER = "run the check as root or as the user spamodds"


def check_milter(address: Address, expect_trained: bool) -> Iterator[Finding]:
    name, start = spell_socket(address), time.monotonic()
    try:
        with MilterClient(address, None, service=PROBE_SERVICE, timeout=TIMEOUT_SECONDS) as client:
            outcome = client.deliver(MESSAGE, ADDRESS, [ADDRESS], queue_id="probe")
    except OSError as error:
        yield unreachable(name, error)
        return
    verdict = outcome.added.get("X-Spam-Status") or outcome.added.get(SHADOW_HEADER, "")
    if outcome.refusal or verdict.startswith("Error"):
        yield Finding(Level.CRITICAL, "milter", f"{name} failed to score the probe", READ_THE_LOG)
    elif "filter=spamodds" not in verdict:
        yield Finding(Level.CRITICAL, "milter", f"another filter answers on {name}", "check milter.socket")
    elif expect_trained and verdict.startswith("Untrained"):
        fix = f"make sure that the daemon uses this state folder and can read it, and {READ_THE_LOG}"
        yield Finding(Level.CRITICAL, "milter", f"{name} does not use the trained model", fix)
    else:
        mode = " in shadow mode" if SHADOW_HEADER in outcome.added else ""
        milliseconds = (time.monotonic() - start) * 1000
        yield Finding(Level.OK, "milter", f"{name} answered a probe{mode} in {milliseconds:.0f} ms")
    if STALLED_LOG_HEADER in outcome.added:
        text = "nothing reads the daemon's log, so log lines will be dropped; mail is not affected"
        fix = "restart the log's reader, for example with `systemctl restart systemd-journald`"
        yield Finding(Level.WARNING, "log", text, fix)


def unreachable(name: str, error: OSError) -> Finding:
    if isinstance(error, PermissionError):
        return Finding(Level.UNKNOWN, "milter", f"this user may not open {name}", RUN_AS_OWNER)
    if isinstance(error, FileNotFoundError | ConnectionRefusedError):
        fix = "start it with `systemctl start spamodds` or `spamodds serve`, or give its address in --socket"
        return Finding(Level.CRITICAL, "milter", f"nothing listens on {name}", fix)
    return Finding(
        Level.CRITICAL, "milter", f"no answer from {name}: {error.strerror or error}", READ_THE_LOG
    )
