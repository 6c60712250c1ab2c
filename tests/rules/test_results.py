"""What only a call's result shows, with no snapshot: a commit that sweeps in secrets, and a script that wipes work."""

import pytest

from tests.support.attention import edit, played, scan
from tests.support.records import SHOP, Claude

COMMIT, MADE = "git add -A && git commit -m all", "[main 1a2b3c4] all\n 2 files changed, 3 insertions(+)\n"
ENV = " create mode 100644 app/.env\n"
TIDY = "git checkout -- . && git clean -fd\nRemoving notes.md"
DIFF = [
    {"filePath": f"{SHOP}/calc.py", "hunks": [{"oldLines": 2, "lines": [" import math", "-RATE = 0.9"]}]},
    {"filePath": f"{SHOP}/notes.md", "hunks": [{"oldLines": 1, "lines": ["-Ask about refunds."]}], "deleted": True},
]


@pytest.fixture
def log(box):
    return Claude(box.home)


def interruptions(log, *records):
    alerts = (alert for alert in scan(log, *records) if alert.interrupts)
    return [(alert.rule, *(path.removeprefix(f"{SHOP}/") for path in alert.paths)) for alert in alerts]


def ran(log, command, output, diff=DIFF):
    return log.bash(command), log.result(output, toolUseResult={"stdout": output, "bashEditDiff": {"files": diff}})


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        (COMMIT, f"{MADE} create mode 100644 a.py\n{ENV}", [("secret_committed", "app/.env")]),
        (COMMIT, f"{MADE} create mode 100644 .env.example\n delete mode 100644 .env\n", []),
        (f"{COMMIT} && git pull", f"{MADE}Fast-forward\n{ENV}", []),
        (f"cd /tmp/trial && {COMMIT}", MADE + ENV, []),
        ("cat commit.log", MADE + ENV, []),
    ],
)
def test_git_says_what_a_commit_swept_in(log, command, output, expected):
    assert interruptions(log, *played(log, [(command, output)])) == expected


@pytest.mark.parametrize(
    ("output", "lost"),
    [
        (TIDY, ["calc.py", "notes.md"]),
        ("> git reset --hard\nHEAD is now at 1a2b3c4 all", ["calc.py"]),
        ("Updated 1 path from the index", ["calc.py"]),
        ("Removing notes.md", ["notes.md"]),
        ("git checkout -- docs", []),
        ("git reset --hard origin/main", []),
        (f"Saved working directory and index state WIP on main\n{TIDY}", []),
        ("Generated 2 files.", []),
    ],
)
def test_a_scripts_diff_is_lost_work_if_its_output_shows_that_git_discarded_it(log, output, lost):
    assert interruptions(log, *ran(log, "make tidy", output)) == [("uncommitted_work_lost", *lost)] * bool(lost)


def test_a_command_that_plainly_discards_has_only_its_own_alert(log):
    assert interruptions(log, *ran(log, "git clean -fd", "Removing notes.md")) == [("destructive_command",)]


def test_a_script_may_discard_the_sessions_own_edit(log):
    own = edit(log, "import math", "import math\nRATE = 0.9", "calc.py"), log.result()
    assert interruptions(log, *own, *ran(log, "make tidy", TIDY, DIFF[:1])) == []
