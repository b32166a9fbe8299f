"""Learn some mail, start the milter behind a small SMTP server, and send it three messages it has not seen.

Everything stays on loopback and in a temporary folder, which is removed at the end.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import re
import secrets
import signal
import smtplib
import subprocess
import sys
import tempfile
import threading
import time
import webbrowser
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from spamodds import sources
from spamodds.filter.scorer import Scorer
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.mail import mime
from spamodds.printable import printable
from spamodds.settings.load import load_settings
from spamodds.settings.schema import Settings
from spamodds.settings.scoring import ModelSettings
from testkit.front import Front, smtp_front

SAMPLE = Path(__file__).resolve().parent.parent / "sample"
USER, STRICT_USER = "user@example.test", "strict@example.test"
CAREFUL_USER, SENDER = "careful@example.test", "sender@example.org"
REJECT_FROM = 4.6
LAST_FEW = 50
SETTINGS = f"""\
# Mail is only tagged, unless you ask for more. {REJECT_FROM} is odds of 100 to 1.
overrides:
  {STRICT_USER}: {{reject: {REJECT_FROM}}}
  {CAREFUL_USER}: {{quarantine: 2.2}}
"""


class Demo:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = folder / "spamodds.yaml"
        self.config.write_text(SETTINGS)
        self.options = ["--config", str(self.config), "--state", str(folder / "state")]
        self._program = [sys.executable, "-m", "spamodds", *self.options]

    def run(self, *arguments: str | Path, message: bytes = b"") -> str:
        done = subprocess.run([*self._program, *arguments], input=message, stdout=subprocess.PIPE)
        return done.stdout.decode(errors="replace")

    def learn(self, label: str, source: Path, share: int = 10) -> list[bytes]:
        """Learn all but one in `share` of the last few messages, and return those."""
        found = (entry.content for entry in sources.read(str(source)) if isinstance(entry, sources.Item))
        readable = deque((content for content in found if isinstance(content, bytes)), LAST_FEW)
        if len(readable) < 4:
            sys.exit(f"The demo needs at least 4 messages of {label}, and finds {len(readable)} in {source}.")
        held_back = list(readable)[-max(2, len(readable) // share) :]
        print(f"Learning the {label} in {source}, and forgetting the last {len(held_back)} to test with")
        print(indented(self.run("learn", f"--{label}", source).partition("\n")[0]))
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            for number, message in enumerate(held_back):
                Path(folder, f"{number}.eml").write_bytes(message)
            self.run("forget", folder)
        return held_back

    def allow_small_model(self) -> None:
        status = json.loads(self.run("status", "--json"))
        if min(status["ham"], status["spam"]) < (usual := ModelSettings().min_messages_per_class):
            print(
                f"A real server gives no verdict until it has {usual} of each. The demo goes on with fewer."
            )
            self.add_settings("model: {min_messages_per_class: 1}\n")

    def add_settings(self, text: str) -> None:
        self.config.write_text(self.config.read_text() + text)

    def settings(self) -> Settings:
        return load_settings(self.config, self.folder / "state")

    def by_score(self, messages: list[bytes]) -> list[bytes]:
        scorer = Scorer(self.settings())
        return sorted(messages, key=lambda message: scorer.score(mime.parse(message)).log_odds)

    @contextlib.contextmanager
    def serving(self, port: int) -> Iterator[Front]:
        socket = self.folder / "milter.sock"
        with (
            self.running("log", "serve", "--socket", f"unix:{socket}"),
            smtp_front(str(socket), self.folder / "Maildir", port) as front,
        ):
            yield front

    @contextlib.contextmanager
    def running(self, log_name: str, *arguments: str) -> Iterator[str]:
        """Start a server, and give its log once it is ready."""
        log = self.folder / log_name
        with log.open("wb") as output:
            server = subprocess.Popen([*self._program, *arguments], stderr=output)
        try:
            while "ready: " not in log.read_text():
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.05)
            yield log.read_text()
        finally:
            server.terminate()
            server.wait()


def indented(text: str) -> str:
    return "\n".join(f"    {printable(line)}" for line in text.splitlines())


def submit(front: Front, message: bytes, sender: str, recipient: str) -> tuple[int, bytes]:
    if prefix := mime.FILE_PREFIX.match(message):
        message = message[prefix.end() :]
    with smtplib.SMTP("127.0.0.1", front.port, local_hostname="client.example.org") as session:
        session.ehlo()
        session.mail(sender)
        session.rcpt(recipient)
        return session.data(re.sub(rb"\r?\n", b"\r\n", message))


def show(front: Front, what: str, message: bytes, recipient: str) -> None:
    """Send a message over SMTP, and print what became of it."""
    inbox = front.maildir / "new"
    before = set(inbox.iterdir())
    lines = [f"Subject: {printable(mime.parse(message).header('subject'))}"]
    code, text = submit(front, message, SENDER, recipient)
    lines.append(f"{code} {text.decode()}")
    for delivered in set(inbox.iterdir()) - before:
        head = delivered.read_text(errors="replace").partition("\n\n")[0]
        lines += re.findall(r"^X-Spam-.*", head, re.MULTILINE)
    fate = "TAGGED" if "X-Spam-Flag: YES" in lines else {2: "ACCEPTED", 5: "REJECTED"}.get(code // 100)
    print(f"\n{fate or 'DEFERRED'}: {what} to {recipient}")
    print(indented("\n".join(lines)))


def keep(demo: Demo, front: Front) -> None:
    spamodds = " ".join([str(Path(sys.executable).with_name("spamodds")), *demo.options])
    print(f"""
Listening for SMTP on 127.0.0.1:{front.port}. Press Ctrl-C to stop.
    Mail is delivered to {front.maildir}/new
    The milter logs to {demo.folder}/log
    To try the other commands: {spamodds} status""")
    signal.pause()


def show_console(demo: Demo, front: Front, ham: list[bytes], spam: list[bytes]) -> None:
    """Fill the console by filtering the mail that was held back, and keep it open."""
    # Only the console reads this, to release mail.
    demo.add_settings(f"kept: {{smtp_port: {front.port}}}\n")
    mixed = random.Random(0).sample(ham + spam, len(ham + spam))
    for message, recipient in zip(mixed, itertools.cycle([USER, STRICT_USER, CAREFUL_USER])):
        submit(front, message, SENDER, recipient)
    with Trainer(demo.settings()) as trainer:
        # A right report, and one for the review to doubt.
        for message in (spam[0], ham[0]):
            trainer.report(message, Label.SPAM, USER)
    password = secrets.token_hex(8)
    demo.run("web", "--set-password", message=password.encode())
    with demo.running("console.log", "web", "--listen", "127.0.0.1:0") as log:
        address = re.findall(r"http://\S+", log)[0]
        print(f"\nThe filter has seen {len(mixed)} more messages, and a user has reported two.")
        print(f"\nThe console is at {address}\nIts password is   {password}")
        # Without a desktop, this would start a text browser over the password.
        if sys.stdout.isatty() and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        keep(demo, front)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument(
        "--ham", type=Path, metavar="PATH", help="your own good mail: a folder, Maildir or mbox"
    )
    parser.add_argument("--spam", type=Path, metavar="PATH", help="your own spam")
    parser.add_argument("--keep", action="store_true", help="keep listening afterwards")
    parser.add_argument("--web", action="store_true", help="send more mail, and open the web console on it")
    parser.add_argument("--port", type=int, default=0, help="the SMTP port (default: any free one)")
    arguments = parser.parse_args()
    if bool(arguments.ham) != bool(arguments.spam):
        parser.error("give both --ham and --spam, or neither")
    for path in (arguments.ham, arguments.spam):
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    if not 0 <= arguments.port <= 65535:
        parser.error("--port must be from 1 to 65535")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="spamodds-demo-") as folder:
        demo = Demo(Path(folder))
        share = 3 if arguments.web else 10
        ham = demo.learn("ham", arguments.ham or SAMPLE / "ham", share)
        spam = demo.learn("spam", arguments.spam or SAMPLE / "spam", share)
        if arguments.web:
            demo.add_settings("decisions: {subjects: true}\n")
        demo.allow_small_model()
        *_, clear_spam, clearest_spam = demo.by_score(spam)
        with demo.serving(arguments.port) as front:
            print(f"\nThe milter is up. It tags spam, and refuses it for {STRICT_USER} from {REJECT_FROM}.")
            show(front, "ham", ham[-1], USER)
            show(front, "spam", clear_spam, USER)
            show(front, "spam", clearest_spam, STRICT_USER)
            if arguments.web:
                show_console(demo, front, ham, spam)
            elif arguments.keep:
                keep(demo, front)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        pass
    except OSError as error:
        sys.exit(f"scripts/demo: {error}")
