"""Who is vouched for, what proves it, and what that and the SMTP client add to the evidence."""

import msgspec
import pytest
import zstandard

from spamodds.daemon.transaction import Transaction
from spamodds.label import Label
from spamodds.mail.delivery import stamp
from spamodds.mail.extract import pack, unpack
from spamodds.mail.identity import identity
from spamodds.mail.mime import parse
from spamodds.mail.received import SmtpClient
from spamodds.policy.decision import Envelope
from spamodds.settings.scoring import ModelSettings, TokenSettings
from spamodds.tokens.author import author_of
from spamodds.tokens.tokenizer import Tokenizer
from testkit.host import NAME
from testkit.model import SAMPLE, Example, train
from testkit.sample import SPAM
from testkit.senders import QUEUE_ID, received, results, vouched
from testkit.tokens import tokens

SETTINGS = TokenSettings(trusted_authserv_ids=(NAME.upper(),))
LENIENT = TokenSettings(trusted_authserv_ids=(NAME,), mta_removes_forged_results=True)
TOKENIZER = Tokenizer(SETTINGS)
PEER = SmtpClient(b"192.0.2.7", b"mail.example.org", b"mail.example.org")
BODY = SPAM[1].partition(b"\n\n")[2]
GOOD = "dkim=pass header.d=bank.example"
SIGNED, PLAIN = results(GOOD), results(GOOD, "")
LMTP = b"Received: from mx.example.test ([192.0.2.25]) by store with LMTP id 1; Fri, 1 May 2026\n"
AMAVIS = received("127.0.0.1", "localhost", queue_id="2") + received("127.0.0.1", NAME, queue_id="1")


def mail(author="Bank <alerts@bank.example>"):
    domain = author.rpartition("@")[2].rstrip(">")
    head = f"DKIM-Signature: d={domain}\nFrom: {author}\nMessage-ID: <1@{domain}>\nSubject: news\n\n"
    return head.encode() + BODY


def in_transit(raw, settings=SETTINGS, via_spamd=False, peer=PEER):
    transaction = Transaction(Envelope())
    transaction.via_spamd, transaction.peer = via_spamd, None if via_spamd else peer
    transaction.feed(raw)
    return transaction.read(QUEUE_ID, settings)


def status(message, via_spamd=False):
    return f"X-Spam-Status: No, {stamp(message, via_spamd=via_spamd)}\n".encode()


def is_vouched(message, settings=SETTINGS):
    return author_of(message, settings).is_vouched


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GOOD, True),
        ("dkim=pass header.d=mail.bank.example", True),
        ("dkim=pass header.i=@bank.example", True),
        ("dkim=fail header.d=bank.example; dkim=pass header.d=bank.example", True),
        ("dmarc=pass header.from=bank.example", True),
        ("dkim=fail header.d=bank.example; dkim=pass header.d=evil.example", False),
        ("dkim=pass header.d=evil.example header.i=@bank.example", False),
        ("dkim=pass header.d=bank.example.evil.example", False),
        ("dkim=pass header.d=example", False),
        ("dkim=pass", False),
        ("dmarc=pass header.from=evil.example", False),
        ("spf=pass smtp.mailfrom=bank.example", False),
        (f"{GOOD}; dmarc=fail header.from=bank.example", False),
    ],
)
def test_only_dmarc_or_an_aligned_signature_vouches(text, expected):
    assert is_vouched(in_transit(results(text) + mail())) == expected


@pytest.mark.parametrize(
    ("author", "expected"),
    [
        ('"Smith, Jo (jo@home.example)" <Jo@Bank.example>', True),
        ("jo@bank.example (Jo)", True),
        ("jo@bank.example <jo@bank.example>", True),
        ("=?utf-8?q?J=C3=B6?=\n <jo@bank.example>", True),
        ("eve@bank.example (<jo@bank.example>)", False),
        ("<eve@evil.example>, <jo@bank.example>", False),
        ("jo@bank.example@evil.example", False),
        ("jo@bank.example\nFrom: eve@evil.example", False),
        ("Jo", False),
    ],
)
def test_an_author_that_can_be_read_in_two_ways_is_not_vouched_for(author, expected):
    assert is_vouched(in_transit(SIGNED + f"From: {author}\n\n".encode())) == expected


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("d=bank.example ; s=a; i=news=3Dshop.example@bank.example; b=ab=", True),
        ("d=evil.example; i==3B=20dkim=3Dpass@evil.example", False),
        ("d=bank.example .evil.example", False),
        ("d=bank.example(.evil.example; s=a)", False),
    ],
)
def test_a_signature_that_could_bend_the_verifiers_header_vouches_for_nothing(tags, expected):
    assert is_vouched(in_transit(SIGNED + f"DKIM-Signature: {tags}\n".encode() + mail())) == expected


def test_an_envelope_sender_that_opendmarc_copied_into_old_mail_is_no_result():
    copied = results(f'spf=fail smtp.mailfrom=x; {GOOD} x=\\""@evil.example', "")
    assert not is_vouched(parse(results("dmarc=none", "") + copied + received() + mail()))


def test_an_international_domain_is_vouched_for_in_either_spelling():
    for signer in ("bücher.example", "xn--bcher-kva.example"):
        author = author_of(in_transit(vouched("From: Jo@Bücher.example\n\n".encode(), signer)), SETTINGS)
        assert (author.address, author.is_vouched) == ("jo@xn--bcher-kva.example", True)


def test_dmarc_is_not_believed_if_it_may_rest_on_the_senders_own_headers():
    dmarc, spf = (
        results("dmarc=pass header.from=bank.example"),
        results("spf=pass smtp.mailfrom=bank.example", ""),
    )
    for forged in (PLAIN, spf, b"Received-SPF: pass\n"):
        assert not is_vouched(in_transit(dmarc + forged + mail()))
        # As the recipe has it: OpenDMARC's own SPF result, above OpenDKIM's header.
        assert is_vouched(in_transit(dmarc + spf + results("dkim=none") + forged + mail()))


@pytest.mark.parametrize(
    "forged",
    [
        PLAIN,
        results(GOOD, "1"),
        results(GOOD, "1") + SIGNED,
        received() + SIGNED,
        results(GOOD, server=f"(;) {NAME}"),
        results(GOOD, server="a.test"),
    ],
    ids=["no queue ID", "another", "a second guess", "below a hop", "past the recipe", "another name"],
)
def test_a_forged_header_is_no_evidence_on_the_wire_or_after_delivery(forged):
    honest = forged.replace(b"Authentication-Results", b"X-Spam-Ignored")
    wire = in_transit(forged + mail())
    assert TOKENIZER.keys(wire) == TOKENIZER.keys(in_transit(honest + mail()))
    assert TOKENIZER.keys(parse(received() + status(wire) + forged + mail())) == TOKENIZER.keys(wire)


def test_the_milter_counts_a_header_without_a_queue_id_only_on_request():
    wire = in_transit(PLAIN + mail(), LENIENT)
    delivered = parse(received() + status(wire) + PLAIN + mail())
    assert [is_vouched(each, LENIENT) for each in (wire, delivered)] == [True, True]
    assert not is_vouched(delivered)
    assert not is_vouched(in_transit(received() + PLAIN + mail(), LENIENT), LENIENT)
    assert len({Tokenizer(each).version for each in (SETTINGS, LENIENT, TokenSettings())}) == 3


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (PLAIN + received(), True),
        (LMTP + PLAIN + received(), True),
        (received() + SIGNED, True),
        (received() + PLAIN, False),
        (received() + PLAIN + received("198.51.100.1"), False),
        (received(queue_id="1") + SIGNED + received(), False),
        (received("172.17.0.1", queue_id="1") + PLAIN + received(), False),
        (b"Received: by mx (Postfix, from userid 33) id 1\n" + PLAIN + received(), False),
    ],
)
def test_in_old_mail_and_through_spamd_only_what_the_sender_cannot_have_written_counts(head, expected):
    assert is_vouched(parse(head + mail())) == expected
    assert is_vouched(in_transit(head + mail(), via_spamd=True)) == expected


def test_spamd_believes_nothing_without_the_mail_servers_own_header():
    assert not is_vouched(in_transit(PLAIN + mail(), via_spamd=True))


@pytest.mark.parametrize("hops", ["0", "1", "2", "1 via=spamd", "99"])
def test_a_forged_stamp_on_mail_that_bypassed_the_filter_proves_nothing(hops):
    digest = stamp(in_transit(SIGNED + mail())).rpartition("=")[2]
    forged = f"X-Spam-Status: No, filter=spamodds hops={hops} results={digest}\n".encode()
    real = received("203.0.113.5", "evil.example", queue_id="1")
    assert not is_vouched(parse(real + forged + SIGNED + received() + mail()))


@pytest.mark.parametrize("later", [b"", LMTP, AMAVIS, received("192.0.2.25", NAME, queue_id="1", by="store")])
@pytest.mark.parametrize("via_spamd", [False, True])
def test_the_delivered_and_the_stored_copy_have_the_tokens_seen_on_the_wire(later, via_spamd):
    sent = received("198.51.100.1", "pc.example", queue_id="9", by="mail.example.org") + mail()
    wire = in_transit(SIGNED + received() * via_spamd + sent, via_spamd=via_spamd)
    delivered = parse(later + status(wire, via_spamd) + SIGNED + received() + sent)
    assert is_vouched(wire)
    for copy in (delivered, unpack(pack(delivered)), unpack(pack(wire))):
        assert (TOKENIZER.keys(copy), identity(copy)) == (TOKENIZER.keys(wire), identity(parse(sent)))


def client_tokens(message):
    return {token.text for token in TOKENIZER.tokens(message) if token.text.startswith(("client", "helo:"))}


def test_old_mail_and_mail_with_the_first_releases_stamp_name_the_client_as_the_milter_does():
    wire = in_transit(SIGNED + mail())
    assert client_tokens(wire) == {
        *("client:192.0.2.0/24", "client:192.0.0.0/16", "client-name:example.org", "helo:example.org")
    }
    assert client_tokens(parse(LMTP + AMAVIS + received() + mail())) == client_tokens(wire)
    old_stamp = (
        b"X-Spam-Status: No, score=-9.3 required=2.2 rule=threshold filter=spamodds hops=0 absent=date,to\n"
    )
    assert TOKENIZER.keys(parse(LMTP + PLAIN + old_stamp + received() + mail())) == TOKENIZER.keys(wire)


def test_an_extract_of_the_first_release_is_not_read_for_more_than_it_holds():
    def released(raw):
        fields = msgspec.to_builtins(parse(raw), builtin_types=[bytes])[:4]
        return unpack(zstandard.compress(msgspec.msgpack.encode(fields)))

    unstamped = released(PLAIN + received() + mail())
    assert (is_vouched(unstamped), len(client_tokens(unstamped))) == (True, 4)
    # It has lost the mail server's own header, so the sender's looks like that.
    stamped = released(
        received() + b"X-Spam-Status: No, filter=spamodds hops=1\n" + PLAIN + received() + mail()
    )
    assert (is_vouched(stamped), client_tokens(stamped)) == (False, set())


def test_an_outside_client_cannot_pose_as_another_but_an_internal_one_is_looked_past():
    raw = received("2001:db8:1:2::5", "unknown", "PC") + mail()
    assert client_tokens(in_transit(raw)) == client_tokens(in_transit(mail()))
    assert client_tokens(in_transit(raw, peer=SmtpClient(b"10.0.0.1", b"", b"relay"))) == {
        *(
            "client:2001:db8:1::/48",
            "client:2001:db8::/32",
            "client-name:(none)",
            "helo:pc",
            "helo:(no-domain)",
        )
    }


FAILED = results("dmarc=fail header.from=bank.example")


def test_real_forged_and_unverified_mail_share_no_token_that_names_the_sender():
    named = [
        {
            token
            for token in tokens(head + mail(), TOKENIZER)
            if token.startswith("header") and "bank" in token
        }
        for head in (SIGNED, FAILED, b"")
    ]
    assert min(map(len, named)) >= 4
    assert len(set().union(*named)) == sum(map(len, named))


def learned(*more):
    rows = [(label, parse(raw)) for label, raw in [*SAMPLE, *more]]
    return train(
        [Example(identity(each), TOKENIZER.keys(each), label) for label, each in rows], ModelSettings()
    )


@pytest.mark.parametrize("forged", [FAILED, b""], ids=["failed", "unverified"])
def test_only_real_mail_is_a_copy_of_real_ham_and_only_a_forgery_a_copy_of_a_forgery(forged):
    real, forgery = (TOKENIZER.keys(parse(head + mail())) for head in (SIGNED, forged))
    after_ham = learned((Label.HAM, SIGNED + mail()))
    assert after_ham.log_odds(real) <= -2 < after_ham.log_odds(forgery)
    assert after_ham.weigh(forgery).fields["copy"] == 0
    fingerprints = [
        {token.key for token in TOKENIZER.tokens(parse(head + mail())) if token.field == "copy"}
        for head in (SIGNED, forged)
    ]
    assert fingerprints[0]
    assert fingerprints[0].isdisjoint(fingerprints[1])


def test_a_freemail_providers_signature_vouches_for_the_address_alone():
    def verified(author, domain):
        found = tokens(vouched(mail(author), domain), TOKENIZER)
        return {
            token for token in found if "vouched" in token or "authentication" in token or "gmail" in token
        }

    assert verified("Jo <jo@gmail.com>", "gmail.com") == {
        "header vouched-from:jo",
        "header vouched-from:jo@gmail.com",
    }
    colleagues = verified("jo@bank.example", "bank.example") & verified("al@bank.example", "bank.example")
    assert "header vouched:bank.example" in colleagues
