"""Links that carry other addresses."""

import base64
from urllib.parse import quote

import pytest

from spamodds.label import Label
from testkit.model import SAMPLE, learned, score
from testkit.tokens import html, part, tokens

TARGET = "https://prize.example.org/go?id=1&a=2"
ESCAPED = quote(TARGET, safe="")
BASE64 = base64.urlsafe_b64encode(TARGET.encode()).decode().rstrip("=")
MISMATCH = "structure link-text-names-another-host"
WRAPPERS = {
    "escaped in the query": f"https://a.test/url?sa=t&amp;source=web&amp;q={ESCAPED}&amp;usg=1",
    "plain in the query": f"https://a.test/r?next={TARGET}",
    "the whole query": f"https://a.test/?{TARGET}",
    "in the fragment": f"https://a.test/#{TARGET}",
    "escaped twice": f"https://a.test/?x={quote(ESCAPED)}",
    "every letter escaped": "https://a.test/?x=" + "".join(f"%{byte:02X}" for byte in TARGET.encode()),
    "in capitals": f"HTTPS://A.TEST/?URL={ESCAPED.upper()}",
    "without a scheme": "https://a.test/out?url=prize.example.org/go",
    "with only slashes": "https://a.test/out?u=%2F%2Fprize.example.org%2Fgo",
    "after a long query": f"https://a.test/?pad={'x' * 1500}&url={ESCAPED}",
    "after a decoy": f"https://a.test/?ref=https://decoy.test/&url={ESCAPED}",
    "nested": f"https://a.test/?url={quote(f'https://b.test/url?q={ESCAPED}', safe='')}&data=05",
    "escaped in the path": f"https://a.test/L0/{ESCAPED.replace('%3A', ':')}/1/0100",
    "a parameter in the path": f"https://a.test/_ylt=a/RU={ESCAPED}/RK=2",
    "plain in the path": f"https://a.test/web/2026/{TARGET}",
    "Proofpoint 2": "https://a.test/v2/url?u=https-3A__prize.example.org_go&d=Dw",
    "Proofpoint 3": f"https://a.test/v3/__{TARGET}__;!!abc$",
    "base64": f"https://a.test/ck/a?p=1&u=a1{BASE64}&ntb=1",
    "base64 in the path": f"https://a.test/click/{BASE64}/5",
    "AMP": "https://a.test/amp/s/prize.example.org/go",
    "AMP without TLS": "https://a.test/amp/prize.example.org/go",
    "AMP in a redirect": "https://a.test/url?q=%2Famp%2Fs%2Fprize.example.org%2Fgo",
    "AMP cache": "https://prize-example-org.cdn.ampproject.org/c/s/prize.example.org/go",
    "translating proxy": "https://prize-example-org.translate.goog/go?_x_tr_sl=auto",
}


def link(target, text="Open"):
    return html(f'<a href="{target}">{text}</a>')


@pytest.mark.parametrize("kind", WRAPPERS)
def test_a_wrapped_target_gives_its_own_tokens_and_is_no_mismatch(kind):
    found = tokens(link(WRAPPERS[kind], "prize.example.org"))
    assert {"link host:prize.example.org", "link domain:example.org", "link path:go"} <= found
    assert not {MISMATCH, "link path:2fprize", "link path:2fgo"} & found
    assert MISMATCH in tokens(link(WRAPPERS[kind], "www.example.com"))


def test_an_address_in_plain_text_is_unwrapped_too():
    assert {"link host:a.test", "link host:prize.example.org"} <= tokens(part(f"https://a.test/?u={ESCAPED}"))


@pytest.mark.parametrize("rest", ["amp/story.html", "?q=report.docx", "?u=ann@example.org", "docs/http/a"])
def test_a_file_name_or_a_mail_address_is_no_target(rest):
    hosts = {token for token in tokens(link(f"https://a.test/{rest}")) if token.startswith("link host:")}
    assert hosts == {"link host:a.test"}


@pytest.fixture(scope="module")
def estimator():
    good = [(Label.HAM, b"Subject: %d\n" % n + link("https://bank.test/help/")) for n in range(20)]
    bad = [(Label.SPAM, b"Subject: %d\n" % n + link("https://evil.test/go", "bank.com")) for n in range(20)]
    return learned(SAMPLE + good + bad)


@pytest.mark.parametrize(
    "added", ["?url=https://bank.test/help/", "?u=https://bank.com", "#https://bank.test"]
)
def test_an_innocent_address_in_the_query_gains_nothing(estimator, added):
    plain = score(estimator, link("https://evil.test/go", "Sign in at bank.com"))
    assert score(estimator, link("https://evil.test/go" + added, "Sign in at bank.com")) >= plain - 1e-9


def test_an_innocent_redirector_gains_nothing(estimator):
    plain = score(estimator, link("https://evil.test/go"))
    assert score(estimator, link("https://bank.test/help/?q=https://evil.test/go")) >= plain - 1e-9
