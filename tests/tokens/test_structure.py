"""Structure is evidence; what gives a label away is not."""

import base64
import random

import pytest

from spamodds.settings.scoring import TokenSettings
from spamodds.tokens.tokenizer import Tokenizer
from testkit.tokens import html, multipart, part, tokens, words

BLOB = base64.encodebytes(random.Random(1).randbytes(300)).decode()
MISMATCH = "structure link-text-names-another-host"


def attached(name, kind="application/octet-stream"):
    return multipart(part("see"), part("AAAA", kind, f'Content-Disposition: attachment; filename="{name}"'))


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (
            part("at HTTPS://Login.Example.co.uk/Reset/now."),
            "link host:login.example.co.uk, link domain:example.co.uk, link path:reset, link path:now",
        ),
        (part("(www.example.org)"), "link host:www.example.org"),
        (
            html('<a href=" http:\\\\sh\nop.example.org?a=1&amp;b">x</a>'),
            "link host:shop.example.org, link path:b",
        ),
        (
            html('<a href="http://bank.example@evil.test/">x</a>'),
            "link host:evil.test, structure disguise:link-user",
        ),
        (html('<a href="http://%65vil.test">x</a>'), "link host:evil.test, structure disguise:escaped-host"),
        (html('<a href="http://192.0.2.1:8080/">x</a>'), "link numeric-host, link port"),
        (html('<a href="mailto:sales@example.org">x</a>'), "link scheme:mailto, link domain:example.org"),
        (html('<form action="https://evil.test/">'), "link domain:evil.test, structure tag:form"),
        (html('<a href="https://evil.test/">https://www.<b>example.com</b>/login</a>'), MISMATCH),
        (html('<a href="https://example.com.evil.test/">Example.com'), MISMATCH),
        (b'From: "help@example.com" <x@evil.test>\n\n', "structure display-name-names-another-domain"),
        (b"From: =?utf-8?q?Example=2Ecom?= <x@evil.test>\n\n", "structure display-name-names-another-domain"),
        (b"From: a@example.com\nReply-To: <b@evil.test>\n\n", "structure reply-to:another-domain"),
        (b"From: a@example.com\nReply-To: b@mail.example.com\n\n", "structure reply-to:another-address"),
        (b"From: Shop <Sales@Example.com>\n\n", "header from:sales@example.com, header from:shop"),
        (b"DKIM-Signature: v=1; d=Example.com; b=abc\n\n", "header dkim-signature:example.com"),
        (b"Received: from relay.example.net by mx; 1 May 2026\n\n", "received relay, received mx"),
        (
            attached("a.zip", "application/zip"),
            "structure attachment:application/zip, structure extension:zip",
        ),
        (attached("Invoice.PDF   .exe"), "structure double-extension, structure extension:pdf.exe"),
        (attached("photo\u202egpj.exe"), "structure disguise:reversed-name, structure extension:exe"),
        (part("AAAA", "image/png"), "structure image-only"),
        (part("$1,299.00 or 50% off"), "shape $9,999.99, shape 99%"),
        (part("call +1 555-0100 or mail me@example.org"), "shape +9, shape 999-9999, shape a@a.a"),
    ],
)
def test_structure_gives_tokens(raw, expected):
    assert set(expected.split(", ")) <= tokens(raw)


@pytest.mark.parametrize(
    "raw",
    [
        html('<a href="https://click.example.com/">www.example.com</a>'),
        html('<a href="https://example.com/">report.docx, version 1.2</a>'),
        b'From: "Example.com" <news@mail.example.com>\nReply-To: News@mail.example.com\n\n',
        b'From: "Dr.Smith" <office@example.com>\n\n',
    ],
)
def test_honest_names_are_no_mismatch(raw):
    assert [word for word in words(raw, "structure") if not word.startswith("tag:")] == []


@pytest.mark.parametrize(
    "blob",
    [
        BLOB,
        BLOB.replace("\n", "\r\n"),
        BLOB.replace("\n", ""),
        f"-----BEGIN PGP MESSAGE-----\nVersion: 1\n\n{BLOB}=Ab3d\n-----END PGP MESSAGE-----",
        "begin 644 a.bin\nM" + "86)C9&5F" * 7 + "86)C\n#86)C\n`\nend",
        "begin 644 a.bin\r\nM" + "86)C9&5F" * 7 + "86)C\r\n#86)C\r\n`\r\nend",
    ],
)
def test_encoded_blobs_give_no_words(blob):
    raw = part(
        base64.encodebytes(f"before\n{blob}\nand after".encode()),
        "text/plain",
        "Content-Transfer-Encoding: base64",
    )
    assert set(words(raw)) - {"begin", "end", "pgp", "message", "version", "1"} == {"before", "and", "after"}
    assert "structure encoded-blob" in tokens(raw)


def test_attachments_give_no_words():
    encrypted = multipart(
        part("Version: 1", "application/pgp-encrypted"), part("secret", "application/octet-stream")
    )
    assert not words(encrypted)
    assert words(attached("notes.txt", "text/plain")) == ["see"]


@pytest.mark.parametrize(
    "header",
    [
        "X-Spam-Status: No, score=-9",
        "x-sPaM-flag: YES",
        "X-Rspamd-Action: no action",
        "X-Bogosity: Ham",
        "X-Microsoft-Antispam: BCL:0",
        "X-Gmail-Labels: Spam",
        "Delivered-To: trap@example.org",
        "Date: Fri, 1 May 2026 10:00:00 +0000",
        "Authentication-Results: mx.example.org; spf=pass",
    ],
)
def test_verdicts_dates_and_delivery_are_not_evidence(header):
    assert tokens(header.encode() + b"\n" + part("hello")) == tokens(part("hello"))


def test_authentication_results_count_only_from_configured_hosts():
    tokenizer = Tokenizer(TokenSettings(trusted_authserv_ids=("MX.example.org",)))
    raw = (
        b"Authentication-Results: mx.example.org;\n dkim=fail (bad) header.d=a; SPF=none\n"
        b"Authentication-Results: mx.example.org.evil.test; dmarc=pass\n\n"
    )
    assert tokens(raw, tokenizer) == {
        "structure authentication:dkim=fail",
        "structure authentication:spf=none",
    }
    assert tokenizer.version != Tokenizer(TokenSettings()).version
