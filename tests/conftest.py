"""What every test shares: the corpora, and seeded property tests."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

# Postfix's tools then find no main.cf, so no test sees the machine's own Postfix. A private host unsets this.
os.environ["MAIL_CONFIG"] = ""


@pytest.fixture(scope="session")
def corpora():
    """The folder of unpacked public corpora."""
    if not (folder := os.environ.get("SPAMODDS_CORPORA")):
        pytest.skip("set SPAMODDS_CORPORA to the folder of unpacked corpora")
    return Path(folder)
