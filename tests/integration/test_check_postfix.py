"""`check` says OK only if Postfix gives incoming mail to the milter."""

import re

import pytest

from spamodds.checks.postfix import check_postfix
from spamodds.checks.postfix_config import Postfix as Config
from testkit import smtp
from testkit.basics import CHECKOUT, wait_for
from testkit.host import mail_host
from testkit.postfix import MILTER_SOCKET, Postfix
from testkit.sample import HAM
from testkit.sites import behind_postfix

OURS = "unix:spamodds/milter.sock"
SMTP = "smtp inet n - y - - smtpd"
SUBMISSION = "submission inet n - y - - smtpd"
RETURN = "127.0.0.1:10025 inet n - y - - smtpd"
LISTED = f"smtpd_milters = {OURS}\n"
REJECTING = f"{{ {OURS}, default_action=reject }}"


@pytest.fixture(scope="module")
def check():
    with mail_host("postfix") as host:
        host.add_user("postfix")
        host.add_user("postdrop")
        host.write("/etc/postfix/dynamicmaps.cf", "")

        class InHost(Config):
            def ask(self, tool, *arguments):
                if tool == "postqueue":
                    # As in the console's service, where it is not setgid.
                    raise OSError("postqueue: fatal: Connect to the Postfix showq service: Permission denied")
                return host.run(tool, *arguments, check=tool != "postmap").stdout.decode().splitlines()

        def check(main, *master):
            host.write("/etc/postfix/main.cf", f"compatibility_level = 3.6\nmyhostname = mx.test\n{main}\n")
            host.write("/etc/postfix/master.cf", "\n".join(master or [SMTP]) + "\n")
            # Postfix's tools wait for a freshly changed file to settle.
            host.run("touch", "-d", "1 minute ago", "/etc/postfix/main.cf", "/etc/postfix/master.cf")
            config = InHost(None)
            config.queue = host.path(config.main["queue_directory"])
            return list(check_postfix(config, str(host.path(MILTER_SOCKET))))

        yield check


@pytest.mark.parametrize(
    "config",
    [
        [LISTED],
        [f"smtpd_milters = inet:localhost:8891, {{ {OURS}, connect_timeout=10s }}"],
        [LISTED, SMTP, f"{SUBMISSION} -o smtpd_milters=", f"{RETURN} -o receive_override_options=no_milters"],
        [LISTED, SMTP, "127.0.0.1:25 inet n - y - - smtpd -o smtpd_milters="],
        ["", "smtp inet n - y - 1 postscreen", f"smtpd pass - - y - - smtpd -o smtpd_milters={OURS}"],
        [LISTED + "smtpd_milter_maps = cidr:{ {127.0.0.0/8 DISABLE}, {10.0.0.0/8 DISABLE} }"],
        [f"smtpd_milter_maps = static:{OURS}"],
        [f"milter_default_action = reject\nsmtpd_milters = {{ {OURS}, default_action=tempfail }}"],
    ],
)
def test_a_postfix_that_filters_is_ok(check, config):
    assert [finding.level for finding in check(*config)] == ["OK"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ([LISTED + "smtpd_proxy_filter = 127.0.0.1:10024"], "smtpd_proxy_filter"),
        ([LISTED, f"{SMTP} -o smtpd_proxy_filter=127.0.0.1:10024", SUBMISSION], "smtpd_proxy_filter"),
        ([LISTED + "receive_override_options = no_address_mappings,no_milters"], "no_milters"),
        ([LISTED, f"{SMTP} -o receive_override_options=no_milters", RETURN], "no_milters"),
        ([LISTED + "smtpd_milter_maps = static:DISABLE"], "DISABLE"),
        ([LISTED + "inet_protocols = all\nsmtpd_milter_maps = cidr:{ {::/0 DISABLE} }"], "DISABLE"),
        ([LISTED + "smtpd_milter_maps = inline:{a=b}, static:inet:localhost:8891"], "smtpd_milter_maps"),
        (["", SMTP, f"{SUBMISSION} -o smtpd_milters={OURS}"], "is unset"),
        (["", RETURN, f"{SUBMISSION} -o smtpd_milters={OURS}"], "is unset"),
        ([LISTED, SMTP, "192.0.2.1:25 inet n - y - - smtpd -o smtpd_milters="], "192.0.2.1:25"),
        ([LISTED, SUBMISSION], "no SMTP service"),
        ([LISTED + "milter_macro_daemon_name = ORIGINATING"], "ORIGINATING"),
    ],
)
def test_a_postfix_that_bypasses_the_milter_is_critical(check, config, cause):
    [finding] = check(*config)
    assert (finding.level, cause in finding.text) == ("CRITICAL", True), finding


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ([f"smtpd_milters = inet:localhost:8891, {REJECTING}"], "permanently"),
        ([LISTED + "milter_default_action = reject"], "permanently"),
        ([f"smtpd_milters = {OURS} inet:localhost:8891 {OURS}"], "more than once"),
        ([LISTED, f"{SMTP} -o milter_default_action=reject"], "permanently"),
        ([LISTED, SMTP, f"{SUBMISSION} -o {{ smtpd_milters = {REJECTING} }}"], "permanently"),
        ([LISTED, f"{SMTP} -o smtpd_proxy_filter=127.0.0.1:10024", RETURN], "127.0.0.1:10025"),
    ],
)
def test_a_risky_postfix_is_a_warning(check, config, words):
    [finding] = [finding for finding in check(*config) if finding.level != "OK"]
    assert (finding.level, words in finding.text) == ("WARNING", True), finding


def test_a_fix_keeps_the_other_milters_and_names_the_file_that_counts(check):
    [finding] = check("smtpd_milters = inet:localhost:8891")
    assert f"postconf -e 'smtpd_milters = inet:localhost:8891 {OURS}'" in finding.fix
    [finding] = check(LISTED, f"{SMTP} -o smtpd_milters=inet:localhost:8891")
    assert f"give smtp the option `-o {{ smtpd_milters = inet:localhost:8891 {OURS} }}`" in finding.fix


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_the_manuals_command_keeps_the_other_milters(page):
    [command] = re.findall(
        r"^    (postconf -e .*smtpd_milters.*)", (CHECKOUT / page).read_text(), re.MULTILINE
    )
    with mail_host("postfix") as host:
        for others in ("", "$dkim, { inet:localhost:8893, default_action=accept }"):
            host.write("/etc/postfix/main.cf", f"myhostname = mx.test\ndkim = x\nsmtpd_milters = {others}\n")
            host.run("touch", "-d", "1 minute ago", "/etc/postfix/main.cf")
            host.run("sh", "-ec", command)
            written = host.path("/etc/postfix/main.cf").read_text()
            assert f"smtpd_milters = {f'{others} {OURS}'.strip()}\n" in written


def test_check_agrees_with_what_a_running_postfix_does():
    with mail_host("postfix") as host, smtp.next_hop() as hop:
        spamodds, _ = behind_postfix(host, {})
        services = {
            "plain": {"smtpd_milter_maps": "inline:{192.0.2.1=DISABLE}"},
            "proxy": {"smtpd_proxy_filter": f"127.0.0.1:{hop.port}"},
            "no_milters": {"receive_override_options": "no_milters"},
            "maps": {"smtpd_milter_maps": "static:DISABLE"},
        }
        postfix = Postfix(host, services=services, next_hop=hop)
        with spamodds.serving():
            for count, (name, port) in enumerate(postfix.ports.items(), 1):
                assert smtp.send(port, HAM[0], recipients=["user@relay.test"]).code == 250
                wait_for(lambda count=count: len(hop.mail()) == count, "the next hop", log=postfix.log)
                options = "".join(f" -o {key}={value}" for key, value in services[name].items())
                # Only `check` reads this entry, since Postfix is not reloaded.
                host.run("postconf", "-M", f"smtp/inet={SMTP}{options}")
                is_ok = "postfix: uses the milter" in spamodds.run("check", check=False)
                assert is_ok == (b"filter=spamodds" in hop.mail()[-1]) == (name == "plain"), name
