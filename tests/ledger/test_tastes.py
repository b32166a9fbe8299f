"""Each user's taste in senders, from the move to the verdict."""

from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamodds.clock import DAY
from spamodds.filter import forgetting, maintenance
from spamodds.filter.sweep.expiry import expire_swept
from spamodds.label import Label
from spamodds.ledger.records import Batch, Kind, Outcome
from spamodds.mail.mime import parse
from spamodds.mail.recipient import original_recipient
from spamodds.policy.decision import Action, Envelope
from spamodds.policy.rules import Policy
from spamodds.policy.taste_rules import delivery_note
from spamodds.strength import UNRELIABLE_MOVES, Strength
from spamodds.taste import AGREEING_USERS, MAX_SCORE, REGULAR_MESSAGES, TASTE_DAYS, Taste, Traits
from testkit import sample
from testkit.ledger import HAM, SPAM, mail, set_clock
from testkit.senders import TRUSTING, received, results, vouched
from testkit.tastes import ADDRESS, issue, sent_from, spam_as

ANN, BOB, CARL = (f"{name}@example.test" for name in ("ann", "bob", "carl"))
HOME, ELSEWHERE = "192.0.2", "203.0.113"


def trained(host):
    labelled = [(HAM, raw) for raw in sample.HAM] + [(SPAM, raw) for raw in sample.SPAM]
    host.teach(labelled, Batch(Kind.LEARN, "sample", "admin"))
    return host


@pytest.fixture
def site(hosts):
    return trained(hosts(**TRUSTING, thresholds={"reject": 2.5}))


@pytest.fixture
def either(host):
    return trained(host)


def taste(host, raw, *recipients):
    """What the recipients' moves say of the message."""
    found = host.scorer.score(parse(raw), recipients).scan.taste
    return found and found.label


def verdicts(host, raw, *users):
    return [host.scorer.score(parse(raw), [user]).verdict for user in users]


def decide(host, raw, *recipients):
    """The action, and the note that asks delivery to check each copy."""
    scan = host.scorer.score(parse(raw), recipients).scan
    decision = Policy(host.settings).decide(Envelope("192.0.2.7", "", [*recipients]), scan)
    return decision.action, delivery_note(decision, scan.taste)


@pytest.mark.parametrize("junk_first", [False, True])
def test_one_user_junks_a_newsletter_that_another_reads_and_the_model_stays_as_it_was(either, junk_first):
    steps = [
        lambda: either.sweep(ANN, Strength.READ, HAM, issue(1)),
        lambda: either.move(BOB, SPAM, issue(2)),
    ]
    for step in reversed(steps) if junk_first else steps:
        step()
    assert verdicts(either, issue(3), ANN, BOB, CARL) == ["ham", "spam", "ham"]
    assert either.holds(spam=sample.SPAM, ham=[*sample.HAM, issue(1)])


def test_one_rescue_decides_later_mail_with_other_words(site):
    site.move(ANN, HAM, issue(1, "pushy"))
    later = issue(2, text=sample.SPAM[0].partition(b"\n\n")[2].decode()[:200].partition("http")[0])
    assert verdicts(site, later, ANN, CARL) == ["ham", "spam"]


def test_a_users_last_move_counts(site):
    for number, label in enumerate([SPAM, HAM, SPAM]):
        site.move(ANN, label, issue(number))
        assert taste(site, issue(9), ANN) == label


def test_a_personal_move_counts_for_all_once_several_users_agree_except_for_readers(site):
    site.sweep(ANN, Strength.READ, HAM, issue(0))
    for number in range(1, AGREEING_USERS):
        assert site.move(f"user{number}", SPAM, issue(number)) == [Outcome.NOTED]
    assert verdicts(site, issue(9), ANN, CARL) == ["ham", "ham"]
    before = site.counts()
    site.move(BOB, SPAM, issue(8))
    assert verdicts(site, issue(9), ANN, CARL) == ["ham", "spam"]
    assert site.scorer.estimator.spam == len(sample.SPAM) + AGREEING_USERS
    site.undo()
    assert (site.counts(), taste(site, issue(9), CARL)) == (before, None)


def test_a_few_users_do_not_outvote_many_readers(site):
    for number in range(AGREEING_USERS + 1):
        site.sweep(f"reader{number}", Strength.READ, HAM, issue(0))
    for number in range(AGREEING_USERS):
        site.move(f"user{number}", SPAM, issue(1 + number))
    assert verdicts(site, issue(9), CARL) == ["ham"]


@pytest.mark.parametrize(
    "spam",
    [
        pytest.param(issue(2, address="new@stranger.example", style="pushy"), id="stranger"),
        pytest.param(sent_from(ELSEWHERE, issue(2), "mail.forger.example"), id="other network"),
        pytest.param(issue(2, link="forger.example"), id="other links"),
        pytest.param(sent_from(HOME, spam_as(ADDRESS, 1) + b"Today only."), id="stolen account"),
    ],
)
def test_one_report_of_spam_protects_everyone_even_under_a_wanted_address(site, spam):
    site.learn(HAM, sent_from(HOME, issue(1)))
    assert site.move(BOB, SPAM, spam) == [Outcome.LEARNED]
    assert verdicts(site, spam.replace(b"Message-ID: <", b"Message-ID: <next"), CARL) == ["spam"]


@pytest.mark.parametrize(
    "forgery",
    [
        pytest.param(sent_from(ELSEWHERE, issue(2), "mail.forger.example"), id="other domain"),
        pytest.param(sent_from(ELSEWHERE, issue(2), "unknown"), id="no reverse name"),
        pytest.param(sent_from(HOME, issue(2, link="forger.example")), id="other links"),
        pytest.param(sent_from(HOME, issue(2, link="orchard.example@forger.example")), id="disguised link"),
        pytest.param(
            results("dmarc=fail header.from=orchard.example") + sent_from(HOME, issue(2)), id="dmarc"
        ),
        pytest.param(spam_as(ADDRESS, 1), id="no client"),
    ],
)
def test_a_forger_gains_nothing_from_a_rescue(site, forgery):
    site.move(ANN, HAM, sent_from(HOME, issue(1, "pushy")))
    assert taste(site, sent_from(ELSEWHERE, issue(2), "mail2.orchard.example"), ANN) == HAM
    found = site.scorer.score(parse(forgery), [ANN]).scan.taste
    assert (found.label, found.is_wanted()) == (None, False)


def test_a_hosting_companys_generic_name_is_no_common_origin(site):
    site.move(ANN, HAM, sent_from(HOME, issue(1), "vps-192-0-2-7.hosting.example"))
    assert taste(site, sent_from(ELSEWHERE, issue(2), "vps-203-0-113-7.hosting.example"), ANN) is None


def test_a_vouched_sender_is_recognised_from_anywhere_and_only_when_vouched(site):
    site.move(ANN, HAM, vouched(sent_from(HOME, issue(1)), "orchard.example"))
    moved = sent_from(ELSEWHERE, issue(2, link="other.example"), "mail.other.example")
    assert taste(site, vouched(moved, "orchard.example"), ANN) == HAM
    assert taste(site, sent_from(HOME, issue(2)), ANN) is None


def test_junking_a_forgery_does_not_junk_the_real_sender(site):
    site.move(ANN, SPAM, sent_from(ELSEWHERE, spam_as(ADDRESS, 1), "mail.forger.example"))
    real = sent_from(HOME, issue(1))
    assert [taste(site, raw, ANN) for raw in (real, vouched(real, "orchard.example"))] == [None, None]


@pytest.mark.parametrize("rescued", [False, True])
def test_junking_a_clone_from_the_same_mailing_service_does_not_junk_the_original(site, rescued):
    def both(number):
        return [sent_from(HOME, issue(number, link=link)) for link in ("orchard.example", "forger.example")]

    original, clone = both(1)
    site.move(ANN, HAM, original) if rescued else site.learn(HAM, original)
    site.move(ANN, SPAM, clone)
    assert [verdicts(site, raw, ANN, CARL) for raw in both(2)] == [["ham", "ham"], ["spam", "spam"]]
    assert taste(site, both(2)[0], ANN) == (HAM if rescued else None)


def test_a_taste_follows_plus_addresses_logins_and_aliases(site):
    site.move(ANN, SPAM, issue(1))
    site.trainer.report(issue(2), SPAM, "jsmith", alias="info@example.test")
    site.trainer.update_model()
    names = ["ann+news@example.test", "jsmith", "jsmith+x@example.test", "info@example.test"]
    assert [taste(site, issue(9), name) for name in names] == [SPAM] * 4
    assert taste(site, issue(9), "ann@other.test") is None


def test_a_sender_cannot_choose_the_alias():
    forged = b"X-Original-To: boss@example.test\n\n"
    assert original_recipient(received() + forged) == "user@example.test"
    assert original_recipient(received().replace(b"for <user@example.test>", b"") + forged) == ""
    assert original_recipient(b"X-Original-To: Info+x@Example.test\n" + received()) == "info@example.test"


def test_a_taste_never_refuses_mail_and_wanted_mail_is_refused_for_nobody(site):
    site.move(BOB, SPAM, issue(1, address="news@other.example"))
    assert decide(site, issue(2, address="news@other.example", text="Other words."), BOB)[0] is Action.TAG
    later = issue(2, text=sample.SPAM[0].partition(b"\n\n")[2].decode()[:200].partition("http")[0])
    site.move(ANN, HAM, issue(1, "pushy"))
    assert site.scorer.score(parse(later)).log_odds > site.settings.thresholds.reject
    assert [decide(site, later, to)[0] for to in (ANN, "alias@example.test")] == [Action.ACCEPT, Action.TAG]


def test_the_headers_do_not_depend_on_who_else_gets_the_message(site):
    site.move(ANN, HAM, issue(1))
    site.move(BOB, SPAM, issue(2))
    alone = decide(site, issue(3), CARL)
    assert alone[1]
    assert decide(site, issue(3), CARL, BOB) == decide(site, issue(3), ANN, BOB, CARL) == alone


def test_one_slip_does_not_junk_someone_in_a_conversation_but_two_moves_do(site):
    posts = [b"In-Reply-To: <1@example.test>\n" + sample.numbered(sample.HAM[0], n) for n in range(3)]
    for post, expected in zip(posts, (None, SPAM), strict=False):
        site.move(ANN, SPAM, post)
        assert taste(site, posts[2], ANN) == expected


def test_one_move_of_clear_ham_without_list_headers_counts_only_if_users_disagree(site):
    site.sweep(ANN, Strength.MOVED, SPAM, mail(0), score=-9)
    assert taste(site, mail(7), ANN) is None
    site.sweep(BOB, Strength.READ, HAM, mail(14))
    assert [taste(site, mail(7), user) for user in (ANN, BOB)] == [SPAM, None]


def test_a_regular_sender_is_junked_only_by_two_moves_in_a_row(site):
    mails = (mail(7 * number) for number in range(100))
    site.sweep(BOB, Strength.READ, HAM, next(mails))
    site.sweep(ANN, Strength.READ, HAM, *islice(mails, REGULAR_MESSAGES))
    for _ in range(2):
        site.sweep(ANN, Strength.READ, HAM, next(mails))
        site.sweep(ANN, Strength.MOVED, SPAM, next(mails), score=-9)
        assert taste(site, next(mails), ANN) is None
    site.sweep(ANN, Strength.MOVED, SPAM, next(mails), score=-9)
    assert taste(site, next(mails), ANN) == SPAM


def test_junk_as_a_delete_key_junks_only_newsletters(site):
    site.sweep(ANN, Strength.MOVED, SPAM, mail(0), mail(14), issue(1), score=-9)
    assert taste(site, mail(7), ANN) == SPAM
    site.sweep(ANN, Strength.MOVED, SPAM, *map(mail, range(10, 10 + UNRELIABLE_MOVES)), score=-9)
    assert (taste(site, mail(7), ANN), taste(site, issue(2), ANN)) == (None, SPAM)


def test_tastes_reach_other_hosts_and_obey_undo_and_backup(hosts, new_ledger, tmp_path):
    address = new_ledger()
    host, other, copy = trained(hosts(address)), hosts(address), hosts()
    other.trainer.catch_up()
    host.move(BOB, SPAM, issue(1))
    other.trainer.catch_up()
    assert taste(other, issue(2), BOB) == SPAM
    maintenance.back_up(host.trainer, tmp_path / "backup")
    undone = host.undo().undo.id
    other.trainer.catch_up()
    assert taste(other, issue(2), BOB) is None
    host.undo(undone)
    maintenance.restore(copy.trainer, tmp_path / "backup")
    assert [taste(one, issue(2), BOB) for one in (host, copy)] == [SPAM, SPAM]


def erase(mentions, reporter):
    return lambda host: forgetting.forget_person(
        host.trainer, mentions, reporter, Batch(Kind.FORGET, "", "root")
    )


@pytest.mark.parametrize(
    "remove",
    [
        pytest.param(lambda host: host.forget(issue(1)), id="message"),
        pytest.param(lambda host: host.move(BOB, None, issue(1)), id="spamc"),
        pytest.param(erase([ADDRESS], None), id="sender"),
        pytest.param(erase([], BOB), id="reporter"),
        pytest.param(lambda host: expire_swept(host.trainer, gone_users={BOB}), id="gone"),
    ],
)
def test_a_taste_outlives_its_text_until_it_is_forgotten(hosts, address, remove):
    host = hosts(address, learning={"redo_days": 0}, model={"min_messages_per_class": 1})
    host.trainer.ledger.database.grace_seconds = 0
    host.teach([(HAM, issue(0)), (HAM, mail(0)), (SPAM, mail(1))], Batch(Kind.LEARN, "files", "admin"))
    host.move(BOB, SPAM, issue(1))
    assert (host.sql("SELECT COUNT(*) FROM extracts"), taste(host, issue(2), BOB)) == ([(3,)], SPAM)
    remove(host)
    assert (host.sql("SELECT * FROM facts WHERE value <> 0"), taste(host, issue(2), BOB)) == ([], None)


def test_a_taste_outlives_a_full_ledger_but_not_its_own_time(hosts, address, monkeypatch):
    host = hosts(address, learning={"max_messages": 2, "redo_days": 0}, model={"min_messages_per_class": 1})
    host.trainer.ledger.database.grace_seconds = 0
    host.move(BOB, SPAM, issue(1))
    host.learn(HAM, mail(0))
    host.learn(SPAM, *map(mail, range(1, 40)))
    host.move(ANN, HAM, issue(2))
    assert taste(host, issue(3), BOB) == SPAM
    for _ in range(5):
        set_clock(monkeypatch, (TASTE_DAYS / 5 + 1) * DAY)
        host.trainer.update_model()
    host.trainer.update_model()
    assert taste(host, issue(3), BOB) is None


def test_score_and_explain_take_a_recipient(site, capsys, tmp_path):
    site.learn(HAM, issue(1))
    site.move(BOB, SPAM, issue(2))
    (path := tmp_path / "issue.eml").write_bytes(issue(3))
    assert site.run(capsys, "score", "--json", path).json()["verdict"] == "ham"
    why = site.run(capsys, "explain", "--json", "--recipient", "Bob <Bob@Example.test>", path).json()
    assert (why["verdict"], sum(why["fields"].values())) == ("spam", pytest.approx(why["log_odds"]))
    assert why["fields"]["taste"] > 0
    assert "into Junk" in why["notes"][0]
    assert site.run(capsys, "score", "--json", "--recipient", BOB, path).json()["log_odds"] == why["log_odds"]
    assert "one address" in site.run(capsys, "score", "--recipient", f"{ANN},{BOB}", path).err


LINKS = st.lists(st.integers(1, 1023), max_size=3).map(tuple)
TRAITS = st.builds(Traits, st.integers(0, (1 << 20) - 1), LINKS, *[st.booleans()] * 4)


@settings(derandomize=True)
@given(st.builds(Taste, st.sampled_from(Label), TRAITS, st.integers(0, MAX_SCORE)))
def test_a_taste_fits_one_fact(one):
    assert 0 < one.pack() < 1 << 63
    assert Taste.unpack(one.pack()) == one
