"""Label the messages that would teach the most, one at a time."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamodds.errors import UsageError
from spamodds.filter.history import list_batches
from spamodds.filter.review import label_offer, offers, read_offer, waiting_for
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.ledger.records import Outcome
from spamodds.web import fields
from spamodds.web.access import see_other
from spamodds.web.context import audit, notify, settings, web_session
from spamodds.web.message_view import view_of
from spamodds.web.pages.kept import release_and_tell

blueprint = Blueprint("review", __name__, url_prefix="/review")


@blueprint.get("")
def page() -> str:
    with Trainer(settings()) as trainer:
        if not (offered := offers(trainer)):
            return render_template("review.html", offers=[])
        names = [offer.id for offer in offered]
        position = names.index(wanted) if (wanted := fields.text("id")) in names else 0
        audit("open", id=(name := names[position]))
        view, waiting = view_of(trainer, read_offer(trainer, name)), waiting_for(trainer, name)
    return render_template("review.html", offers=offered, position=position, view=view, waiting=waiting)


@blueprint.post("/<name>")
def answer(name: str) -> ResponseReturnValue:
    if "release" in request.form:
        release_and_tell(name, [])
    elif label := fields.choice("label", Label):
        _learn(name, label)
    else:
        raise UsageError("choose spam or ham")
    return see_other(url_for(".page", id=fields.text("following") or None))


def _learn(name: str, label: Label) -> None:
    with Trainer(settings()) as trainer:
        outcome = label_offer(trainer, name, label, web_session().user)
        audit("label", id=name, label=label, outcome=outcome)
        if outcome is Outcome.REFUSED:
            notify("That is the GTUBE test message, which is never learned.", "warning")
            return
        batches = [
            each.id for each in list_batches(trainer, web_session().user, limit=1) if name in each.source
        ]
        undelivered = label is Label.HAM and waiting_for(trainer, name)
    rest = " It is not delivered: you can still release it under Kept mail." if undelivered else ""
    notify(f"Learned as {label}.{rest}", batch=batches[0] if batches else 0)
