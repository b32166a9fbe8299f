"""The headers that report a decision. They hold no text from the mail, and nothing learned."""

import re
from collections.abc import Sequence

from spamodds.policy.decision import YIELDING_TO_OTHER_FILTER, Decision, Rule

SHADOW_HEADER = "X-Spamodds-Shadow"
MAX_STARS = 50

# Neither begins with "No", which mail clients and Sieve rules would trust.
WITHOUT_VERDICT = {Rule.UNTRAINED: "Untrained", Rule.ERROR: "Error"}
YIELDING_STATUS = re.compile(rf"(?:No|Untrained),.*? rule=(?:{'|'.join(YIELDING_TO_OTHER_FILTER)})\b(.*)")


def verdict_headers(decision: Decision, stamp: str, limits: Sequence[str]) -> list[tuple[str, str]]:
    if decision.rule is Rule.OUTGOING:
        return []
    headers = [("X-Spam-Flag", "YES")] if decision.is_spam else []
    if (score := shown_score(decision)) is not None:
        stars = "*" * int(min(score, MAX_STARS))
        headers += [("X-Spam-Score", f"{score:z.2f}"), ("X-Spam-Level", stars)]
    return [*headers, ("X-Spam-Status", status(decision, stamp, limits))]


def flagged_afterwards(headers: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Our headers for a message that had them before a content filter flagged it."""
    if found := YIELDING_STATUS.fullmatch(dict(headers).get("X-Spam-Status", "")):
        return [("X-Spam-Flag", "YES"), ("X-Spam-Status", f"Yes, rule={Rule.OTHER_FILTER}{found[1]}")]
    return headers


def shadow_headers(decision: Decision, stamp: str, limits: Sequence[str]) -> list[tuple[str, str]]:
    if decision.rule is Rule.OUTGOING:
        return []
    return [(SHADOW_HEADER, f"{status(decision, stamp, limits)} action={decision.action}")]


def shown_score(decision: Decision) -> float | None:
    # Sieve's spamtest goes by the score alone, and would file allowed mail as junk. A low score beside
    # another filter's flag would contradict it.
    return None if decision.rule in (Rule.ALLOW, Rule.ANSWER, Rule.OTHER_FILTER) else decision.log_odds


def status(decision: Decision, stamp: str, limits: Sequence[str]) -> str:
    text = "Yes," if decision.is_spam else f"{WITHOUT_VERDICT.get(decision.rule, 'No')},"
    if (score := shown_score(decision)) is not None:
        required = round(decision.thresholds.tag, 1)
        # Rounding must not lift ham to the threshold, for those who compare the two.
        score = score if decision.is_spam else min(score, required - 0.1)
        text += f" score={score:z.1f} required={required:z.1f}"
    text += f" rule={decision.rule}"
    if limits:
        text += f" limits={','.join(limits)}"
    return f"{text} {stamp}" if stamp else text
