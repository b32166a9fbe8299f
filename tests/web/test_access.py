"""Only someone with the password gets in, and only the console's own forms change anything."""

import io
import os
import re
import signal
import socket
from pathlib import Path

import pytest

from spamodds.cli.main import main
from spamodds.settings.schema import Settings
from spamodds.web import attempts, sessions
from spamodds.web.password import FILE, Password, matches
from testkit.basics import open_folder, wait_for
from testkit.console import PASSWORD, SignedIn, running_console, token_in
from tests.web.support import Visitor


def routes(app, method):
    rules = [rule for rule in app.url_map.iter_rules() if method in rule.methods]
    return [re.sub("<.*>", "1", rule.rule) for rule in rules if rule.endpoint != "static"]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_every_route_needs_the_password(stranger, method):
    token = token_in(stranger.get("/").text)
    paths = set(routes(stranger.app, method)) - {"/sign-in"}
    assert len(paths) >= 7
    for path in paths:
        response = stranger.client.open(path, method=method, data={"token": token})
        assert (response.status_code, response.location[:8]) == (303, "/sign-in"), path


def test_every_form_needs_the_token_of_its_own_visit(stranger):
    before = token_in(stranger.get("/").text)
    assert stranger.client.post("/sign-in", data={"password": PASSWORD}).status_code == 403
    stranger.sign_in()
    for path in routes(stranger.app, "POST"):
        for form in ({}, {"token": before}, {"token": "é"}):
            assert stranger.client.post(path, data=form).status_code == 403, path
    assert stranger.is_signed_in


def test_wrong_passwords_lock_out_that_client_for_a_while(stranger, capfd):
    now = [0.0]
    stranger.console.attempts = attempts.Attempts(lambda: now[0])
    assert [stranger.sign_in("guess").status_code for _ in range(6)] == [403] * 5 + [429]
    assert stranger.sign_in().headers["Retry-After"] == "900"
    assert stranger.sign_in("guess", headers={"X-Forwarded-For": "192.0.2.9"}).status_code == 403
    now[0] = 901
    assert stranger.sign_in().status_code == 200
    log = capfd.readouterr().err
    assert "event=sign-in-failed client=192.0.2.9" in log
    assert "guess" not in log


def test_changing_address_gives_no_endless_attempts():
    limit = attempts.Attempts()
    assert sum(not limit.begin(f"2001:db8::{number:x}") for number in range(20)) == 5
    assert sum(not limit.begin(f"192.0.2.{number}") for number in range(200)) == 45


def test_only_a_proxy_is_believed_about_the_client(stranger, capfd):
    stranger.client.environ_base["REMOTE_ADDR"] = "192.0.2.1"
    stranger.sign_in("guess", headers={"X-Forwarded-For": "192.0.2.2"})
    assert "client=192.0.2.1" in capfd.readouterr().err


def test_signing_out_ends_a_copied_cookie_too(stranger):
    form = {"token": token_in(stranger.get("/").text), "password": PASSWORD}
    cookie = stranger.client.post("/sign-in", data=form).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    copy, headers = stranger.app.test_client(use_cookies=False), {"Cookie": cookie.partition(";")[0]}
    assert copy.get("/explain", headers=headers).status_code == 200
    stranger.post("/sign-out")
    assert copy.get("/explain", headers=headers).status_code == 303


@pytest.mark.parametrize(("hours", "alive"), [([1.9, 3.8], True), ([2.1], False), (range(1, 13), False)])
def test_a_visit_ends_when_idle_or_old(hours, alive):
    now = [0.0]
    known = sessions.WebSessions(lambda: now[0])
    key = known.start("web", "hash")
    for hour in hours:
        now[0] = hour * 3600
        visit = known.resume(key, "hash")
    assert bool(visit) == alive


@pytest.mark.parametrize("wanted", ["//evil.example", "/\\evil.example", "https://evil.example", "/\t/x"])
def test_signing_in_leads_to_no_other_site(admin, wanted):
    assert admin.client.get("/sign-in", query_string={"next": wanted}).location == "/"


def test_signing_in_leads_to_the_page_that_was_wanted(stranger):
    form = stranger.client.get("/search?q=a%26b").location
    assert stranger.post(form, password=PASSWORD).request.args["q"] == "a&b"


@pytest.mark.parametrize("path", ["/", "/nowhere", "/static/console.css", "/kept/0"])
def test_every_answer_has_the_strict_policy(admin, path):
    with admin.get(path) as response:
        policy = response.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        assert (response.headers["Cache-Control"] == "no-store") != path.startswith("/static")


@pytest.fixture
def web(tmp_path, monkeypatch, capsys):
    def run(*arguments, typed=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed)))
        return main(["--state", str(tmp_path), "web", *arguments]), capsys.readouterr().err

    return run


def test_the_password_is_stored_hashed_and_a_new_one_ends_all_visits(web, tmp_path):
    assert web("--set-password", typed="\ufeffcafe\u0301 au lait\r\n".encode()) == (0, "")
    assert (tmp_path / FILE).stat().st_mode & 0o777 == 0o600
    assert "lait" not in (tmp_path / FILE).read_text()
    visitor = Visitor(Settings(state=str(tmp_path)))
    visitor.sign_in("café au lait")
    assert web("--set-password", typed=b"short\n")[0] == os.EX_USAGE
    assert visitor.is_signed_in
    web("--set-password", typed=PASSWORD.encode())
    assert not visitor.is_signed_in


@pytest.mark.parametrize("stored", ["", "junk", "a$b$c", "pbkdf2:x:y$b$c"])
def test_a_missing_or_damaged_hash_admits_nobody(stored):
    assert not matches(stored, "")


def test_it_says_why_it_cannot_start(web):
    assert "--set-password" in web()[1]
    web("--set-password", typed=PASSWORD.encode())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in web("--listen", str(taken.getsockname()[1]))[1]
    assert Settings().web.listen.startswith("127.0.0.1:")


def test_it_runs_as_the_owner_of_the_state():
    with open_folder() as folder:
        (folder / "spamodds.yaml").touch()
        (folder / "state").mkdir()
        os.chown(folder / "state", owner := os.geteuid() or 65534, -1)
        Password(Settings(state=str(folder / "state"))).set(PASSWORD)
        with running_console(folder) as (_, process):
            status = Path(f"/proc/{process.pid}/status").read_text()
    assert re.search(r"Uid:(.*)", status)[1].split() == [str(owner)] * 4


def test_it_reloads_its_settings_and_stops_cleanly(tmp_path):
    (tmp_path / "spamodds.yaml").touch()
    Password(Settings(state=str(tmp_path / "state"))).set(PASSWORD)
    with running_console(tmp_path) as (address, process):
        client = SignedIn(address)
        (tmp_path / "spamodds.yaml").write_text("kept: {keep_days: 77}")
        process.send_signal(signal.SIGHUP)
        wait_for(lambda: "77 days" in client.open("kept"), "the new settings")
    assert process.returncode == 0


def test_pages_leave_no_files_open(site):
    with running_console(site.spamodds.folder) as (address, process):
        client = SignedIn(address)
        for _ in range(20):
            client.open(f"kept/{site.hostile.id}")
        assert len([*Path(f"/proc/{process.pid}/fd").iterdir()]) < 40
