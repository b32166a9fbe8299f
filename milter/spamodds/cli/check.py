"""Look for what usually goes wrong, and say how to fix it. Exits as a Nagios plugin does."""

import argparse
from pathlib import Path

from spamodds.checks.finding import Finding, Level
from spamodds.cli.output import print_json
from spamodds.cli.serve import add_socket_argument
from spamodds.errors import ConfigError
from spamodds.printable import printable
from spamodds.settings.load import config_file
from spamodds.settings.schema import Settings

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
        from spamodds.checks.run import check_all

        findings += check_all(settings, args.socket, args.postfix)
    return report(args, findings)


def report(args: argparse.Namespace, findings: list[Finding]) -> int:
    worst = max((finding.level for finding in findings), key=list(Level).index)
    if args.json:
        print_json({"level": worst, "findings": findings})
        return NAGIOS_CODES[worst]
    headline = "; ".join(f"{each.topic}: {each.text}" for each in findings if each.level is worst)
    lines = [f"SPAMODDS {worst} - {'all is well' if worst is Level.OK else headline}"]
    for finding in findings:
        lines.append(f"{finding.level:<9}{finding.topic}: {finding.text}")
        if finding.fix:
            lines.append(f"{'':<9}Fix: {finding.fix}")
    # Nagios takes what follows a bar for performance data.
    print("\n".join(printable(line).replace("|", "/") for line in lines))
    return NAGIOS_CODES[worst]
