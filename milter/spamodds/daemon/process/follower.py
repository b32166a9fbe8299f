"""The process that keeps the model files up with the ledger, so that no worker ever waits for either."""

import os
import signal
import time
from contextlib import suppress

from spamodds.daemon.log import describe, log, warn
from spamodds.daemon.process.child import Child
from spamodds.errors import SpamoddsError
from spamodds.filter.trainer import Trainer
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder

INTERVAL_SECONDS = 0.2
NICENESS = 10
PROBLEM_FILE = "follower.problem"


def follow(settings: Settings, child: Child) -> None:
    os.nice(NICENESS)
    # A rebuild forks helpers, and must be able to end them.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    trainer, trouble, published = Trainer(settings), "", None
    while not child.stopping.is_set():
        child.beat(time.monotonic())
        try:
            if news := trainer.catch_up():
                log(news)
        except Exception as error:
            if describe(error) != trouble:
                trouble = describe(error)
                warn(f"the model cannot follow the ledger, but filtering goes on: {trouble}")
        else:
            if trouble:
                trouble = ""
                log("the model follows the ledger again")
        if settings.ledger and trouble != published:
            publish_problem(settings, published := trouble)
        child.listen(INTERVAL_SECONDS)
    trainer.close()


def publish_problem(settings: Settings, problem: str) -> None:
    """Tell `check`, which may reach PostgreSQL with other credentials than ours."""
    state = StateFolder(settings.state)
    with suppress(OSError, SpamoddsError):
        # On a full disk, no word is better than an old one.
        state.remove(PROBLEM_FILE)
        state.write(PROBLEM_FILE, problem.encode(errors="replace"))


def ledger_problem(settings: Settings) -> str | None:
    """Why the daemon last failed to follow a shared ledger: "" if it did not, and None if it never tried."""
    try:
        return StateFolder(settings.state).read(PROBLEM_FILE).decode(errors="replace")
    except FileNotFoundError:
        return None
