"""A private PostgreSQL on loopback. It needs no root."""

import contextlib
import itertools
import os
import pwd
import signal
import subprocess

import psycopg

from testkit.basics import free_port, open_folder, read_log, unpacked, wait_for

PASSWORD = "correct-horse-battery"


@contextlib.contextmanager
def postgres():
    with open_folder() as folder:
        server = Postgres(folder)
        try:
            server.start()
            yield server
        finally:
            server.stop()


class Postgres:
    password = PASSWORD

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self._programs = next(unpacked("postgresql").glob("usr/lib/postgresql/*/bin"))
        self._numbers = itertools.count()
        self._process = None
        self._as_owner = {"cwd": folder}
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = "-D data -U spamodds --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [self._programs / "initdb", *options.split()],
            check=True,
            stdout=subprocess.DEVNULL,
            **self._as_owner,
        )

    def url(self, database="postgres", port=None):
        return f"postgresql://spamodds:{PASSWORD}@127.0.0.1:{port or self.port}/{database}"

    def new_database(self):
        """The address of a new, empty database."""
        name = f"ledger{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as link:
            link.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-c", "jit=off"]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [self._programs / "postgres", *options], stdout=log, stderr=log, **self._as_owner
            )
        wait_for(self._answers, "PostgreSQL", log=self.log)

    def stop(self, crash=False):
        """Cut every connection and stop. After a crash, the next start recovers from the log."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait()
            self._process = None

    def restart(self):
        self.stop()
        self.start()

    def log(self):
        return read_log(self.folder / "log")

    def _answers(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False
