"""Small documents of each kind that is read, and mail that carries them."""

import base64
import struct
import zlib
from html import escape

from testkit.tokens import encoded, part


def attached(data, kind="application/octet-stream", name=None):
    disposition = "Content-Disposition: attachment" + (f'; filename="{name}"' if name else "")
    return part(base64.encodebytes(encoded(data)), kind, disposition, "Content-Transfer-Encoding: base64")


def page(text, link):
    return f'<html><body><p>{escape(text)}</p><a href="{escape(link)}"></a></body></html>'.encode()


def svg(text, link):
    lines = "".join(f'<text y="{20 * at}">{escape(word)}</text>' for at, word in enumerate(text.split()))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg"><a xlink:href="{escape(link)}">{lines}</a></svg>'.encode()
    )


def invitation(text, link):
    for mark in "\\,;":
        text = text.replace(mark, "\\" + mark)
    line = ("DESCRIPTION:" + text.replace("\n", "\\n")).encode()
    folded = b"\r\n ".join(line[at : at + 74] for at in range(0, len(line), 74))
    event = b"BEGIN:VEVENT\r\nUID:1\r\n%s\r\nURL:%s\r\nEND:VEVENT" % (folded, link.encode())
    return b"BEGIN:VCALENDAR\r\nVERSION:2.0\r\n%s\r\nEND:VCALENDAR\r\n" % event


def pdf(text, link, *more_pages):
    """`more_pages` are content streams, already deflated."""
    words = text.split()
    lines = [_pdf_string(" ".join(words[at : at + 10])) + b"'" for at in range(0, len(words), 10)]
    pages = [b"\n".join(lines[at : at + 75]) for at in range(0, len(lines) or 1, 75)]
    streams = [*(zlib.compress(b"BT /F 9 Tf 10 TL 20 780 Td %s ET" % each) for each in pages), *more_pages]
    kids = b" ".join(b"%d 0 R" % (3 + 2 * number) for number in range(len(streams)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(streams))]
    font = b"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>"
    links = b"[<</Subtype/Link/Rect[0 0 612 792]/A<</S/URI/URI%s>>>>]" % _pdf_string(link)
    for stream in streams:
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 R/Resources%s/Annots%s>>"
            % (len(objects) + 2, font, links)
        )
        objects.append(b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(stream), stream))
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return (
        data
        + table
        + b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(data))
    )


def _pdf_string(text):
    for mark in "\\()":
        text = text.replace(mark, "\\" + mark)
    return b"(%s)" % text.encode("cp1252", "replace")


def deflated(unit, megabytes):
    """A stream that inflates to the unit over and over. A flushed block can be repeated as it is."""
    deflater, block = zlib.compressobj(9), unit * (2**20 // len(unit))
    first, second = (deflater.compress(block) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + second * (megabytes - 1)


def signed(entity):
    """Opaque S/MIME (RFC 8551 3.5.2), without signers."""
    from asn1crypto import cms

    content = {"content_type": "data", "content": entity}
    data = {"version": "v1", "digest_algorithms": [], "encap_content_info": content, "signer_infos": []}
    return cms.ContentInfo({"content_type": "signed_data", "content": data}).dump()


def winmail(*, text=None, html=None, rtf=None, file=None):
    """TNEF, as MS-OXTNEF lays it out. `file` is a name and its contents."""
    from compressed_rtf import compress

    def attribute(level, identifier, data):
        return (
            struct.pack("<BII", level, identifier, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)
        )

    def binary_property(identifier, data):
        value = struct.pack("<IHHII", 1, 0x102, identifier, 1, len(data)) + data + b"\0" * (-len(data) % 4)
        return attribute(1, 0x69003, value)

    data = b"\x78\x9f\x3e\x22\1\0" + attribute(1, 0x89006, b"\0\0\1\0")
    data += attribute(1, 0x69007, struct.pack("<II", 1252, 0))
    if text:
        data += attribute(1, 0x2800C, text.encode("cp1252", "replace") + b"\0")
    if html:
        data += binary_property(0x1013, html)
    if rtf:
        data += binary_property(0x1009, compress(rtf))
    if file:
        data += attribute(2, 0x69002, bytes(14)) + attribute(2, 0x18010, file[0].encode() + b"\0")
        data += attribute(2, 0x6800F, file[1])
    return data


def rich_text(text, link):
    letters = "".join(f"\\u{ord(char)}?" if not char.isascii() or char in "\\{}" else char for char in text)
    return rf"{{\rtf1\ansi {letters}\par {link}}}".encode()


def _mail(text, link):
    return b"From: a@example.org\n" + part(page(text, link), "text/html; charset=utf-8")


# For each way to attach a text and a link, the MIME part.
CARRIERS = {
    "page": lambda *content: attached(page(*content), "text/html; charset=utf-8", "notice.html"),
    "SVG": lambda *content: attached(svg(*content), "image/svg+xml", "notice.svg"),
    "text": lambda *content: attached("\n".join(content), "text/plain; charset=utf-8", "notice.txt"),
    "invitation": lambda *content: attached(invitation(*content), "text/calendar", "invite.ics"),
    "inline invitation": lambda *content: part(invitation(*content), "text/calendar; method=REQUEST"),
    "message": lambda *content: part(_mail(*content), "message/rfc822", "Content-Disposition: attachment"),
    "message as a file": lambda *content: attached(_mail(*content), name="notice.eml"),
    "PDF": lambda *content: attached(pdf(*content), "application/pdf", "notice.pdf"),
    "RTF": lambda *content: attached(rich_text(*content), "application/rtf", "notice.rtf"),
    "S/MIME": lambda *content: attached(signed(_mail(*content)), "application/pkcs7-mime", "smime.p7m"),
    "winmail.dat": lambda *content: attached(
        winmail(html=page(*content)), "application/ms-tnef", "winmail.dat"
    ),
}
