"""One small site for all tests of the console: a daemon, a mail server before it, and hostile mail."""

import pytest

from spamodds.web import context, password
from testkit.basics import open_folder
from testkit.front import smtp_front
from testkit.spamodds import Spamodds
from tests.web.support import Site, Visitor


@pytest.fixture(scope="session", autouse=True)
def _no_timing():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(password, "METHOD", "pbkdf2:sha256:1")
        patch.setattr(context, "INDEXING_SECONDS", None)
        yield


@pytest.fixture(scope="session")
def site(_no_timing):
    with open_folder() as folder, smtp_front(str(folder / "state/milter.sock"), folder / "Maildir") as front:
        settings = {
            "overrides": {"held.test": {"tag": -99, "quarantine": -99}, "strict.test": {"reject": 2.2}},
            "decisions": {"subjects": True},
            "kept": {"smtp_port": front.port},
        }
        with Spamodds(folder, settings).learn_sample().serving("--workers=1") as spamodds:
            yield Site(spamodds, front)


@pytest.fixture
def stranger(site):
    return Visitor(site.settings)


@pytest.fixture
def admin(stranger):
    stranger.sign_in(name="Ann Lee")
    return stranger
