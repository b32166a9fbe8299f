"""Every release opens a ledger in the second format."""

import gzip

from spamodds.clock import HOUR
from spamodds.filter import maintenance
from spamodds.model.priors import UserMail
from tests.ledger.format_2 import ANN, BOB, EXPIRES, PARTNER, PATH


def test_it_keeps_its_users_strengths_and_contacts_in_either_database(host, tmp_path):
    (tmp_path / "backup").write_bytes(gzip.decompress(PATH.read_bytes()))
    maintenance.restore(host.trainer, tmp_path / "backup")
    model = host.model()
    assert model.users == {ANN: UserMail(ham=55), BOB: UserMail(spam=55)}
    assert 0 <= model.fact(model.site_key.hash("fixture", ANN, PARTNER)) * HOUR - EXPIRES < HOUR
    assert [batch.kind for batch in host.history()] == ["sent", "forget", "report", "learn", "sweep", "sweep"]
    assert (host.scorer.estimator.spam, host.scorer.estimator.ham) == (55, 56)
    host.undo(3)
    assert (host.scorer.estimator.spam, host.scorer.estimator.ham) == (56, 55)
