"""Put the console together: its pages, its headers, its error pages and its view of a reverse proxy."""

import secrets
from collections.abc import Iterable
from http import HTTPStatus
from ipaddress import ip_address
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Request, Response, render_template, request
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException
from werkzeug.middleware.proxy_fix import ProxyFix

from spamodds import errors
from spamodds.daemon.log import describe
from spamodds.web import access, wording
from spamodds.web.context import Console, audit
from spamodds.web.pages import explain, history, kept, overview, report, review, search, what_if

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
STATUSES = {
    errors.NoInputError: HTTPStatus.NOT_FOUND,
    errors.UsageError: HTTPStatus.BAD_REQUEST,
    errors.DataError: HTTPStatus.CONFLICT,
}
TITLES = {HTTPStatus.NOT_FOUND: "Not found", HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "That is too large"}
ADVICE = {
    HTTPStatus.NOT_FOUND: "The console has no page at this address.",
    HTTPStatus.METHOD_NOT_ALLOWED: "This address only takes a form. Start again from the menu.",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: explain.TOO_LARGE,
}


class ProxiedSessions(SecureCookieSessionInterface):
    """The cookie follows the scheme and the path under which the browser sees the console."""

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"

    def get_cookie_name(self, app: Flask) -> str:
        # Browsers share cookies between ports, as with SSH tunnels to two hosts' consoles.
        port = request.host.rpartition(":")[2]
        return f"spamodds-{port}" if port.isdecimal() else "spamodds"


class BoundedRequest(Request):
    """Flask 2.2 has no setting for the second limit."""

    max_content_length = max_form_memory_size = explain.MAX_BYTES + 100_000


def create_app(console: Console) -> Flask:
    app = Flask("spamodds.web")
    app.request_class = BoundedRequest
    app.extensions["console"] = console
    app.secret_key = secrets.token_bytes(32)
    app.session_interface = ProxiedSessions()
    app.config["SESSION_COOKIE_SAMESITE"] = "Lax"
    app.jinja_options = {
        "finalize": wording.visible,
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.filters.update(wording.FILTERS)
    app.context_processor(lambda: {"settings": console.settings})
    for module in (access, overview, search, kept, review, history, explain, what_if, report):
        app.register_blueprint(module.blueprint)
    app.after_request(_with_headers)
    app.register_error_handler(Exception, _error_page)
    app.wsgi_app = _behind_proxy(app.wsgi_app, console)  # type: ignore[method-assign,assignment]
    return app


def _with_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


def _error_page(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.code or HTTPStatus.INTERNAL_SERVER_ERROR)
        text = ADVICE.get(status, error.description or "")
    else:
        audit("error", path=request.path, problem=describe(error))
        if isinstance(error, errors.SpamoddsError | OSError):
            known = (status for kind, status in STATUSES.items() if isinstance(error, kind))
            status, text = next(known, HTTPStatus.SERVICE_UNAVAILABLE), wording.sentence(str(error))
        else:
            status = HTTPStatus.INTERNAL_SERVER_ERROR
            text = "The console has a fault, which its log describes. Filtering is not affected."
    return render_template("error.html", title=TITLES.get(status, "That did not work"), text=text), status


def _behind_proxy(direct: WSGIApplication, console: Console) -> WSGIApplication:
    proxied = ProxyFix(direct, x_for=1, x_proto=1, x_prefix=1)

    def application(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        peer = environ["REMOTE_ADDR"]
        is_proxy = peer == console.settings.web.proxy or ip_address(peer).is_loopback
        return (proxied if is_proxy else direct)(environ, start)

    return application
