"""Keep what sweeps learned within its limits, and erase it when its user has gone."""

from collections.abc import Collection

from spamodds.clock import DAY, read_clock
from spamodds.filter.trainer import Trainer
from spamodds.ledger import swept, vacuum


def swept_users(trainer: Trainer) -> dict[str, int]:
    """How many swept lessons each user has."""
    if not trainer.has_ledger():
        return {}
    with trainer.ledger.reading() as reader:
        return swept.lessons_by_user(reader)


def expire_swept(trainer: Trainer, *, gone_users: Collection[str] = ()) -> int:
    """Withdraw the swept lessons that are due, and publish. Returns how many messages that removed."""
    if not trainer.has_ledger():
        return 0
    ledger, limits = trainer.ledger, trainer.settings.sweep
    cutoff = read_clock(trainer.folder).cutoff(limits.keep_days * DAY)
    with ledger.reading() as reader:
        due = set(swept.learned_before(reader, cutoff))
        for user, lessons in swept.lessons_by_user(reader).items():
            if (surplus := lessons - (0 if user in gone_users else limits.keep_per_mailbox)) > 0:
                due.update(swept.oldest_of(reader, user, surplus))
    if gone_users:
        with ledger.writing() as writer:
            swept.remove_users(writer, sorted(gone_users))
    removed = swept.withdraw(ledger, sorted(due))
    if due or gone_users:
        trainer.update_model()
    if gone_users:
        vacuum.after_erasing(ledger, trainer.folder)
    return removed
