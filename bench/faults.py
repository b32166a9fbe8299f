"""Break a site under load, behind a real Postfix, and account for every message and report.

    python -m bench.faults [--times N] [--daemon-only] [FAULT...]

Meanwhile sweeps run and the console is in use. It needs root, and scripts/unpack-servers. It fails if any
harm was done.
"""

import argparse
import dataclasses
import sys

from testkit import faults, faults_in_use


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "faults", nargs="*", metavar="FAULT", help=f"of {', '.join(faults_in_use.FAULTS)} (default: all)"
    )
    parser.add_argument("--times", type=int, default=24, help="how often each is injected")
    parser.add_argument(
        "--daemon-only", action="store_true", help="send mail at full speed, with no sweep and no console"
    )
    args = parser.parse_args()
    known = faults.FAULTS if args.daemon_only else faults_in_use.FAULTS
    if unknown := set(args.faults) - set(known):
        parser.error(f"no such fault: {', '.join(unknown)}")
    failed = False
    for number, fault in enumerate(args.faults or known):
        if args.daemon_only:
            accounts, harm = [faults.endure(fault, args.times)], []
        else:
            accounts = faults_in_use.endure([fault] * args.times)
            harm = accounts.harm
        counts = {
            name.replace("_", " "): count
            for account in accounts
            for name, count in dataclasses.asdict(account).items()
            if name != "harm"
        }
        if not number:
            print(f"| fault | {' | '.join(counts)} |\n|---{'|--:' * len(counts)}|")
        print(f"| {fault} | {' | '.join(f'{count:,}' for count in counts.values())} |", flush=True)
        for line in harm:
            print(f"{fault}: {line}", file=sys.stderr)
        mail = accounts[0]
        failed |= bool(harm or mail.harm or (fault in faults_in_use.NEVER_DEFERRING and mail.deferred))
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
