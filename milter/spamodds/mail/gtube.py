"""The test string that every spam filter treats as spam."""

import re

from msgspec.structs import replace

from spamodds.mail.message import Message
from spamodds.mail.scan import search
from spamodds.mail.text import display

GTUBE = b"XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
# The words of the test message that comes with SpamAssassin, which people send whole or in part.
USUAL_WORDS = """
    a account an and breaks bulk by can case characters containing correctly detecting email filter
    following for from generic gtube if in incoming installed is it line mail network no of outside
    provides send should spaces spam string supports test that the this unsolicited upper verify which
    white with you your yourself
"""
# Enough for a subject and a greeting.
MAX_OTHER_BYTES = 40
HOST_NAME = r"\w\.[^\W\d]{2}"
PHONE_NUMBER = r"\d(?:[ ().-]{0,2}\d){6}"


def is_gtube(message: Message) -> bool:
    # An attached manual may well quote the string.
    return any(not part.digest and search(part.text, GTUBE) >= 0 for part in message.parts)


def is_test_message(message: Message) -> bool:
    """Whether it has the string and next to nothing else. Spam that merely adds the string is still spam."""
    if not is_gtube(message):
        return False
    rendered, subject = display(message), message.header("subject")
    if rendered.links or rendered.has_picture or any(part.digest for part in message.parts):
        return False
    body = b" ".join(rendered.shown + rendered.uncertain).replace(GTUBE, b" ").decode(errors="replace")
    # A subject's digits are passed over, since test tools put the date there.
    if re.search(HOST_NAME, f"{subject} {body}") or re.search(PHONE_NUMBER, body):
        return False
    other_words = set(re.findall(r"[^\W\d]+", f"{subject} {body}".lower())).difference(USUAL_WORDS.split())
    return len("".join(other_words).encode()) <= MAX_OTHER_BYTES


def without_gtube(message: Message) -> Message:
    return replace(
        message, parts=[replace(part, text=part.text.replace(GTUBE, b"")) for part in message.parts]
    )
