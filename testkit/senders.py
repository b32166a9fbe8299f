"""Mail as the site's verifiers and its mail server mark it."""

from testkit.host import NAME
from testkit.sample import spam_headers
from testkit.sites import marked
from testkit.smtp import Sender
from testkit.tokens import tokens

TRUSTING = {"tokens": {"trusted_authserv_ids": [NAME]}}
QUEUE_ID = "4F2A19C03B"


def results(text, queue_id=QUEUE_ID, server=NAME):
    return f"Authentication-Results: {server}{queue_id and '/'}{queue_id}; {text}\n".encode()


def vouched(message, domain, queue_id=QUEUE_ID):
    """With the header that OpenDKIM adds for a good signature of that domain."""
    return results(f"dkim=pass header.d={domain}", queue_id) + message


def received(address="192.0.2.7", name="mail.example.org", helo=None, queue_id=QUEUE_ID, by=NAME):
    """The header that Postfix adds."""
    return (
        f"Received: from {helo or name} ({name} [{address}])\n\tby {by} (Postfix) with ESMTP id {queue_id}\n"
        "\tfor <user@example.test>; Fri, 1 May 2026 10:00:00 +0000\n"
    ).encode()


def greeted(site, helo):
    """After that HELO: a message's score on the wire, and its delivered copy's score and tokens."""
    message, mark = marked(b"From: a@example.org\nSubject: the plan\n\nSee you at the meeting.\n")
    with Sender(site.mta.port, helo) as session:
        assert session.submit(message, recipients=[f"user@{site.domain}"]).code == 250
    delivered = site.await_copy(mark)
    rescored = site.spamodds.run("score", "-", input=delivered).split()[0]
    return float(dict(spam_headers(delivered))["X-Spam-Score"]), float(rescored), tokens(delivered)
