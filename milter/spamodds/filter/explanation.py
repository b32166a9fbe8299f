"""Why a message gets its score."""

from collections.abc import Sequence

import msgspec

from spamodds.field import Field
from spamodds.filter.scorer import Scorer
from spamodds.label import Label, Verdict
from spamodds.policy.decision import Relation, SenderTaste
from spamodds.printable import printable
from spamodds.sources import Item
from spamodds.tokens.tokenizer import ATTACHMENT

# Fragments and hashes, which tell a reader nothing.
UNREADABLE = frozenset(map(str, (Field.GRAM, Field.OPENING, Field.COPY)))


class Clue(msgspec.Struct):
    field: str
    token: str
    spam: int
    ham: int
    weight: float


class Explanation(msgspec.Struct):
    name: str
    log_odds: float
    verdict: Verdict
    notes: list[str]
    fields: dict[str, float]
    learned_spam: int
    learned_ham: int
    spammiest: list[Clue]
    hammiest: list[Clue]


def explain(scorer: Scorer, item: Item, top: int, recipients: Sequence[str] = ()) -> Explanation:
    message, estimator = item.message(), scorer.estimator
    score = scorer.score(message, recipients)
    tokens = [token for token in scorer.tokenizer.tokens(message) if token.field not in UNREADABLE]
    if ATTACHMENT in score.fields:
        tokens += scorer.tokenizer.attached_words(message)
    clues = [Clue(token.field, printable(token.text), *estimator.token(token.key)) for token in tokens]
    clues.sort(key=lambda clue: -abs(clue.weight))
    notes = [f"It exceeds the limit on {name}, so only a part was scored." for name in score.limits]
    if message.recipient and not recipients:
        notes.append(f"It is scored as on delivery to {printable(message.recipient)}.")
    if ATTACHMENT in score.fields:
        notes.append("An attachment reads more like spam than the body does, which raises the score.")
    if score.scan.gtube:
        notes.append("It contains the GTUBE test string, so it is spam whatever the score.")
    if taste := score.scan.taste:
        notes.append(_about_taste(taste, bool(recipients or message.recipient)))
    if score.scan.relation is Relation.ANSWER and score.verdict is not Verdict.SPAM:
        notes.append("It answers a message that the recipient sent to this address, so it is accepted.")
    elif score.scan.relation:
        notes.append("The recipient has written to this address, so it is never refused.")
    if not score.trained:
        notes.append("Too little mail has been learned for the score to be used.")
    return Explanation(
        name=printable(item.name),
        log_odds=score.log_odds,
        verdict=score.verdict,
        notes=notes,
        fields={name: share for name, share in score.fields.items() if share},
        learned_spam=estimator.spam,
        learned_ham=estimator.ham,
        spammiest=[clue for clue in clues if clue.weight > 0][:top],
        hammiest=[clue for clue in clues if clue.weight < 0][:top],
    )


def _about_taste(taste: SenderTaste, has_recipient: bool) -> str:
    if taste.label is Label.HAM:
        return "The recipient has rescued or kept mail from this sender, so it is accepted."
    if taste.label is Label.SPAM:
        who = "The recipient, or several other users," if has_recipient else "Several users"
        return f"{who} moved mail from this sender into Junk, so it is tagged."
    wanted = " Some user wants it, so it is never refused." if taste.is_wanted() else ""
    if has_recipient:
        return f"Users have moved mail from this address, but no move decides it for this recipient.{wanted}"
    return f"Users have moved mail from this address; --recipient shows one user's verdict.{wanted}"
