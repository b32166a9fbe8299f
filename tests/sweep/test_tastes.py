"""A sweep finds users' tastes, and does not spread them."""

import pytest

from spamodds.mail.extract import pack, unpack
from spamodds.mail.mime import parse
from spamodds.tokens.author import Author
from spamodds.tokens.sender import sender_of
from testkit.sample import SPAM
from testkit.tastes import ADDRESS, issue
from tests.sweep.support import ANN, BOB, retitled, stamped

BORDERLINE = (
    "Our autumn catalogue lists forty heritage pears, quinces and medlars, with rootstocks for clay soil,\n"
    "espalier wires, grafting wax, beehives and cider presses. Visit the nursery, or order by post."
)


def test_a_swept_move_sets_a_taste_and_what_that_files_in_junk_is_not_learned(server):
    server.fill(ANN)
    server.put(ANN, issue(1))
    server.put(BOB, stamped(issue(2), "No"), "Junk", "")
    server.sweep()
    later = server.put(BOB, stamped(issue(3, "pushy"), "Yes", "rule=taste"), "Junk", "")
    server.sweep()
    assert "0 messages would be forgotten" in server.run("forget", "--dry-run", later).out
    (path := server.folder / "next.eml").write_bytes(issue(4))
    assert [server.run("score", "--recipient", user, path).out.split()[1] for user in (ANN, BOB)] == [
        "ham",
        "spam",
    ]


@pytest.mark.parametrize(("lost_header", "verdict"), [(b"none", "ham"), (b"List-Unsubscribe", "spam")])
def test_a_move_becomes_personal_when_a_sweep_finds_a_newsletters_reader_only_later(
    server, lost_header, verdict
):
    def mail(number):
        return issue(number, "pushy").replace(lost_header, b"Comments")

    def verdicts():
        (path := server.folder / "next.eml").write_bytes(mail(3))
        return [server.run("score", "--recipient", user, path).out.split()[1] for user in (ANN, BOB)]

    server.fill(ANN)
    server.sweep()
    server.put(BOB, stamped(mail(2), "No"), "Junk", "")
    server.sweep()
    assert verdicts() == ["spam", "spam"]
    server.put(ANN, stamped(mail(1), "No").replace(b"score=1.0", b"score=-1.0"), flags="S")
    server.sweep()
    assert verdicts() == [verdict, "spam"]


@pytest.mark.parametrize(
    ("header", "is_newsletter"),
    [
        (b"Subject: Regarding pears", True),
        (b"Subject: RE: pears", False),
        (b"References: <1@a.example>", False),
    ],
)
def test_a_reply_on_a_list_is_no_newsletter_even_without_in_reply_to(header, is_newsletter):
    message = parse(issue(1).replace(b"Subject: Orchard notes", header))
    assert sender_of(message, Author(ADDRESS)).is_newsletter == is_newsletter


def test_what_one_report_puts_into_everyones_junk_is_not_learned_from_there(server):
    server.fill(ANN)
    server.sweep()
    (path := server.folder / "next.eml").write_bytes(issue(1, text=BORDERLINE))
    assert server.run("score", path).out.split()[1] == "ham"
    server.run("learn", "--spam", path)
    for number in range(2, 7):
        server.put(f"user{number}@example.org", stamped(issue(number, text=BORDERLINE), "Yes"), "Junk", "")
    server.put(BOB, stamped(retitled(SPAM[0], "plain spam"), "Yes"), "Junk", "")
    assert server.sweep()["learned_spam"] == 1
    path.write_bytes(issue(9, text=BORDERLINE))
    assert float(server.run("score", path).out.split()[0]) == pytest.approx(3.9)


@pytest.mark.parametrize("padding", [0, 300_000])
def test_a_delivered_copy_is_scored_for_its_recipient_who_is_not_stored(server, padding):
    def score(*options):
        return server.run("score", *options, path).out.split()[0]

    server.fill(ANN)
    server.sweep()
    copy = f"X-Original-To: {BOB}\n".encode() + stamped(issue(1), "No") + b"\n" * padding
    (path := server.folder / "copy.eml").write_bytes(copy)
    assert score() == score("--recipient", BOB) != score("--recipient", ANN)
    assert f"as on delivery to {BOB}" in server.run("explain", path).out
    assert unpack(pack(parse(copy))).recipient == ""
