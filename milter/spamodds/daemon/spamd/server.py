"""Accept spamd connections, and serve each one's single request on a thread."""

import select
import socket
import threading
import time

from spamodds.daemon.log import describe, warn
from spamodds.daemon.pipeline import Pipeline
from spamodds.daemon.spamd import scoring, training
from spamodds.daemon.spamd.wire import PONG, ProtocolError, SpamdConnection
from spamodds.errors import SpamoddsError, TemporaryError
from spamodds.filter.trainer import Trainer

POLL_SECONDS = 0.1


def serve(listener: socket.socket, pipeline: Pipeline, stopping: threading.Event) -> None:
    """Returns once `stopping` is set and the requests in flight are answered."""
    most = pipeline.settings.spamd.max_connections
    slots, trainer = threading.Semaphore(most), Trainer(pipeline.settings)

    def handle(link: socket.socket) -> None:
        try:
            with link:
                answer(link, pipeline, trainer)
        finally:
            slots.release()

    while not stopping.is_set():
        # With no free slot, clients wait in the listen queue. A refusal would lose their reports.
        if not slots.acquire(timeout=POLL_SECONDS):
            continue
        if link := accept(listener, stopping):
            threading.Thread(target=handle, args=[link], daemon=True).start()
        else:
            slots.release()
    for _ in range(most):
        slots.acquire()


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


def answer(link: socket.socket, pipeline: Pipeline, trainer: Trainer) -> None:
    client = SpamdConnection(link, pipeline.settings.spamd)
    try:
        dispatch(client, link, pipeline, trainer)
    except (ConnectionError, TimeoutError):
        warn("spamd: a client left before its reply")
    except Exception as error:
        warn(f"spamd: request refused: {describe(error)}")
        told = error if isinstance(error, SpamoddsError) else TemporaryError("failed; see the server's log")
        client.refuse(told)


def dispatch(client: SpamdConnection, link: socket.socket, pipeline: Pipeline, trainer: Trainer) -> None:
    request = client.request()
    if request is None or request.verb == "SKIP":
        return
    if request.verb == "PING":
        client.send(PONG)
    elif request.verb == "TELL":
        refusal = training.why_training_is_refused(link, pipeline.settings.spamd)
        training.tell(client, request, trainer, refusal)
    elif request.verb in scoring.VERBS:
        scoring.score(client, request, pipeline)
    else:
        raise ProtocolError(f"there is no verb {request.verb}")
