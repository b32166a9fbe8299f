"""Which swept mail is learned."""

import pytest

from spamodds.filter.sweep.rules import lesson_for
from spamodds.sources.account.roles import FolderRole

# The folder, the flags, our verdict on delivery, the score now, and the lesson.
CASES = [
    ("JUNK", "", True, 5, "spam unchallenged"),
    ("JUNK", "", True, 1, None),
    ("JUNK", "", None, 1, "spam unchallenged"),
    ("JUNK", "", None, -5, None),
    ("JUNK", "", None, None, "spam unchallenged"),
    ("JUNK", "\\seen", False, -5, "spam moved"),
    ("JUNK", "\\seen \\answered", False, 5, None),
    ("JUNK", "$notjunk", True, 9, None),
    ("JUNK", "\\deleted", True, 9, None),
    ("INBOX", "\\seen \\answered", False, 5, "ham answered"),
    ("INBOX", "\\seen", False, -2, "ham read"),
    ("INBOX", "\\seen", False, 1.5, None),
    ("KEPT", "\\seen", False, 1.5, "ham read"),
    ("INBOX", "\\seen", None, None, "ham read"),
    ("INBOX", "\\seen $junk", False, -9, None),
    ("INBOX", "", False, -9, "ham unchallenged"),
    ("INBOX", "", False, -1, None),
    ("INBOX", "", False, 9, None),
    ("INBOX", "", None, None, None),
    ("INBOX", "\\seen", True, 3, "ham moved"),
    ("KEPT", "\\seen", True, 9, None),
    ("INBOX", "$notjunk", True, 9, "ham moved"),
    ("TRASH", "\\seen", False, -9, None),
]


@pytest.mark.parametrize(("role", "flags", "tagged", "log_odds", "expected"), CASES)
def test_mail_is_learned_where_a_user_or_the_model_confirms_its_place(
    role, flags, tagged, log_odds, expected
):
    lesson = lesson_for(FolderRole[role], set(flags.split()), tagged, log_odds)
    assert (lesson and f"{lesson.label} {lesson.strength.name.lower()}") == expected
