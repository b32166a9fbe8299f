import shutil
import subprocess

import pytest

from testkit.basics import open_folder
from testkit.sample import FOLDER
from tests.daemon.harness import SPAMODDS, Daemon


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A state folder that has learned the sample mail. Tests copy it."""
    state = tmp_path_factory.mktemp("trained")
    learn = ["learn", "--spam", FOLDER / "spam", "--ham", FOLDER / "ham"]
    subprocess.run([*SPAMODDS, "--state", state, *learn], check=True, capture_output=True)
    return state


@pytest.fixture
def folder():
    with open_folder() as folder:
        yield folder


@pytest.fixture
def state(folder, trained):
    return shutil.copytree(trained, folder / "state")


@pytest.fixture(scope="session")
def daemon(trained):
    """One for all the tests that leave it as they found it. Spam's fate depends on its recipient."""
    settings = """
        overrides:
          hold.test: {quarantine: 2.2}
          refuse.test: {reject: 2.2}
        policy:
          outgoing_networks: [10.0.0.0/8]
          relay_networks: [198.51.100.1]
          allow: [recipient: abuse@example.test]
          deny: [sender: denied.example]
    """
    with (
        open_folder() as folder,
        Daemon(folder, shutil.copytree(trained, folder / "state"), settings) as daemon,
    ):
        yield daemon
