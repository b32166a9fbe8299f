"""The process that keeps the model files up with the ledger, so that no worker ever waits for either."""

import os
import signal
import time

from spamodds.daemon.log import describe, log, warn
from spamodds.daemon.process.child import Child
from spamodds.filter.trainer import Trainer
from spamodds.settings.schema import Settings

INTERVAL_SECONDS = 0.2
NICENESS = 10


def follow(settings: Settings, child: Child) -> None:
    os.nice(NICENESS)
    # A rebuild forks helpers, and must be able to end them.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    trainer, trouble = Trainer(settings), ""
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
        child.listen(INTERVAL_SECONDS)
    trainer.close()
