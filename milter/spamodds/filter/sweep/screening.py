"""Find the mailboxes whose Junk a first sweep must not take on trust.

An untrained model cannot tell that a user fills Junk with good mail, and that mail would spoil it for
everyone. So each large Junk folder is first scored by a small model of the other mailboxes' mail.
"""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from spamodds.filter.sweep.reader import SweepReader, SweptMessage, reading_order
from spamodds.filter.sweep.sample import Pick
from spamodds.label import Label
from spamodds.model.calibration import Calibration
from spamodds.model.counts import Counts
from spamodds.model.estimator import Estimator
from spamodds.model.learned import Learned
from spamodds.settings.scoring import ModelSettings
from spamodds.strength import UNRELIABLE_MOVES, contradicts

# The small model learns this many messages of each class, and this many of a folder are scored.
LEARNED, SCORED = 300, 40
# The calibration expects about this share of wrong labels, so a smaller folder can do little harm.
MIN_SHARE = 0.02
# A folder is doubted if more than this share is clear ham. A wrong doubt loses only one sweep's spam.
DOUBTED_SHARE = 0.25


def doubted_mailboxes(reader: SweepReader, picks: Sequence[Pick], settings: ModelSettings) -> set[int]:
    """`picks` are those that would be learned without a model's opinion."""
    junk = [pick for pick in picks if pick.role.label is Label.SPAM]
    sizes = Counter(pick.mailbox for pick in junk)
    large = [box for box, size in sizes.items() if size >= max(UNRELIABLE_MOVES, MIN_SHARE * len(junk))]
    if not large or len(sizes) < 2:
        return set()
    # A model of a handful of spam would doubt every folder, however little the site asks for a verdict.
    settings = replace(settings, min_messages_per_class=ModelSettings().min_messages_per_class)
    ham = Counts()
    for _, keys in _keys(reader, [pick for pick in picks if pick.role.label is Label.HAM], LEARNED):
        ham.add(keys, Label.HAM)
    spam = _keys(reader, junk, LEARNED)

    own = {box: _keys(reader, [pick for pick in junk if pick.mailbox == box], SCORED) for box in large}
    doubted: set[int] = set()

    def share_of_ham(box: int) -> float:
        others = Counts()
        for keys in (keys for owner, keys in spam if owner != box and owner not in doubted):
            others.add(keys, Label.SPAM)
        estimator = Estimator(Learned(ham, others), Calibration(), settings)
        scores = [estimator.weigh_for_learning(keys).log_odds for _, keys in own[box] if estimator.trained]
        return sum(contradicts(Label.SPAM, score) for score in scores) / max(1, len(scores))

    # One at a time, because the worst folder misleads the model that judges the others.
    while shares := [(share_of_ham(box), box) for box in large if box not in doubted]:
        share, worst = max(shares)
        if share <= DOUBTED_SHARE:
            break
        doubted.add(worst)
    return doubted


def _keys(reader: SweepReader, picks: list[Pick], most: int) -> list[tuple[int, bytes]]:
    """The mailboxes and keys of some picks, taken from the mailboxes in turn."""
    turns: Counter[int] = Counter()

    def turn(pick: Pick) -> int:
        turns[pick.mailbox] += 1
        return turns[pick.mailbox]

    # A mark is a hash, so its order is a fair sample.
    some = sorted(sorted(sorted(picks, key=lambda pick: pick.mark), key=turn)[:most], key=reading_order)
    return [
        (pick.mailbox, swept.lesson.keys)
        for pick, swept in zip(some, reader.read_all(some), strict=True)
        if isinstance(swept, SweptMessage) and swept.lesson
    ]
