import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from spamodds.cli.main import COMMANDS, main
from testkit.basics import CHECKOUT
from testkit.host import mail_host

PROGRAM = Path(sys.executable).with_name("spamodds")
UNITS = "usr/local/lib/systemd/system"


def install(root):
    command = [CHECKOUT / "scripts/install", "--root", root, "--program", PROGRAM]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    if os.geteuid() != 0 or not shutil.which("systemd-analyze"):
        pytest.skip("installing needs root and systemd")
    root = tmp_path_factory.mktemp("root")
    (root / "etc").mkdir()
    (root / "etc/group").write_text("postfix:x:120:\n")
    return root, install(root)


def test_installing_makes_a_user_and_a_private_state_and_prints_the_postconf_lines(staged):
    root, said = staged
    (user,) = [line.split(":") for line in (root / "etc/passwd").read_text().splitlines()]
    state, settings = (root / "var/lib/spamodds").stat(), (root / "etc/spamodds/spamodds.yaml").stat()
    assert (user[0], state.st_uid, state.st_mode & 0o777) == ("spamodds", int(user[2]), 0o700)
    assert (settings.st_uid, settings.st_gid, settings.st_mode & 0o777) == (0, int(user[3]), 0o640)
    assert "postconf -e 'smtpd_milters = unix:spamodds/milter.sock'" in said
    assert "postconf -e 'milter_default_action = tempfail'" in said


def test_the_printed_postconf_line_keeps_the_other_milters(staged, tmp_path):
    root = shutil.copytree(staged[0], tmp_path / "root", symlinks=True)
    (root / "etc/postfix").mkdir()
    (root / "etc/postfix/main.cf").write_text("myhostname = mx.test\nsmtpd_milters = inet:localhost:8891\n")
    with mail_host("postfix") as host:
        said = host.run(CHECKOUT / "scripts/install", "--root", root, "--program", PROGRAM).stdout.decode()
    assert "postconf -e 'smtpd_milters = inet:localhost:8891, unix:spamodds/milter.sock'" in said


@pytest.mark.parametrize(("passed", "restarts"), [("2", 0), ("1", 1), ("", 1)])
def test_a_service_that_lacks_a_socket_restarts_the_sockets_once(tmp_path, passed, restarts):
    unit = (CHECKOUT / "systemd/spamodds.service").read_text().replace("\\\n", " ")
    script = re.search(r"^ExecStartPost=.*?'(.*)'$", unit, re.MULTILINE)[1].replace("$$", "$")
    systemctl = 'systemctl() { [ $1 = is-active ] && printf "active\\nactive\\n" || echo "$@"; }; '
    # The shell stands for the daemon, whose environment says how many sockets it was given.
    command = ["sh", "-c", "MAINPID=$$; " + systemctl + script.replace("/run/", f"{tmp_path}/")]
    environment = os.environ | {"LISTEN_FDS": passed}
    calls = [
        subprocess.run(command, env=environment, capture_output=True, text=True).stdout for _ in range(2)
    ]
    assert (
        "".join(calls).count("try-restart spamodds.socket spamodds-spamd.socket spamodds.service") == restarts
    )


def test_the_units_are_clean_and_confined(staged, tmp_path):
    root, _ = staged
    for unit in (root / UNITS).iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("/usr/local/bin/spamodds", str(PROGRAM)))
    units = [*tmp_path.iterdir()]
    (tmp_path / "spamodds-sweep.service.d").mkdir()
    shutil.copy(CHECKOUT / "systemd/sweep-doveadm.conf", tmp_path / "spamodds-sweep.service.d")
    environment = os.environ | {"MANPATH": str(root / "usr/local/share/man")}
    command = ["systemd-analyze", "verify", f"--man={bool(shutil.which('man'))}".lower(), *units]
    verified = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    command = [
        "systemd-analyze",
        "security",
        "--offline=true",
        "--threshold=20",
        tmp_path / "spamodds.service",
    ]
    assert subprocess.run(command, capture_output=True).returncode == 0


def test_the_nightly_sweep_is_installed_and_may_only_read(staged):
    units = staged[0] / UNITS
    assert "OnCalendar=" in (units / "spamodds-sweep.timer").read_text()
    lines = (units / "spamodds-sweep.service").read_text().splitlines()
    assert {"User=spamodds", "ProtectSystem=strict", "ProtectHome=read-only"} <= set(lines)
    assert {line.partition("=")[2] for line in lines if "Capabilit" in line} == {"CAP_DAC_READ_SEARCH"}
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=25"]
    assert subprocess.run([*command, units / "spamodds-sweep.service"], capture_output=True).returncode == 0


def test_an_upgrade_keeps_the_settings_and_sendmail_gets_its_own_socket(staged, tmp_path):
    root = shutil.copytree(staged[0], tmp_path / "root", symlinks=True)
    (root / "etc/spamodds/spamodds.yaml").write_text("thresholds: {tag: 3}")
    (root / "etc/group").write_text((root / "etc/group").read_text().replace("postfix", "smmsp"))
    assert "INPUT_MAIL_FILTER" in install(root)
    assert (root / "etc/spamodds/spamodds.yaml").read_text() == "thresholds: {tag: 3}"
    assert "/run/spamodds/milter.sock" in next(root.glob("etc/systemd/system/*.d/*")).read_text()


@pytest.mark.parametrize("purge", [False, True])
def test_uninstalling_leaves_the_settings_and_the_state_unless_it_purges(staged, tmp_path, purge):
    root = shutil.copytree(staged[0], tmp_path / "root", symlinks=True)
    (root / "var/lib/spamodds/learned").touch()
    command = [CHECKOUT / "scripts/uninstall", "--root", root, *["--purge"] * purge]
    assert "will defer mail" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    left = {path.name for path in root.rglob("*") if not path.is_dir() and path.parent != root / "etc"}
    assert left == (set() if purge else {"spamodds.yaml", "learned"})


def test_uninstalling_prints_the_commands_that_keep_the_other_milters(staged, tmp_path):
    root = shutil.copytree(staged[0], tmp_path / "root", symlinks=True)
    (root / "etc/postfix").mkdir()
    (root / "etc/postfix/main.cf").write_text(
        "myhostname = mx.test\n"
        "smtpd_milters = unix:a { unix:spamodds/milter.sock, default_action=tempfail }, unix:b\n"
        "non_smtpd_milters = unix:spamodds/milter.sock, unix:a\n"
    )
    (root / "etc/postfix/master.cf").write_text("587 inet n - y - - smtpd -o smtpd_milters=unix:spamodds/a\n")
    with mail_host("postfix") as host:
        said = host.run(CHECKOUT / "scripts/uninstall", "--root", root).stderr.decode()
    assert "DEFER ALL MAIL" in said
    assert re.findall("sudo postconf (.*)", said) == [
        "-e 'non_smtpd_milters=unix:a'",
        "-e 'smtpd_milters=unix:a, unix:b'",
        "-P '587/inet/smtpd_milters='",
    ]


@pytest.fixture
def show(capsys, tmp_path):
    def show(*what):
        (tmp_path / "broken.yaml").write_text("[")
        assert main(["--config", str(tmp_path / "broken.yaml"), "show", *what]) == 0
        return capsys.readouterr().out

    return show


def test_everything_that_show_lists_can_be_shown(show):
    names = show().split()
    assert {"config", "postfix/main.cf", "systemd/spamodds.service"} <= set(names)
    assert all(show(name) for name in names)
    assert show("spamodds.service") == (CHECKOUT / "systemd/spamodds.service").read_text()
    assert "==> systemd/spamodds.socket <==" in show("units")


def test_show_prints_nothing_but_its_own_files(capsys, tmp_path):
    assert main(["--state", str(tmp_path), "show", "../__init__.py"]) == os.EX_USAGE
    assert capsys.readouterr().out == ""


def test_the_man_page_has_every_command(show):
    page = show("man")
    assert [command for command in COMMANDS if f"spamodds {command}" not in page] == []


@pytest.mark.parametrize(
    ("words", "offered"), [("spamodds ser", "serve"), ("spamodds serve --soc", "--socket")]
)
def test_bash_completes_commands_and_options(show, words, offered):
    typed = f"COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}"
    script = f"{show('bash')}\n{typed}; _shtab_spamodds; echo $COMPREPLY"
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout.split() == [offered]


def test_the_program_the_package_and_the_changelog_have_one_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    name, version = capsys.readouterr().out.split()
    assert (CHECKOUT / "debian/changelog").read_text().startswith(f"{name} ({version}) ")
    assert re.search(r"^## (.*)", (CHECKOUT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == version


def test_the_readme_gives_the_licence_of_every_dependency():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = [
        line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines
    ]
    names = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"] + extras}
    table = (CHECKOUT / "README.md").read_text().partition("## The dependencies' licences")[2]
    assert names - set(re.findall(r"[\w-]+", table.lower())) == set()
