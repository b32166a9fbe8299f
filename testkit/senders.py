"""Mail as the site's verifiers and its mail server mark it."""

from testkit.host import NAME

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
