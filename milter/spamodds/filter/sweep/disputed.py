"""Notice the readers of a newsletter that another user has junked before a sweep saw anyone read it.

That move was learned for everyone, so the model now takes the readers' copies for spam and would pass over
them. Then the move would never become personal. So such a copy is judged by its score on delivery.
"""

import re

from spamodds.label import Label
from spamodds.mail.message import Message
from spamodds.model.files import Model
from spamodds.settings.addresses import without_tag
from spamodds.taste import HAS_TASTE
from spamodds.tokens.author import Author
from spamodds.tokens.sender import sender_of

ACCEPTED_SCORE = re.compile(r"No, score=(-?\d{1,4}\.\d) ")


def log_odds_before_dispute(model: Model | None, message: Message, author: Author, log_odds: float) -> float:
    """For a message that was read. Any other than such a newsletter keeps `log_odds`, its score now."""
    delivered = ACCEPTED_SCORE.match(message.own_verdict)
    if not (model and delivered and (score := float(delivered[1])) < log_odds):
        return log_odds
    is_junked = model.fact(model.site_key.address(without_tag(author.address))) & HAS_TASTE[Label.SPAM]
    return (
        score if is_junked and (sender := sender_of(message, author)) and sender.is_newsletter else log_odds
    )
