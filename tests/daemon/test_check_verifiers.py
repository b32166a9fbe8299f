"""`check` finds OpenDKIM and OpenDMARC, and says what keeps their results from counting."""

import shutil

import pytest

from spamodds.checks.sendmail import sendmail_milter_chain
from spamodds.checks.verifiers import MilterChain, check_verifiers
from spamodds.settings.document import read_settings
from testkit.verifiers import RECIPE, smtpd_milters

BOTH = smtpd_milters().split(", ")[:2]
TRUSTING = b"tokens: {trusted_authserv_ids: [MX.test]}"
ALLOWING = b"policy: {allow: [from: partner.example]}"


@pytest.fixture
def check(tmp_path):
    shutil.copytree(RECIPE, tmp_path, dirs_exist_ok=True)

    def check(settings, before=BOTH, after=(), opendkim=None):
        if opendkim is not None:
            (tmp_path / "opendkim.conf").write_text(opendkim)
        found = check_verifiers(MilterChain(before, [*after], "mx.test"), read_settings(settings), tmp_path)
        return [f"{each.level} {each.text}; {each.fix}" for each in found]

    return check


def test_the_recipe_is_in_order(check):
    assert check(TRUSTING) == ["OK verified by OpenDKIM and OpenDMARC; "]


def test_a_site_without_verifiers_hears_of_them_only_if_its_settings_need_them(check):
    others = ["inet:localhost:11332"]
    assert check(b"", others) == check(TRUSTING[:-1] + b", mta_removes_forged_results: true}", others) == []
    for settings in (TRUSTING, ALLOWING):
        [finding] = check(settings, others)
        assert finding.startswith("WARNING")


@pytest.mark.parametrize(("settings", "level"), [(b"", "OK"), (ALLOWING, "WARNING")])
def test_the_setting_is_printed_with_each_verifiers_name(check, settings, level):
    options = "Socket inet:12301@localhost\r\nAUTHSERVID dkim.test # ours\n"
    options += "AuthservIDWithJobID Yes\nAlwaysAddARHeader 1"
    [finding] = check(settings, ["inet:127.0.0.1:12301", BOTH[1]], opendkim=options)
    assert finding.startswith(level)
    assert read_settings(finding.split("`")[1].encode()).tokens.trusted_authserv_ids == (
        "dkim.test",
        "mx.test",
    )


def test_missing_options_and_a_wrong_order_are_named(check):
    late, options = check(TRUSTING, [], ["inet:localhost:8891"], "Mode s\n#AuthservIDWithJobID yes\n")
    assert late.startswith("WARNING OpenDKIM runs after spamodds")
    assert "`AuthservIDWithJobID true` and `AlwaysAddARHeader true` and `Mode sv`" in options


def test_a_verifier_whose_settings_are_elsewhere_is_no_alarm(check, tmp_path):
    (tmp_path / "opendkim.conf").unlink()
    [finding] = check(TRUSTING)
    assert finding.startswith("OK the options of OpenDKIM are not checked")


def test_sendmails_milters_are_read_in_their_order(tmp_path):
    (tmp_path / "sendmail.cf").write_text(
        "Djmx.test\nO InputMailFilters=a, ours, b\nXours, S=unix:/run/m.sock, F=T\n"
        "Xb, S=inet:8893@localhost\nXa, S=local:/run/opendkim/opendkim.sock, F=T\nXc, S=inet:1@localhost\n"
    )
    chain = sendmail_milter_chain(tmp_path / "sendmail.cf", "/run/m.sock")
    assert chain[:3] == (["local:/run/opendkim/opendkim.sock"], ["inet:8893@localhost"], "mx.test")
