"""Check that there is room to keep quarantined mail."""

from collections.abc import Iterator

from spamodds.checks.finding import Finding, Level
from spamodds.decisions.kept.store import KeptMail
from spamodds.settings.schema import Settings

NEARLY_FULL = 0.9


def check_kept_mail(settings: Settings) -> Iterator[Finding]:
    most, used = settings.kept.max_megabytes, KeptMail(settings).protected_megabytes()
    if settings.may_keep_mail and used >= NEARLY_FULL * most:
        text = f"quarantined mail takes {used:,.0f} of {most:,} MB, and more would go to the hold queue"
        fix = "raise kept.max_megabytes, lower kept.keep_days, or use `spamodds kept delete`"
        yield Finding(Level.WARNING, "kept", text, fix)
