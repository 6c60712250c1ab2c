"""Which uncommitted work is gone between two snapshots, and what was committed between them."""

import pytest

from seance.checkouts.changes import changes_between
from seance.checkouts.commits import commits_between
from seance.checkouts.lost_work import lost_work
from tests.support.repository import Repository

CODE = "def add(a, b):\n    return a + b\n"
MINE = "def discount(price, rate):\n    label = 'sale'\n    return price * rate\n"
NOTES = "Ask about the refund rules.\nThen decide on rounding.\n"
EVERYTHING = [".env", "calc.py", "my notes.md"]
LONG_AGO = "--date=2020-01-01T00:00:00"


@pytest.fixture
def repository(box):
    shop = Repository(box.project, {"calc.py": CODE})
    return shop.write({"calc.py": CODE + MINE, "my notes.md": NOTES, ".env": "PORT=1\n"})


def act(repository, script):
    """A string is a git command, and a dictionary holds files to write."""
    before = repository.snapshot()
    for line in script:
        repository.git(*line.split()) if isinstance(line, str) else repository.write(line)
    return before, repository.snapshot()


@pytest.mark.parametrize(
    ("script", "lost"),
    [
        (["checkout -- .", "clean -fd"], EVERYTHING),
        (["stash -u", "stash drop"], EVERYTHING),
        (["checkout -- .", {"calc.py": CODE + "LIMIT = 3\n"}], ["calc.py"]),
        ([{"my notes.md": ""}], ["my notes.md"]),
        ([{"my notes.md": "generated\n"}], ["my notes.md"]),
        (["add -A", "commit -m all", "reset --hard HEAD~"], EVERYTHING),
        (["stash -u"], []),
        (["add -A", "commit -m all"], []),
        (["switch -c side", "add -A", "commit -m all", "switch main"], []),
        (["add calc.py", {"calc.py": CODE}], []),
        ([{"my notes.md": None, "docs/notes.md": NOTES}], []),
        ([{"calc.py": CODE, "prices.py": "import math\n" * 20 + MINE}], []),
        ([{"calc.py": CODE + MINE.replace("    ", "\t").replace("'", '"').replace(", ", ",\n")}], []),
        ([{"calc.py": CODE + MINE.replace("price", "cost").replace("sale", "offer")}], []),
        ([{"calc.py": CODE + MINE.replace("price", "cost")}, "commit -am edited"], []),
    ],
)
def test_work_is_lost_only_if_it_is_nowhere(repository, script, lost):
    before, after = act(repository, script)
    assert [loss.path for loss in lost_work(before, after, changes_between(before, after))] == lost


def test_a_loss_can_be_sought_in_other_text(repository):
    before, after = act(repository, ["checkout -- ."])
    (loss,) = lost_work(before, after, changes_between(before, after))
    assert loss.is_within(MINE.replace("    ", "\t").encode())
    assert not loss.is_within(MINE.replace("sale", "").encode())


def test_a_commit_that_was_written_meanwhile_is_told_from_one_that_was_brought(repository):
    side = ["switch -c side", {"theirs.py": "x\n"}, "add theirs.py", f"commit -m theirs {LONG_AGO}", "switch main"]
    act(repository, side)
    commits = commits_between(*act(repository, ["merge side", "add -A", "commit -m all"]))
    assert (sorted(commits.made), commits.brought) == (EVERYTHING, {"theirs.py"})
    assert (commits.added, commits.lines["my notes.md"]) == ({".env", "my notes.md"}, NOTES.encode())


def test_an_amended_commit_can_sweep_in_a_secrets_file(repository):
    repository.git("commit", "-am", "earlier", LONG_AGO)
    assert commits_between(*act(repository, ["add -A", "commit --amend --no-edit"])).added == {".env"}
