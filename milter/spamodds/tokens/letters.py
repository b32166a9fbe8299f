# cython: infer_types=True
"""Bring text beyond ASCII to one spelling, with spaces between its words."""

import re
import unicodedata
from functools import lru_cache

from spamodds.tokens.characters import Characters
from spamodds.tokens.lookalikes import unmask

# Unicode's default ignorable code points, the C1 controls, and the mark left by undecodable bytes.
INVISIBLE = (
    "\x80-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\ufffd\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
# Strokes and lines drawn through letters, which no language writes.
OVERLAYS = "\u0332-\u0338\u20d0-\u20f0"
# Ligatures of whole phrases, which normalising would make up to 18 times longer.
PHRASES = "\ufdf0-\ufdfc"
DROPPED = Characters(f"[{INVISIBLE}{OVERLAYS}{PHRASES}]")
DROPPED_IN_WORD = f"[a-zA-Z][{INVISIBLE}{OVERLAYS}]++(?<!\ufffd)[a-zA-Z]"
# Normalising is quadratic in a run of combining marks; UAX 15 allows 30.
MAX_RUN = 30
MARK = r"[^\x00-\x7f\w\s]"
MARKS = Characters(MARK)
LONG_RUN = f"({MARK}{MARK}{{{MAX_RUN - 1}}}){MARK}++"

SMALL_CAPITALS = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ"
# Styled alphabets that normalising leaves alone: parenthesised, and white on black.
ALPHABET_STARTS = (0x249C, 0x1F110, 0x1F150, 0x1F170)
UNSTYLED = {ord(styled): ord("a") + at for at, styled in enumerate(SMALL_CAPITALS) if styled != "ǫ"} | {
    start + at: ord("a") + at for start in ALPHABET_STARTS for at in range(26)
}
STYLED = Characters(
    "[ʙɢʜɪʟɴʀʏꜰꜱ\u1d00-\u1d22\u249c-\u24e9\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d7ff\U0001f110-\U0001f189]"
)
TYPOGRAPHY = dict.fromkeys("‘’‚‛ʼ", "'") | dict.fromkeys("“”„«»", '"') | dict.fromkeys("‐‑‒–—―−", "-")

# Scripts written without spaces, and Korean, whose words take many endings.
IDEOGRAPHIC = "\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
ALPHABETIC = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e80-\u0eff\u1000-\u1049\u1780-\u17d3"
UNSPACED = Characters(f"[{IDEOGRAPHIC}{ALPHABETIC}]")
UNSPACED_RUN = f"([{IDEOGRAPHIC}]+)|[{ALPHABETIC}]+"
SYMBOLS = Characters(r"\W")


def fold_letters(stretch: bytes, disguises: set[str]) -> bytes:
    text: str = stretch.decode(errors="replace")
    if DROPPED.occur_in(text):
        if re.search(DROPPED_IN_WORD, text):
            disguises.add("invisible-character")
        text = DROPPED.replaced(text, None)
    if STYLED.occur_in(text):
        disguises.add("styled-letter")
        text = text.translate(UNSTYLED)
    # Two letters that normalising turns into marks.
    text = text.replace("\uff9e", "\u3099").replace("\uff9f", "\u309a")
    if MARKS.occur_in(text, MAX_RUN):
        text = re.sub(LONG_RUN, r"\1", text)
    text = unicodedata.normalize("NFKC", text)
    if not text.isascii():
        text = unmask(text, disguises).casefold()
        # Turkish has two more cases of i.
        text = unicodedata.normalize("NFC", text.replace("i\u0307", "i").replace("ı", "i"))
        text = SYMBOLS.replaced(text, _spaced)
        if UNSPACED.occur_in(text):
            text = re.sub(UNSPACED_RUN, _pieces, text)
    return text.encode()


@lru_cache(maxsize=4096)
def _spaced(char: str) -> str:
    """A mark belongs to its letter, a symbol is a word, and punctuation parts words."""
    kind = unicodedata.category(char)[0]
    return TYPOGRAPHY.get(char) or {"M": char, "S": f" {char} "}.get(kind, " ")


def _pieces(run: re.Match[str]) -> str:
    """Overlapping pieces of a run, about as long as its script's words."""
    text, size = run[0], 2 if run[1] else 3
    return f" {' '.join([text[at : at + size] for at in range(max(1, len(text) - size + 1))])} "
