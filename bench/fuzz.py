"""The target of scripts/fuzz: read any bytes as mail, as a document or a link, and as a table or an mbox."""

import math
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["spamodds"]):
    from spamodds import sources
    from spamodds.mail.extract import pack, unpack
    from spamodds.mail.identity import identity
    from spamodds.mail.mime import Reader, parse
    from spamodds.sources.mbox import read_mbox
    from testkit.documents import CARRIERS, attached, invitation, page, pdf, rich_text, signed, svg, winmail
    from testkit.model import sample_estimator, score
    from testkit.tokens import TOKENIZER, html, multipart, part
    from testkit.visibility import HIDING, SHOWING

TEXT, LINK = "Claim your prize", "https://a.example/url?q=https%3A%2F%2Fb.example%2Famp%2Fs%2Fc.example"
DOCUMENTS = {
    "a.htm": page(TEXT, LINK),
    "a.svg": svg(TEXT, LINK),
    "a.ics": invitation(TEXT, LINK),
    "a.txt": TEXT.encode(),
    "a.eml": multipart(part(TEXT), CARRIERS["text"](TEXT, LINK)),
    "a.pdf": pdf(TEXT, LINK),
    "a.rtf": rich_text(TEXT, LINK),
    "a.p7m": signed(part(TEXT)),
    "winmail.dat": winmail(text=TEXT, rtf=rich_text(TEXT, LINK), file=("a.txt", b"a")),
}
STYLED = [
    each.encode() for each in (*HIDING, *SHOWING, "\u202ea\u202c a b c d <bdo dir=rtl>a") if len(each) < 400
]


def check(data: bytes) -> None:
    check_mail(data)
    check_sources(data)
    # Mutating base64 would hardly ever reach a document's reader, so the bytes go into a valid document.
    if len(data) % 4 == 1:
        name, valid = [*DOCUMENTS.items()][data[0] % len(DOCUMENTS)]
        at = int.from_bytes(data[1:3]) % len(valid)
        document = valid[:at] + data[3:] + valid[at + len(data[3:]) :]
        check_mail(multipart(html(b"<a href='%s%s'>" % (LINK.encode(), data)), attached(document, name=name)))
    # The same goes for style sheets.
    if len(data) % 4 == 2:
        valid = STYLED[data[0] % len(STYLED)]
        at = data[1] % len(valid)
        check_mail(html(valid[:at] + data[2:] + valid[at:]))


def check_mail(data: bytes) -> None:
    message = parse(data)
    stored = unpack(pack(message))
    assert identity(stored) == identity(message)
    keys = TOKENIZER.keys(message)
    assert [token.key for token in TOKENIZER.tokens(stored)] == memoryview(keys).cast("Q").tolist()
    assert math.isfinite(score(ESTIMATOR, data))

    reader, step = Reader(in_transit=True), len(data) % 97 + 1
    for at in range(0, len(data), step):
        reader.feed(data[at : at + step])
    in_chunks, whole = reader.finish(), parse(data, in_transit=True)
    # How far a document gets before its time is up may differ.
    assert in_chunks == whole or "attachments" in in_chunks.limits + whole.limits


def check_sources(data: bytes) -> None:
    for item in read_mbox("mbox", None, iter([data])):
        item.message()
    # Finding a table's columns costs more than all the rest.
    if len(data) % 8 == 0:
        SOURCE.write_bytes(data)
        list(sources.read_table(str(SOURCE)))


if __name__ == "__main__":
    ESTIMATOR = sample_estimator()
    with tempfile.TemporaryDirectory() as folder:
        SOURCE = Path(folder) / "source"
        atheris.Setup(sys.argv, check)
        atheris.Fuzz()
