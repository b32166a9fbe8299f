import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamodds.sources import mbox, read
from spamodds.sources.stream import CHUNK_BYTES
from tests.sources.support import SEPARATOR, mail, subjects, write

LINES = st.sampled_from(
    ["\n", "text\n", "From here\n", ">From there\n", ">>From \n", SEPARATOR.decode(), "To: x\n"]
)


def as_mbox(messages):
    return b"".join(SEPARATOR + re.sub(rb"(?m)^(>*From )", rb">\1", message) + b"\n" for message in messages)


@given(st.lists(st.lists(LINES, max_size=8), min_size=1, max_size=5), st.integers(-300, 1200), st.booleans())
def test_messages_come_back_exactly_wherever_a_chunk_ends(bodies, shift, crlf):
    messages = [mail("long", "x" * (CHUNK_BYTES - shift) + "\n" + "".join(bodies[0]))]
    messages += [mail("short", "".join(body)) for body in bodies[1:]]
    data = as_mbox(messages)
    if crlf:
        data, messages = data.replace(b"\n", b"\r\n"), [text.replace(b"\n", b"\r\n") for text in messages]
    chunks = [data[at : at + CHUNK_BYTES] for at in range(0, len(data), CHUNK_BYTES)]
    assert [item.content for item in mbox.read_mbox("box", None, chunks)] == messages


def test_messages_are_named_by_their_number(tmp_path):
    path = write(tmp_path / "box", as_mbox([mail("a"), mail("b")]))
    assert [item.name for item in read(path)] == [f"{path}:1", f"{path}:2"]


@pytest.mark.parametrize(
    "separator",
    [
        b"From \n",
        b"From -\n",
        b"From MAILER-DAEMON\n",
        b"From - Mon, 05 Jan 2026 10:00:00 GMT\n",
        b"From ann@example.org Mon Jan  5 2026\n",
    ],
)
def test_separators_vary(tmp_path, separator):
    assert subjects(read(write(tmp_path / "box", separator + mail("a") + separator + mail("b")))) == [
        "a",
        "b",
    ]


def test_unquoted_prose_does_not_split_a_message(tmp_path):
    body = "Hello.\n\nFrom Monday we open at 10:30 again.\nNote: bring keys\n\nFrom Ann\nPS: thanks\n"
    assert subjects(read(write(tmp_path / "box", SEPARATOR + mail("a", body)))) == ["a"]


def test_what_thunderbird_has_deleted_is_left_out(tmp_path):
    states = {"read": "0001", "expunged": "0009", "replied": "0013", "last": "0008"}
    box = as_mbox(mail(name, headers=f"X-Mozilla-Status: {state}\n") for name, state in states.items())
    box += as_mbox([mail("quotes one", "X-Mozilla-Status: 0008\n")])
    assert subjects(read(write(tmp_path / "Inbox", box))) == ["read", "replied", "quotes one"]


def test_an_imap_servers_own_first_message_is_left_out(tmp_path):
    notes = mail("DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA", headers="Date: x\nX-IMAP: 1 2\n")
    assert subjects(read(write(tmp_path / "box", as_mbox([notes, mail("a")])))) == ["a"]


def test_an_mbox_is_never_held_whole():
    chunk = as_mbox([mail("a", "word " * 2000 + "\n")] * 6)
    tracemalloc.start()
    count = sum(1 for _ in mbox.read_mbox("box", None, (chunk for _ in range(500))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < 1_000_000) == (3000, True)
