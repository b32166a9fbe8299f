"""Every release opens a ledger in the second format."""

import gzip

from spamodds.clock import HOUR
from spamodds.filter import maintenance
from spamodds.mail.mime import parse
from spamodds.model.priors import UserMail
from tests.ledger.format_2 import ALIAS, ANN, BOB, EXPIRES, NEWSLETTER, PARTNER, PATH


def test_it_keeps_its_users_strengths_tastes_and_contacts_in_either_database(host, tmp_path):
    (tmp_path / "backup").write_bytes(gzip.decompress(PATH.read_bytes()))
    maintenance.restore(host.trainer, tmp_path / "backup")
    model = host.model()
    assert model.users == {ANN: UserMail(ham=55, moved_ham=1), BOB: UserMail(spam=55)}
    assert model.mailboxes_of(ALIAS) == [ANN]
    assert 0 <= model.fact(model.site_key.hash("fixture", ANN, PARTNER)) * HOUR - EXPIRES < HOUR
    assert [batch.kind for batch in host.history()] == [
        "sent",
        "report",
        "report",
        "forget",
        "report",
        "learn",
        "sweep",
        "sweep",
    ]
    assert (host.scorer.estimator.spam, host.scorer.estimator.ham) == (55, 57)
    later = parse(NEWSLETTER.replace(b"/1", b"/2"))
    assert [host.scorer.score(later, [user]).scan.taste.label for user in (ANN, "carl")] == ["ham", "spam"]
    host.undo(3)
    assert (host.scorer.estimator.spam, host.scorer.estimator.ham) == (56, 56)
