import itertools
import uuid

import psycopg
import pytest

from testkit.ledger import Host
from testkit.postgres import postgres


@pytest.fixture(scope="session")
def server():
    with postgres() as running:
        yield running
        # A clean stop would first write every test's tables to disk.
        running.stop(crash=True)


@pytest.fixture
def new_ledger(server):
    """Makes addresses of empty ledgers. A schema each costs far less than a database each."""

    def make(port=None):
        name = f"ledger_{uuid.uuid4().hex}"
        with psycopg.connect(server.url(), autocommit=True) as link:
            link.execute(f"CREATE SCHEMA {name}")
        return f"{server.url(port=port)}?options=-csearch_path%3D{name}"

    return make


@pytest.fixture
def hosts(tmp_path):
    """Makes hosts, each with a state folder of its own unless it is given a `folder`."""
    made, numbers = [], itertools.count()

    def make(ledger=None, folder=None, **settings):
        made.append(Host(folder or tmp_path / f"host{next(numbers)}", ledger, **settings))
        return made[-1]

    yield make
    for host in made:
        host.trainer.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request):
    """A test that uses this is part of the contract that both databases keep."""
    return request.getfixturevalue("new_ledger")() if request.param == "postgresql" else None


@pytest.fixture
def host(hosts, address):
    return hosts(address)


@pytest.fixture
def local(hosts):
    return hosts()
