"""Mail as doveadm, postcat and Apple Mail give it, and stores that cannot be read."""

import os

import pytest

from spamodds.label import Label
from spamodds.sources import read
from spamodds.sources.stream import CHUNK_BYTES
from testkit.dovecot import dovecot
from tests.sources.support import SEPARATOR, deliver, mail, problems, subjects, write

MESSAGES = [
    mail("one", "Original text:\nFrom: bob@example.org\ntext:\nis no separator\n"),
    mail("two", "filler\n" * 20_000),
    mail("three", headers="X-Odd: 1\n"),
]
PLIST = b'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE plist PUBLIC "-//Apple//DTD">\n<plist/>\n'
POSTCAT = (
    b"*** ENVELOPE RECORDS hold/4F2 ***\nmessage_size:  431  207  1  0\nsender: ann@example.org\n"
    b"*** MESSAGE CONTENTS hold/4F2 ***\n%b*** HEADER EXTRACTED hold/4F2 ***\n"
    b"named_attribute: encoding=8bit\n*** MESSAGE FILE END hold/4F2 ***\n"
)
FORMS = {
    "postcat": lambda messages: b"".join(POSTCAT % message for message in messages),
    "mmdf": lambda messages: b"".join(b"\1\1\1\1\n%b\1\1\1\1\n" % message for message in messages),
    "doveadm": lambda messages: b"".join(b"text:\n" + message for message in messages),
}


@pytest.fixture(scope="module")
def server():
    with dovecot() as running:
        running.store("ann", MESSAGES)
        yield running


def contents(tmp_path, data):
    return [entry.content for entry in read(write(tmp_path / "export", data))]


@pytest.mark.parametrize("fields", ["text", "uid text", "user mailbox text flags", "text guid", "hdr body"])
def test_doveadm_fetch_gives_each_message_exactly(tmp_path, server, fields):
    assert contents(tmp_path, server.doveadm("fetch", "-u", "ann", fields, "all")) == MESSAGES


@pytest.mark.parametrize("formatter", ["flow", "tab", "json"])
def test_doveadms_other_formats_are_refused(tmp_path, server, formatter):
    output = server.doveadm("-f", formatter, "fetch", "-u", "ann", "text", "all")
    [problem] = read(write(tmp_path / "export", output))
    assert "without -f" in problem.reason


@pytest.mark.parametrize("form", FORMS)
def test_messages_come_back_exactly_wherever_a_chunk_ends(tmp_path, form):
    for shift in range(20, 320, 19):
        messages = [mail("long", "x" * (CHUNK_BYTES - shift) + "\n"), *MESSAGES]
        assert contents(tmp_path, FORMS[form](messages)) == messages


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_other_line_ends_and_a_blank_first_line_change_nothing(tmp_path, form, line_end):
    found = contents(tmp_path, (b"\n" + FORMS[form](MESSAGES)).replace(b"\n", line_end))
    assert [raw.replace(b"\r\n", b"\n") for raw in found] == MESSAGES


def test_postcat_output_that_is_cut_short_is_named(tmp_path):
    entries = list(read(write(tmp_path / "export", FORMS["postcat"](MESSAGES)[:2000])))
    assert (subjects(entries), [problem.status for problem in problems(entries)]) == (["one"], [65])


def test_an_emlx_file_is_its_message_alone(tmp_path):
    assert contents(tmp_path, b"%-10d\n%b%b" % (len(MESSAGES[0]), MESSAGES[0], PLIST)) == MESSAGES[:1]


@pytest.mark.parametrize(
    ("start", "advice"),
    [
        (b"2 M1e C6b3badb5\n\1\2N   0159\n", "mdbox or sdbox format; use `spamodds sweep --doveadm`"),
        (b"CRYPTED\3\7\2\0", "mail_crypt; use `spamodds sweep --doveadm`"),
        (b"Dovecot-LZ4\r\x2a", "doveadm"),
        (b"CO            431             207               1", "postcat"),
        (b"1tA2bC-000Dx9-3k-H\nroot 0 0\n", "exim -Mvc"),
    ],
)
def test_mail_in_a_form_that_cannot_be_read_fails_the_run_even_in_a_folder(tmp_path, start, advice):
    write(tmp_path / "m.1", start + mail("inside"))
    write(tmp_path / "other.eml", mail("fine"))
    [problem] = problems(read(str(tmp_path)))
    assert (advice in problem.reason, problem.status) == (True, os.EX_DATAERR)


def test_a_folder_without_mail_fails_unless_it_is_simply_empty(tmp_path):
    deliver(tmp_path, b"").unlink()
    write(tmp_path / "dovecot-uidlist", "3 V1 N1\n")
    assert not any(problem.status for problem in read(str(tmp_path)))
    write(tmp_path / "saved.pdf", b"%PDF-1.7\n")
    assert list(read(str(tmp_path)))[-1].status == os.EX_DATAERR


def test_no_spam_or_trash_folder_inside_a_tree_is_read_as_ham(tmp_path):
    for name in (".Trash", ".&BCEEPwQwBDw-", ".INBOX.Deleted Items", ".Robin"):
        deliver(tmp_path / name, mail(name))
    write(tmp_path / "Papierkorb", SEPARATOR + mail("deleted"))
    assert subjects(read(str(tmp_path), Label.HAM)) == [".Robin"]


def test_gmails_spam_and_trash_are_not_read_as_ham(tmp_path):
    labels = ["Inbox,Opened", "Unread,Spam", "Papierkorb"]
    box = b"".join(
        SEPARATOR + mail(name, headers=f"X-GM-THRID: 1\nX-Gmail-Labels: {name}\n") for name in labels
    )
    entries = list(read(write(tmp_path / "All mail.mbox", box), Label.HAM))
    assert (subjects(entries), len(problems(entries))) == (labels[:1], 1)


@pytest.mark.parametrize(
    "content",
    [b"*** MESSAGE CONTENTS a ***\n" * 100_000, b"12\n" + mail("one") + b"<?xml " * 400_000],
    ids=["postcat", "emlx"],
)
def test_a_marker_that_is_repeated_does_not_hang_the_reader(tmp_path, content):
    assert len(list(read(write(tmp_path / "export", content)))) == 1
