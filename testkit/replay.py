"""Send a public corpus through a private Postfix."""

import re
import socket
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from testkit.basics import connect
from testkit.corpus import read_index
from testkit.sites import postfix_site
from testkit.spamodds import Spamodds

SPLIT = "splits/spamassassin"
REJECT_FROM = 4.6
CONNECTIONS = 8


def data_of(message: bytes) -> bytes:
    lines = re.sub(rb"\r*\n", b"\r\n", message.rstrip(b"\r\n") + b"\n")
    return re.sub(rb"(?m)^\.", b"..", lines) + b".\r\n"


def submit(port: int, data: bytes, recipient: bytes = b"user@discard.test") -> tuple[int, float]:
    """The last reply's code and the seconds to it, on a new connection. Leaner than smtplib."""
    start = time.perf_counter()
    with connect(port, timeout=120) as link, link.makefile("rb") as replies:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies.readline()
        link.sendall(b"EHLO client.example.org\r\n")
        while replies.readline()[3:4] == b"-":
            pass
        link.sendall(b"MAIL FROM:<sender@example.org>\r\nRCPT TO:<%b>\r\nDATA\r\n" % recipient)
        *_, reply = (replies.readline() for _ in range(3))
        if reply.startswith(b"354"):
            link.sendall(data)
            reply = replies.readline()
        seconds = time.perf_counter() - start
        link.sendall(b"QUIT\r\n")
        replies.readline()
    return int(reply[:3]), seconds


def learn_split(corpora: Path, spamodds: Spamodds) -> None:
    spamodds.run("learn", "--index", corpora / SPLIT / "train")


def refusals(corpora: Path) -> Counter[tuple[str, int]]:
    """How many test messages of each label got each SMTP reply code."""
    test = read_index(corpora / SPLIT / "test")
    with (
        postfix_site({"thresholds": {"reject": REJECT_FROM}}, train=partial(learn_split, corpora)) as site,
        ThreadPoolExecutor(CONNECTIONS) as pool,
    ):
        codes = pool.map(lambda row: submit(site.mta.port, data_of(row[1].read_bytes()))[0], test)
        return Counter(zip((label for label, _ in test), codes, strict=True))
