"""Break the daemon under load, behind a real Postfix, and account for every message and report.

    python -m bench.faults [--times N] [FAULT...]

It needs root, and scripts/unpack-servers. It fails if any harm was done.
"""

import argparse
import dataclasses

from testkit.faults import FAULTS, NEVER_DEFERRING, endure
from testkit.load import Account


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=f"of {', '.join(FAULTS)} (default: all)")
    parser.add_argument("--times", type=int, default=24, help="how often each is injected")
    args = parser.parse_args()
    if unknown := set(args.faults) - set(FAULTS):
        parser.error(f"no such fault: {', '.join(unknown)}")
    columns = ["fault", *(field.name.replace("_", " ") for field in dataclasses.fields(Account))]
    print(f"| {' | '.join(columns)} |\n|---{'|--:' * (len(columns) - 1)}|")
    failed = False
    for fault in args.faults or FAULTS:
        account = endure(fault, args.times)
        print(
            f"| {fault} | {' | '.join(f'{count:,}' for count in dataclasses.astuple(account))} |", flush=True
        )
        failed |= bool(account.harm or (fault in NEVER_DEFERRING and account.deferred))
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
