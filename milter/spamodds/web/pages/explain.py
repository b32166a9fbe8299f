"""Score a pasted or uploaded message. Nothing is learned or stored."""

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from spamodds.errors import UsageError
from spamodds.filter.trainer import Trainer
from spamodds.mail.message import Message
from spamodds.settings.addresses import typed_user
from spamodds.sources import Problem
from spamodds.sources.attached import originals
from spamodds.sources.paths import ReadOptions, errors_as_problems, read_content
from spamodds.web import fields
from spamodds.web.context import audit, settings
from spamodds.web.message_view import view_of

# With this name, text without headers is taken for a body.
NAME = "message.eml"
MAX_BYTES = 32_000_000
TOO_LARGE = f"The console takes up to {MAX_BYTES // 10**6} MB. For larger mail, use `spamodds explain FILE`."

blueprint = Blueprint("explain", __name__)


@blueprint.route("/explain", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    page = fields.FormPage("explain.html")
    page.show(view=None, max_bytes=MAX_BYTES, too_large=TOO_LARGE.replace("`", ""))
    if request.method == "POST":
        with page.checking(), Trainer(settings()) as trainer:
            message, is_first_of_many = _given_message()
            recipient = typed_user(fields.text("recipient"))
            audit("explain")
            view = view_of(trainer, message, [recipient] if recipient else [])
            page.show(view=view, is_first_of_many=is_first_of_many)
    return page.render()


def _given_message() -> tuple[Message, bool]:
    upload = request.files.get("file")
    content = upload.read() if upload else request.form.get("message", "").lstrip().encode()
    if not upload and not content:
        raise UsageError("paste a message, or choose a file")
    entries = errors_as_problems(NAME, read_content(NAME, [content], ReadOptions()))
    entry = next(entries, Problem("", "it holds no message"))
    if "attached" in request.form:
        entry = originals(entry, attached=True)[0]
    if isinstance(entry, Problem):
        raise UsageError(f"that cannot be read: {entry.reason}")
    return entry.message(), next(entries, None) is not None
