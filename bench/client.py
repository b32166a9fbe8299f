"""Accuracy on mail as a milter is shown it: python -m bench.client CORPORA

Stored mail has the Received headers of the site that collected it. A milter is shown none of those, and is
told the SMTP client instead. Each row learns stored mail, as a new site does, or mail in the same view.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.table import heading, row
from spamodds.evaluation.figures import fewest_errors, ranking_error_percent
from spamodds.label import Label
from spamodds.mail.arrival import arrival_of
from spamodds.mail.identity import identity
from spamodds.mail.message import Arrival, Message
from spamodds.mail.mime import parse
from spamodds.mail.received import client_in
from spamodds.model.estimator import Estimator
from spamodds.settings.scoring import ModelSettings
from testkit import sets
from testkit.model import Example, train
from testkit.tokens import TOKENIZER

View = Callable[[bytes], Message]


def with_client(raw: bytes) -> Message:
    """Without the Received header that names the client, and those that came after it."""
    message = parse(raw)
    message.arrival = arrival = arrival_of(message)
    hops = [header for header in message.headers if header[0] == "received"]
    clients = [client_in(value) for _, value in hops]
    for hop in hops[: clients.index(arrival.client) + 1 if arrival.client else 1]:
        message.headers.remove(hop)
    return message


def without_client(raw: bytes) -> Message:
    message = with_client(raw)
    message.arrival = Arrival()
    return message


def learned(mail: sets.Mail, view: View) -> Estimator:
    messages = ((label, view(raw)) for label, raw in mail)
    return train(
        [Example(identity(each), TOKENIZER.keys(each), label) for label, each in messages], ModelSettings()
    )


def figures(estimator: Estimator, mail: sets.Mail, view: View) -> str:
    scores = np.array([estimator.log_odds(TOKENIZER.keys(view(raw))) for _, raw in mail])
    spam = np.array([label == Label.SPAM for label, _ in mail])
    return f"{ranking_error_percent(scores, spam):.4f} ({fewest_errors(scores, spam)})"


def main(corpora: Path) -> None:
    collections = (("easy_ham", "hard_ham", "spam"), ("easy_ham_2", "spam_2"))
    pairs = {
        "spamassassin": sets.halves(corpora, "spamassassin"),
        "first collection to second": [sets.published(corpora, *folders) for folders in collections],
    }
    heading("Set", "Learned", "As stored", "Milter, without the client", "Milter, with the client")
    for name, (old, new) in pairs.items():
        from_stored = learned(old, parse)
        row(
            name,
            "As stored",
            *(figures(from_stored, new, view) for view in (parse, without_client, with_client)),
        )
        row(
            name,
            "As scored",
            "",
            *(figures(learned(old, view), new, view) for view in (without_client, with_client)),
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
