"""Each page does its job, logs it, and answers a mistake with advice."""

import gc
import gzip
import io
import re
import threading

import pytest
from msgspec.structs import replace

from spamodds.decisions.kept.store import KeptMail
from spamodds.decisions.search import search
from spamodds.filter.history import list_batches
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.model.files import ModelFiles
from spamodds.settings.schema import Settings
from spamodds.web import charts, health
from spamodds.web.pages import explain, kept
from spamodds.web.password import Password
from testkit.basics import free_port
from testkit.console import PASSWORD
from testkit.decisions import record, write, write_records
from testkit.sample import HAM, SPAM, numbered
from testkit.smtp import send
from tests.web.support import MARKUP, PAGES, Visitor, link, words


@pytest.fixture
def newcomer(tmp_path):
    """Signed in to a filter that has never run."""
    Password(settings := Settings(state=str(tmp_path))).set(PASSWORD)
    (visitor := Visitor(settings)).sign_in()
    return visitor


def batches(site, reporter="web:Ann-Lee"):
    with Trainer(site.settings) as trainer:
        return list_batches(trainer, reporter)


def test_a_new_site_is_told_what_to_do_on_every_page(newcomer):
    pages = {path: newcomer.get(path) for path in PAGES}
    assert {page.status_code for page in pages.values()} == {200}
    assert [path for path in PAGES if 'class="empty"' not in pages[path].text] == ["/health", "/explain"]
    assert "nothing listens on" in words(pages["/health"])
    assert "gives a verdict once it has 50" in words(newcomer.post("/explain", message="hello"))


def test_refused_mail_is_found_explained_and_released_once(site, admin, capfd):
    message = numbered(SPAM[0], 7)
    assert send(site.front.port, message, "lost@sender.example", ["bob@strict.test"]).code == 550
    decision = admin.get(link(admin.get("/search?q=Lost@Sender.example"), "/decisions/"))
    assert "This message was refused: the score reached the reject threshold" in words(decision)
    path = link(decision, "/kept/")
    assert "bob@strict.test" in words(admin.get(path))
    held = KeptMail(site.settings).get(path.rpartition("/")[2])
    assert "Released to bob@strict.test." in words(admin.post(f"{path}/release", to="bob@strict.test"))
    assert "no second copy" in words(admin.post(f"{path}/release", to="bob@strict.test"))
    assert site.copies_of(held) == 1
    log = capfd.readouterr().err
    for event in ("open", "release"):
        assert f"event={event} user=web:Ann-Lee client=127.0.0.1 id={held.id}" in log


def test_a_release_goes_only_to_those_chosen_and_teaches_ham(site, admin):
    held = site.hold("ann@held.test", "bob@held.test")
    assert "Choose at least one" in words(admin.post(f"/kept/{held.id}/release"))
    assert "Nothing was released" in words(admin.post(f"/kept/{held.id}/release", to="eve@held.test"))
    assert site.copies_of(held) == 0
    admin.post(f"/kept/{held.id}/release", to="bob@held.test", learn="on")
    assert KeptMail(site.settings).get(held.id).waiting == ["ann@held.test"]
    assert (batches(site)[0].source, batches(site)[0].ham) == (f"release {held.id}", 1)


def test_a_release_without_a_mail_server_says_so_and_loses_nothing(site, admin, capfd):
    held = site.hold()
    admin.console.settings = replace(site.settings, kept=replace(site.settings.kept, smtp_port=free_port()))
    assert admin.post(f"/kept/{held.id}/release", to="ann@held.test").status_code == 503
    assert KeptMail(site.settings).get(held.id).waiting == ["ann@held.test"]
    assert "event=error" in capfd.readouterr().err


def test_kept_mail_is_downloaded_as_a_file_and_deleted(site, admin, capfd):
    held = site.hold()
    original = admin.get(f"/kept/{held.id}/original")
    assert original.data.endswith(b"As agreed.\n")
    assert original.headers["Content-Disposition"].startswith("attachment")
    assert held.subject not in words(admin.post(f"/kept/{held.id}/delete"))
    assert admin.get(f"/kept/{held.id}").status_code == 404
    assert re.findall(rf"event=(\w+) .* id={held.id}", capfd.readouterr().err) == ["download", "delete"]


def test_a_damaged_kept_file_can_still_be_deleted(site, admin):
    held = site.hold()
    next((site.spamodds.state / "kept").glob(f"*{held.id}*")).write_text("cut")
    assert "damaged" in words(admin.get(f"/kept/{held.id}"))
    assert "is deleted" in words(admin.post(f"/kept/{held.id}/delete"))


def followed(visitor, path, pattern):
    """What matches on a page and all the older ones."""
    found = re.findall(pattern, page := visitor.get(path).text)
    older = re.search('rel="next" href="([^"]+)"', page)
    return found + (followed(visitor, older[1].replace("&amp;", "&"), pattern) if older else [])


def test_pages_of_kept_mail_miss_and_repeat_nothing(site, admin, monkeypatch):
    wanted = [site.hold(to).id for to in ["rare@held.test", "ann@held.test"] * 3][::2]
    monkeypatch.setattr(kept, "PAGE_ROWS", 2)
    assert followed(admin, "/kept?to=rare", r'href="/kept/(\w+)"') == wanted[::-1]


def test_a_page_does_not_wait_for_a_slow_search_which_then_runs_only_once(admin, monkeypatch):
    finished, calls = threading.Event(), []

    def slow(*arguments):
        calls.append(finished.wait(60))
        return search(*arguments)

    monkeypatch.setattr("spamodds.web.pages.search.search", slow)
    page = admin.client.get("/search?q=evil&to=held.test")
    assert "Still searching" in words(page)
    finished.set()
    assert "/decisions/" in admin.client.get(link(page, "wait=1")).text
    assert calls == [True]


def test_pages_of_search_results_miss_and_repeat_nothing(newcomer):
    write_records(newcomer.console.settings, 120)
    found = followed(newcomer, "/search?min=-99", r"/decisions/(\d+)")
    assert len(found) == len(set(found)) == 120


def test_a_label_from_review_can_be_undone(site, admin, capfd):
    held = site.hold()
    page = admin.post(f"/review/{held.id}", label="ham")
    assert "Learned as ham. It is not delivered" in words(page)
    number = re.search(r'name="batch" value="(\d+)"', page.text)[1]
    assert "The effect: 1 removed" in words(admin.post("/history/preview", batch=number))
    assert not batches(site)[0].undone_by
    assert f"Undid batch {number}: 1 removed" in words(admin.post("/history/undo", batch=number))
    assert "already undone" in words(admin.post("/history/undo", batch=number))
    assert site.copies_of(held) == 0
    assert {"label", "undo"} <= set(re.findall(r"event=(\w+)", capfd.readouterr().err))


def test_all_that_a_reporter_taught_is_undone_together(site, admin):
    with Trainer(site.settings) as trainer:
        trainer.report(numbered(HAM[0], 3), Label.SPAM, "careless")
    assert "A user says that this is spam" in "".join(
        words(admin.get(f"/review?id={each}"))
        for each in re.findall(r"[0-9a-f]{32}", site.spamodds.run("review"))
    )
    preview = admin.post("/history/preview", reporter="careless")
    admin.post("/history/undo", batch=re.findall(r'name="batch" value="(\d+)"', preview.text))
    assert [bool(batch.undone_by) for batch in batches(site, "careless")] == [True]


def test_a_message_scores_the_same_however_it_is_given_and_is_not_learned(site, admin):
    message, before = numbered(SPAM[2], 1), batches(site, None)
    forms = [{"message": "\r\n" + message.decode().replace("\n", "\r\n")}]
    for saved in (message, gzip.compress(message), message.decode().encode("utf-16")):
        forms.append({"file": (io.BytesIO(saved), "saved.eml")})
    scores = {re.search(r"It scored (\S+),", words(admin.post("/explain", **form)))[1] for form in forms}
    assert scores == {f"{float(site.spamodds.run('score', '-', input=message).split()[0]):.2f}"}
    assert batches(site, None) == before


@pytest.mark.parametrize(
    ("content", "advice"),
    [(b"", "an empty file"), (b"\xd0\xcf\x11\xe0\0", "export its mail"), (b"\x1f\x8bcut", "amaged gzip")],
)
def test_a_file_that_is_not_mail_is_named(admin, content, advice):
    response = admin.post("/explain", file=(io.BytesIO(content), "mail.msg"))
    assert (response.status_code, advice in words(response)) == (400, True)


def test_a_long_paste_is_scored_and_a_huge_one_refused(admin):
    assert "It scored" in words(admin.post("/explain", message="Subject: long\n\n" + "word " * 150_000))
    body = b"message=" + b"x" * (explain.MAX_BYTES + 200_000)
    huge = admin.client.post("/explain", data=body, content_type="application/x-www-form-urlencoded")
    assert (huge.status_code, "up to 32 MB" in words(huge)) == (413, True)


def test_what_if_counts_and_lists_the_mail_that_would_change(newcomer):
    write(newcomer.console.settings, *(record(f"Q{score}", score=score) for score in (2.5, 3.5, 5.0)))
    page = newcomer.get("/what-if?tag=3&quarantine=&reject=")
    assert "1 message would be treated differently" in words(page)
    assert "Tagged 3 2 −1" in words(page)
    assert newcomer.get(link(page, "/search[?]")).text.count("/decisions/") == 1


def test_the_report_is_shown_and_downloaded(admin):
    assert "Summary" in words(admin.get("/report"))
    assert admin.get("/report/download").headers["Content-Disposition"].startswith("attachment")


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("/search?since=friday", "write it like 2026-03-14"),
        ("/search?since=2026-03-02&until=2026-03-01", "last day is before"),
        ("/search?min=nan", "not a number"),
        ("/what-if?tag=5&reject=1", "is below"),
        ("/what-if?tag=", "score to tag from"),
        ("/report?since=2001-01-01", "two years"),
        ("/decisions/1", "expired"),
    ],
)
def test_a_mistake_gets_advice(admin, path, advice):
    response = admin.get(path)
    assert (response.status_code // 100, advice in words(response)) == (4, True)


@pytest.mark.parametrize(
    "value", [MARKUP, "\0", "9" * 30, "-1", "1e14", "9999-12-31", "²", "%_\\", "x" * 2000]
)
def test_no_field_breaks_a_page(admin, value):
    fields = {
        "/search": "q from to login since until action min max before",
        "/kept": "from to reason before",
        "/history": "reporter since page",
        "/what-if": "tag",
        "/report": "since until domain",
    }
    for path, names in fields.items():
        for name in names.split():
            response = admin.get(path, query_string={name: value})
            assert response.status_code < 500, (path, name)
            assert "<script>" not in response.text


def test_the_overview_does_not_wait_for_slow_checks(newcomer, monkeypatch):
    finished = threading.Event()
    monkeypatch.setattr(health, "check_all", lambda *_: finished.wait(60) and [])
    newcomer.console.health = health.Health()
    assert "The checks are running" in words(newcomer.get("/"))
    finished.set()
    assert "All is well" in words(newcomer.get("/health"))


def test_a_fault_shows_no_details(admin, monkeypatch, capfd):
    monkeypatch.setattr(KeptMail, "messages", lambda *_: {}["private text"])
    response = admin.get("/kept")
    assert response.status_code == 500
    assert "private text" not in response.text + capfd.readouterr().err


def test_every_bar_fits_its_chart():
    for highest in (*range(130), 999, 1001, 8_000_001):
        top = charts.Chart("Day", [charts.Bar("", {"tagged": highest})]).top
        assert highest <= top <= max(2, 1.5 * highest)


@pytest.mark.parametrize("path", ["/kept/{id}", "/review", "/history"])
def test_a_page_frees_its_model_without_the_garbage_collector(site, admin, path):
    def alive():
        return sum(type(each) in (Trainer, ModelFiles) for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = alive()
        assert admin.get(path.format(id=site.hostile.id)).status_code == 200
        assert alive() <= before
    finally:
        gc.enable()
