"""Accept spamd connections, and serve each one's single request on a thread."""

import select
import socket
import threading
import time

from spamodds.daemon.log import describe, warn
from spamodds.daemon.pipeline import Pipeline
from spamodds.daemon.spamd import scoring, teaching
from spamodds.daemon.spamd.wire import PONG, Client, ProtocolError
from spamodds.errors import SpamoddsError, TemporaryError

POLL_SECONDS = 0.1


def serve(listener: socket.socket, judge: Pipeline, stopping: threading.Event) -> None:
    """Returns once `stopping` is set and the requests in flight are answered."""
    most = judge.settings.spamd.max_connections
    vacancies = threading.Semaphore(most)

    def attend(link: socket.socket) -> None:
        try:
            with link:
                answer(Client(link, judge.settings.spamd), listener, judge)
        finally:
            vacancies.release()

    while not stopping.is_set():
        # With no vacancy, clients wait in the listen queue. A refusal would lose their reports.
        if not vacancies.acquire(timeout=POLL_SECONDS):
            continue
        if link := accept(listener, stopping):
            threading.Thread(target=attend, args=[link], daemon=True).start()
        else:
            vacancies.release()
    for _ in range(most):
        vacancies.acquire()


def accept(listener: socket.socket, stopping: threading.Event) -> socket.socket | None:
    try:
        waiting = select.select([listener], [], [], POLL_SECONDS)[0]
        # A reload during that wait leaves the client to our successor, with the new settings.
        return listener.accept()[0] if waiting and not stopping.is_set() else None
    except (BlockingIOError, ConnectionAbortedError):
        return None
    except OSError as error:
        warn(f"spamd: cannot accept a connection: {error}")
        time.sleep(1)
        return None


def answer(client: Client, listener: socket.socket, judge: Pipeline) -> None:
    try:
        dispatch(client, listener, judge)
    except (ConnectionError, TimeoutError):
        warn("spamd: a client left before its reply")
    except Exception as error:
        warn(f"spamd: request refused: {describe(error)}")
        told = error if isinstance(error, SpamoddsError) else TemporaryError("failed; see the server's log")
        client.refuse(told)


def dispatch(client: Client, listener: socket.socket, judge: Pipeline) -> None:
    request = client.request()
    if request is None or request.verb == "SKIP":
        return
    if request.verb == "PING":
        client.send(PONG)
    elif request.verb == "TELL":
        refusal = teaching.why_not_taught(listener, judge.settings.spamd.tell)
        teaching.tell(client, request, judge.trainer, refusal)
    elif request.verb in scoring.VERBS:
        scoring.score(client, request, judge)
    else:
        raise ProtocolError(f"there is no verb {request.verb}")
