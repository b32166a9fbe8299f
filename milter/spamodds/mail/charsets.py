"""Turn text into UTF-8 from the charset that a mail client would read it in."""

import codecs
from encodings.aliases import aliases
from functools import lru_cache

import webencodings

BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Senders name the standard but write Microsoft's extension of it.
SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "iso2022_jp": "iso2022_jp_ext",
    "iso8859-1": "cp1252",
}
# Python knows these names, but mail clients do not.
NOT_CHARSETS = ("_codec", "rot_13", "mbcs")


@lru_cache(maxsize=256)
def codec_for(label: bytes) -> str | None:
    """The codec that a charset label stands for, or None if it says nothing of 8-bit text."""
    name = label.decode("latin-1").strip("\"' \t").lower()
    encoding = webencodings.lookup(name)
    if encoding and encoding.name not in ("replacement", "x-user-defined"):
        codec = encoding.codec_info.name
    else:
        # Only listed names reach the codec registry, which remembers every miss for ever.
        key = name.removeprefix("x-").replace("-", "_")
        codec = aliases.get(key, key if key in aliases.values() else "")
        if not codec or codec.endswith(NOT_CHARSETS):
            return None
        codec = codecs.lookup(codec).name
    return None if "ascii" in name else SUPERSETS.get(codec, codec)


def to_utf8(text: bytes, label: bytes = b"") -> bytes:
    if text.startswith(BYTE_ORDER_MARKS):
        return str(webencodings.decode(text, "utf-8")[0]).encode()
    codec = codec_for(label[:64]) if label else None
    if text.isascii() and codec in (None, "utf-8", "cp1252"):
        return text
    if codec is None:
        # Undeclared 8-bit text is UTF-8 (RFC 6532), unless it is mostly not.
        decoded = text.decode(errors="replace")
        if 2 * decoded.count("\ufffd") < len(decoded) - len(decoded.encode("ascii", "ignore")):
            return decoded.encode()
        codec = "cp1252"
    decoded = text.decode(codec, "replace")
    return text if codec == "utf-8" and "\ufffd" not in decoded else decoded.encode(errors="replace")
