"""Erase messages, or all of one person's mail, from the ledger and the model."""

from collections.abc import Callable, Sequence

from spamodds.chunks import chunked
from spamodds.decisions.index.erasure import ErasedRecords, erase_everywhere
from spamodds.decisions.kept.store import KeptMail
from spamodds.errors import TemporaryError
from spamodds.filter.correspondents.recording import note_forgotten
from spamodds.filter.trainer import Trainer
from spamodds.ledger import tastes, training, vacuum
from spamodds.ledger.copies import damaged_files, erase_from_copies
from spamodds.ledger.person import Person
from spamodds.ledger.records import Batch

__all__ = ["ErasedRecords", "damaged_files", "forget", "forget_kept_mail", "forget_person"]

ERASED_AT_ONCE = 500


def forget(trainer: Trainer, identities: Sequence[bytes], batch: Batch, *, dry_run: bool = False) -> int:
    """Returns how many of these messages the ledger had."""
    if not dry_run:
        trainer.apply_spool()
    if not trainer.has_ledger():
        return 0
    ledger, tokenizer = trainer.ledger, trainer.tokenizer
    with ledger.reading() as reader:
        stored = [known for known in reader.newest_copies(identities) if known]
        # A taste outlives the text of the message that was moved.
        has_tastes = bool(tastes.senders_of(reader, identities))
    if not dry_run:
        for some in chunked(identities if has_tastes else stored, ERASED_AT_ONCE):
            with ledger.writing() as writer:
                training.erase(writer, batch, some, tokenizer.keys, tokenizer.version)
        # The text goes now, even if the model cannot be written.
        ledger.database.empty_log()
        trainer.update_model()
        if stored:
            vacuum.after_erasing(ledger, trainer.folder)
        erase_from_copies(trainer.folder, ledger, batch, list(identities))
    return len(stored)


def forget_kept_mail(trainer: Trainer, mentions: list[str], *, dry_run: bool = False) -> int:
    """Delete the kept messages that have one of the `mentions`, and return how many they were."""
    person, kept = Person(mentions, None), KeptMail(trainer.settings)
    return kept.erase(person.is_in, person.is_mentioned, dry_run=dry_run) if mentions else 0


def forget_person(
    trainer: Trainer,
    mentions: list[str],
    reporter: str | None,
    batch: Batch,
    *,
    dry_run: bool = False,
    records_erased: Callable[[ErasedRecords], object] = id,
) -> int:
    """Erase the mail that has one of the `mentions` or that `reporter` taught. Returns how much that was."""
    person, ledger = Person(mentions, reporter), trainer.ledger
    if not dry_run:
        trainer.apply_spool()
        if mentions:
            records_erased(erase_everywhere(trainer.settings, mentions))
    if not trainer.has_ledger():
        return 0
    with ledger.reading() as reader:
        identities = person.identities(reader)
    count = forget(trainer, identities, batch, dry_run=dry_run)
    if not dry_run:
        with ledger.writing() as writer:
            note_forgotten(writer, batch, person.remove_contacts(writer))
            person.remove_from_history(writer, batch)
        erase_from_copies(trainer.folder, ledger, batch, person)
        # The model's base still has the hashes of forgotten tokens, and the ledger's pages may have scraps.
        trainer.update_model(afresh=True)
        vacuum.rewrite(ledger, trainer.folder)
        if not ledger.database.empty_log():
            raise TemporaryError(
                "the erased text is still in the ledger's log, because another program, such as a backup, "
                "is reading the ledger. Run this command again when it has finished."
            )
    return count
