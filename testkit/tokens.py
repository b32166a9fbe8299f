"""Small messages, and their tokens."""

from spamodds.mail.mime import parse
from spamodds.settings.scoring import TokenSettings
from spamodds.tokens.tokenizer import Tokenizer

TOKENIZER = Tokenizer(TokenSettings())


def tokens(raw, tokenizer=TOKENIZER):
    """All but the fingerprints, which change with any other token."""
    return {f"{token.field} {token.text}" for token in tokenizer.tokens(parse(raw)) if token.field != "copy"}


def words(raw, field="word"):
    return [token.text for token in TOKENIZER.tokens(parse(raw)) if token.field == field]


def keys(raw):
    return TOKENIZER.keys(parse(raw))


def encoded(text):
    return text if isinstance(text, bytes) else text.encode()


def part(body, kind="text/plain; charset=utf-8", *headers):
    return encoded("".join(f"{line}\n" for line in (f"Content-Type: {kind}", *headers, ""))) + encoded(body)


def html(body):
    return part(body, "text/html; charset=utf-8")


def multipart(*parts, kind="mixed", boundary="edge"):
    line = f"--{boundary}".encode()
    body = b"".join(line + b"\n" + each + b"\n" for each in parts) + line + b"--\n"
    return part(body, f'multipart/{kind}; boundary="{boundary}"')
