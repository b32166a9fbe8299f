"""The tokens of a message change only with the tokenizer's REVISION, which makes sites rebuild."""

import hashlib

from spamodds.mail.mime import parse
from spamodds.tokens.tokenizer import REVISION
from testkit.sample import HAM, SPAM
from testkit.tokens import TOKENIZER, html, multipart, part

# What the sample mail lacks.
RARE = [
    html("<style>.x{display:none}</style><p class=x>one<p hidden>two<p>th<b>r</b>&#101;e <img alt=four>"),
    html('<!--[if mso]>one<![endif]--><a href="http://u@%65vil.test:81/a/b">www.example.com</a>'),
    part("𝐜𝐡𝐞𝐚𝐩 рills ch\u200beap 代开发票 STRAßE $1,299.00 w i n n e r \u202eyenom\u202c"),
    multipart(part("one"), html("two"), kind="alternative"),
    multipart(
        part("one"), part("two", "text/plain; name=a.txt"), part("x", "application/zip; name=a.pdf.zip")
    ),
]
# Add a line for a new revision. Never change the line of a released one.
DIGESTS = {
    3: "9f0399f527da8bdc",
    4: "907226ba48391ea8",
    5: "907226ba48391ea8",
    6: "907226ba48391ea8",
}


def test_the_tokens_do_not_change_without_a_new_revision():
    digest = hashlib.sha256()
    for raw in HAM + SPAM + RARE:
        digest.update(repr([tuple(token) for token in TOKENIZER.tokens(parse(raw))]).encode())
    assert digest.hexdigest()[:16] == DIGESTS.get(REVISION), "raise REVISION, and add this digest under it"
