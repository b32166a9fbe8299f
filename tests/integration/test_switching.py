"""Postfix with an earlier filter's headers, as docs/switching.md describes."""

import json

import pytest

from testkit.sample import HAM, SPAM, spam_headers
from testkit.sites import postfix_site
from testkit.tokens import keys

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
