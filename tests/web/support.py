import base64
import html
import itertools
import re

from spamodds.decisions.kept.store import KeptMail
from spamodds.settings.load import load_settings
from spamodds.web.app import create_app
from spamodds.web.context import Console
from spamodds.web.password import Password
from testkit.console import PASSWORD, token_in
from testkit.smtp import send

MARKUP = """"'></a></textarea><script>window.hacked=1</script><img src=x onerror="window.hacked=1">{{7*7}}"""
SUBJECT = f"{MARKUP} \u202egpj.exe \x1b[2J {'W' * 150}"
HOSTILE = f"""From: "<b id=planted>" <x&lt;'@evil.example>
Subject: =?utf-8?b?{base64.b64encode(SUBJECT.encode()).decode()}?=
X-Note: {MARKUP}
Content-Type: text/html

<p>Claim your prize {html.escape(MARKUP)}<script>window.hacked=1</script>
<a href="javascript:window.hacked=1">here</a><img src="http://127.0.0.1:1/seen.png">
<iframe src="/"></iframe><div style="display:none">unseen {html.escape(MARKUP)}</div>
""".encode()
PAGES = ["/", "/health", "/search", "/kept", "/review", "/history", "/explain", "/what-if", "/report"]


class Site:
    def __init__(self, spamodds, front):
        self.spamodds, self.front = spamodds, front
        self.settings = load_settings(spamodds.folder / "spamodds.yaml", spamodds.state)
        self._numbers = itertools.count()
        Password(self.settings).set(PASSWORD)
        self.hostile = self.hold(message=HOSTILE)

    def hold(self, *recipients, message=None):
        """Have a new message quarantined."""
        number = next(self._numbers)
        message = message or b"From: pat%d@partner.example\nSubject: Minutes %d\n\nAs agreed.\n" % (
            number,
            number,
        )
        assert send(self.front.port, message, recipients=recipients or ["ann@held.test"]).code == 250
        return next(KeptMail(self.settings).messages())

    def copies_of(self, kept):
        delivered = [path.read_text() for path in (self.front.maildir / "new").iterdir()]
        return sum(f"Subject: {kept.subject}\n" in each for each in delivered)


class Visitor:
    """A client of a console of its own, in this process."""

    def __init__(self, settings):
        self.console = Console(settings)
        self.app = create_app(self.console)
        self.client = self.app.test_client()

    def get(self, path, **options):
        return self._whole(self.client.get(path, follow_redirects=True, **options))

    def _whole(self, response):
        """Wait for results that were not ready, as a browser does."""
        pending = re.search(r'id="results" data-load="([^"]+)"', response.text)
        return self.client.get(html.unescape(pending[1])) if pending else response

    def post(self, path, headers=None, **form):
        token = token_in(self.get("/explain").text)
        form["token"] = token
        return self._whole(self.client.post(path, data=form, headers=headers, follow_redirects=True))

    def sign_in(self, password=PASSWORD, **form):
        return self.post("/sign-in", password=password, **form)

    @property
    def is_signed_in(self):
        return self.client.get("/explain").status_code == 200


def words(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


def link(response, pattern):
    return html.unescape(re.search(f'href="([^"]*{pattern}[^"]*)"', response.text)[1])
