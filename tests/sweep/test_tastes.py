"""A sweep finds users' tastes, and does not spread them."""

from testkit.tastes import issue
from tests.sweep.support import ANN, BOB, stamped


def test_a_swept_move_sets_a_taste_and_what_that_files_in_junk_is_not_learned(server):
    server.fill(ANN)
    server.put(ANN, issue(1))
    server.put(BOB, stamped(issue(2), "No"), "Junk", "")
    server.sweep()
    later = server.put(BOB, stamped(issue(3, "pushy"), "Yes", "rule=taste"), "Junk", "")
    server.sweep()
    assert "0 messages would be forgotten" in server.run("forget", "--dry-run", later).out
    (path := server.folder / "next.eml").write_bytes(issue(4))
    assert [server.run("score", "--recipient", user, path).out.split()[1] for user in (ANN, BOB)] == [
        "ham",
        "spam",
    ]
