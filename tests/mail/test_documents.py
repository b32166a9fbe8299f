"""The text and links of attached documents."""

import base64
import os
import signal
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamodds.filter.views import log_odds_for_learning
from spamodds.label import Label
from spamodds.ledger.person import Person
from spamodds.mail.documents import limits
from spamodds.mail.documents.converter import CONVERTER
from spamodds.mail.extract import CODEC, pack, unpack
from spamodds.mail.gtube import GTUBE, is_gtube
from spamodds.mail.identity import identity
from spamodds.mail.limits import MAX_EXCERPT_BYTES
from spamodds.mail.mime import Reader, parse
from spamodds.mail.text import body_text
from spamodds.model.calibrated import WEAK_AT_MOST
from spamodds.parallel import ordered_map
from testkit import documents
from testkit.documents import CARRIERS, attached, deflated, page, pdf, signed, winmail
from testkit.model import SAMPLE, learned, sample_estimator, score
from testkit.sample import HAM, SPAM
from testkit.tokens import TOKENIZER, html, multipart, part, tokens, words

TEXT, LINK = "Claim your café prize, winner", "https://prize.example.org/go"
FOUND = {f"alternative {text}" for text in ("claim", "café", "prize", "winner", "host:prize.example.org")}
PAGE, PDF = page(TEXT, LINK), pdf(TEXT, LINK)
BULK = b"a" * 300_000
PARTS = {name: carrier(TEXT, LINK) for name, carrier in CARRIERS.items()} | {
    "PDF with no type or name": attached(PDF),
    "PDF called a picture": attached(PDF, "image/png", "a.PDF "),
    "PDF called text": attached(PDF, "text/plain", "a.txt"),
    "PDF called text, with only a name": part(
        base64.encodebytes(PDF), "text/plain; name=a.pdf", "Content-Transfer-Encoding: base64"
    ),
    "text that starts like a PDF": attached(f"%PDF-1.4 {TEXT} {LINK}", "text/plain", "a.txt"),
    "page that starts like a PDF": attached(b"%PDF-1.4 " + PAGE, "text/html", "a.html"),
    "PDF without its index": attached(PDF.replace(b"xref", b"oops"), name="a.pdf"),
    "page with only a name": attached(PAGE, name="=?utf-8?q?a.shtml?="),
    "page called a PDF": attached(PAGE, "application/pdf", "a.pdf"),
    "page in UTF-16": attached(PAGE.decode().encode("utf-16"), name="a.htm"),
    "page in Latin-1": attached(PAGE.decode().encode("latin-1"), "text/html; charset=iso-8859-1"),
    "page amid bulk": attached(
        b"<script>%s</script><style>%s</style>%s<img src='data:;base64,%s'>" % (BULK, BULK, PAGE, BULK),
        name="a.htm",
    ),
    "page after hidden filler": attached(b"<p hidden>%s</p>%s" % (b"filler " * 2000, PAGE), name="a.html"),
    "page that forwards": attached(f"{TEXT}<script>location.href = '{LINK}'</script>", name="a.html"),
    "page with a wrapped link": attached(page(TEXT, f"https://a.test/url?q={LINK}"), name="a.html"),
    "text in UTF-16": attached(f"{TEXT} {LINK}".encode("utf-16"), name="a.txt"),
    "text called a PDF": attached(f"{TEXT} {LINK}", "text/plain", "a.pdf"),
    "text with its link far down": attached(f"{TEXT} {'word ' * 3000}{LINK}", name="a.txt"),
    "invitation with old Mac line ends": attached(documents.invitation(TEXT, LINK).replace(b"\n", b"")),
    "invitation with HTML": attached(documents.invitation(PAGE.decode(), "none"), "application/ics"),
    "winmail.dat with plain text": attached(winmail(text=f"{TEXT} {LINK}"), name="winmail.dat"),
    "winmail.dat with rich text": attached(winmail(rtf=documents.rich_text(TEXT, LINK)), name="winmail.dat"),
    "PDF in winmail.dat": attached(winmail(text="Hello", file=("a.pdf", PDF)), name="winmail.dat"),
    "PDF in an attached message": part(multipart(attached(PDF), boundary="in"), "message/rfc822; name=a"),
    "PDF in a signed message as a file": attached(
        attached(signed(multipart(part("Hello"), attached(PDF))), name="smime.p7m"), name="a.eml"
    ),
}


def carrying(*parts):
    return multipart(part("Hello"), *parts)


@pytest.mark.parametrize("kind", PARTS)
def test_a_documents_words_and_links_are_tokens_that_can_only_raise_the_score(kind):
    raw = carrying(PARTS[kind])
    assert tokens(raw) >= FOUND
    assert (words(raw), words(raw, "link"), parse(raw).limits) == (["hello"], [], [])


@pytest.mark.parametrize("kind", PARTS)
def test_the_stored_message_has_the_same_tokens_and_identity(kind):
    message = parse(carrying(PARTS[kind]))
    stored = unpack(pack(unpack(pack(message))))
    assert (TOKENIZER.keys(stored), identity(stored)) == (TOKENIZER.keys(message), identity(message))
    assert Person(["café prize"], None).is_mentioned(stored)


@pytest.mark.parametrize("kind", CARRIERS)
def test_a_document_reads_the_same_on_the_wire(kind):
    raw, reader = carrying(PARTS[kind]), Reader(in_transit=True)
    wire = raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    for at in range(0, len(wire), 7):
        reader.feed(wire[at : at + 7])
    assert [each.text for each in reader.finish().parts] == [each.text for each in parse(raw).parts]


@pytest.mark.parametrize("kind", CARRIERS)
def test_only_the_start_of_a_document_is_stored(kind):
    long = CARRIERS[kind]("opening " + "salary figures " * 300 + "secret", LINK)
    stored = unpack(pack(parse(carrying(long, long))))
    assert MAX_EXCERPT_BYTES / 2 < sum(len(each.text) for each in stored.parts[2:]) <= MAX_EXCERPT_BYTES
    assert b"secret" not in CODEC.decompress(pack(stored))


@pytest.mark.parametrize("hide", [b"1 g", b"3 Tr", b"/F 0.5 Tf", b"900 0 Td"])
def test_unseen_filler_in_a_pdf_does_not_crowd_out_its_text(hide):
    filler = b"BT /F 5 Tf 5 TL 20 780 Td %s %s ET " % (hide, b"(%s)'" % (b"filler " * 20) * 100)
    raw = carrying(
        attached(pdf("", LINK, zlib.compress(filler + b"0 g BT 0 Tr /F 9 Tf 9 9 Td (winner) Tj ET")))
    )
    seen, unseen = parse(raw).parts[2].text.split(b"\n")
    assert (seen.split()[0], unseen.split()[0]) == (b"winner", b"filler")


def test_an_attached_key_is_not_stored():
    line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
    assert line.encode() not in CODEC.decompress(pack(parse(carrying(attached(line, "text/plain")))))


def test_an_invitation_is_read_as_an_alternative_too():
    assert tokens(multipart(part("a"), html("a"), PARTS["inline invitation"], kind="alternative")) >= FOUND


def test_the_body_of_a_signed_message_is_its_body_but_its_attachments_are_not():
    inner = multipart(html(f"<a href={LINK}>dear friend</a><p hidden>filler"), attached(PDF))
    raw = attached(signed(inner), "application/pkcs7-mime; smime-type=signed-data")
    assert words(raw) == ["dear", "friend"]
    assert tokens(raw) >= FOUND | {"link host:prize.example.org"}


def test_long_documents_in_front_do_not_crowd_out_a_short_one():
    decoy = attached("filler " * 2000, "text/plain")
    assert tokens(carrying(*[decoy] * (limits.MAX_DOCUMENTS - 1), PARTS["PDF"])) >= FOUND


@pytest.mark.parametrize("kind", ["text", "message"])
def test_too_many_documents_are_a_limit(kind):
    raw = carrying(*[PARTS[kind]] * (limits.MAX_DOCUMENTS + 1))
    assert "structure limit:attachments" in tokens(raw)
    assert TOKENIZER.keys(unpack(pack(parse(raw)))) == TOKENIZER.keys(parse(raw))


def test_a_document_that_quotes_the_test_string_is_not_spam_for_that():
    assert not is_gtube(parse(carrying(attached(GTUBE + "é".encode(), "text/plain"))))


@pytest.mark.parametrize("name", ["a.pdf", "a.p7m", "a.rtf", "winmail.dat"])
@pytest.mark.parametrize("whole", [PDF, signed(b"a"), winmail(text="a")], ids=["pdf", "signed", "tnef"])
def test_a_damaged_document_leaves_the_rest_readable(name, whole):
    raw = carrying(attached(whole[: len(whole) * 2 // 3], name=name), PARTS["PDF"])
    assert (tokens(raw) >= FOUND, parse(raw).limits) == (True, [])


@pytest.mark.parametrize("unit", [b" ", b"BT /F 9 Tf (a) Tj ET "], ids=["memory", "time"])
def test_a_pdf_bomb_is_stopped_and_hides_neither_its_first_page_nor_the_next_message(unit):
    bomb = pdf(TEXT, LINK, deflated(unit, 500 if unit == b" " else 20))
    assert tokens(carrying(attached(bomb))) >= FOUND | {"structure limit:attachments"}
    assert tokens(carrying(PARTS["PDF"])) >= FOUND


def test_a_converter_that_was_killed_is_replaced():
    parse(carrying(PARTS["PDF"]))
    process = CONVERTER._sandbox.process
    process.kill()
    process.wait()
    assert tokens(carrying(PARTS["PDF"])) >= FOUND


def test_a_converter_that_hangs_is_given_up(monkeypatch):
    parse(carrying(PARTS["PDF"]))
    os.kill(CONVERTER._sandbox.process.pid, signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr("spamodds.mail.documents.converter.PATIENCE_SECONDS", 0.05)
        assert parse(carrying(attached(PDF + BULK * 3))).limits == ["attachments"]
    assert tokens(carrying(PARTS["PDF"])) >= FOUND


def test_threads_and_forked_workers_each_get_their_own_documents_text():
    def first_word(number):
        return parse(carrying(attached(pdf(f"w{number}", LINK)))).parts[2].text.split()[0].decode()

    expected = [f"w{number}" for number in range(12)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(first_word, range(12))) == expected
    assert list(ordered_map(first_word, range(12), size=lambda _: 2 << 20)) == expected


def text_of(raw):
    return body_text(parse(raw))


@pytest.mark.parametrize("kind", CARRIERS)
def test_an_attached_pitch_gets_an_innocent_message_tagged_but_not_refused(kind):
    estimator, innocent = sample_estimator(), part(text_of(HAM[0]))
    pitch = CARRIERS[kind](" ".join(map(text_of, SPAM[:3])), LINK)
    assert score(estimator, multipart(innocent)) < 0
    assert (
        2.2
        < score(estimator, multipart(innocent, CARRIERS[kind](text_of(HAM[1]), LINK), pitch))
        <= WEAK_AT_MOST
    )


@pytest.mark.parametrize("kind", CARRIERS)
def test_innocent_words_in_a_document_do_not_lower_the_score(kind):
    estimator, pitch = sample_estimator(), part(text_of(SPAM[0]))
    blank, innocent = (multipart(pitch, CARRIERS[kind](text, "")) for text in ("", text_of(HAM[0])))
    assert score(estimator, innocent) >= score(estimator, blank)


@pytest.mark.parametrize("kind", CARRIERS)
def test_a_pitch_behind_long_filler_is_scored_but_not_stored(kind):
    filler, pitch = (" ".join(map(text_of, mail)).split() for mail in (HAM, SPAM))
    text = " ".join([" ".join(filler)[: MAX_EXCERPT_BYTES + 100], "secret", *pitch[:250]])
    raw = multipart(part(text_of(HAM[0])), CARRIERS[kind](text, ""))
    assert score(sample_estimator(), raw) > 2.2
    assert b"secret" not in CODEC.decompress(pack(parse(raw)))


def test_a_pdf_called_text_without_a_name_raises_the_score():
    innocent, spam = (
        part(base64.encodebytes(pdf(text, "")), "text/plain", "Content-Transfer-Encoding: base64")
        for text in ("", " ".join(map(text_of, SPAM[:3])))
    )
    assert score(sample_estimator(), multipart(part(text_of(HAM[0])), innocent)) < 2.2
    assert score(sample_estimator(), multipart(part(text_of(HAM[0])), spam)) > 2.2
    assert score(sample_estimator(), spam) > 2.2


def test_a_body_that_starts_like_a_pdf_is_still_the_body():
    assert score(sample_estimator(), multipart(part(f"%PDF-1.4 {text_of(SPAM[0])}"))) > 3.9


def test_a_pdf_called_text_keeps_the_identity_that_was_released():
    raw = carrying(PARTS["PDF called text, with only a name"])
    message = parse(raw.replace(b"name=", b"none="))
    assert identity(parse(raw)) == identity(message)


def test_an_attachment_gets_no_view_if_it_only_repeats_the_body():
    text = text_of(HAM[0])
    footer = text_of(SPAM[0])
    for enclosed, views in ((text, 0), (f"{text} {LINK}", 1), (f"{text} {text_of(SPAM[1])}", 1), (footer, 1)):
        raw = multipart(part(f"{text} {footer}"), attached(winmail(text=enclosed), name="winmail.dat"))
        assert len(TOKENIZER.read(parse(raw)).body_views) == views


def test_a_spam_in_an_attachment_is_not_clear_ham_to_the_learner():
    raw = multipart(part(text_of(HAM[0])), CARRIERS["text"](" ".join(map(text_of, SPAM[:3])), LINK))
    assert log_odds_for_learning(sample_estimator(), TOKENIZER.read(parse(raw)), []) > 2.2


def test_a_few_attached_words_do_not_outweigh_the_body():
    assert not TOKENIZER.read(
        parse(multipart(part(text_of(HAM[0])), attached("Thanks", "text/plain")))
    ).body_views


def test_a_false_positive_on_an_attachment_stays_corrected():
    raw = multipart(part(text_of(HAM[0])), CARRIERS["PDF"](" ".join(map(text_of, SPAM[:3])), LINK))
    assert score(learned([*SAMPLE, (Label.HAM, raw)]), b"Message-ID: <2@example.org>\n" + raw) < 0
