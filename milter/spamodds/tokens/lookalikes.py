"""Undo words that mix Latin letters with their doubles from other alphabets."""

import re

from spamodds.tokens.characters import Characters

# Each pair is a letter and the Latin one that it passes for.
CYRILLIC = (
    "аa вb еe кk мm нh оo рp сc тt уy хx АA ВB ЕE КK МM НH ОO РP СC ТT УY ХX "
    "іi јj ѕs ԁd ԛq ԝw һh ӏl ѵv үy ІI ЈJ ЅS ԀD ԚQ ԜW ҺH ӀI ѴV ҮY ԌG ԍg"
)
GREEK = "αa βb εe ιi κk νv οo ρp τt υu χx ϲc ϳj ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΥY ΧX ϹC"
OTHERS = "օo սu ոn հh ցg զq ՕO ՍU ՏS ɑa ɡg ɩi ᎪA ᏴB ᏟC ᎠD ᎬE ᏀG ᎻH ᎫJ ᏦK ᏞL ᎷM ᏢP ᏚS ᎢT ᏙV ᎳW ᏃZ"
TO_LATIN = {ord(pair[0]): pair[1] for pair in f"{CYRILLIC} {GREEK} {OTHERS}".split()}
FROM_LATIN = [
    (re.compile(script), {ord(pair[1]): pair[0] for pair in reversed(pairs.split())})
    for script, pairs in (("[\u0400-\u052f]", CYRILLIC), ("[\u0370-\u03ff]", GREEK))
]

SCRIPTS = "\u0251\u0261\u0269\u0370-\u058f\u13a0-\u13f5"
OTHER_SCRIPTS = Characters(f"[{SCRIPTS}]")
MIXED = re.compile(f"[a-zA-Z][{SCRIPTS}]|[{SCRIPTS}][a-zA-Z]")
WORD = re.compile(r"[^\W\d_]+")


def unmask(text: str, disguises: set[str]) -> str:
    if not OTHER_SCRIPTS.occur_in(text) or not MIXED.search(text):
        return text
    plain = text.translate(TO_LATIN)
    if OTHER_SCRIPTS.occur_in(plain):
        plain = WORD.sub(_in_one_script, text)
    if plain != text:
        disguises.add("look-alike-letter")
    return plain


def _in_one_script(found: re.Match[str]) -> str:
    """For a text that really has words in another alphabet, which come first."""
    word = found[0]
    if MIXED.search(word):
        for script, doubles in FROM_LATIN:
            # One such letter beside Latin ones is more likely a unit, as in kΩ.
            if len(script.findall(word)) > 1 and not script.sub("", native := word.translate(doubles)):
                return native
        return word.translate(TO_LATIN)
    return word
