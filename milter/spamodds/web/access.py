"""Signing in and out, and the guard before every other request."""

import hmac
import math
import re
import secrets
from http import HTTPStatus

from flask import Blueprint, abort, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from spamodds.web.context import audit, console, settings
from spamodds.web.password import Password, matches

MAX_SIGN_IN_BYTES = 16_000
MAX_NAME_CHARS = 40
# A path within the console. Browsers take // and /\ for another site.
OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")

blueprint = Blueprint("access", __name__)


@blueprint.before_app_request
def guard() -> ResponseReturnValue | None:
    """Pages need a session unless they are named here, so that a new page is never open by mistake."""
    if request.endpoint == "static":
        return None
    g.web_session = console().sessions.resume(session.get("id", ""), Password(settings()).stored())
    is_change = request.method not in ("GET", "HEAD")
    if request.endpoint == "access.sign_in":
        if (request.content_length or 0) > MAX_SIGN_IN_BYTES:
            abort(HTTPStatus.BAD_REQUEST, "The name or the password is too long.")
    elif not g.web_session:
        wanted = None if is_change or request.full_path == "/?" else request.full_path.rstrip("?")
        return see_other(url_for("access.sign_in", next=wanted, ended=1 if is_change else None))
    if is_change and not hmac.compare_digest(request.form.get("token", "").encode(), form_token().encode()):
        audit("form-refused", path=request.path)
        abort(
            HTTPStatus.FORBIDDEN,
            "This form is out of date, or came from another site, so nothing was changed. "
            "Load its page again. The console needs cookies.",
        )
    return None


@blueprint.app_template_global()
def form_token() -> str:
    """Every form sends this back, which another site cannot do (CSRF)."""
    return str(session.setdefault("token", secrets.token_urlsafe(32)))


def see_other(address: str) -> ResponseReturnValue:
    return redirect(address, HTTPStatus.SEE_OTHER)


@blueprint.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return _onward() if g.web_session else render_template("sign_in.html")
    client, attempts = request.remote_addr or "", console().attempts
    if seconds := math.ceil(attempts.begin(client)):
        audit("sign-in-blocked")
        problem = f"There were too many wrong passwords. Try again in {math.ceil(seconds / 60)} min."
        page = render_template("sign_in.html", problem=problem)
        return page, HTTPStatus.TOO_MANY_REQUESTS, {"Retry-After": str(seconds)}
    stored = Password(settings()).stored()
    if not matches(stored, request.form.get("password", "")):
        audit("sign-in-failed")
        return render_template("sign_in.html", problem="That password is wrong."), HTTPStatus.FORBIDDEN
    attempts.succeeded(client)
    name = "-".join(re.findall(r"[\w.@]+", request.form.get("name", "")))[:MAX_NAME_CHARS]
    user = f"web:{name}" if name else "web"
    console().sessions.end(session.get("id", ""))
    session.clear()
    session["id"] = console().sessions.start(user, stored)
    form_token()
    audit("sign-in", user=user)
    return _onward()


def _onward() -> ResponseReturnValue:
    wanted = request.args.get("next", "")
    return see_other(request.script_root + (wanted if OWN_PATH.fullmatch(wanted) else "/"))


@blueprint.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    audit("sign-out")
    console().sessions.end(session["id"])
    session.clear()
    return see_other(url_for("access.sign_in"))
