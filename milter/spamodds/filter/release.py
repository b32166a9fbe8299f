"""Release a kept message, and learn from that."""

from collections.abc import Sequence

from spamodds.decisions.kept.release import Released, deliver
from spamodds.decisions.kept.store import KeptMail
from spamodds.errors import SpamoddsError
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.ledger.records import Outcome

__all__ = ["Released", "release"]


def release(
    trainer: Trainer,
    name: str,
    by: str,
    recipients: Sequence[str] = (),
    *,
    again: bool = False,
    learn: bool = True,
) -> Released:
    """Delivery never waits for the ledger. Repeating a release finishes whichever part is missing."""
    result = deliver(trainer.settings, name, by, recipients, again=again)
    if learn and result.message.releases:
        try:
            message = KeptMail(trainer.settings).read(result.message.id)
            outcome = trainer.learn_one(message, Label.HAM, f"release {result.message.id}", by)
            result.learned = outcome is not Outcome.REFUSED
        except (SpamoddsError, OSError) as error:
            result.learning_problem = str(error)
    return result
