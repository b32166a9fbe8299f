"""Single files and folder trees."""

import bz2
import gzip
import lzma
import os
import pickle

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from spamodds.cli.inputs import with_labels
from spamodds.label import Label
from spamodds.mail import mime
from spamodds.mail.identity import identity
from spamodds.mail.text import body_text
from spamodds.settings.scoring import TokenSettings
from spamodds.sources import Item, read
from spamodds.sources.labels import label_of_path
from spamodds.tokens.tokenizer import Tokenizer
from tests.sources.support import SEPARATOR, deliver, mail, problems, spamodds, subjects, write

LETTER = mail("Lunch", "Café at noon?\nFrom here it is a short walk.\n\nFrom Ann, at 10:30\n")
QUOTED = LETTER.replace(b"\nFrom ", b"\n>From ")
THUNDERBIRD = b"X-Account-Key: account1\nX-UIDL: 7\nX-Mozilla-Status: 0001\nX-Mozilla-Status2: 00000000\n"
TAKEOUT = b"From 1790@xxx Mon Jan 05 10:00:00 +0000 2026\nX-GM-THRID: 1790\nX-Gmail-Labels: Spam,Opened\n"
SAVED_AS = {
    "crlf": LETTER.replace(b"\n", b"\r\n"),
    "byte order mark": b"\xef\xbb\xbf" + LETTER,
    "utf-16": LETTER.decode().encode("utf-16"),
    "blank line first": b"\n" + LETTER,
    "from line": SEPARATOR + LETTER,
    "mark and from line": b"\xef\xbb\xbf" + SEPARATOR + LETTER,
    "mbox": SEPARATOR + QUOTED + b"\n",
    "thunderbird": (b"From - Mon Jan 05 10:00:00 2026\n" + THUNDERBIRD + QUOTED + b"\n").replace(
        b"\n", b"\r\n"
    ),
    "thunderbird without a date": b"From \n" + THUNDERBIRD + QUOTED,
    "takeout": (TAKEOUT + QUOTED + b"\n").replace(b"\n", b"\r\n"),
    "gzip": gzip.compress(LETTER),
    "gzipped mbox": gzip.compress(SEPARATOR + QUOTED),
    "bzip2": bz2.compress(LETTER),
    "xz": lzma.compress(LETTER),
    "zstd": zstandard.compress(LETTER[:30]) + zstandard.compress(LETTER[30:]),
}
NOT_MAIL = {
    "photo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "paper.pdf": b"%PDF-1.7\n1 0 obj\n",
    "paper.eml": b"%PDF-1.7\n1 0 obj\n",
    "all.zip": b"PK\x03\x04\x14\0",
    "all.tar.gz": gzip.compress(b"mail/1.eml".ljust(257, b"\0") + b"ustar\0" + LETTER),
    "README": b"These messages were saved in May.\nAsk Ann about them.\n",
    "settings.yaml": b"thresholds:\n  tag: 2\nstate: here\n",
    "prices.csv": b"item,price\npen,2\nink,3\n",
    "log.csv": b"type,message\ninfo,started\nerror,stopped\n",
    "empty": b"",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_message_is_the_same_however_it_was_saved(tmp_path, form):
    [item] = read(write(tmp_path / "saved", SAVED_AS[form]))
    original, keys = mime.parse(LETTER), Tokenizer(TokenSettings()).keys
    assert identity(item.message()) == identity(original)
    assert keys(item.message()) == keys(original)


@pytest.mark.parametrize(
    "content", ["Subject: hello", "From: ann@example.org\n\n", "X-Odd: 1\nSubject: hello\nno blank line"]
)
def test_one_line_and_empty_bodied_mail_is_mail(tmp_path, content):
    write(tmp_path / "short", content)
    assert [type(entry) for entry in read(str(tmp_path))] == [Item]


@pytest.mark.parametrize("name", ["note.eml", "note", "cur/1700000000.M1.host:2,S"])
def test_a_line_without_headers_is_mail_if_it_is_given_as_mail(tmp_path, name):
    [item] = read(write(tmp_path / name, "cheap pills\n"))
    assert body_text(item.message()).strip() == "cheap pills"


@pytest.mark.parametrize("name", NOT_MAIL)
def test_other_files_are_named_and_fail_the_run_only_if_given_as_mail(tmp_path, name):
    path = write(tmp_path / name, NOT_MAIL[name])
    write(tmp_path / "letter", LETTER)
    [named, *_], [found] = read(path, Label.SPAM), problems(read(str(tmp_path), Label.SPAM))
    assert (named.name.partition(":")[0], named.status) == (path, os.EX_DATAERR)
    assert (found.name, found.status) == (path, os.EX_DATAERR if name.endswith(".eml") else 0)
    assert found.reason.startswith("not mail: ")


def test_a_maildir_gives_its_subfolders_but_not_tmp_or_the_servers_files(tmp_path):
    deliver(tmp_path, mail("read"))
    deliver(tmp_path, gzip.compress(mail("compressed")), flags=None)
    deliver(tmp_path / ".Lists.Python", mail("filed"))
    write(tmp_path / "tmp/1.M1.host", mail("half delivered"))
    write(tmp_path / "dovecot.index.cache", mail("cached headers"))
    write(tmp_path / ".Lists.Python/maildirfolder", "")
    entries = list(read(str(tmp_path)))
    assert sorted(subjects(entries)) == ["compressed", "filed", "read"]
    assert [problem.status for problem in problems(entries)] == [0, 0]


def test_junk_inside_a_tree_is_not_read_as_ham_unless_it_is_named(tmp_path):
    deliver(tmp_path / ".dovecot-users", mail("filed"))
    deliver(tmp_path / ".Junk", mail("junk"))
    write(tmp_path / "Spam", SEPARATOR + mail("spam"))
    entries = list(read(str(tmp_path), Label.HAM))
    assert (subjects(entries), len(problems(entries))) == (["filed"], 2)
    assert subjects(read(str(tmp_path / ".Junk"), Label.HAM)) == ["junk"]


def test_a_maildir_file_is_one_message_whatever_it_quotes(tmp_path):
    deliver(tmp_path, SEPARATOR + mail("digest", "See:\n\n") + SEPARATOR + mail("quoted"))
    assert subjects(read(str(tmp_path))) == ["digest"]


def test_mh_messages_come_in_order_without_the_deleted_ones(tmp_path):
    for name in ("10", "9", "1", ",2", "#3"):
        write(tmp_path / name, mail(name))
    write(tmp_path / ".mh_sequences", "unseen: 9-10\n")
    assert subjects(read(str(tmp_path))) == ["1", "9", "10"]


def test_links_pipes_and_damage_do_not_stop_the_rest(tmp_path):
    write(tmp_path / "a.gz", gzip.compress(LETTER)[:-20])
    write(tmp_path / "a.zst", zstandard.compress(LETTER * 50)[:-20])
    write(tmp_path / "b.eml", mail("fine"))
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    entries = list(read(str(tmp_path)))
    assert subjects(entries) == ["fine"]
    assert [problem.status for problem in problems(entries)] == [os.EX_DATAERR] * 2 + [os.EX_NOINPUT, 0]


def test_a_large_message_is_held_without_its_attachment(tmp_path):
    parts = "--b\nContent-Type: image/png\n\n" + "QUJD" * 1_000_000 + "\n--b\n\nthe text behind\n--b--\n"
    raw = mail("big", parts, headers="Content-Type: multipart/mixed; boundary=b\n")
    for content in (raw, SEPARATOR + raw + b"\n", gzip.compress(raw)):
        [item] = read(write(tmp_path / "big", content))
        assert len(pickle.dumps(item)) < 10_000
        assert "the text behind" in body_text(item.message())
        assert identity(item.message()) == identity(mime.parse(raw))


PIECES = [SEPARATOR, LETTER, b"ham", b"spam", b"text", b"label", b"\xff\xfe", b"\xef\xbb\xbf", b"\x1f\x8b"]
PIECES += [bytes([byte]) for byte in b'\n\r\t,;" \0\xe9']


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=5), max_size=25), st.sampled_from(["", ".csv"]))
def test_any_file_gives_messages_or_problems(tmp_path_factory, pieces, suffix):
    entries = list(read(write(tmp_path_factory.getbasetemp() / f"any{suffix}", b"".join(pieces))))
    assert len(subjects(entries)) + len(problems(entries)) == len(entries)


@pytest.mark.parametrize(
    ("path", "label"),
    [
        ("root/easy_ham_2/1", "ham"),
        ("root/Spam/2026/01/1.eml", "spam"),
        ("root/not-spam/1.eml", "ham"),
        ("root/ham/spam report.eml", "ham"),
        ("root/ham/1.spam.txt", "ham"),
        ("root/testing/1.2004-01-01.GP.spam.txt", "spam"),
        ("root/Maildir/.Junk/cur/1.host:2,S", "spam"),
        ("root/spam.mbox:12", "spam"),
        ("root/spam-reports/1.eml", None),
        ("root/spamassassin/1.eml", None),
    ],
)
def test_names_of_folders_and_files_give_labels(path, label):
    assert label_of_path(f"/var/spam/{path}", "/var/spam/root") == label


def test_learn_skips_what_it_cannot_read_and_says_so(tmp_path):
    write(tmp_path / "mail/spam/1.eml", mail("one"))
    write(tmp_path / "mail/ham/1.eml", mail("two"))
    write(tmp_path / "mail/ham/\x1b[2Jphoto.png", NOT_MAIL["photo.png"])
    done = spamodds(
        tmp_path / "state", "learn", tmp_path / "mail", "--spam", "missing", "-", input="Subject: 3"
    )
    assert done.returncode == os.EX_NOINPUT
    assert "3 learned (2 spam, 1 ham)" in done.stdout
    assert "\\x1b[2Jphoto.png: not mail: an image" in done.stderr
    assert "missing: No such file" in done.stderr


def test_mail_without_a_label_is_not_guessed_at(tmp_path):
    write(tmp_path / "saved/1.eml", mail("one"))
    done = spamodds(tmp_path / "state", "learn", tmp_path / "saved")
    assert (done.returncode, done.stdout[:9]) == (os.EX_USAGE, "0 learned")
    assert "use --spam or --ham" in done.stderr


@pytest.mark.parametrize(
    ("corpus", "spam", "ham", "other_files"),
    [
        ("spamassassin", 1896, 4150, 0),
        ("enron", 17171, 16545, 6),
        ("mit-6008x", 3724, 1551, 0),
        ("sms", 747 + 747, 4825 + 4827, 1),
        ("spam-2026", 996, 0, 1),
    ],
)
def test_every_corpus_loads_as_published(corpora, corpus, spam, ham, other_files):
    root = str(corpora / corpus)
    found = [
        entry.label if isinstance(entry, Item) else entry.status for entry in with_labels(read(root), root)
    ]
    assert (found.count("spam"), found.count("ham"), found.count(0)) == (spam, ham, other_files)
    assert len(found) == spam + ham + other_files


def test_every_mime_sample_is_mail(corpora):
    names = {entry.name for entry in read(str(corpora / "mime")) if isinstance(entry, Item)}
    assert names == set(map(str, (corpora / "mime").rglob("*.eml")))
