"""The ledger's messages, each with the reason that it has a label."""

from collections.abc import Iterator, Sequence

from spamodds.chunks import chunked
from spamodds.evaluation.cases import Case, LedgerMessage, LessonSummary, Origin
from spamodds.evaluation.splits import by_class
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.ledger import rules
from spamodds.ledger.read_transaction import EXTRACTS_PER_QUERY
from spamodds.ledger.records import Kind, Lesson
from spamodds.settings.schema import Settings
from spamodds.strength import Strength

# How the batches of `review` and `kept release` name their source.
CORRECTING_SOURCES = ("review ", "release ")


def read_ledger(settings: Settings) -> Iterator[LedgerMessage]:
    with Trainer(settings) as trainer:
        if not trainer.has_ledger():
            return
        with trainer.ledger.reading() as reader:
            for some in chunked(reader.everything(), EXTRACTS_PER_QUERY):
                lessons = reader.lessons([stored.identity for stored, _ in some if stored.identity])
                for stored, packed in some:
                    if stored.identity and stored.label:
                        origin = origin_of(lessons[stored.identity])
                        lesson = LessonSummary(origin, stored.user, stored.strength, stored.trust)
                        yield LedgerMessage(stored.label, packed, lesson)


def origin_of(lessons: Sequence[Lesson]) -> Origin:
    """Unless an administrator labelled it along with other mail, its first lesson tells why it is there."""
    standing = rules.standing_lessons(lessons)
    if not standing or any(
        lesson.kind is Kind.LEARN and not lesson.source.startswith(CORRECTING_SOURCES) for lesson in standing
    ):
        return Origin.SAMPLE
    if standing[-1].strength >= Strength.MOVED:
        return Origin.CORRECTION
    # A sweep with a trained model takes only what that model agrees with.
    return Origin.SAMPLE if standing[-1].score is None else Origin.OWN_VERDICT


def revise_origins(cases: Sequence[Case]) -> None:
    """Use the verdicts that messages got on delivery, which show what the lessons alone do not."""
    for label, group in zip(Label, by_class(cases), strict=True):
        filtered = [
            case for case in group if case.was_tagged is not None and case.lesson.origin is Origin.SAMPLE
        ]
        labelled = [case for case in filtered if case.strength is Strength.LABELLED]
        mistakes = sum(case.was_tagged != (label is Label.SPAM) for case in labelled)
        for case in filtered:
            is_mistake = case.was_tagged != (label is Label.SPAM)
            # No filter is wrong this often, so the administrator has been teaching it its mistakes.
            is_picked = is_mistake and mistakes > len(labelled) / 2
            if is_picked or case.strength is not Strength.LABELLED:
                origin = Origin.CORRECTION if is_mistake else Origin.OWN_VERDICT
                case.lesson = case.lesson._replace(origin=origin)
