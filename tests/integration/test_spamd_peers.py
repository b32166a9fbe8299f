"""Clients of the spamd socket that stall, vanish or send nonsense."""

import contextlib
import json
import signal
import time
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testkit.basics import connect, open_folder, wait_for
from testkit.sample import GTUBE, SPAM
from testkit.spamc import exchange, read_reply, report, request
from testkit.spamodds import Spamodds

BOUNDS = {"max_message_megabytes": 1, "idle_seconds": 1, "request_seconds": 2, "max_connections": 3}
OK = b"SPAMD/1.1 0 EX_OK\r\nSpam: "
PACKED = zlib.compress(GTUBE)
REFUSED = {
    "another protocol": (b"GET / HTTP/1.1\r\n\r\n", 76, "first line"),
    "an unknown verb": (request("DESTROY", b""), 76, "no verb DESTROY"),
    "an endless line": (b"A" * 100_000, 76, "over 8192 bytes"),
    "endless headers": (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 10_000, 76, "over 8192 bytes"),
    "no blank line": (b"CHECK SPAMC/1.5\r\nUser: a\r\n", 76, "ended in its headers"),
    "a negative length": (b"CHECK SPAMC/1.5\r\nContent-length: -5\r\n\r\n", 76, "must be a number"),
    "a declared giant": (
        b"CHECK SPAMC/1.5\r\nContent-length: 9999999999\r\n\r\n",
        65,
        "max_message_megabytes",
    ),
    "an undeclared giant": (b"CHECK SPAMC/1.5\r\n\r\n" + b"a" * 2_000_000, 65, "max_message_megabytes"),
    "a giant once inflated": (
        request("CHECK", zlib.compress(bytes(50_000_000)), Compress="zlib"),
        65,
        "megabytes",
    ),
    "damaged compression": (request("CHECK", b"not zlib", Compress="zlib"), 65, "damaged"),
    "compression cut short": (request("CHECK", PACKED[:-9], Compress="zlib"), 65, "cut short"),
    "unknown compression": (request("CHECK", PACKED, Compress="lzma"), 76, "zlib"),
    "a report cut short": (report(SPAM[1], "spam")[:-1], 76, "shorter than"),
    "a report of no length": (
        b"TELL SPAMC/1.5\r\nSet: local\r\nMessage-class: ham\r\n\r\nA: b",
        76,
        "length",
    ),
    "a report of nothing": (report(b"\r\n", "spam"), 65, "empty"),
    "a report of no class": (report(SPAM[1], "maybe"), 76, "spam or ham"),
    "a report both ways": (request("TELL", SPAM[1], Set="local", Remove="local"), 76, "either"),
}


@contextlib.contextmanager
def serving(**bounds):
    with open_folder() as folder:
        settings = {"spamd": {"socket": f"unix:{folder}/spamd.sock", **bounds}}
        with Spamodds(folder, settings).serving() as spamodds:
            yield spamodds, folder / "spamd.sock"


@pytest.fixture(scope="module")
def server():
    with serving(**BOUNDS) as (spamodds, address):
        yield spamodds, address
        assert "is replaced" not in spamodds.log()


@pytest.fixture(scope="module")
def address(server):
    return server[1]


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_request_is_refused_in_one_line_with_its_reason(address, case):
    data, code, reason = REFUSED[case]
    [line] = exchange(address, data).decode().splitlines()
    assert line.startswith(f"SPAMD/1.1 {code} ")
    assert reason in line


@pytest.mark.parametrize(
    "data",
    [
        b"CHECK SPAMC/1.2\r\n\r\n" + GTUBE,
        b"CHECK SPAMC/1.5\ncontent-LENGTH:%d\n\n%b" % (len(GTUBE), GTUBE),
        request("CHECK", GTUBE) + b"\r\n",
        request("CHECK", b"\xef\xbb\xbf" + GTUBE, Unknown="header"),
        request("CHECK", PACKED, Compress="zlib"),
    ],
    ids=["no length", "bare line ends", "a line too many", "a byte order mark", "compressed"],
)
def test_a_loose_request_is_understood(address, data):
    assert exchange(address, data) == OK + b"True ; 2.2 / 2.2\r\n\r\n"


def test_ping_needs_no_blank_line(address):
    with connect(address) as link:
        link.sendall(b"PING SPAMC/1.2\r\n")
        assert read_reply(link) == b"SPAMD/1.5 0 PONG\r\n"


@given(st.binary(max_size=300))
def test_any_message_gets_a_verdict_and_the_length_that_is_promised(address, message):
    head, _, body = exchange(address, request("PROCESS", message)).partition(b"\r\n\r\n")
    assert head.startswith(OK)
    assert head.endswith(b"Content-length: %d" % len(body))


@given(st.sampled_from([b"", b"CHECK SPAMC/1.5\r\n", b"TELL SPAMC/1.5\r\n"]), st.binary(min_size=1))
def test_any_bytes_get_a_reply_and_no_unforeseen_error(address, start, noise):
    reply = exchange(address, start + noise)
    assert reply.startswith(b"SPAMD/")
    assert b"server's log" not in reply


def test_silent_clients_are_dropped_and_those_waiting_behind_them_are_served(address):
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(connect(address)) for _ in range(BOUNDS["max_connections"])]
        assert exchange(address, request("CHECK", GTUBE)).startswith(OK)
        assert all(b"timed out" in read_reply(link) for link in silent)


def test_a_client_that_trickles_is_dropped(address):
    def trickle(link):
        for _ in range(100):
            link.sendall(b"a")
            time.sleep(0.2)

    with connect(address) as link:
        link.sendall(b"CHECK SPAMC/1.5\r\n\r\n")
        with pytest.raises(ConnectionError):
            trickle(link)


def test_a_client_that_never_reads_its_reply_is_dropped(server):
    spamodds, address = server
    before = spamodds.log().count("before its reply")
    with connect(address) as link:
        link.sendall(request("PROCESS", GTUBE + b"filler\n" * 140_000))
        wait_for(lambda: spamodds.log().count("before its reply") > before, "the server to give up")


def test_a_client_that_vanishes_in_mid_report_teaches_nothing(server):
    spamodds, address = server
    for cut in (10, 80, 400):
        with connect(address) as link:
            link.sendall(report(SPAM[2], "spam")[:cut])
    assert exchange(address, request("CHECK", GTUBE)).startswith(OK)
    assert json.loads(spamodds.run("history", "--json")) == []


def test_a_reporter_s_name_stays_text_in_the_log():
    with serving() as (spamodds, address):
        assert b"DidSet: local" in exchange(address, report(SPAM[1], "spam", user="a\x1b[2J\rb"))
        assert r"reporter=a\x1b[2J\rb" in spamodds.log()


def test_a_stop_finishes_the_request_in_flight():
    with serving() as (spamodds, address), connect(address) as link:
        data = report(SPAM[1], "spam")
        link.sendall(data[:200])
        assert b"PONG" in exchange(address, b"PING SPAMC/1.5\r\n\r\n")
        spamodds.process.send_signal(signal.SIGTERM)
        wait_for(lambda: "stopping" in spamodds.log(), "the stop to begin")
        time.sleep(0.5)
        link.sendall(data[200:])
        assert b"DidSet: local" in read_reply(link)
        assert spamodds.process.wait() == 0
