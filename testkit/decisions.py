"""Invented decision records, for tests and benchmarks of search and reports."""

import random
import time

from spamodds.clock import DAY
from spamodds.decisions.records import Record, Recorder
from spamodds.field import FIELD_NAMES
from spamodds.policy.decision import Action, Decision, Rule
from spamodds.policy.rules import action_for
from spamodds.settings.policy import Thresholds

THRESHOLDS = Thresholds(2.2, None, 6.9)
DOMAINS = ["example.test"] * 6 + ["sales.test"] * 3 + ["lab.test"]


def record(queue_id="Q", moment=None, action=Action.TAG, score=3.0, rule=Rule.THRESHOLD, **fields):
    decision = Decision(action, rule, THRESHOLDS, score)
    return Record(time.time() if moment is None else moment, queue_id, decision, **fields)


def write(settings, *records):
    recorder = Recorder(settings)
    for each in records:
        recorder.write(each)


def invented(count, days=14, seed=0):
    """Oldest first, up to now. Each spam has a new sender, and good mail comes from 5,000."""
    rng, now = random.Random(seed), time.time()
    shares = [{name: rng.gauss(0, 1) for name in (*FIELD_NAMES, "caution")} for _ in range(100)]
    for number in range(count):
        if rng.random() < 0.4:
            score, author = rng.gauss(6.5, 2.5), f"offer{number}@mail.shop{rng.randrange(count)}.example"
        else:
            score, friend = rng.gauss(-6, 3), int(5000 * rng.random() ** 3)
            author = f"first.last{friend}@partner{friend % 700}.example"
        action = action_for(score, THRESHOLDS)
        evidence = shares[number % 100]
        yield record(
            f"{seed:02X}{number:08X}",
            now - days * DAY * 0.999 * (1 - number / count),
            action,
            score,
            message_id=f"{rng.getrandbits(96):x}@{author.partition('@')[2]}",
            client=f"192.0.2.{number % 250}",
            sender=author if rng.random() < 0.6 else f"bounce-{number}@relay{number % 40}.example",
            author=author,
            recipients=[
                f"user{rng.randrange(2000)}@{rng.choice(DOMAINS)}" for _ in range(1 + (number % 10 == 0))
            ],
            evidence=evidence | {"prior": score - sum(evidence.values())},
        )


def write_records(settings, count, days=14, seed=0):
    recorder = Recorder(settings)
    for each in invented(count, days, seed):
        recorder.write(each)
