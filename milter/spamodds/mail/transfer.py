"""Undo transfer encodings (RFC 2045 6), however damaged."""

import binascii
from contextlib import suppress

from spamodds.mail.quoted_printable import decode_quoted_printable

ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
NOT_BASE64 = bytes(set(range(256)) - set(ALPHABET))
CONTROLS = bytes(set(range(32)) - set(b"\t\n\r\x1b"))
MAX_PIECES = 20_000


def decode_transfer(data: bytes, encoding: bytes) -> bytes:
    encoding = encoding.lower().strip(b"\"' ")
    if encoding.startswith(b"quoted-printable"):
        return decode_quoted_printable(data)
    if encoding.startswith(b"base64"):
        decoded = decode_base64(data)
        return data if _was_never_encoded(data, decoded) else decoded
    if encoding.removeprefix(b"x-").startswith(b"uue"):
        return _decode_uu(data) or data
    return data


def decode_base64(data: bytes) -> bytes:
    """Skip what is outside the alphabet, start afresh after padding, and keep a truncated end."""
    if ord("=") not in (unpadded := data.rstrip(b"=\r\n")):
        # Sound base64 needs no cleaning, which would be two more passes.
        with suppress(binascii.Error):
            return binascii.a2b_base64(unpadded + b"==")
    pieces = data.translate(None, NOT_BASE64).split(b"=", MAX_PIECES)[:MAX_PIECES]
    return b"".join(
        binascii.a2b_base64((piece[:-1] if len(piece) % 4 == 1 else piece) + b"==")
        for piece in pieces
        if piece
    )


def _was_never_encoded(data: bytes, decoded: bytes) -> bool:
    """Words with spaces between them, which decode to noise."""
    if ord(" ") not in data or data.count(b" ") * 20 < len(data):
        return False
    noise = len(decoded) - len(decoded.translate(None, CONTROLS))
    return noise * 30 > len(decoded)


def _decode_uu(data: bytes) -> bytes:
    lines = []
    # Real lines are 62 bytes long, and short ones decode to more than they hold.
    most = len(data) // 40 + 4
    for line in data.partition(b"begin ")[2].split(b"\n", most)[1:most]:
        with suppress(binascii.Error):
            lines.append(binascii.a2b_uu(line) if line else b"")
    return b"".join(lines)
