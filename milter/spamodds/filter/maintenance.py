"""Back up the ledger, restore it, and rebuild the model from it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from spamodds.errors import AccessError, NoInputError, StorageError
from spamodds.filter.trainer import Trainer
from spamodds.ledger import backup, vacuum
from spamodds.ledger.backup import BackedUp, Restored

__all__ = ["BackedUp", "Restored", "back_up", "rebuild", "restore"]


def back_up(trainer: Trainer, target: Path) -> BackedUp:
    """Reports that cannot be applied first, as in a read-only state folder, stay where they are."""
    if not trainer.has_ledger():
        raise NoInputError(f"nothing to back up: {trainer.location} does not exist")
    with suppress(AccessError, StorageError, OSError):
        trainer.apply_spool()
    return backup.back_up(trainer.ledger, target, trainer.folder)


def restore(trainer: Trainer, source: Path, committed: Callable[[Restored], object] = id) -> Restored:
    """`committed` gets the result once the ledger has it, as rebuilding the model may still fail."""
    result = backup.restore(trainer.ledger, source, trainer.folder)
    committed(result)
    trainer.apply_spool()
    trainer.update_model(afresh=True)
    trainer.ledger.database.empty_log()
    return result


def rebuild(trainer: Trainer) -> None:
    """Verify the ledger, and count every message in it again."""
    if trainer.has_ledger():
        with trainer.ledger.reading() as reader:
            reader.database.verify()
        trainer.update_model(afresh=True)
        # Reports may be waiting because the old model belonged to another ledger.
        trainer.apply_spool()
        trainer.update_model()
        vacuum.finish(trainer.ledger, trainer.folder)
