"""The test string that every spam filter treats as spam."""

from spamodds.mail.message import Message

GTUBE = b"XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"


def is_gtube(message: Message) -> bool:
    # One byte is far quicker to search for, and most texts lack this one.
    return any(ord("*") in part.text and part.text.find(GTUBE) >= 0 for part in message.parts)
