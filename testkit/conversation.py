"""A user's question to a partner, and mail that comes back. The latter reads like spam."""

from testkit.sample import HAM, SPAM

JO, BOB = "jo@example.test", "bob@partner.example"


def _body(message):
    return b"\n" + message.partition(b"\n\n")[2]


def question(number=1, to=BOB):
    head = f"From: Jo <{JO}>\nTo: {to}\nSubject: A question\nMessage-ID: <question-{number}@example.test>\n"
    return head.encode() + _body(HAM[1])


def unasked(author=BOB):
    return f"From: {author}\nTo: {JO}\nSubject: Our offer\n".encode() + _body(SPAM[1])


def answer(number=1, author=BOB):
    return f"In-Reply-To: <question-{number}@example.test>\n".encode() + unasked(author)
