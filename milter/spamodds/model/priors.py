"""What is expected of a message before it is read: the share of spam, and caution for a new recipient."""

from collections.abc import Iterable, Mapping
from math import log
from typing import NamedTuple

# The site's share of spam starts at one half with the weight of this many messages of each class.
SITE_WEIGHT = 20
# A recipient's share starts at the site's, with the weight of this many messages.
RECIPIENT_WEIGHT = 50
# Mailboxes show the traffic only roughly, as users delete mail and refused spam never arrives.
LOWEST_PRIOR, HIGHEST_PRIOR = -1.5, 1.5
# This comes off the score for a recipient with no learned ham, and half of it at HAM_TO_HALVE messages.
CAUTION, HAM_TO_HALVE = 2.0, 100


class UserMail(NamedTuple):
    """How many of one user's messages are learned: from their folders, and from their moves."""

    spam: int = 0
    ham: int = 0
    moved_spam: int = 0
    moved_ham: int = 0


class Shift(NamedTuple):
    """Two terms that are added to the log-odds."""

    prior: float = 0.0
    recipient: float = 0.0


class Priors:
    """An administrator's examples say nothing about the traffic, so only users' own mail counts here."""

    def __init__(self, users: Mapping[str, UserMail], *, estimate_share: bool = True) -> None:
        self._users, self._estimate_share = users, estimate_share
        site = UserMail(*map(sum, zip(*users.values(), strict=True)))
        spam, ham = site.spam + site.moved_spam, site.ham + site.moved_ham
        self._site_share = (spam + SITE_WEIGHT) / (spam + ham + 2 * SITE_WEIGHT)
        # Moves alone are no sample, and where no mailbox is swept every recipient would look new.
        self._confidence = min(1, site.ham / HAM_TO_HALVE)
        self._site = Shift(self._prior(self._site_share))

    def shift(self, recipients: Iterable[str] = ()) -> Shift:
        """For several recipients, the shift that is safest for good mail. For none, the site's."""
        if not self._confidence:
            return self._site
        return min(map(self._shift, recipients), key=sum, default=self._site)

    def _shift(self, recipient: str) -> Shift:
        mail = self._users.get(recipient) or UserMail()
        spam, ham = mail.spam + mail.moved_spam, mail.ham + mail.moved_ham
        share = (spam + RECIPIENT_WEIGHT * self._site_share) / (spam + ham + RECIPIENT_WEIGHT)
        caution = self._confidence * CAUTION / (1 + ham / HAM_TO_HALVE)
        return Shift(self._site.prior, self._prior(share) - self._site.prior - caution)

    def _prior(self, share: float) -> float:
        if not self._estimate_share:
            return 0.0
        return self._confidence * min(HIGHEST_PRIOR, max(LOWEST_PRIOR, log(share / (1 - share))))
