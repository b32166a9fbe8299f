# cython: infer_types=True
"""What is expected of a message before it is read, from what is learned of its recipient's mail.

Three terms shift its log-odds: the share of spam, caution for a new recipient, and the balance of the
mistakes that the recipient has corrected. bench/twin.py compares other constants than these.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import log
from typing import NamedTuple

# The site's share of spam starts at one half with the weight of this many messages of each class.
SITE_WEIGHT = 20
# A recipient's share starts at the site's, with the weight of this many messages.
RECIPIENT_WEIGHT = 50
# Spam that was missed and not reported is never learned, so the log-odds of spam are this much higher.
UNLEARNED_SPAM = 0.3
# Mailboxes show the traffic only roughly, as users delete mail and refused spam never arrives.
LOWEST_PRIOR, HIGHEST_PRIOR = -1.2, 1.8
# This comes off the score for a recipient with no learned ham, and half of it at HAM_TO_HALVE messages.
CAUTION, HAM_TO_HALVE = 2.5, 80
# Where the threshold suits a user, they report about this many missed spam for each ham that they rescue.
REPORTS_PER_RESCUE = 25
LOWEST_BALANCE, HIGHEST_BALANCE = -1.5, 0.5
# The terms reach their full size once the site has learned this much ham from its users' folders.
ENOUGH_HAM = 100

# From an address to the users who get its mail.
AliasLookup = Callable[[str], Sequence[str]]


class UserMail(NamedTuple):
    """How many of one user's messages are learned: from their folders, and from their moves."""

    spam: int = 0
    ham: int = 0
    moved_spam: int = 0
    moved_ham: int = 0


class Shift(NamedTuple):
    """What is added to the log-odds for the site, and what more for the recipient."""

    prior: float = 0.0
    recipient: float = 0.0


class Priors:
    """An administrator's examples say nothing about the traffic, so only users' own mail counts here."""

    def __init__(
        self,
        users: Mapping[str, UserMail],
        mailboxes_of: AliasLookup | None = None,
        *,
        estimate_share: bool = True,
    ) -> None:
        self._users, self._mailboxes_of, self._estimate_share = users, mailboxes_of, estimate_share
        site = UserMail(*map(sum, zip(*users.values(), strict=True)))
        self._site_share = _share_of_spam(site, 0.5, 2 * SITE_WEIGHT)
        # Moves alone are no sample, and where no mailbox is swept every recipient would look new.
        self._size = min(1, site.ham / ENOUGH_HAM)
        self._site = Shift(self._size * self._prior(self._site_share))

    def shift(self, recipients: Iterable[str] = ()) -> Shift:
        """For several recipients, the shift that is safest for good mail. For none, the site's."""
        if not self._size:
            return self._site
        found = [self._mail_of(recipient) for recipient in recipients]
        shifts = [self._shift(mail) for mailboxes in found for mail in mailboxes]
        if not all(found):
            # Anyone can add a made-up address, so beside a known recipient it earns no caution.
            shifts.append(self._site if shifts else self._shift(UserMail()))
        return min(shifts, key=sum, default=self._site)

    def _shift(self, mail: UserMail) -> Shift:
        prior = self._prior(_share_of_spam(mail, self._site_share, RECIPIENT_WEIGHT))
        caution = CAUTION / (1 + (mail.ham + mail.moved_ham) / HAM_TO_HALVE)
        balance = log((1 + mail.moved_spam / REPORTS_PER_RESCUE) / (1 + mail.moved_ham))
        total = self._size * (prior - caution + min(HIGHEST_BALANCE, max(LOWEST_BALANCE, balance)))
        return Shift(self._site.prior, total - self._site.prior)

    def _mail_of(self, recipient: str) -> list[UserMail]:
        """A mailbox may be known by an address, by that without its +tag, by an alias, or by a login."""
        mailbox, at, domain = recipient.partition("@")
        login, users = mailbox.partition("+")[0], self._users
        address = login + at + domain
        if own := users.get(recipient) or users.get(address):
            return [own]
        names = (self._mailboxes_of and self._mailboxes_of(address)) or [login]
        return [users[name] for name in names if name in users]

    def _prior(self, share: float) -> float:
        if not self._estimate_share:
            return 0.0
        return min(HIGHEST_PRIOR, max(LOWEST_PRIOR, log(share / (1 - share)) + UNLEARNED_SPAM))


def _share_of_spam(mail: UserMail, start: float, weight: float) -> float:
    return (mail.spam + mail.moved_spam + weight * start) / (sum(mail) + weight)
