"""The quick searches give what Python's own would."""

import random
import re

from spamodds.mail.contents import stable_bytes
from spamodds.mail.scan import search
from spamodds.tokens.characters import Characters


def test_search_agrees_with_find_at_every_place():
    chance = random.Random(1)
    for _ in range(20_000):
        data = bytes(chance.choices(b"ab\0\xff", (40, 1, 1, 1), k=chance.randrange(200)))
        word = bytes(chance.choices(b"ab\0\xff", k=chance.randrange(5)))
        start = chance.randrange(len(data) + 3)
        assert search(data, word, start) == data.find(word, start), (data, word, start)


def test_stable_bytes_lack_only_what_transport_changes():
    every = bytes(range(256)) * 2
    assert stable_bytes(every) == every.translate(None, b" \t\r\n\0\x80")


def test_characters_agree_with_their_regular_expression():
    pattern = "[\u00e9\u20e9]"
    characters, text = Characters(pattern), "e\u00e9\u10e9\u20e9\u00e9\U0010ffff\u1000"
    assert characters.replaced(text, str.upper) == re.sub(pattern, lambda found: found[0].upper(), text)
    assert characters.replaced(text, None) == re.sub(pattern, "", text)
    assert [characters.occur_in(text, run) for run in (1, 2, 3)] == [True, True, False]
