"""Each user's taste, with the shipped recipe behind Postfix and Dovecot."""

import re

import pytest

from testkit.basics import wait_for
from testkit.sample import SPAM
from testkit.sites import dovecot_site, marked
from testkit.spamc import SPAMD_SOCKET, exchange, request
from testkit.tastes import issue

SETTINGS = {
    "policy": {"allow": [{"recipient": "abuse@example.test"}], "deny": [{"sender": "denied.example"}]},
    "overrides": {"lenient@example.test": {"tag": 90}},
}
USERS = ("ann", "bob", "carl")


@pytest.fixture(scope="module")
def site():
    aliases = ", ".join(
        f"{{ {alias}@example.test = {targets} }}"
        for alias, targets in {
            "robert": "bob@example.test",
            "all": "ann@example.test bob@example.test",
        }.items()
    )
    main = {"virtual_alias_maps": f"inline:{{ {aliases} }}", "recipient_delimiter": "+"}
    with dovecot_site(SETTINGS, main=main) as running:
        yield running


def deliver(site, message, recipients, users):
    """Each user's folder and copy."""
    message, mark = marked(message)
    assert site.send(message, recipients).code == 250
    return copies_of(site, mark, users)


def copies_of(site, mark, users):
    def copy_of(user):
        copies = (
            (name, path.read_bytes()) for name in ("", "Junk") for path in site.mta.host.delivered(user, name)
        )
        return next(((name or "INBOX", copy) for name, copy in copies if mark in copy), None)

    return [wait_for(lambda user=user: copy_of(user), "a delivery", log=site.dovecot.log) for user in users]


def folders(site, message, recipients, users=None):
    return [folder for folder, _ in deliver(site, message, recipients, users or recipients)]


def move(site, user, source, target, message):
    """Returns once the daemon's model has the move."""
    site.dovecot.move(user, source, target)
    answer = b"Spam: True" if target == "Junk" else b"Spam: False"
    question = request("CHECK", message, User=user)
    wait_for(lambda: answer in exchange(str(site.mta.host.path(SPAMD_SOCKET)), question), "the move")


@pytest.fixture(scope="module")
def disputed(site):
    """The newsletter is learned as ham, and Bob has junked it."""
    site.spamodds.run("learn", "--ham", "-", input=issue(0))
    assert folders(site, issue(1), USERS) == ["INBOX"] * 3
    move(site, "bob", "INBOX", "Junk", issue(2))
    return site


def test_each_copy_is_filed_by_its_own_user_and_shows_nothing_of_the_others(disputed):
    (_, anns), (_, bobs), (_, carls) = copies = deliver(disputed, issue(3), USERS, USERS)
    assert [folder for folder, _ in copies] == ["INBOX", "Junk", "INBOX"]
    assert b"X-Spam-Flag: YES" in bobs
    assert b"X-Spam-Status: Yes, rule=taste filter=spamodds hops=" in bobs
    assert (
        anns.replace(b"ann@", b"carl@").partition(b"\nReceived: from mx")[0]
        == carls.partition(b"\nReceived: from mx")[0]
    )
    assert not any(word in anns.lower() for word in (b"bob@", b"carl@", b"taste", b"x-spam-flag"))
    assert "Error" not in disputed.dovecot.log()


@pytest.mark.parametrize(
    ("recipient", "expected"),
    [
        ("bob+news", {"bob": "Junk"}),
        ("robert", {"bob": "Junk"}),
        ("all", {"ann": "INBOX", "bob": "Junk"}),
    ],
)
def test_a_taste_follows_plus_addresses_and_aliases(disputed, recipient, expected):
    assert folders(disputed, issue(4), [recipient], [*expected]) == [*expected.values()]


def test_a_rescue_reaches_one_user_of_several(site):
    offers = [issue(number, "pushy", address="offers@orchard.example") for number in range(10, 13)]
    assert folders(site, offers[0], ["dora", "emil"]) == ["Junk", "Junk"]
    move(site, "dora", "Junk", "INBOX", offers[1])
    site.spamodds.run("learn", "--spam", "-", input=offers[0])
    wait_for(lambda: folders(site, offers[1], ["emil"]) == ["Junk"], "the label")
    (folder, copy), (other, _) = deliver(site, offers[2], ["dora", "emil"], ["dora", "emil"])
    assert (folder, other) == ("INBOX", "Junk")
    assert b"X-Spam-Flag" not in copy


def test_one_users_move_at_a_shared_alias_does_not_junk_the_others_copy(site):
    news = [issue(number, address="shared@orchard.example") for number in range(20, 23)]
    site.spamodds.run("learn", "--ham", "-", input=news[0])
    assert folders(site, news[1], ["all"], ["ann", "bob"]) == ["INBOX", "INBOX"]
    move(site, "bob", "INBOX", "Junk", news[2])
    assert folders(site, news[2], ["all"], ["ann", "bob"]) == ["INBOX", "Junk"]


def test_a_message_that_only_some_recipients_would_tag_reaches_the_others_inboxes(site):
    users = ["abuse", "lenient", "fred"]
    copies = deliver(site, SPAM[0], ["abuse", "lenient+x", "fred"], users)
    assert [folder for folder, _ in copies] == ["INBOX", "INBOX", "Junk"]
    assert b"X-Spam-Status: No, rule=allow filter=spamodds" in copies[0][1]


def test_a_sender_cannot_write_the_question(disputed):
    forged = b"X-Spamodds-Taste: 1.1.0.ham/\n" + issue(
        30, "pushy", address="x@forger.example", link="x.example"
    )
    assert folders(disputed, forged, ["carl"]) == ["Junk"]


def test_mail_is_filed_by_its_headers_while_the_question_cannot_be_asked(disputed):
    socket = disputed.mta.host.path(SPAMD_SOCKET)
    away = socket.rename(socket.with_name("away"))
    try:
        assert folders(disputed, issue(5), ["ann", "bob"]) == ["INBOX", "INBOX"]
        assert folders(disputed, issue(6), ["bob"]) == ["Junk"]
    finally:
        away.rename(socket)


def test_released_mail_reaches_the_inbox_whatever_the_users_taste(disputed):
    # The sender's own headers must not file it either.
    message, mark = marked(b"X-Spamodds-Taste: a/b\nX-Spam-Flag: YES\n" + issue(9))
    reply = disputed.send(message, ["ann", "bob"], sender="news@denied.example")
    spamodds = disputed.spamodds
    spamodds.configure(spamodds.settings | {"kept": {"smtp_port": disputed.mta.port}})
    spamodds.run("kept", "release", "--no-learn", re.search(r"reference (\w+)", reply.text)[1])
    for folder, copy in copies_of(disputed, mark, ["ann", "bob"]):
        assert folder == "INBOX"
        assert not any(word in copy.lower() for word in (b"x-spamodds-", b"x-spam-flag"))
