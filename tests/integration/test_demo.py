"""The demo, without the set-up that scripts/demo runs first."""

import re
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

from testkit.basics import CHECKOUT, wait_for
from testkit.console import SignedIn
from testkit.sample import HAM, SPAM
from testkit.smtp import send

DEMO = [sys.executable, "-m", "scripts.demo"]


def test_the_demo_accepts_tags_and_rejects_and_keeps_listening_if_asked():
    with subprocess.Popen([*DEMO, "--keep"], cwd=CHECKOUT, stdout=subprocess.PIPE, text=True) as demo:
        try:
            output = ""
            while "other commands" not in output:
                line = demo.stdout.readline()
                assert line, output
                output += line
            assert re.findall(r"^([A-Z]+): ", output, re.MULTILINE) == ["ACCEPTED", "TAGGED", "REJECTED"]
            assert send(int(re.search(r"127\.0\.0\.1:(\d+)", output)[1]), HAM[1]).code == 250
            inbox = Path(re.search(r"delivered to (\S+)", output)[1])
            assert len(list(inbox.iterdir())) == 3
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert not inbox.parents[1].exists()


def test_the_demo_learns_small_folders_of_one_s_own(tmp_path):
    for label, messages in (("ham", HAM), ("spam", SPAM)):
        (tmp_path / label).mkdir()
        for number, message in enumerate(messages[:20]):
            (tmp_path / label / f"{number}.eml").write_bytes(message)
    command = [*DEMO, "--ham", tmp_path / "ham", "--spam", tmp_path / "spam"]
    output = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=True).stdout
    assert "goes on with fewer" in output
    assert len(re.findall(r"^(ACCEPTED|TAGGED|REJECTED): ", output, re.MULTILINE)) == 3
    assert "Untrained" not in output


def test_the_demo_names_a_folder_without_mail(tmp_path):
    done = subprocess.run([*DEMO, "--ham", tmp_path, "--spam", tmp_path], cwd=CHECKOUT, capture_output=True)
    assert done.returncode == 1
    assert b"needs at least 4 messages of ham" in done.stderr


def test_the_demo_opens_a_filled_console_whose_releases_arrive():
    with subprocess.Popen([*DEMO, "--web"], cwd=CHECKOUT, stdout=subprocess.PIPE, text=True) as demo:
        try:
            output = "".join(takewhile(lambda line: "Listening" not in line, demo.stdout))
            console = SignedIn(*re.search(r"console is at (\S+)\nIts password is +(\S+)", output).groups())
            wait_for(lambda: console.open("search?wait=1").count("/decisions/") == 35, "all decisions")
            offer = re.search(r'href="/kept/(\w+)"', console.open("kept?wait=1"))[1]
            assert "Released to" in console.open(f"review/{offer}", release="")
        finally:
            demo.terminate()
    assert demo.returncode == 0
