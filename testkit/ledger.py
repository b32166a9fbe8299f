"""A host to learn on, and the model that it ought to have."""

import json
import subprocess
import time
from collections import Counter
from dataclasses import dataclass

import msgspec

from spamodds.cli.main import main
from spamodds.filter import forgetting, history
from spamodds.filter.learning import Prepared, claim_of
from spamodds.filter.scorer import Scorer
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.ledger.records import Batch, Kind
from spamodds.mail.identity import identity
from spamodds.mail.mime import parse
from spamodds.model.counts import Counts
from spamodds.model.files import ModelFiles
from spamodds.settings.schema import Settings
from spamodds.sources import Item
from testkit.model import as_dict
from testkit.spamodds import PROGRAM

HAM, SPAM = Label.HAM, Label.SPAM


def mail(number, text=""):
    """A message that shares some words with every other, and has one of its own."""
    own = "".join(chr(ord("a") + int(digit)) for digit in str(number))
    head = f"From: a{number % 7}@example.org\nSubject: note\nMessage-ID: <{number}@example.org>"
    return f"{head}\n\nsome common words and only{own} {text}\n".encode()


def write_mbox(path, messages):
    path.write_bytes(b"".join(b"From a@example.org Thu Jan  1 00:00:00 2026\n%s\n" % raw for raw in messages))
    return path


def set_clock(monkeypatch, seconds, *, with_uptime=True):
    """Let time pass or, if the uptime stays as it is, make the date jump."""
    date, other = time.time, time.clock_gettime
    monkeypatch.setattr(time, "time", lambda: date() + seconds)
    if with_uptime:
        monkeypatch.setattr(time, "clock_gettime", lambda clock: other(clock) + seconds)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def learned_messages(trainer):
    """Each one's identity, message and label, in the order learned."""
    if trainer.has_ledger():
        with trainer.ledger.reading() as reader:
            for stored, packed in reader.everything():
                if stored.identity and stored.label:
                    yield stored.identity, reader.open_extract(packed), stored.label


class Host:
    """A state folder and its settings, used through the filter or the command line."""

    def __init__(self, folder, ledger=None, **settings):
        folder.mkdir(exist_ok=True)
        self.folder, self.state = folder, folder / "state"
        written = settings | ({"ledger": ledger} if ledger else {})
        (folder / "spamodds.yaml").write_text(json.dumps(written))
        self.settings = msgspec.convert(written | {"state": str(self.state)}, Settings)
        self.options = ["--config", str(folder / "spamodds.yaml"), "--state", str(self.state)]
        self.trainer = Trainer(self.settings)
        self._scorer = Scorer(self.settings)

    @property
    def scorer(self):
        """With the newest model, which a scorer would otherwise take a moment to notice."""
        self._scorer.cache.look_again()
        return self._scorer

    def learn(self, label, *messages, kind=Kind.LEARN, source="files", reporter="admin"):
        return self.teach([(label, raw) for raw in messages], Batch(kind, source, reporter))

    def teach(self, labelled, batch):
        results = []
        self.trainer.learn([Item("", label, raw) for label, raw in labelled], batch, results.extend)
        return [result.outcome for result in results]

    def sweep(self, user, strength, label, *messages, score=None):
        """What a sweep would teach, having found these messages in the user's mailbox."""
        keys = self.trainer.tokenizer.keys
        prepared = [
            Prepared(
                "",
                claim_of(one, label, self.settings.tokens, strength=strength, user=user, score=score),
                keys(one),
            )
            for one in map(parse, messages)
        ]
        results = []
        self.trainer.learn_prepared(prepared, Batch(Kind.SWEEP, "/var/vmail", "root"), results.extend)
        return [result.outcome for result in results]

    def move(self, user, label, *messages):
        """The user's reports, and the model that has them."""
        outcomes = [self.trainer.report(raw, label, user) for raw in messages]
        self.trainer.update_model()
        return outcomes

    def forget(self, *messages):
        identities = [identity(parse(raw)) for raw in messages]
        return forgetting.forget(self.trainer, identities, Batch(Kind.FORGET, "files", "admin"))

    def undo(self, *numbers):
        return history.undo(self.trainer, history.BatchChoice(numbers, last=not numbers), "admin")

    def history(self):
        return history.list_batches(self.trainer)

    def sql(self, statement, *values):
        with self.trainer.ledger.writing() as writer:
            return writer.database.run(statement, *values)

    def model(self):
        return ModelFiles(self.trainer.folder, self.trainer.tokenizer.version).load()

    def counts(self):
        model = self.model()
        return _summed(model.base, model.delta)

    def expected(self, spam=(), ham=()):
        """The counts of a model that saw only these messages."""
        counts = Counts()
        for label, messages in ((SPAM, spam), (HAM, ham)):
            for raw in messages:
                counts.add(self.trainer.tokenizer.keys(parse(raw)), label)
        return _summed(counts)

    def holds(self, spam=(), ham=()):
        learned = {known_as: label for known_as, _, label in learned_messages(self.trainer)}
        wanted = {identity(parse(raw)): label for label, some in ((SPAM, spam), (HAM, ham)) for raw in some}
        return learned == wanted and self.counts() == self.expected(spam, ham)

    def run(self, capsys, *arguments):
        """A command in this process. Those that lower their priority belong in `spawn`."""
        capsys.readouterr()
        try:
            status = main([*self.options, *map(str, arguments)])
        except SystemExit as exit:
            status = exit.code
        return Ran(status, *capsys.readouterr())

    def start(self, *arguments, **popen):
        command = [*PROGRAM, *self.options, *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen)

    def spawn(self, *arguments, **popen):
        with self.start(*arguments, **popen) as process:
            out, err = process.communicate()
        assert "Traceback" not in err, err
        return Ran(process.returncode, out, err)


def _summed(*tables):
    """Signed, so that a count below zero shows."""
    total = Counter()
    for table in tables:
        total.update({("messages", SPAM): table.spam, ("messages", HAM): table.ham})
        for key, (spam, ham) in as_dict(table).items():
            total.update({(key, SPAM): spam, (key, HAM): ham})
    return {name: count for name, count in total.items() if count}
