"""A newsletter that some users want and others do not, and its forgeries."""

from testkit.sample import SPAM
from testkit.senders import received

ADDRESS = "notes@orchard.example"
TEXTS = {
    # The sample model takes the first for ham, and the second for spam.
    "plain": "Thanks for reading. This week we look at pruning apple trees before the sap rises, and at the\n"
    "grafting workshop on Saturday. Let me know if you would like the notes from last month's meeting.",
    "pushy": "Dear Customer, congratulations! Order now and get a FREE second tree, 100% guaranteed or your\n"
    "money back. This exclusive offer expires today. Click here to claim it.",
}


def issue(number, style="plain", *, address=ADDRESS, link="orchard.example", text=None):
    return (
        f"From: Orchard Notes <{address}>\nSubject: Orchard notes\nMessage-ID: <{number}@orchard.example>\n"
        f"List-Unsubscribe: <mailto:leave@orchard.example>\n\n{text or TEXTS[style]}\n"
        f"https://{link}/issues/{number}\n"
    ).encode()


def sent_from(network, message, name="mail.orchard.example"):
    """As the mail server would store it, had it come from this /24 network."""
    return received(f"{network}.7", name) + message


def spam_as(address, number):
    """Plain spam under a borrowed From address."""
    body = SPAM[number].partition(b"\n\n")[2]
    return f"From: {address}\nSubject: Act now\nMessage-ID: <{number}@forged.example>\n\n".encode() + body
