"""Which messages count as copies of learned ones."""

import random

import pytest

from spamodds.label import Label
from testkit.model import SAMPLE, learned
from testkit.tokens import html, keys, multipart, part

TAG, HAM_COPY = 2.2, -2
# Spammy enough that only the copy rule gets it accepted.
OFFER = (
    "Claim your free prize now, winner! Click here for this limited offer and verify your account. "
    "Our customers get a guaranteed bonus, cash back and cheap deals when they order online before midnight. "
    "Act today, as this urgent and exclusive discount expires soon."
)
PITCH = (
    "Telephone agent Smith immediately regarding an inheritance of nine million dollars held at Lagos bank"
)
INVOICE = "Please see attached"


def mail(text=OFFER, sender="shop@example.org", link="shop.example.org/a", file="", headers="", markup=""):
    body = html(f'<p>{text} <a href="https://{link}">more</a></p>{markup}')
    if file:
        body = multipart(body, part(file, 'application/octet-stream; name="invoice.bin"'))
    return f"From: {sender}\nSubject: Invoice\n{headers}".encode() + body


def after(ham=(), spam=()):
    estimator = learned([*SAMPLE, *((Label.HAM, raw) for raw in ham), *((Label.SPAM, raw) for raw in spam)])
    return lambda raw: estimator.weigh(keys(raw))


def copy_share(original, other):
    """What the copy rule gives `other`, with so much spam like it that the ham's tokens cannot save it."""
    spam = [other.replace(b"From: ", b"From: a@%d.test\nX-From: " % number) for number in range(30)]
    return after([original], spam)(other).fields["copy"]


@pytest.mark.parametrize(
    "change", [{}, {"text": f"Dear Ann Lee, {OFFER}"}, {"link": "shop.example.org/b?id=7"}], ids=str
)
def test_a_ham_with_another_greeting_or_link_path_is_its_copy(change):
    assert copy_share(mail(), mail(**change)) < 0


@pytest.mark.parametrize("text", [OFFER, INVOICE], ids=["long", "short"])
@pytest.mark.parametrize(
    "change",
    [
        {"sender": "other@example.org"},
        {"headers": "Reply-To: other@evil.test\n"},
        {"link": "evil.test/a"},
        {"link": "other.example.org/a"},
        {"file": "another file"},
        {"markup": "<p hidden>prize</p>"},
        {"markup": '<img src="data:image/png;base64,AAAA">'},
        {"markup": f"<p>{PITCH}</p>"},
    ],
    ids=lambda change: str(change)[:40],
)
def test_an_imitation_of_a_ham_is_not_its_copy(text, change):
    original = {"text": text, "file": "the file"}
    assert copy_share(mail(**original), mail(**original | change)) >= 0


def test_a_pitch_added_to_a_long_ham_is_not_its_copy():
    text = " ".join(f"w{number}" for number in random.Random(1).sample(range(10**6), 1000))
    assert copy_share(mail(f"{OFFER} {text}"), mail(f"{OFFER} {text} {PITCH}")) >= 0


def test_a_link_past_the_limit_on_links_also_tells_an_imitation():
    many = "".join(f'<a href="https://shop.example.org/{number}">x</a>' for number in range(100))
    original, clone = (mail(markup=f'{many}<a href="https://{host}/">x</a>') for host in ("a.test", "b.test"))
    assert copy_share(original, clone) >= 0


@pytest.mark.parametrize("text", [OFFER, INVOICE], ids=["long", "short"])
@pytest.mark.parametrize(
    "change", [{"link": "evil.test/a"}, {"link": "shop.example.org/evil"}, {"file": "virus"}], ids=str
)
def test_a_reported_clone_is_tagged_and_its_original_accepted(text, change):
    original, clone = mail(text), mail(text, **change)
    weigh = after([original], [clone])
    assert weigh(original).log_odds <= HAM_COPY + 1e-9
    assert weigh(clone).log_odds >= TAG


def test_a_short_spam_does_not_make_copies_of_other_senders_mail():
    weigh = after(spam=[mail(INVOICE, "thief@freemail.test")])
    assert weigh(mail(INVOICE, "ann@freemail.test")).fields["copy"] == 0


def test_a_short_spam_with_one_more_word_is_still_its_copy():
    texts = [
        f"lunch with {name} at noon" for name in ("ann", "bob", "eve", "joe", "kim", "max", "sue", "tom")
    ]
    for text in texts:
        assert after(spam=[mail(text)])(mail(f"{text} qzjxkw")).log_odds >= TAG
