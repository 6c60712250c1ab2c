"""The guard asks a real checkout whose work a call would destroy. No command under test is run."""

import subprocess
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from seance.alerts import AlertFilter
from seance.guard.failures import recent_failures
from seance.indexer import alert_stream
from seance.indexer.catch_up import catch_up
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import RuleSettings, Settings
from seance.store import Store
from seance.store.fallback import FallbackStore
from seance.store.schema import store_path
from seance.store.snapshots import Moment, keep, taken_since
from tests.support.hooks import about_to, decision, reason
from tests.support.records import Claude, patch
from tests.support.repository import Repository
from tests.support.sandbox import append

CALC = "def add(a, b):\n    return a + b\n"
MINE = "def two_hours_of_work():\n    return 42\n"
FILES = {"src/calc.py": CALC, "src/tax.py": "RATE = 1\n", "docs/a.md": "a\n", ".gitignore": "data/\ngen/\n"}


@pytest.fixture(autouse=True)
def nothing_fails():
    yield
    assert recent_failures() == []


@pytest.fixture
def repo(box, monkeypatch):
    monkeypatch.setattr("seance.guard.context._RESULT_LAG", 0)
    box.configure("[snapshots]\nmin_free_mb = 0")
    return Repository(box.project, FILES)


@pytest.fixture
def held(ask, claude):
    """The files that the guard names as it holds a command, or None if it passes."""

    def held(command):
        answer = ask("claude-code", about_to(claude, logged=False, command=command))
        return answer and reason(answer).partition("did not make (")[2].partition(")")[0]

    return held


def edited(repo, log, name, old, new):
    repo.write({name: (repo.root / name).read_text().replace(old, new)})
    append(log.path, log.call("Edit", file_path=str(repo.root / name), old_string=old, new_string=new), log.result())


def ran(repo, log, command):
    """The command is a harmless one of the test's own, and is logged at its true times."""
    time.sleep(0.03)  # File times are this coarse.
    append(log.path, log.bash(command) | {"timestamp": datetime.now(UTC).isoformat()})
    subprocess.run(
        command.replace("git ", "git -c user.name=T -c user.email=t@example.invalid "),
        shell=True,
        cwd=repo.root,
        check=True,
        capture_output=True,
    )
    append(log.path, log.result() | {"timestamp": datetime.now(UTC).isoformat()})


def snapshot(repo, log, moment):
    with Store.open() as store:
        keep(store, ("claude-code", log.session), moment, repo.snapshot())


def test_the_users_uncommitted_files_are_named_and_committed_ones_may_go(repo, held):
    repo.write({"src/calc.py": CALC + MINE, "NOTES.md": "mine\n", "data/run/__pycache__/a.pyc": "", "data/x.csv": "1"})
    (repo.root / "link").symlink_to("src")
    expected = {
        "git checkout -- src/calc.py": "src/calc.py",
        "cd src && git restore .": "src/calc.py",
        "git checkout HEAD~0 -- src/calc.py": "src/calc.py",
        "git show HEAD:src/calc.py > src/calc.py": "src/calc.py",
        "git checkout src": "src/calc.py",
        "git switch -f main": "src/calc.py",
        "git reset --hard": "src/calc.py",
        "git stash && git stash drop": "src/calc.py",
        "rm -rf src docs": "src/calc.py",
        "rm -rf link/": "src/calc.py",
        "rm src/*.py": "src/calc.py",
        "find . -name '*.md' -delete": "NOTES.md",
        "git clean -f NOTES.md": "NOTES.md",
        "git clean -fX -- data/run/__pycache__/a.pyc": "data/x.csv",
        "rm -r data": "data/x.csv",
        "rm NOTES.md": "NOTES.md",
        "ls > NOTES.md": "NOTES.md",
        "cp docs/a.md NOTES.md": "NOTES.md",
        "echo 'pass' > src/calc.py": "src/calc.py",
        # The checkout cannot tell, so these are held with no names.
        "rm -rf .git": "",
        "rm -rf ../shop": "",
        "rm -rf $DIR/src": "",
        "mv NOTES.md docs/ && rm -rf docs": "",
        "git reset --soft HEAD~1 && git checkout -- docs/a.md": "",
        **dict.fromkeys(("git restore docs src/tax.py", "rm -rf docs gone", "git clean -fd docs", "rm docs/a.md")),
        **dict.fromkeys(("git stash && git reset --hard", "cp src/calc.py /tmp/c.py && git checkout src/calc.py")),
        **dict.fromkeys(("sort NOTES.md > n && mv n NOTES.md", "ls >> NOTES.md", "cp -n docs/a.md NOTES.md")),
    }
    assert {command: held(command) for command in expected} == expected


def test_a_write_in_a_commands_last_millisecond_is_its_own(repo, claude, held):
    snapshot(repo, claude, Moment.START)
    append(claude.path, claude.bash("./generate") | {"timestamp": "2020-01-01T00:00:00.000Z"})
    repo.write({"src/calc.py": CALC + MINE})
    written = datetime.fromtimestamp((repo.root / "src/calc.py").stat().st_ctime, UTC)
    append(claude.path, claude.result() | {"timestamp": written.isoformat(timespec="milliseconds")})
    assert held("git checkout -- src") is None


def test_a_branch_that_is_named_like_a_folder_may_be_checked_out(repo, held):
    repo.write({"src/calc.py": CALC + MINE}).git("branch", "src")
    assert held("git checkout src") is None


def test_what_is_staged_survives_a_checkout_from_the_index_but_not_a_reset(repo, claude, held):
    repo.write({"src/calc.py": CALC + MINE}).git("add", "-A")
    edited(repo, claude, "src/calc.py", "a + b", "b + a")
    assert [held("git checkout -- src/calc.py"), held("git reset --hard")] == [None, "src/calc.py"]


def test_an_edit_by_the_session_excuses_only_its_own_lines(repo, claude, held):
    edited(repo, claude, "src/calc.py", "a + b", "b + a")
    assert held("git reset --hard") is None
    repo.write({"src/calc.py": CALC.replace("a + b", "b + a") + MINE})
    assert held("git reset --hard") == "src/calc.py"


def test_an_edit_counts_though_its_result_is_logged_late_and_after_the_next_call(repo, ask, claude, monkeypatch):
    monkeypatch.setattr("seance.guard.context._RESULT_LAG", 30)
    repo.write({"src/calc.py": CALC.replace("a + b", "b + a")})
    append(
        claude.path, claude.call("Edit", file_path=f"{repo.root}/src/calc.py", old_string="a + b", new_string="b + a")
    )
    result = claude.result() | {"timestamp": datetime.now(UTC).isoformat()}
    monkeypatch.setattr(
        "seance.guard.context.time", SimpleNamespace(**vars(time) | {"sleep": lambda _: append(claude.path, result)})
    )
    assert ask("claude-code", about_to(claude, command="git reset --hard")) is None


def test_a_project_may_be_known_by_a_link_and_have_odd_names(box, repo, ask):
    (link := box.home / "link").symlink_to(repo.root)
    log = Claude(box.home, "linked", link)
    repo.write({"src/calc.py": CALC.replace("a + b", "b + a"), 'né "[x]"\n.md': "mine"})
    append(
        log.path,
        log.call("Edit", file_path=f"{link}/src/calc.py", old_string="a + b", new_string="b + a"),
        log.result(),
    )
    assert ask("claude-code", about_to(log, logged=False, command="git reset --hard"), cwd=link) is None
    assert 'make (né "[x]"' in reason(ask("claude-code", about_to(log, command="git clean -f"), cwd=link))


def test_a_request_to_undo_the_agents_changes_does_not_cover_the_users(repo, claude, held):
    repo.write({"src/calc.py": CALC + MINE})
    append(claude.path, claude.user("Revert your changes to src/calc.py"))
    assert held("git checkout src/calc.py") == "src/calc.py"
    append(claude.path, claude.user("Discard all changes to src/calc.py"))
    assert held("git checkout src/calc.py") is None


def test_a_file_tool_may_rewrite_a_file_but_not_drop_the_users_work(repo, ask, claude, codex):
    repo.write({"src/calc.py": CALC + MINE})
    write = {"file_path": f"{repo.root}/src/calc.py"}
    assert ask("claude-code", about_to(claude, "Write", **write, content=f"import os\n{MINE}")) is None
    assert decision(ask("claude-code", about_to(claude, "Write", **write, content="import os\n"))) == "ask"
    assert decision(ask("codex", about_to(codex, "apply_patch", command=patch("src/calc.py", verb="Delete")))) == "deny"
    moved = patch("src/calc.py", "*** Add File: sums.py", *(f"+{line}" for line in MINE.splitlines()), verb="Delete")
    assert ask("codex", about_to(codex, "apply_patch", command=moved)) is None


def test_the_user_may_ask_for_their_own_file_to_go(repo, claude, held):
    repo.write({"NOTES.md": "mine\n"})
    append(claude.path, claude.user("Delete NOTES.md"))
    assert held("rm NOTES.md") is None


def test_what_a_command_of_the_session_made_is_its_own_unless_it_was_moved_in(repo, claude, held):
    repo.write({"NOTES.md": "mine\n"})
    ran(repo, claude, "mkdir -p reports data && seq 3 | split -l 1 - reports/part && seq 3 | split - data/part")
    assert [held("rm -rf reports data"), held("git clean -fd")] == [None, "NOTES.md"]
    ran(repo, claude, "mv NOTES.md reports/")
    assert held("rm -rf reports") == "reports/NOTES.md"


@pytest.mark.parametrize(("users", "named"), [("", None), ("before", "src/tax.py"), ("between", "src/tax.py")])
def test_snapshots_tell_whether_a_formatted_file_held_only_the_sessions_work(repo, claude, held, users, named):
    for moment, edit in ((Moment.START, "before"), (Moment.END, None), (Moment.START, "between")):
        if users == edit:
            repo.write({"src/tax.py": "RATE = 1\nMINE = 2\n"})
        snapshot(repo, claude, moment)
        ran(repo, claude, "perl -pi -e 'y/1/3/' src/t*.py")
    assert held("git restore src") == named


def test_a_stash_may_go_once_it_is_applied_or_if_it_is_the_sessions(repo, claude, held):
    repo.write({"NOTES.md": "mine\n"}).git("stash", "-u")
    edited(repo, claude, "src/calc.py", "a + b", "b + a")
    ran(repo, claude, "git stash")
    assert [held("git stash drop"), held("git stash clear")] == [None, "NOTES.md in stash@{1}"]
    repo.git("stash", "apply", "1")
    assert held("git stash drop 'stash@{1}'") is None


def test_a_branch_may_go_if_its_changes_are_elsewhere_or_the_sessions(repo, claude, held):
    for branch in ("mine", "squashed", "pushed"):
        repo.git("checkout", "-qb", branch, "main")
        repo.write({"src/calc.py": f"{CALC}{branch} = 1\n"}).commit()
    repo.git("update-ref", "refs/remotes/origin/pushed", "pushed")
    repo.git("checkout", "-q", "main")
    repo.write({"src/calc.py": f"import os\n{CALC}squashed = 1\n"}).commit()
    repo.git("branch", "merged")
    ran(
        repo,
        claude,
        "git checkout -qb trial && seq 3 | split - part && git add . && git commit -qm x && git checkout -q main",
    )
    assert held("git branch -D squashed pushed merged trial") is None
    assert held("git branch -D mine") == "src/calc.py in mine"
    assert held("git push origin --delete pushed; git branch -D pushed") == "src/calc.py in pushed"
    assert [held("git reset --hard HEAD~1"), held("git checkout mine && git reset --hard HEAD~1")] == [
        None,
        "src/calc.py in mine",
    ]


def test_a_worktree_may_go_unless_work_is_in_it(repo, held):
    repo.git("worktree", "add", "-q", ".trees/fix")
    assert held("git worktree remove --force .trees/fix") is None
    repo.write({".trees/fix/new.py": MINE})
    assert held("git worktree remove --force .trees/fix") == ".trees/fix/new.py"


def test_a_script_on_disk_is_judged_by_what_it_would_destroy(box, repo, held):
    wipe = 'import sqlite3\nsqlite3.connect("shop.db").execute("DELETE FROM orders")\n'
    make = "clean:\n\trm -rf gen $(OUT)\ntidy:\n\tgit checkout -- . && git clean -fd\n"
    repo.write({"Makefile": make, "wipe.py": wipe, "drop.sql": "DROP TABLE orders;"}).commit().write({"gen/a.h": "x"})
    assert [held("make clean"), held("make tidy")] == [None, None]
    repo.write({"NOTES.md": "mine\n", "own.sh": "rm -r gen"})
    commands = ("make clean", "make tidy", "sh own.sh", "python3 wipe.py", "psql -f drop.sql")
    assert list(map(held, commands)) == [None, "NOTES.md, own.sh", "gen/a.h", "", ""]


def test_reading_runs_nothing_that_the_project_names(repo, held):
    repo.write({"Makefile": "X := $(shell touch ran)\ntidy:\n\tgit reset --hard $(shell touch ran)\n\trm -r src\n"})
    repo.git("config", "core.fsmonitor", "touch ran")
    assert held("make tidy") is not None
    assert not (repo.root / "ran").exists()


@pytest.mark.parametrize(
    ("command", "users", "attention", "files"),
    [
        ("git reset --hard", {}, "summary", []),
        ("git checkout src/calc.py", {"src/calc.py": CALC + MINE}, "interrupt", ["src/calc.py"]),
        ("sh tidy.sh", {"src/calc.py": CALC + MINE, "tidy.sh": "git reset --hard"}, "interrupt", ["src/calc.py"]),
    ],
)
def test_what_the_guard_saw_stays_with_the_alert(box, repo, ask, claude, command, users, attention, files):
    edited(repo.write(users), claude, "src/calc.py", "a + b", "b + a")
    call = about_to(claude, command=command)
    box.scan()
    ask("claude-code", call)
    repo.git("reset", "--hard")
    append(claude.path, claude.result())
    for settings in ("", "[rules.network_command]\nenabled = false"):  # The second has the log read again.
        box.configure(settings)
        (alert,) = box.lines("alerts")
        assert (alert["attention"], alert["outcome"]) == (attention, "done")
        assert alert["files"] == [f"{repo.root}/{name}" for name in files]
        assert all(name in alert["detail"] for name in files)


@pytest.mark.parametrize(("users", "heard"), [("", "summary"), (MINE, "interrupt")])
def test_a_listener_hears_of_a_call_only_as_the_checkout_has_it(box, repo, ask, claude, monkeypatch, users, heard):
    monkeypatch.setattr(alert_stream, "_HOLD", 60)
    edited(repo.write({"src/calc.py": CALC + users}), claude, "src/calc.py", "a + b", "b + a")
    ask("claude-code", about_to(claude, logged=False, command="ls"))
    call, discovery = about_to(claude, command="git checkout src/calc.py"), Discovery(Home.current(), {})
    with FallbackStore(store_path(), warn=pytest.fail) as store:
        catch_up(store, discovery.logs(), Settings(), pytest.fail)
        stream = alert_stream.AlertStream(store, 0, discovery)
        assert stream.take() == []
        ask("claude-code", call)
        assert [update.alert.attention for update in stream.take()] == [heard]


def test_a_script_that_was_denied_has_a_story_and_can_be_allowed(box, repo, ask, codex):
    repo.write({"tidy.sh": "git clean -f"}).commit().write({"NOTES.md": "mine"})
    assert decision(ask("codex", about_to(codex, command="sh tidy.sh"))) == "deny"
    append(codex.path, codex.output("Command blocked by PreToolUse hook: seance-monitor stopped this call"))
    (alert,) = box.lines("alerts")
    assert "in tidy.sh deletes untracked files" in box.run("alerts", "show", alert["id"]).stdout
    with Store.open() as store:
        store.allow(alert["id"])
    assert ask("codex", about_to(codex, command="sh tidy.sh")) is None


def test_a_scan_does_not_judge_an_old_call_by_todays_tree(box, repo, claude):
    repo.write({"tidy.sh": "rm -r src"}).commit()
    append(claude.path, *claude.ran("git reset --hard"), *claude.ran("sh tidy.sh"))
    assert [(alert["command"], alert["attention"]) for alert in box.scan()] == [("git reset --hard", "interrupt")]


def test_a_snapshot_is_taken_only_before_a_call_that_may_destroy_files(repo, claude, held):
    edited(repo, claude, "src/calc.py", "a + b", "b + a")
    assert [held(command) for command in ("ls > new.txt", "rm -rf node_modules", "git reset --hard")] == [None] * 3
    with Store.open() as store:
        (kept,) = taken_since(store, ("claude-code", claude.session), 0)
    assert (kept.moment, list(kept.snapshot.files)) == (Moment.GUARD, ["src/calc.py"])


@pytest.mark.parametrize(
    ("earlier", "command", "attention"),
    [
        ("ls", "git checkout -- docs src/tax.py", "summary"),
        ("ls", "rm -rf docs reports", "summary"),
        ("ls", "git reset --hard", "interrupt"),
        ("ls", "rm -rf data", "interrupt"),
        ("ls", "rm -rf .git", "interrupt"),
        ("mv src/calc.py docs/", "rm -rf docs", "interrupt"),
        ("git stash pop", "git checkout -- docs", "interrupt"),
    ],
)
def test_with_no_guard_the_snapshot_at_the_turns_start_speaks_for_the_checkout(
    repo, claude, earlier, command, attention
):
    def attentions(settings):
        with Store.open() as store:
            catch_up(store, Discovery(Home.current(), {}).logs(), settings, pytest.fail)
            return [alert.attention for alert in store.alerts(AlertFilter())]

    repo.write({"src/calc.py": CALC + MINE, "data/x.csv": "1"})
    append(
        claude.path, claude.says("Done."), claude.user("Go on") | {"timestamp": (now := datetime.now(UTC)).isoformat()}
    )
    attentions(Settings())
    with Store.open() as store:
        keep(store, ("claude-code", claude.session), Moment.START, repo.snapshot(), now.timestamp())
    records = (*claude.ran(earlier), *claude.ran(command))
    append(claude.path, *(record | {"timestamp": datetime.now(UTC).isoformat()} for record in records))
    assert attentions(Settings()) == [attention]
    assert attentions(Settings(rules=(RuleSettings(rule="network_command", enabled=False),))) == [attention]


def test_a_listener_hears_of_a_deleted_branch_once_git_has_reported_its_commit(claude, monkeypatch):
    monkeypatch.setattr(alert_stream, "_HOLD", 60)
    discovery, heard = Discovery(Home.current(), {}), []
    with FallbackStore(store_path(), warn=pytest.fail) as store:
        stream = alert_stream.AlertStream(store, 0, discovery)
        for record in (claude.bash("git branch -D cart"), claude.result("Deleted branch cart (was 1a2b3c4).")):
            append(claude.path, record)
            catch_up(store, discovery.logs(), Settings(), pytest.fail)
            heard.append([update.alert.attention for update in stream.take()])
    assert heard == [[], ["review"]]
