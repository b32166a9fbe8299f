"""Notice another spam filter whose verdict spamodds removes."""

import re
import time
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from spamodds.checks.finding import Finding, Level
from spamodds.clock import DAY
from spamodds.decisions.records import Records
from spamodds.settings.schema import Settings

TOPIC = "other filter"
# By name, or by the port that each listens on by default.
KNOWN_FILTERS = {
    "rspamd": re.compile(r"rspamd|:11332\b"),
    "SpamAssassin": re.compile(r"spamass|spampd"),
    "amavis": re.compile(r"amavis|:10024\b"),
}
# A stray flag comes from a forwarder or a sender. This many in a day suggest a filter in front.
MANY_FLAGS = 5
FIX = "set `policy.other_filter: either` to keep that verdict"


def check_filter_chain(settings: Settings, earlier: Iterable[str], is_trained: bool) -> Iterator[Finding]:
    """`earlier` are the milters and content filters whose headers reach ours."""
    listed = " ".join(earlier).lower()
    if names := [name for name, pattern in KNOWN_FILTERS.items() if pattern.search(listed)]:
        yield from advise(settings, f"{names[0]} also filters this mail", is_trained)


def check_removed_flags(settings: Settings, is_trained: bool) -> Iterator[Finding]:
    yesterday = time.time() - DAY
    flagged = Records(settings).newest_first(b'"flagged_by_other":true')
    decisions = (each.decision for each in takewhile(lambda each: each.time >= yesterday, flagged))
    passed = (each for each in decisions if each.yields_to_other_filter)
    if len([*islice(passed, MANY_FLAGS)]) == MANY_FLAGS:
        yield from advise(settings, "another filter has flagged recent mail", is_trained)


def advise(settings: Settings, seen: str, is_trained: bool) -> Iterator[Finding]:
    if settings.policy.shadow or settings.policy.follows_other_filter:
        return
    text = f"{seen}, and spamodds removes its X-Spam headers"
    if is_trained:
        yield Finding(Level.OK, TOPIC, f"{text}; you can {FIX}")
    else:
        yield Finding(Level.WARNING, TOPIC, f"{text}, so spam reaches inboxes until spamodds is trained", FIX)
