"""Score messages with the published model. This never opens the ledger, and never waits for a trainer."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from spamodds.chunks import GROUP_ITEMS, chunked
from spamodds.filter.correspondents.pending import PendingLinks
from spamodds.filter.correspondents.relations import VOUCHED_CORRESPONDENT, KnownLinks, relation_to
from spamodds.filter.model_cache import ModelCache
from spamodds.filter.taste_lookup import has_junked, taste_in
from spamodds.filter.views import weigh_with_views
from spamodds.label import Verdict
from spamodds.mail.gtube import is_gtube, without_gtube
from spamodds.mail.message import Message
from spamodds.model.estimator import Estimator
from spamodds.model.files import Model, ModelFiles
from spamodds.policy.decision import Relation, ScanResult
from spamodds.policy.rules import Policy
from spamodds.policy.taste_rules import scored
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder
from spamodds.tokens.tokenizer import Tokenized, Tokenizer


class Score(Struct):
    log_odds: float
    verdict: Verdict
    trained: bool
    fields: dict[str, float]
    # The caps on reading that the message reached.
    limits: list[str]
    # What the policy decides on.
    scan: ScanResult


class Scorer:
    """May be shared by threads. Pass `files` that are open already, to save verifying the model again."""

    def __init__(self, settings: Settings, files: ModelFiles | None = None) -> None:
        self._policy = Policy(settings)
        self.tokenizer = Tokenizer(settings.tokens)
        files = files or ModelFiles(StateFolder(settings.state), self.tokenizer.version)
        self.cache = ModelCache(files, settings.model)
        self.pending = PendingLinks(StateFolder(settings.state), self.cache.look_again)

    @property
    def estimator(self) -> Estimator:
        return self.cache.estimator()

    def known_links(self) -> KnownLinks:
        # In this order, since a link leaves the pending files after it has reached the model.
        pending = self.pending.current()
        return KnownLinks(self.cache.current()[0], pending)

    def score(self, message: Message, recipients: Sequence[str] = ()) -> Score:
        """`recipients` are in `canonical_user` form. Without any, a delivered copy's own is taken."""
        return self._score_group([message], recipients)[0]

    def score_all(self, messages: Iterable[Message], recipients: Sequence[str] = ()) -> Iterator[Score]:
        for group in chunked(messages, GROUP_ITEMS):
            yield from self._score_group(group, recipients)

    def _score_group(self, messages: list[Message], recipients: Sequence[str]) -> list[Score]:
        tokenized = [*map(self.tokenizer.read, messages)]
        addressed = [recipients or ([each.recipient] if each.recipient else ()) for each in messages]
        pending = self.pending.current() if any(addressed) else {}
        model, estimator = self.cache.current()
        known = KnownLinks(model, pending)
        cases = zip(messages, tokenized, addressed, strict=True)
        return [self._score(model, estimator, known, *case) for case in cases]

    def _score(
        self,
        model: Model | None,
        estimator: Estimator,
        known: KnownLinks,
        message: Message,
        tokenized: Tokenized,
        recipients: Sequence[str],
    ) -> Score:
        # spamc sends the name of whichever account runs it, which need not be a new user with a mailbox.
        mailboxes = [each for each in recipients if "@" in each or (model and each in model.users)]

        def weigh(read: Tokenized) -> tuple[float, dict[str, float]]:
            if not (estimator.spam or estimator.ham):
                return 0.0, {}
            return weigh_with_views(lambda keys: estimator.weigh(keys, mailboxes), read)

        log_odds, fields = weigh(tokenized)
        if gtube := is_gtube(message):
            # The string's own tokens must not lower the score.
            without = weigh(self.tokenizer.read(without_gtube(message)))
            if without[0] > log_odds:
                log_odds, fields = without
        author = tokenized.author
        scan = ScanResult(
            log_odds if estimator.trained else None,
            gtube,
            author=author.address,
            is_vouched=author.is_vouched,
        )
        if recipients and known:
            relations = {each: relation_to(each, message, author, known) for each in recipients}
            for recipient, relation in relations.items():
                if relation and model and has_junked(model, recipient, author):
                    relations[recipient] = Relation.STRANGER
            if any(relations.values()):
                # A correspondent's own account may be stolen, and then one report has to protect everyone.
                is_evidence = author.is_vouched and not estimator.is_copy_of_spam(tokenized.keys)
                weight = VOUCHED_CORRESPONDENT * (is_evidence and estimator.trained)
                scan = _with_relations(scan, relations, weight)
                if weight and scan.relation:
                    log_odds, fields = log_odds + weight, fields | {"correspondent": weight}
        if model and model.has_facts and estimator.trained:
            scan.taste = taste_in(model, message, author, log_odds, recipients)
            if scan.taste and scan.taste.label:
                shown = scored(log_odds, scan.taste.label)
                log_odds, fields = shown, fields | {"taste": shown - log_odds}
        return Score(log_odds, self._policy.verdict(scan), estimator.trained, fields, tokenized.limits, scan)


def _with_relations(scan: ScanResult, relations: dict[str, Relation], weight: float) -> ScanResult:
    """The result for the recipient who knows the sender least, and in it those for the others."""

    def result(relation: Relation) -> ScanResult:
        log_odds = scan.log_odds if scan.log_odds is None or not relation else scan.log_odds + weight
        return replace(scan, log_odds=log_odds, relation=relation)

    least = min(relations.values())
    others = {recipient: result(relation) for recipient, relation in relations.items() if relation > least}
    return replace(result(least), by_recipient=others)
