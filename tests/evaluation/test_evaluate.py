import math
import os
import stat
from html.parser import HTMLParser

import pytest

from spamodds.cli import evaluate as evaluate_command
from spamodds.field import Field
from spamodds.mail.mime import parse
from spamodds.mail.text import body_text
from testkit.documents import attached
from testkit.sample import FOLDER as SAMPLE
from testkit.sample import HAM, SPAM
from testkit.tokens import multipart, part
from tests.sources.support import mail, write

MAIL = ["--ham", SAMPLE / "ham", "--spam", SAMPLE / "spam"]
HOSTILE = "</td><script>alert(1)</script><img/src=x/onerror=alert(1)>$\\frac$\x1b[2J{{7*7}}"


def scores_of(report):
    return {message["name"]: message["log_odds"] for message in report["messages"]}


def table(path, rows):
    return write(path, "".join(f"{label}\t{text}\n" for label, text in rows))


def test_the_ledger_is_the_default_and_nothing_changes(command, evaluate, tmp_path):
    command("learn", *MAIL)

    def files():
        return {path: path.read_bytes() for path in (tmp_path / "state").iterdir()}

    before = files()
    assert evaluate()["figures"] == evaluate(*MAIL)["figures"]
    assert files() == before


def test_without_a_ledger_it_says_so_and_creates_nothing(command, tmp_path):
    assert "the ledger is empty" in command("evaluate", status=os.EX_NOINPUT)
    assert not (tmp_path / "state").exists()


def test_scores_are_those_that_learning_the_same_mail_gives(command, evaluate, tmp_path):
    new = table(tmp_path / "new.tsv", [("spam", "claim your prize now"), ("ham", "see you at the meeting")])
    report = evaluate(*MAIL, "--test", new, "--list")
    command("learn", *MAIL)
    scores = {line.split("\t")[2]: float(line.split()[0]) for line in command("score", new).splitlines()}
    assert scores_of(report) == pytest.approx(scores, abs=0.01)


def test_a_pitch_in_an_attachment_counts_as_it_does_in_scoring(command, evaluate, tmp_path):
    good, pitch = (body_text(parse(raw)) for raw in (HAM[0], SPAM[0]))
    write(tmp_path / "new" / "spam", multipart(part(good), attached(pitch, "text/plain")))
    write(tmp_path / "new" / "ham", part(good))
    index = write(tmp_path / "new" / "index", "spam spam\nham ham\n")
    report = evaluate(*MAIL, "--test", index, "--list")
    command("learn", *MAIL)
    scores = sorted(float(line.split()[0]) for line in command("score", "--index", index).splitlines())
    assert scores[1] > 2.2
    assert sorted(scores_of(report).values()) == pytest.approx(scores, abs=0.01)


def test_the_latest_mail_is_tested_whatever_date_it_claims(evaluate, tmp_path):
    for label in ("ham", "spam"):
        for day in range(1, 9):
            dates = (
                f"Received: by mx; {day} Jan 2026 10:00:00 +0000\nDate: {9 - day} Jan 2026 10:00:00 +0000\n"
            )
            write(tmp_path / f"mail/{label}/{day * 5 % 9}-day{day}", mail(f"{label} {day}", headers=dates))
    assert [name[-4:] for name in scores_of(evaluate(tmp_path / "mail", "--list"))] == ["day7", "day8"] * 2


def test_a_random_split_depends_on_its_seed_alone(evaluate):
    def split(seed, sources):
        return scores_of(evaluate(*sources, "--split", "random", "--seed", seed, "--list"))

    assert split(1, MAIL) == split(1, MAIL[2:] + MAIL[:2])
    assert split(1, MAIL).keys() != split(2, MAIL).keys()


def test_folds_test_each_message_once(evaluate):
    report = evaluate(*MAIL, "--folds", 3, "--list")
    assert len(report["messages"]) == len(scores_of(report)) == 1.5 * sum(report["learned"].values())


@pytest.mark.parametrize("split", ["time", "random", "folds", "first", "replay"])
def test_no_split_tests_a_message_that_it_has_learned(evaluate, tmp_path, split):
    # Each text is one word of its own, so only a learned copy can move its score from the prior.
    rows = [(("ham", "spam")[number % 2], f"word{number}") for number in range(40)] * 3
    options = [table(tmp_path / "t.tsv", rows), "--split", split, "--list", "--prior", 0, "--part", "body"]
    options += ["--estimator", "presence", "--tokenizer", "whitespace"]
    report = evaluate(*options)
    assert (report["duplicates_left_out"], set(scores_of(report).values())) == (80, {0})
    assert any(scores_of(evaluate(*options, "--keep-duplicates")).values())


def test_given_test_mail_that_is_also_learned_is_left_out(evaluate, command, tmp_path):
    train = table(tmp_path / "train.tsv", [("ham", "one"), ("spam", "two")])
    test = table(tmp_path / "test.tsv", [("ham", "one"), ("spam", "three")])
    assert list(scores_of(evaluate("--train", train, "--test", test, "--list"))) == [f"{test}:2"]
    assert "no test mail" in command("evaluate", "--train", train, "--test", train, status=os.EX_DATAERR)


def test_an_empty_test_folder_is_not_blamed_on_duplicates(command, tmp_path):
    train = table(tmp_path / "train.tsv", [("ham", "one"), ("spam", "two")])
    (empty := tmp_path / "empty").mkdir()
    said = command("evaluate", "--train", train, "--test", empty, status=os.EX_DATAERR)
    assert "--test names no labelled mail" in said


def test_a_replay_scores_each_message_before_learning_it(evaluate, tmp_path):
    rows = [row for at in range(60) for row in (("ham", f"lunch today {at}"), ("spam", f"cheap pills {at}"))]
    path = table(tmp_path / "t.tsv", [*rows, ("spam", "brand new trick x"), ("spam", "brand new trick y")])
    scores = scores_of(evaluate(path, "--split", "replay", "--list"))
    assert scores[f"{path}:121"] + 1 < scores[f"{path}:122"]


def test_a_replay_interleaves_classes_that_come_one_after_the_other(evaluate, tmp_path):
    rows = [(label, f"{label} {at}") for label in ("ham", "spam") for at in range(20)]
    report = evaluate(table(tmp_path / "t.tsv", rows), "--split", "replay")
    assert report["tested"] == {"spam": 10, "ham": 10}


def test_a_wrong_label_tops_the_list_to_check(evaluate, tmp_path):
    rows = [row for at in range(40) for row in (("ham", f"lunch today {at}"), ("spam", f"cheap pills {at}"))]
    path = table(tmp_path / "t.tsv", [*rows, ("ham", "cheap pills now"), ("spam", "lunch today then")])
    report = evaluate(path, "--threshold", 0, "--test-size", 20)
    assert report["spammiest_ham"][0]["subject"] == "cheap pills now"
    assert report["hammiest_spam"][0]["subject"] == "lunch today then"
    assert list(report["figures"]["confusion"].values()) == [9, 1, 1, 9]
    assert (report["figures"]["precision"], report["figures"]["recall"]) == (0.9, 0.9)
    assert {word["word"] for word in report["spammiest_words"][:2]} == {"cheap", "pills"}


def test_it_says_plainly_when_there_is_too_little_ham(command):
    printed = command("evaluate", *MAIL, "--budget", "0.1%")
    assert "tag: too little ham to support a budget of 0.1%. That takes 2,995 tested ham" in printed
    assert "reject: too little ham to support a budget of 0.01%" in printed


@pytest.mark.parametrize("tokenizer", ["mail", "letters"])
@pytest.mark.parametrize(
    ("option", "text", "before", "after"),
    [
        (["--stem"], "wins", False, True),
        (["--stop-words"], "the", True, False),
        (["--min-count", "2"], "the", True, False),
        (["--features", "numbers"], "zz 7", False, True),
        (["--features", "phones"], "020 7946 0000", False, True),
        (["--features", "links"], "www.example.net", False, True),
        (["--features", "addresses"], "bob@example.net", False, True),
    ],
)
def test_each_improvement_changes_what_counts(evaluate, tmp_path, tokenizer, option, text, before, after):
    spam = "the winning http://a.test x@y.test 555-010-99999"
    arguments = ["--train", table(tmp_path / "train.tsv", [("ham", "lunch"), ("spam", spam)]), "--list"]
    arguments += ["--test", table(tmp_path / "test.tsv", [("spam", text)]), "--estimator", "presence"]
    arguments += ["--tokenizer", tokenizer, "--part", "body"]
    others = ",".join(str(field) for field in Field if field not in (Field.WORD, Field.STRUCTURE))
    arguments += ["--without", others] if tokenizer == "mail" else []
    for options, counts in (([], before), (option, after)):
        [score] = scores_of(evaluate(*arguments, *options)).values()
        assert score == pytest.approx(math.log(2) * counts) or (counts and score > math.log(2))


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--train x", os.EX_USAGE, "--train needs --test"),
        ("--split time --seed 1", os.EX_USAGE, "--seed needs"),
        ("--smoothing 2", os.EX_USAGE, "needs a textbook --estimator"),
        ("--budget 1", os.EX_USAGE, "such as 0.1%"),
        ("--prior nan", os.EX_USAGE, "not between"),
        ("--html /", os.EX_USAGE, "cannot write"),
        ("--test-size 5000", os.EX_DATAERR, "leaves none"),
        ("--split first --test-size 60%", os.EX_DATAERR, "no ham to learn from"),
    ],
)
def test_options_that_cannot_work_are_refused(command, options, status, words):
    assert words in command("evaluate", *MAIL, *options.split(), status=status)


def test_one_class_is_not_enough(command):
    assert "found 0 spam" in command("evaluate", *MAIL[:2], status=os.EX_DATAERR)


class Rendered(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_page_is_self_contained_and_text_from_mail_stays_text(command, tmp_path):
    for at in range(20):
        write(tmp_path / f"<b>/spam/<i>{at}.eml", mail(HOSTILE, f"{HOSTILE} pills {at}"))
        write(tmp_path / f"<b>/ham/{at}.eml", mail("lunch", f"<u>today 昼食 {at}"))
    path = tmp_path / "report.html"
    printed = command(
        "evaluate", tmp_path / "<b>", "--tokenizer", "whitespace", "--html", path, "--word", "<s>"
    )
    page = Rendered(path)
    assert not {tag for tag, _ in page.tags} & {"script", "b", "i", "u", "s", "a", "link", "svg"}
    images = {attributes["alt"]: attributes["src"] for tag, attributes in page.tags if tag == "img"}
    assert len(images) == 6
    assert all(source.startswith("data:image/") for source in images.values())
    assert HOSTILE.replace("\x1b", "\\x1b") in page.text
    assert "\x1b" not in printed + page.text
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_test_of_one_class_still_gives_a_page(command, tmp_path):
    test = table(tmp_path / "t.tsv", [("spam", "claim your prize")])
    command("evaluate", *MAIL, "--test", test, "--budget", "1%", "--html", tmp_path / "report.html")
    assert "nothing to draw" in Rendered(tmp_path / "report.html").text


def test_the_page_names_the_extra_that_it_needs(command, monkeypatch, tmp_path):
    monkeypatch.setattr(evaluate_command, "PLOT_EXTRA", ["not_installed"])
    assert "spamodds[plot]" in command("evaluate", *MAIL, "--html", tmp_path / "r", status=os.EX_UNAVAILABLE)
