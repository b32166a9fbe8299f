"""The next model, while it is brought up to the ledger in memory."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

import msgspec
from xxhash import xxh3_64_intdigest

from spamodds.filter.schedule import Backlog
from spamodds.label import Label
from spamodds.ledger.aliases import mailboxes_by_alias
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Head, Move
from spamodds.model.calibration import MIN_SAMPLE, SAMPLE_PER_CLASS, calibrate
from spamodds.model.counts import Counts
from spamodds.model.estimator import counted_keys
from spamodds.model.facts import Facts
from spamodds.model.files import Contents, Fit, Model, ModelError, ModelFiles, Recipients, Stamp
from spamodds.model.learned import Learned
from spamodds.model.priors import UserMail
from spamodds.parallel import ordered_map
from spamodds.settings.scoring import ModelSettings
from spamodds.tokens.tokenizer import Tokenizer

T = TypeVar("T")

# A delta is merged into the base when it gets this large, which bounds the memory of a long run.
MAX_DELTA_TOKENS = 1_250_000
# With room for the message that fills it.
DELTA_ROOM = MAX_DELTA_TOKENS + 25_000
# Workers keep the delta as it was when they were forked, so a few changes are not worth their memory.
FORK_FROM = 3000
# Every change rewrites the delta, so its facts move to the base when there are this many.
MAX_DELTA_FACTS = 100_000


class ModelBuilder:
    def __init__(
        self, files: ModelFiles, model: Model | None, tokenizer: Tokenizer, settings: ModelSettings
    ) -> None:
        self._files, self._source = files, model
        self._tokenizer = tokenizer
        self._max_tokens, self._min_token_count = settings.max_tokens, settings.min_token_count
        self._base, self._delta = (model.base, model.delta) if model else (Counts(), Counts())
        self._base_facts = model.base_facts if model else Facts()
        self._delta_facts = model.delta_facts if model else Facts()
        self._recipients = model.recipients if model else Recipients()
        # None while the base differs from the published one.
        self._base_name = model.base_name if model and model.paired else None
        self._stamp = model.stamp if model else None
        self.fit = model.fit if model else Fit()
        if not self.fit.suits(settings):
            # It counts as fitted on nothing, which makes the next model wait for a new fit.
            self.fit = Fit(self.fit.calibration, due=True)
        self._unpublished = self._base_name is None
        self._changes = 0

    @property
    def position(self) -> int:
        return self._stamp.position if self._stamp else 0

    @property
    def count_changes(self) -> int:
        return self._stamp.count_changes if self._stamp else 0

    def follow(self, reader: ReadTransaction, known_keys: Mapping[int, bytes]) -> bool:
        """Apply the ledger's changes or, where that is impossible or slower, count afresh and return True."""
        stamp, head = self._stamp, reader.head
        if stamp == stamp_of(head, self._tokenizer):
            if self._base_name is None:
                self._read_recipients(reader)
            return False
        if stamp is None and head.count_changes == len(known_keys):
            # The ledger holds nothing but what was just learned, so there is no need to read it back.
            stamp = Stamp(head.id, 0, 0, self._tokenizer.version)
        moves = reader.moves_since(stamp.position, stamp.mark) if stamp and stamp.ledger == head.id else None
        followed = moves is not None and self._apply(reader, moves, known_keys)
        if not followed:
            self._recount(reader)
        self._follow_facts(reader, stamp.position if stamp and followed else 0)
        self._stamp, self._unpublished = stamp_of(head, self._tokenizer), True
        if not self.fit.due:
            changed = _digest(calibration_sample(reader)) != self.fit.sample
            self.fit = msgspec.structs.replace(self.fit, due=changed)
        return not followed

    def _apply(
        self, reader: ReadTransaction, moves: Mapping[int, Move], known_keys: Mapping[int, bytes]
    ) -> bool:
        unknown = [message for message in moves if message not in known_keys]
        # Counting afresh would tokenize fewer messages.
        if len(unknown) > max(FORK_FROM, reader.head.spam + reader.head.ham):
            return False
        applied = 0
        for found in (
            [(message, keys) for message, keys in known_keys.items() if message in moves],
            reader.erased_keys(unknown, self._tokenizer.version),
            self._tokenized(reader, reader.extracts(unknown), fork=len(unknown) > FORK_FROM),
        ):
            for message, keys in found:
                self._move(keys, moves[message])
                applied += 1
        return applied == len(moves) and self._totals() == (reader.head.spam, reader.head.ham)

    def _follow_facts(self, reader: ReadTransaction, position: int) -> None:
        if not position:
            self._base_facts = self._delta_facts = Facts()
        self._delta_facts = self._delta_facts.updated(*map(Facts.of, reader.facts_since(position)))
        self._read_recipients(reader)
        if len(self._delta_facts) > MAX_DELTA_FACTS:
            self._base_name = None

    def _read_recipients(self, reader: ReadTransaction) -> None:
        users = {user: UserMail(*counts) for user, *counts in reader.mail_by_user()}
        swept = {user for user, mail in users.items() if mail.spam or mail.ham}
        self._recipients = Recipients(users, mailboxes_by_alias(reader, swept))

    def _recount(self, reader: ReadTransaction) -> None:
        self._base, self._delta, self._base_name, self.fit = Counts(), Counts(), None, Fit()
        learned = ((message, packed) for message, packed in reader.everything() if message.label)
        for message, keys in self._tokenized(reader, learned):
            self._move(keys, Move(None, message.label, trust=message.trust))
        reader.require_totals(*self._totals())

    def _move(self, keys: bytes, move: Move) -> None:
        if self._delta.tokens > MAX_DELTA_TOKENS:
            self.merge()
            # So long a run is likely to fill another delta, and growing one step by step takes time.
            self._base, self._delta = self._files.spill(self._base), Counts(DELTA_ROOM)
        if move.previous:
            self._delta.add(counted_keys(keys, move.previous_trust), move.previous, -1)
        if move.label:
            self._delta.add(counted_keys(keys, move.trust), move.label)
        self._changes += 1

    def _totals(self) -> tuple[int, int]:
        return self._base.spam + self._delta.spam, self._base.ham + self._delta.ham

    def _tokenized(
        self, reader: ReadTransaction, extracts: Iterable[tuple[T, bytes]], *, fork: bool = True
    ) -> Iterator[tuple[T, bytes]]:
        def tokenize(pair: tuple[T, bytes]) -> tuple[T, bytes]:
            return pair[0], self._tokenizer.keys(reader.open_extract(pair[1]))

        if not fork:
            return map(tokenize, extracts)
        return ordered_map(tokenize, extracts, size=lambda pair: 4 * len(pair[1]))

    def backlog(self) -> Backlog:
        unfitted, tokens = self.count_changes - self.fit.position, self._delta.tokens
        return Backlog(*self._totals(), tokens, self._max_tokens, unfitted, self.fit.due, self._changes)

    def refit(self, reader: ReadTransaction) -> None:
        """Calibrate, in the transaction that was last followed: the sample must be in the counts."""
        sample = calibration_sample(reader)
        keyed = [
            (keys, sample[message]) for message, keys in self._tokenized(reader, reader.extracts([*sample]))
        ]
        calibration = calibrate(Learned(self._base, self._delta), keyed, self._min_token_count)
        self.fit = Fit(
            calibration, reader.head.count_changes, _digest(sample), min_token_count=self._min_token_count
        )
        self._unpublished = True

    def merge(self) -> None:
        self._base = self._base.compacted(self._max_tokens, plus=self._delta)
        self._delta, self._base_name, self._unpublished = Counts(), None, True
        self._files.release_pages()

    def publish(self) -> None:
        if not self._unpublished:
            return
        assert self._stamp
        if self._source and not self._source.intact():
            # The damage would get a valid checksum, and never be noticed.
            raise ModelError("a model file was overwritten while it was in use")
        if self._base_name:
            delta = Contents(self._delta, self._delta_facts)
            self._files.write_delta(self._base_name, delta, self._stamp, self.fit, self._recipients)
        else:
            if self._delta.tokens or self._delta.spam or self._delta.ham:
                self.merge()
            self._base_facts = self._base_facts.updated(self._delta_facts, keep_zeros=False)
            self._delta_facts = Facts()
            base = Contents(self._base, self._base_facts)
            self._base_name = self._files.write_base(base, self._stamp, self.fit, self._recipients)
        self._unpublished = False


def calibration_sample(reader: ReadTransaction) -> dict[int, Label]:
    return reader.sample(SAMPLE_PER_CLASS, MIN_SAMPLE)


def stamp_of(head: Head, tokenizer: Tokenizer) -> Stamp:
    return Stamp(head.id, head.position, head.mark, tokenizer.version, head.count_changes, head.secret)


def _digest(sample: Mapping[int, str]) -> int:
    return xxh3_64_intdigest(msgspec.msgpack.encode(sample))
