"""The test string that every spam filter treats as spam."""

from spamodds.mail.message import Message

GTUBE = b"XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"


def is_gtube(message: Message) -> bool:
    return any(GTUBE in part.text for part in message.parts)
