"""The table of counts against a dictionary."""

import random
from array import array
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamodds.label import Label
from spamodds.model.counts import Counts
from testkit.model import as_dict

# Few distinct high halves, so that keys crowd into the same slots and wrap around the end.
KEY = st.builds(
    lambda high, low: high << 32 | low, st.sampled_from([0, 1 << 31, 2**32 - 1]), st.integers(1, 150)
)
CHANGES = st.lists(st.tuples(st.sets(KEY, max_size=60), st.sampled_from(Label), st.sampled_from([1, 1, -1])))


def packed(keys):
    return array("Q", keys).tobytes()


def table(changes):
    counts = Counts()
    for keys, label, times in changes:
        counts.add(packed(keys), label, times)
    return counts


def expected(changes, least=-999):
    seen = {label: Counter() for label in Label}
    for keys, label, times in changes:
        seen[label].update(dict.fromkeys(keys, times))
    spam, ham = seen[Label.SPAM], seen[Label.HAM]
    pairs = {key: (max(least, spam[key]), max(least, ham[key])) for key in {*spam, *ham}}
    return {key: pair for key, pair in pairs.items() if pair != (0, 0)}


@given(CHANGES, CHANGES)
def test_tables_add_subtract_and_merge_exactly(first, second):
    counts = table(first)
    assert as_dict(counts.compacted(10_000, plus=table(second))) == expected(first + second, least=0)
    counts.merge(table(second))
    assert as_dict(counts) == expected(first + second)
    assert counts.spam == sum(times for _, label, times in first + second if label == Label.SPAM)


@given(CHANGES, st.lists(KEY, max_size=20), st.sampled_from([1, 13, 40]))
def test_gathering_finds_every_key_however_crowded_its_slots(changes, keys, times):
    keys, counts = keys * times, expected(changes)
    totals = bytearray(8 * len(keys))
    table(changes).gather(packed(keys), totals)
    assert list(array("i", totals)) == [count for key in keys for count in counts.get(key, (0, 0))]


def test_a_table_read_in_place_is_never_written_to():
    counts = table([({7}, Label.HAM, 1)])
    stored = bytes(counts.slots)
    mapped = Counts.over(stored, spam=0, ham=1, tokens=1)
    mapped.add(packed([7]), Label.SPAM)
    assert (mapped.get(7), stored) == ((1, 1), bytes(counts.slots))


def test_too_short_a_buffer_is_refused():
    with pytest.raises(ValueError, match="too few"):
        Counts.over(b"\0" * 16, spam=0, ham=0, tokens=0)


def test_past_the_cap_the_rarest_tokens_go_whatever_the_order():
    chance = random.Random(1)
    common, flood = ([chance.getrandbits(64) for _ in range(count)] for count in (500, 20_000))
    changes = [(common, Label.HAM, 1), (common, Label.SPAM, 1), (flood, Label.SPAM, 1)]
    kept = table(changes).compacted(2000)
    assert 1800 < kept.tokens <= 2000
    assert all(kept.get(key) == (1, 1) for key in common)
    assert as_dict(kept) == as_dict(
        table([(keys[::-1], *rest) for keys, *rest in changes[::-1]]).compacted(2000)
    )


def test_a_lasting_flood_never_pushes_out_a_frequent_token():
    chance = random.Random(1)

    def fresh(count):
        return [chance.getrandbits(64) | 16 for _ in range(count)]

    frequent, base = fresh(500), Counts()
    base.add(packed(frequent), Label.HAM, 5)
    for _ in range(20):
        (delta := Counts()).add(packed(fresh(2000)), Label.SPAM)
        base = base.compacted(5000, plus=delta)
    assert {base.get(key) for key in frequent} == {(0, 5)}
    assert 4500 < base.tokens <= 5000
