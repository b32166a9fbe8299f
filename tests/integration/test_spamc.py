"""The stock spamc against the spamd socket."""

import contextlib
import re
import signal

import pytest

from testkit.basics import free_port, open_folder, wait_for
from testkit.sample import GTUBE, HAM, SPAM, numbered, spam_headers
from testkit.spamc import spamc
from testkit.spamodds import Spamodds

FORGED = b"X-Spam-Flag: forged\nx-spam-status : No,\n\tforged\nX-Spamodds-Shadow: forged\n"


@pytest.fixture(scope="module")
def trained():
    with open_folder() as folder:
        settings = {
            "spamd": {"socket": f"unix:{folder}/spamd.sock"},
            "overrides": {"lenient@example.test": {"tag": 1000}, "strict@example.test": {"reject": 2.2}},
        }
        with Spamodds(folder, settings).learn_sample().serving() as spamodds:
            yield spamodds


@pytest.fixture
def ask(trained):
    return lambda *options, message=b"": spamc(trained.folder / "spamd.sock", *options, message=message)


@pytest.fixture
def untrained():
    """Starts an untrained daemon with these settings, and returns it and its spamd address."""
    with open_folder() as folder, contextlib.ExitStack() as stack:

        def start(settings=None, port=None, **spamd):
            spamd["socket"] = f"inet:{port}@127.0.0.1" if port else f"unix:{folder}/spamd.sock"
            daemon = stack.enter_context(Spamodds(folder, {"spamd": spamd, **(settings or {})}).serving())
            return daemon, port or folder / "spamd.sock"

        yield start


def test_ping_is_answered(ask):
    assert ask("-K").returncode == 0


@pytest.mark.parametrize(("message", "status"), [(HAM[1], 0), (SPAM[1], 1)], ids=["ham", "spam"])
def test_check_gives_the_score_of_the_command_line(trained, ask, message, status):
    done = ask("-c", message=message)
    score, threshold = map(float, done.stdout.split(b"/"))
    assert (done.returncode, threshold) == (status, 2.2)
    assert score == pytest.approx(float(trained.run("score", "-", input=message).split()[0]), abs=0.06)


def test_symbols_name_the_action_and_the_rule(ask):
    assert ask("-y", message=SPAM[1]).stdout == b"SPAMODDS_TAG,SPAMODDS_THRESHOLD"
    assert ask("-y", message=GTUBE).stdout == b"SPAMODDS_TAG,SPAMODDS_GTUBE"


def test_a_report_has_a_reference_that_can_be_explained(trained, ask):
    text = ask("-R", message=HAM[1]).stdout.decode()
    assert "X-Spam-Status: No," in text
    assert "accept" in trained.run("explain", "--queue-id", re.search(r"Reference: (\w+)", text)[1])


def test_report_ifspam_is_silent_for_ham(ask):
    assert ask("-r", message=HAM[1]).stdout == b""
    assert b"X-Spam-Status: Yes," in ask("-r", message=SPAM[1]).stdout


@pytest.mark.parametrize("options", [[], ["--headers"]], ids=["PROCESS", "HEADERS"])
@pytest.mark.parametrize("end", [b"\n", b"\r\n"], ids=["LF", "CRLF"])
def test_rewriting_swaps_forged_headers_for_ours_and_changes_nothing_else(ask, options, end):
    separator = b"From sender@example.org Sat Jan  2 10:00:00 2027" + end
    original = (SPAM[1] + b"X-Spam-Flag: in the body\n").replace(b"\n", end)
    output = ask(*options, message=separator + FORGED.replace(b"\n", end) + original).stdout
    assert output.startswith(separator)
    assert output.endswith(original)
    added = output[len(separator) : -len(original)].split(end)
    assert [line.partition(b":")[0].removeprefix(b"X-Spam-") for line in added] == [
        *(b"Flag", b"Score", b"Level", b"Status", b"")
    ]
    assert b"forged" not in output


def test_a_large_message_comes_back_whole(ask):
    message = SPAM[0] + b"a line of filler that says nothing at all\n" * 200_000
    output = ask("-s", "20000000", message=message).stdout
    assert output.endswith(message)
    assert "X-Spam-Score" in dict(spam_headers(output))


def test_a_user_that_is_an_address_gets_its_own_thresholds(ask):
    assert ask("-c", "-u", "lenient@example.test", message=SPAM[1]).returncode == 0
    assert b"X-Spam-Action: reject" in ask("-R", "-u", "Strict@Example.Test", message=SPAM[1]).stdout


@pytest.mark.parametrize("option", ["-c", "-y", "-R", "-r"])
def test_no_reply_holds_a_word_of_the_mail(ask, option):
    words = rb"suspended|verify|customer|secure-login|unusual"
    assert re.search(words, SPAM[1])
    reply = ask(option, message=SPAM[1]).stdout
    assert reply
    assert not re.search(words, reply.lower())


def test_tell_learns_once_relabels_and_forgets(untrained):
    daemon, address = untrained()

    def tell(label):
        done = spamc(address, "-L", label, "-u", "reader@example.test", message=SPAM[1])
        assert done.returncode == 0, done.stderr
        return b"successfully" in done.stdout

    def learned(spam, ham):
        return wait_for(lambda: ((now := daemon.status())["spam"], now["ham"]) == (spam, ham), "the model")

    assert [tell("spam"), tell("spam")] == [True, False]
    learned(spam=1, ham=0)
    assert "reader@example.test" in daemon.run("history")
    assert tell("ham")
    learned(spam=0, ham=1)
    assert [tell("forget"), tell("forget")] == [True, False]
    learned(spam=0, ham=0)


def test_an_answered_tell_survives_a_kill(untrained):
    daemon, address = untrained()
    assert spamc(address, "-L", "spam", message=SPAM[1]).returncode == 0
    daemon.stop(signal.SIGKILL)
    assert daemon.had_learned(SPAM[1], "spam")


def test_gtube_is_never_learned(ask):
    assert ask("-L", "spam", message=GTUBE).returncode != 0


@pytest.mark.parametrize(
    ("tcp", "spamd", "allowed"),
    [
        (True, {}, False),
        (False, {"mode": "0666"}, False),
        (False, {"tell": "never"}, False),
        (True, {"tell": "anyone"}, True),
        (True, {"tell_networks": ["127.0.0.0/24"]}, True),
        (True, {"tell_networks": ["127.0.0.2", "::1"]}, False),
        (True, {"tell_networks": ["127.0.0.1"], "tell": "never"}, False),
    ],
    ids=str,
)
def test_by_default_only_a_guarded_socket_teaches(untrained, tcp, spamd, allowed):
    daemon, address = untrained(port=free_port() if tcp else None, **spamd)
    assert (spamc(address, "-L", "spam", message=SPAM[1]).returncode == 0) == allowed
    assert daemon.had_learned(SPAM[1], "spam") == allowed
    assert spamc(address, "-c", message=GTUBE).returncode == 1


def test_each_reporter_has_a_daily_limit(untrained):
    daemon, address = untrained({"learning": {"max_reports_per_day": 2}})
    users = ["busy", "busy", "busy", "other"]
    done = [
        spamc(address, "-L", "ham", "-u", user, message=numbered(HAM[1], n)) for n, user in enumerate(users)
    ]
    assert [each.returncode == 0 for each in done] == [True, True, False, True]
    assert "max_reports_per_day" in daemon.log()


def test_an_untrained_filter_says_so_and_flags_nothing(untrained):
    _, address = untrained({"thresholds": {"tag": 0}})
    assert spamc(address, "-c", message=SPAM[1]).stdout == b"-0.1/0.0\n"
    [(_, status)] = spam_headers(spamc(address, message=FORGED + SPAM[1]).stdout)
    assert status.startswith("Untrained")


def test_shadow_mode_flags_nothing_and_keeps_the_old_filter_s_headers(untrained):
    _, address = untrained({"policy": {"shadow": True}})
    done = spamc(address, "-E", message=b"X-Spam-Flag: NO\nX-Spamodds-Shadow: forged\n" + GTUBE)
    [old, (name, value)] = spam_headers(done.stdout)
    assert (done.returncode, old, name) == (0, ("X-Spam-Flag", "NO"), "X-Spamodds-Shadow")
    assert value.startswith("Yes")


def test_an_error_in_scoring_passes_the_message_or_if_so_configured_fails(untrained):
    daemon, address = untrained()
    daemon.restart_broken()
    [(_, status)] = spam_headers(spamc(address, message=FORGED + SPAM[1]).stdout)
    assert status.startswith("Error")
    daemon.configure(daemon.settings | {"policy": {"on_error": "tempfail"}})
    daemon.restart_broken()
    assert spamc(address, message=SPAM[1]).returncode != 0
