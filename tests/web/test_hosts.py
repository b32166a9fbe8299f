"""The help desk's jobs at a site with two hosts and PostgreSQL, in the console and on the command line."""

import contextlib
import json
import re

import pytest

from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from testkit.basics import open_folder, wait_for
from testkit.front import smtp_front
from testkit.postgres import postgres
from testkit.sample import HAM, numbered
from testkit.spamodds import Spamodds
from tests.web.support import PAGES, Site, Visitor, link, words


@contextlib.contextmanager
def host(ledger, train):
    with open_folder() as folder, smtp_front(str(folder / "state/milter.sock"), folder / "Maildir") as front:
        settings = {
            "ledger": ledger,
            "overrides": {"held.test": {"tag": -99, "quarantine": -99}},
            "decisions": {"subjects": True},
            "kept": {"smtp_port": front.port},
        }
        with train(Spamodds(folder, settings)).serving("--workers=1") as spamodds:
            wait_for((spamodds.state / "model.base").exists, "the model", log=spamodds.log)
            site = Site(spamodds, front)
            site.admin = Visitor(site.settings)
            site.admin.sign_in(name="ann")
            yield site


@pytest.fixture(scope="module")
def hosts():
    with postgres() as server:
        ledger = server.new_database()
        with host(ledger, Spamodds.learn_sample) as one, host(ledger, lambda untaught: untaught) as two:
            yield one, two
        server.stop(crash=True)


def found(site, text):
    def decision():
        page = site.admin.get(f"/search?q={text}")
        return "/decisions/" in page.text and site.admin.get(link(page, "/decisions/"))

    return wait_for(decision, "the decision", log=site.spamodds.log)


def test_every_page_opens_on_each_host(hosts):
    for site in hosts:
        for path in [*PAGES, "/report/download", f"/kept/{site.hostile.id}"]:
            assert site.admin.get(path).status_code == 200, path


def test_mail_that_one_host_keeps_is_found_on_the_other_and_released_once(hosts):
    one, two = hosts
    kept = two.hold(message=b"From: kim@far.example\nSubject: Okapi\n\nAs agreed.\n")
    elsewhere = found(one, "kim@far.example")
    assert f"/kept/{kept.id}" not in elsewhere.text
    assert f"/kept/{kept.id}" in found(two, "kim@far.example").text
    for _ in range(2):
        two.admin.post(f"/kept/{kept.id}/release", to="ann@held.test", learn="on")
    assert two.copies_of(kept) == 1
    assert f"release {kept.id}" in words(one.admin.get("/history"))


def test_a_dispute_is_offered_on_both_hosts_until_one_settles_it(hosts):
    one, two = hosts
    for site, label in ((one, Label.HAM), (two, Label.SPAM)):
        with Trainer(site.settings) as trainer:
            trainer.report(numbered(HAM[3], 77), label, f"{label}@example.test")

    def disputes(site):
        offers = json.loads(site.spamodds.run("review", "--json"))
        return [offer["id"] for offer in offers if offer["why"] == "users"]

    [name] = disputes(one)
    assert f'action="/review/{name}"' in two.admin.get(f"/review?id={name}").text
    answer = two.admin.post(f"/review/{name}", label="ham")
    assert not disputes(one)
    one.admin.post("/history/undo", batch=re.search(r'name="batch" value="(\d+)"', answer.text)[1])
    assert disputes(two) == [name]
