"""Postfix with an earlier filter's headers, as docs/switching.md describes."""

import json
import re
import subprocess
import textwrap

import pytest

from spamodds.checks.other_filter import check_filter_chain
from spamodds.policy.decision import Envelope, ScanResult
from spamodds.policy.rules import Policy
from spamodds.settings.document import read_settings
from testkit.basics import CONFIG, free_port, open_folder, unpacked
from testkit.sample import HAM, SPAM, spam_headers
from testkit.sites import postfix_site
from testkit.spamodds import Spamodds
from testkit.tokens import keys

PAGE = (CONFIG.parent / "docs/switching.md").read_text()
FLAGS = [b"X-Spam-Flag: YES\n", b"X-Spam: Yes\n", b"X-Spam-Status: Yes, score=99\n", b"X-Bogosity: Spam\n"]
ALL_CLEAR = (
    b"X-Spam-Flag: NO\nX-Spam-Status: No, score=-99 rule=allow\nX-Spam: No\nX-Rspamd-Action: no action\n"
    b"X-Bogosity: Ham\nX-CRM114-Status: Good\nX-Virus-Scanned: amavis\n"
)
EITHER = {"policy": {"other_filter": "either"}}


@pytest.fixture(scope="module")
def site():
    with postfix_site(EITHER, train=lambda _: None) as site:
        yield site


def status(delivered):
    return dict(spam_headers(delivered))["X-Spam-Status"]


def other_filter_findings(site):
    findings = json.loads(site.spamodds.run("check", "--json", check=False))["findings"]
    return [
        (each["level"], each["mend"] or each["text"]) for each in findings if each["topic"] == "other filter"
    ]


def test_a_site_is_covered_from_before_it_is_trained_until_it_drops_the_old_filter(site):
    for flag in [*FLAGS, ALL_CLEAR + FLAGS[0], FLAGS[0] + ALL_CLEAR]:
        delivered = site.deliver(flag + SPAM[0])
        assert status(delivered).startswith("Yes, rule=other_filter filter=spamodds")
        assert [value for name, value in spam_headers(delivered) if name == "X-Spam-Flag"] == ["YES"]
    assert status(site.deliver(ALL_CLEAR + HAM[0])).startswith("Untrained")
    assert other_filter_findings(site) == []

    site.spamodds.reload({"policy": {"other_filter": "ignore"}})
    for _ in range(5):
        assert status(site.deliver(FLAGS[0] + SPAM[0])).startswith("Untrained")
    [(level, fix)] = other_filter_findings(site)
    assert (level, "policy.other_filter: either" in fix) == ("WARNING", True)

    site.spamodds.learn_sample().reload(EITHER | {"thresholds": {"reject": 2.2}})
    assert site.send(ALL_CLEAR + SPAM[0]).code == 550
    assert status(site.deliver(FLAGS[0] + HAM[0])).startswith("Yes, rule=other_filter")


def test_another_filters_headers_are_no_evidence():
    assert keys(ALL_CLEAR + SPAM[0]) == keys(b"".join(FLAGS) + SPAM[0]) == keys(SPAM[0])


def example(language, containing):
    blocks = re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)
    return next(textwrap.dedent(block) for block in blocks if containing in block)


def test_the_pages_list_and_forwarder_get_no_550():
    policy = Policy(read_settings((example("yaml", "relay_networks") + "thresholds: {reject: 6.9}").encode()))
    origins = [
        ("192.0.2.1", "a-bounces@lists.example.org"),
        ("198.51.100.25", "a@b.test"),
        ("192.0.2.1", "a@b.test"),
    ]
    actions = [
        policy.decide(Envelope(*each, ["jo@example.test"]), ScanResult(20.0)).action for each in origins
    ]
    assert actions == ["tag", "tag", "reject"]


def test_the_pages_report_script_teaches_from_a_listed_network(tmp_path):
    port, script = free_port(), tmp_path / "report"
    settings = example("yaml", "tell_networks").replace("192.0.2.143", "127.0.0.1")
    networks = read_settings(settings.encode()).spamd.tell_networks
    program = f"{unpacked('spamc')}/usr/bin/spamc -F /dev/null"
    script.write_text((CONFIG / "dovecot/sieve/report").read_text().replace("/usr/bin/spamc", program))
    edit = re.search(r"sed -i '(.*)'", PAGE)[1].replace("192.0.2.25", "127.0.0.1").replace("783", str(port))
    subprocess.run(["sed", "-i", edit, script], check=True)
    spamd = {"socket": f"inet:{port}@127.0.0.1", "tell_networks": networks}
    with open_folder() as folder, Spamodds(folder, {"spamd": spamd}).serving() as daemon:
        subprocess.run(["sh", script, "spam", "jo@example.test"], input=SPAM[0], check=True)
        assert daemon.had_learned(SPAM[0], "spam")


@pytest.mark.parametrize(
    ("other", "name"), [("inet:localhost:11332", "rspamd"), ("smtp-amavis:[127.0.0.1]:10024", "amavis")]
)
def test_check_knows_an_old_filter_before_any_mail_has_come(other, name):
    def findings(settings, is_trained=False):
        return [*check_filter_chain(read_settings(settings), ["inet:localhost:8891", other], is_trained)]

    assert [(each.level, name in each.text) for each in findings(b"")] == [("WARNING", True)]
    assert [each.level for each in findings(b"", is_trained=True)] == ["OK"]
    assert findings(example("yaml", "other_filter").encode()) == findings(b"policy: {shadow: true}") == []
