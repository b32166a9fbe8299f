"""A server with Maildirs, and the command that sweeps them."""

import json
import os

from testkit.sample import HAM, SPAM
from tests.sources.support import Account, deliver, mail

ANN, BOB = "ann@example.org", "bob@example.org"


def stamped(message, verdict, rest="rule=threshold"):
    return (
        f"X-Spam-Status: {verdict}, score=1.0 required=2.2 {rest} filter=spamodds hops=9\n".encode() + message
    )


def retitled(message, subject):
    return b"Subject: %b\n" % subject.encode() + message.replace(b"\nSubject: ", b"\nComments: ", 1)


def snapshot(root):
    """Every name, content and time. Taking it leaves the times of access alone."""
    found = {}
    for place, _, names in os.walk(root):
        found[place] = os.stat(place).st_mtime_ns  # noqa: PTH116
        for path in (f"{place}/{name}" for name in names):
            status = os.lstat(path)
            with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOATIME), "rb") as file:
                found[path] = (file.read(), status.st_mode, status.st_ctime_ns, status.st_atime_ns)
    return found


class Server(Account):
    def __init__(self, folder, capsys):
        super().__init__(folder, capsys)
        self.root = folder / "vmail"
        self.configure()

    def configure(self, least=1, **sweep):
        settings = {"model": {"min_messages_per_class": least}, "sweep": sweep}
        (self.folder / "yaml").write_text(json.dumps(settings))

    def run(self, *arguments, status=0):
        return super().run("--config", self.folder / "yaml", *arguments, status=status)

    def sweep(self, *options, status=0):
        return json.loads(self.run("sweep", self.root, "--json", *options, status=status).out)

    def maildir(self, user):
        name, _, domain = user.partition("@")
        return self.root / domain / name / "Maildir"

    def put(self, user, message, folder="", flags="RS", **when):
        """Answered mail is learned whatever the model thinks of it."""
        (self.maildir(user) / "cur").mkdir(parents=True, exist_ok=True)
        content = mail(message) if isinstance(message, str) else message
        return deliver(self.maildir(user) / (folder and f".{folder}"), content, flags, **when)

    def fill(self, user=ANN, count=60):
        """Enough sorted mail to train on."""
        for ham, spam in zip(HAM[:count], SPAM[:count], strict=True):
            self.put(user, ham, flags="S")
            self.put(user, spam, "Junk", "")
