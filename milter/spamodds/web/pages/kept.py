"""List, read, release and delete kept mail."""

from itertools import chain, islice

from flask import Blueprint, Response, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamodds.decisions.kept.entry import Reason
from spamodds.decisions.kept.store import DamagedFileError, KeptFilter, KeptMail
from spamodds.errors import UsageError
from spamodds.filter.release import Released, release
from spamodds.filter.trainer import Trainer
from spamodds.web import fields
from spamodds.web.access import see_other
from spamodds.web.context import PAGE_ROWS, audit, notify, settings, web_session
from spamodds.web.message_view import view_of
from spamodds.web.slow_search import answer_soon

blueprint = Blueprint("kept", __name__, url_prefix="/kept")


@blueprint.get("")
def listing() -> ResponseReturnValue:
    page = fields.FormPage("kept.html")
    with page.checking():
        wanted = KeptFilter(
            fields.text("from"),
            fields.text("to"),
            reason=fields.choice("reason", Reason),
            include_released=bool(fields.text("released")),
        )
        found = KeptMail(settings()).messages(wanted._replace(until=fields.number("before") or wanted.until))
        if (messages := answer_soon(lambda: [*islice(found, PAGE_ROWS + 1)])) is None:
            page.show(pending=fields.this_page(wait=1))
        else:
            older = len(messages) > PAGE_ROWS and fields.this_page(before=messages[PAGE_ROWS - 1].time)
            page.show(messages=messages[:PAGE_ROWS], older=older, is_filtered=wanted != KeptFilter())
    return page.render()


@blueprint.get("/<name>")
def message(name: str) -> ResponseReturnValue:
    store = KeptMail(settings())
    try:
        kept = store.get(name)
    except DamagedFileError:
        return render_template("kept_damaged.html", name=name)
    audit("open", id=kept.id, queue_id=kept.queue_id)
    with Trainer(settings()) as trainer:
        view = view_of(trainer, store.read(kept.id), kept.recipients)
    return render_template("kept_message.html", kept=kept, view=view)


@blueprint.get("/<name>/original")
def original(name: str) -> Response:
    store = KeptMail(settings())
    kept = store.get(name)
    audit("download", id=kept.id, queue_id=kept.queue_id)
    blocks = store.original(kept.id)
    headers = {"Content-Disposition": f"attachment; filename={kept.id}.eml"}
    # Reading the first block now lets a failure become an error page.
    return Response(chain([next(blocks, b"")], blocks), headers=headers, mimetype="application/octet-stream")


@blueprint.post("/<name>/release")
def release_message(name: str) -> ResponseReturnValue:
    recipients = request.form.getlist("to") + fields.text("addresses").replace(",", " ").split()
    if recipients:
        release_and_tell(name, recipients, again="again" in request.form, learn="learn" in request.form)
    else:
        notify("Nothing was released. Choose at least one recipient.", "warning")
    return see_other(url_for(".message", name=name))


def release_and_tell(name: str, recipients: list[str], *, again: bool = False, learn: bool = True) -> None:
    try:
        with Trainer(settings()) as trainer:
            result = release(trainer, name, web_session().user, recipients, again=again, learn=learn)
    except UsageError as error:
        notify(f"Nothing was released: {error}.", "warning")
        return
    copies = {"sent": result.sent, "unconfirmed": result.unconfirmed, "refused": [*result.refused]}
    facts = {state: ",".join(addresses) for state, addresses in copies.items() if addresses}
    audit("release", id=result.message.id, learned=result.learned, **facts)
    if result.sent:
        notify(f"Released to {', '.join(result.sent)}.{' It is learned as ham.' * result.learned}")
    if result.already:
        notify(f"It was already released to {', '.join(result.already)}, so no second copy was sent.")
    for problem in _problems(result):
        notify(problem, "warning")


def _problems(result: Released) -> list[str]:
    found = [f"The mail server refused {to}: {answer}" for to, answer in result.refused.items()]
    if result.unconfirmed:
        found.append(f"The copy for {', '.join(result.unconfirmed)} was sent, but is not confirmed.")
    if result.learning_problem:
        found.append(f"It is not learned: {result.learning_problem}.")
    if result.bypassed_filter:
        found.append("The release bypassed this host's filter. Set `kept.smtp_port` to a port that uses it.")
    return found


@blueprint.post("/<name>/delete")
def delete(name: str) -> ResponseReturnValue:
    store = KeptMail(settings())
    store.delete(kept_id := store.find(name).id)
    audit("delete", id=kept_id)
    notify("The message is deleted.")
    return see_other(url_for(".listing"))
