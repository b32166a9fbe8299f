from testkit.sample import HAM, SPAM
from tests.sweep.support import ANN, retitled, stamped


def flagged(message, subject):
    return stamped(retitled(message, subject), "Yes", "rule=other_filter")


def test_an_untrained_model_does_not_learn_another_filters_verdict(server):
    server.put(ANN, flagged(SPAM[0], "flagged"), "Junk", "")
    server.put(ANN, "answered")
    server.sweep()
    assert server.learned() == {"answered": "ham"}


def test_a_trained_model_learns_it_only_where_it_agrees_or_a_user_objects(server):
    server.fill()
    server.sweep()
    server.put(ANN, flagged(SPAM[0], "agreed"), "Junk", "")
    server.put(ANN, flagged(b"\nZzyzx qwfp arst\n", "unknown"), "Junk", "")
    server.put(ANN, flagged(HAM[1], "rescued"), "", "S")
    server.sweep()
    learned = server.learned()
    assert [learned.get(name) for name in ("agreed", "unknown", "rescued")] == ["spam", None, "ham"]
