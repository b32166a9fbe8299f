"""Write the mail that the checks in this folder send, into the given folder."""

import sys
from pathlib import Path

from spamodds.mail.mime import parse
from spamodds.mail.text import body_text
from testkit.documents import attached, pdf
from testkit.sample import HAM, SPAM, numbered
from testkit.tokens import multipart, part

ASKED = b"From: jo@example.org\nTo: ann@far.example\nMessage-ID: <asked@example.org>\nSubject: Lunch\n\n"
ANSWER = (
    b"From: ann@far.example\nTo: jo@example.org\nIn-Reply-To: <asked@example.org>\nSubject: Re: Lunch\n\n"
)


def messages() -> dict[str, bytes]:
    pitch = body_text(parse(SPAM[0]))
    return {
        **{f"ham/{number}": message for number, message in enumerate(HAM)},
        **{f"spam/{number}": message for number, message in enumerate(SPAM)},
        **{f"new-ham-{number}": numbered(HAM[number], number) for number in range(5)},
        **{f"new-spam-{number}": numbered(SPAM[number], number) for number in range(5)},
        "pdf": multipart(part(body_text(parse(HAM[0]))), attached(pdf(pitch, "https://a.test/"))),
        "question": ASKED + body_text(parse(HAM[1])).encode(),
        "answer": ANSWER + pitch.encode(),
    }


if __name__ == "__main__":
    for name, message in messages().items():
        path = Path(sys.argv[1], name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(message)
