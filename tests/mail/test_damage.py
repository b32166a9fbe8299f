"""Damaged mail still yields its text."""

import base64

import pytest

from testkit.tokens import html, multipart, part, words

B64 = "Content-Transfer-Encoding: base64"
ENCODED = base64.b64encode(b"cheap pills!!")
TEXT = part("cheap pills")
ENCODED_TEXT = part(ENCODED, "text/plain", B64)

DAMAGED = {
    "base64 without padding": part(ENCODED.rstrip(b"="), "text/plain", B64),
    "base64 cut short": part(ENCODED[:17], "text/plain", B64),
    "base64 with litter": part(b"!*".join(ENCODED[at : at + 3] for at in range(0, 20, 3)), "text/plain", B64),
    "base64 with spaces": part(b" ".join(ENCODED[at : at + 4] for at in range(0, 20, 4)), "text/plain", B64),
    "base64 padded midway": part(base64.b64encode(b"chea") + base64.b64encode(b"p pills"), "text/plain", B64),
    "base64 in name only": part("cheap pills", "text/plain", B64),
    "unknown transfer encoding": part("cheap pills", "text/plain", "Content-Transfer-Encoding: 9bit"),
    "no boundary parameter": multipart(ENCODED_TEXT).replace(b'; boundary="edge"', b""),
    "another boundary than declared": multipart(ENCODED_TEXT).replace(b'"edge"', b'"other"'),
    "no boundary line": part("cheap pills", "multipart/mixed; boundary=edge"),
    "only a closing boundary": part("cheap pills\n--edge--\n", "multipart/mixed; boundary=edge"),
    "unclosed boundary": multipart(TEXT).replace(b"--edge--", b""),
    "unclosed inner boundary": multipart(multipart(part("cheap"), boundary="in")[:-7], part("pills")),
    "one boundary starts another": multipart(multipart(part("cheap"), part("pills"), boundary="edge2")),
    "a boundary used twice": multipart(multipart(part("cheap")), part("pills")),
    "unquoted boundary": multipart(TEXT, boundary="=_a=b").replace(b'"', b""),
    "boundary with a colon": multipart(b"Content-Type: image/png", TEXT, boundary="a:b"),
    "space after the boundary": multipart(TEXT).replace(b"--edge\n", b"--edge \t\n"),
    "preamble and epilogue": multipart(TEXT).replace(b"--edge\n", b"unseen\n--edge\n") + b"unseen",
    "part without headers": multipart(b"\ncheap", b"pills"),
    "stray line in a part's headers": multipart(part(ENCODED, "text/plain", "stray line", B64)),
    "no blank line": b"To: a@example.org\ncheap pills\n",
    "no headers": b"cheap pills",
    "no body": b"Subject: cheap pills",
    "space before the colon": b"Subject : cheap\n\npills",
    "nonsense type": part("cheap pills", "text"),
    "comment in the type": part("<p>cheap pills", "(a) TEXT/HTML (b); charset=utf-8 (c)"),
    "undeclared HTML": b"To: a@example.org\n\n<html><p>cheap pills",
    "NULs": b"To: \0\n\nche\0ap pills\0",
    "bad UTF-8": part(b"che\xffap pills"),
    "byte order mark": b"\xef\xbb\xbfSubject: cheap\n\npills",
    "mbox line": b"From a@example.org Fri May  1 10:00:00 2026\nSubject: cheap\n\npills",
    "forwarded": multipart(part("cheap"), part(html("<p>pills"), "message/rfc822")),
    "forwarded in base64": multipart(
        part(base64.encodebytes(multipart(TEXT, boundary="in")), "message/rfc822", B64)
    ),
    "digest": multipart(b"\n" + ENCODED_TEXT, kind="digest"),
    "text marked as the only attachment": part(
        "cheap pills", "text/plain", "Content-Disposition: attachment"
    ),
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_damaged_mail_yields_its_text(damage):
    assert words(DAMAGED[damage]) == ["cheap", "pills"]
