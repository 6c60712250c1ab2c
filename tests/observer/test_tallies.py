"""The cache of message counts."""

from tests.support.records import Claude
from tests.support.sandbox import append


def test_the_counts_of_deleted_logs_are_removed_and_clear_removes_them_all(box):
    def tallies_after_a_new_session(name):
        log = Claude(box.home, name, box.project)
        append(log.path, log.user("Go"), log.says("Done."))
        box.run("observe", "locate", "--runtime", "claude-code")
        return set((box.state / "observer/tallies").iterdir())

    first = tallies_after_a_new_session("first")
    Claude(box.home, "first", box.project).path.unlink()
    second = tallies_after_a_new_session("second")
    assert (len(first), len(second), first & second) == (1, 1, set())
    box.run("observe", "state", "clear")
    assert list((box.state / "observer/tallies").iterdir()) == []
