"""Model files are mapped, so what happens to them while they are in use matters."""

import gc
import weakref

import pytest

from spamodds.filter.model_builder import ModelBuilder
from spamodds.mail.mime import parse
from spamodds.model.files import DELTA
from testkit import sample
from testkit.ledger import HAM, SPAM, Host, mail


@pytest.fixture
def trained(tmp_path):
    host = Host(tmp_path)
    host.learn(HAM, *sample.HAM)
    host.learn(SPAM, *sample.SPAM)
    yield host
    host.trainer.close()


def test_a_replaced_model_is_freed_without_the_garbage_collector(trained):
    trained.move("ann", HAM, sample.numbered(sample.HAM[1], 1))
    gc.disable()
    try:
        assert trained.scorer.score(parse(sample.HAM[1]), ["bob@example.test"]).scan.taste
        model = weakref.ref(trained.scorer.cache.current()[0])
        trained.learn(HAM, mail(1))
        trained.scorer.cache.current()
        assert model() is None
    finally:
        gc.enable()


def test_damage_to_a_model_in_use_is_not_copied_into_the_next(trained, monkeypatch):
    follow = ModelBuilder.follow

    def damage_and_follow(*arguments):
        monkeypatch.undo()
        with (path := trained.state / DELTA).open("r+b") as file:
            file.seek(size := path.stat().st_size // 4)
            file.write(bytes(2 * size))
        return follow(*arguments)

    monkeypatch.setattr(ModelBuilder, "follow", damage_and_follow)
    trained.learn(SPAM, mail(1))
    assert trained.holds(spam=[*sample.SPAM, mail(1)], ham=sample.HAM)
