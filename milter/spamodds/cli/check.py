"""Look for what usually goes wrong, and say how to mend it. Exits as a Nagios plugin does."""

import argparse
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from spamodds.checks.finding import Finding, Level
from spamodds.cli.serve import add_socket_argument
from spamodds.cli.wording import print_json
from spamodds.errors import ConfigError, SpamoddsError
from spamodds.printable import printable
from spamodds.settings.load import config_file
from spamodds.settings.schema import Settings
from spamodds.settings.sockets import Address, parse_socket

NAGIOS_CODES = {Level.OK: 0, Level.WARNING: 1, Level.CRITICAL: 2, Level.UNKNOWN: 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_socket_argument(parser, "probe this socket, not the daemon's own")
    parser.add_argument(
        "--postfix", type=Path, metavar="DIR", help="check the Postfix that has its main.cf here"
    )
    parser.add_argument("--settings-only", action="store_true", help="only validate the settings")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def on_bad_settings(args: argparse.Namespace, error: ConfigError) -> int:
    return report(args, [Finding(Level.CRITICAL, "settings", str(error))])


def run(args: argparse.Namespace, settings: Settings) -> int:
    path = config_file(args.config, args.state)
    findings = [
        Finding(Level.OK, "settings", f"{path} is valid" if path else "no file, so the defaults apply")
    ]
    if not args.settings_only:
        from spamodds.checks.probe import check_milter
        from spamodds.daemon.process.listeners import expected_address

        address = parse_socket(args.socket) if args.socket else expected_address(settings)
        stored = attempt("state", check_state(settings))
        is_trained = any(finding.topic == "model" and finding.level is Level.OK for finding in stored)
        findings += [*check_milter(address, is_trained), *stored]
        findings += attempt("mail server", check_mail_server(args.postfix, settings, address))
    return report(args, findings)


def attempt(topic: str, check: Iterable[Finding]) -> list[Finding]:
    """A check that cannot be finished does not stop the others."""
    findings = []
    try:
        for finding in check:
            findings.append(finding)
    except (OSError, SpamoddsError) as error:
        mend = "run the check as root or spamodds" if isinstance(error, PermissionError) else ""
        findings.append(Finding(Level.UNKNOWN, topic, f"cannot be checked: {error}", mend))
    return findings


def check_state(settings: Settings) -> Iterator[Finding]:
    from spamodds.checks import learning
    from spamodds.filter.trainer import Trainer

    yield from learning.check_folder(Path(settings.state))
    status = Trainer(settings).status()
    yield from learning.check_model(status)
    yield from learning.check_ledger(status, is_shared=settings.ledger is not None)
    yield from learning.check_decisions(settings)


def check_mail_server(postfix_config: Path | None, settings: Settings, address: Address) -> Iterator[Finding]:
    """A filter with a state folder of its own is not held to a mail server that has never run."""
    from spamodds.checks import postfix, sendmail

    is_the_machines = settings.state == Settings().state
    is_named = postfix_config is not None or bool(os.environ.get("MAIL_CONFIG"))
    if is_named or postfix.find_tool("postconf"):
        try:
            instance = postfix.Postfix(postfix_config)
        except OSError:
            if is_named or is_the_machines:
                raise
            return
        if is_named or is_the_machines or os.path.lexists(instance.queue / "pid/master.pid"):
            yield from postfix.check_postfix(instance, address)
    elif is_the_machines and sendmail.CONFIG.exists():
        yield from sendmail.check_sendmail(sendmail.CONFIG, address)


def report(args: argparse.Namespace, findings: list[Finding]) -> int:
    worst = max((finding.level for finding in findings), key=list(Level).index)
    if args.json:
        print_json({"level": worst, "findings": findings})
        return NAGIOS_CODES[worst]
    headline = "; ".join(f"{each.topic}: {each.text}" for each in findings if each.level is worst)
    lines = [f"SPAMODDS {worst} - {'all is well' if worst is Level.OK else headline}"]
    for finding in findings:
        lines.append(f"{finding.level:<9}{finding.topic}: {finding.text}")
        if finding.mend:
            lines.append(f"{'':<9}To mend: {finding.mend}")
    # Nagios takes what follows a bar for performance data.
    print("\n".join(printable(line).replace("|", "/") for line in lines))
    return NAGIOS_CODES[worst]
