"""Kill `learn` at random moments, on each database: python -m bench.crashes [KILLS]

It fails unless every acknowledged message is in the ledger, once, and the model equals the ledger.
"""

import random
import sys

from testkit.basics import open_folder
from testkit.crashes import kill_learners
from testkit.ledger import Host
from testkit.postgres import postgres

# One message, one chunk without workers, and several chunks with them.
SIZES = [1, 1, 1, 100, 100, 100, 2500]


def main() -> None:
    kills = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    print(
        "| Ledger | Kills | Between ledger and model | Messages acknowledged, all kept |\n|---|---|---|---|"
    )
    with open_folder() as work, postgres() as server:
        for name, address in (("SQLite", None), ("PostgreSQL", server.new_database())):
            tally = kill_learners(Host(work / name, address), random.Random(1), kills, SIZES)
            print(f"| {name} | {tally.kills} | {tally.between_ledger_and_model} | {tally.acknowledged:,} |")


if __name__ == "__main__":
    main()
