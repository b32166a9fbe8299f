"""Kill learners at random moments, and hold the ledger and the model to what they acknowledged."""

import subprocess
import time
from dataclasses import dataclass

from spamodds.mail.identity import identity
from spamodds.mail.mime import parse
from testkit.ledger import SPAM, mail, write_mbox


@dataclass
class Tally:
    kills: int = 0
    acknowledged: int = 0
    # Kills after which the ledger was ahead of the model.
    between_ledger_and_model: int = 0


def kill_learners(host, chance, kills, sizes):
    """Each learner gets new mail, and is killed within the time that the last one to finish took."""
    tally, known, number, seconds = Tally(), [], 0, dict.fromkeys(sizes)
    while tally.kills < kills:
        size = chance.choice(sizes)
        messages = [mail(number + offset) for offset in range(size)]
        number += size
        started = time.monotonic()
        with host.start("learn", "--spam", write_mbox(host.folder / "next.mbox", messages)) as learner:
            try:
                learner.wait(seconds[size] and chance.uniform(0.2, 1.1) * seconds[size])
            except subprocess.TimeoutExpired:
                learner.kill()
            _, errors = learner.communicate()
        if learner.returncode < 0:
            tally.kills += 1
            tally.between_ledger_and_model += bool(host.trainer.status().behind)
        else:
            assert learner.returncode == 0, errors
            seconds[size] = time.monotonic() - started
            tally.acknowledged += size
        assert not any((host.state / name).exists() for name in ("model.base", "model.delta")) or host.model()
        stored = {row[0] for row in host.sql("SELECT identity FROM messages WHERE label = ?", SPAM)}
        kept = [raw for raw in messages if identity(parse(raw)) in stored]
        assert kept == (messages if learner.returncode == 0 else messages[: len(kept)])
        known += kept
        assert len(stored) == len(known)
    host.trainer.update_model()
    assert host.holds(spam=known)
    assert not list(host.state.glob("*.partial"))
    return tally
