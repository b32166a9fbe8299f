"""List the batches of learning, and undo them."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamodds.errors import UsageError
from spamodds.filter.history import BatchChoice, Undone, effects, list_batches, undo
from spamodds.filter.trainer import Trainer
from spamodds.web import fields
from spamodds.web.access import see_other
from spamodds.web.context import PAGE_ROWS, audit, notify, settings, web_session

MAX_PAGES = 10_000

blueprint = Blueprint("history", __name__, url_prefix="/history")
blueprint.add_app_template_filter(effects)


@blueprint.get("")
def listing() -> ResponseReturnValue:
    page = fields.FormPage("history.html")
    with page.checking(), Trainer(settings()) as trainer:
        number = min(max(int(fields.number("page") or 1), 1), MAX_PAGES)
        end = number * PAGE_ROWS
        batches = list_batches(trainer, fields.text("reporter"), fields.period()[0], end + 1)
        older = len(batches) > end and fields.this_page(page=number + 1)
        page.show(batches=batches[end - PAGE_ROWS : end], older=older)
    return page.render()


@blueprint.post("/preview")
def preview() -> str:
    """A form and not a link, since even a dry run takes the ledger's lock."""
    with Trainer(settings()) as trainer:
        result = undo(trainer, _choice(), web_session().user, dry_run=True)
    return render_template("undo.html", result=result)


@blueprint.post("/undo")
def revert() -> ResponseReturnValue:
    with Trainer(settings()) as trainer:
        undo(trainer, _choice(), web_session().user, committed=_tell)
    return see_other(url_for("review.page" if "review" in request.form else ".listing"))


def _choice() -> BatchChoice:
    if numbers := [number for number in request.form.getlist("batch", int) if number < 2**63]:
        return BatchChoice(numbers)
    if reporter := fields.text("reporter"):
        return BatchChoice(reporter=reporter, since=fields.period()[0])
    raise UsageError("choose a batch to undo")


def _tell(result: Undone) -> None:
    audit("undo", batches=",".join(str(batch.id) for batch in result.batches), batch=result.undo.id)
    notify(f"Undid {result.undo.source}: {effects(result.undo)}.")
    if result.lost:
        notify(f"The text of {result.lost:,} of the messages is erased. Learn that mail again.", "warning")
