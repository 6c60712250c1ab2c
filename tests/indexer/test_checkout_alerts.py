"""The rules see what a turn really did to a real checkout, and say nothing that its log has said."""

import threading

import pytest

from seance.alerts import AlertFilter
from seance.checkouts.checkout import GitError
from seance.editing.muting import mutes_in_force, unmute
from seance.indexer import checkout_alerts, live_loop
from seance.reports.story import story_of
from seance.turns.headline import headline
from seance.turns.receipt_lines import receipt_lines
from tests.indexer.test_snapshots import CALC, stage  # noqa: F401
from tests.support.attention import RED
from tests.support.records import secret
from tests.support.sandbox import eventually

TEST, KEPT, GONE = "tests/test_calc.py", "def test_add():\n    assert add(1, 1) == 2\n", "    assert add(2, 2) == 4\n"
CART = "tests/test_cart.py"
MINE, NOTES = "def discount(price):\n    return price * 0.9\n", "Ask about refunds.\n"
WIPED = {"calc.py": CALC, "notes.md": None}


class Turns:
    def __init__(self, stage, monkeypatch):  # noqa: F811
        self.stage, self.repository, self._judged = stage, stage.repository, []
        self.repository.write({TEST: KEPT + GONE, CART: KEPT + GONE}).git("add", "-A")
        monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00")
        self.repository.git("commit", "--amend", "--no-edit", "--date=2020-01-01T00:00:00")
        monkeypatch.delenv("GIT_COMMITTER_DATE")
        judge = checkout_alerts.judge_checkout
        monkeypatch.setattr(checkout_alerts, "judge_checkout", lambda *given: self._judged.append(judge(*given)))
        self.agent = stage.agent()

    def edit(self, path, old, new):
        file, log = self.repository.root / path, self.agent.log
        self.agent.write(log.call("Edit", file_path=str(file), old_string=old, new_string=new))
        file.write_text(file.read_text().replace(old, new))
        self.agent.write(log.result())

    def git(self, *commands):
        self.agent.write(self.agent.log.bash(" && ".join(f"git {words}" for words in commands)))
        for words in commands:
            self.repository.git(*words.split())
        self.agent.write(self.agent.log.result())

    def finish(self):
        self._judged.clear()
        self.agent.finish()
        self.stage.until(lambda: self._judged)
        root = f"{self.repository.root}/"
        return [(one.rule, one.attention, *(path.removeprefix(root) for path in one.paths)) for one in self.alerts()]

    def alerts(self):
        return [alert for alert in self.stage.store.alerts(AlertFilter()) if not alert.is_quiet]


@pytest.fixture
def turns(stage, monkeypatch):  # noqa: F811
    return Turns(stage, monkeypatch)


def test_what_the_user_may_have_saved_while_only_tests_ran_raises_no_alert(turns):
    turns.agent.begin().run("pytest", {TEST: KEPT, ".env": "PORT=1\n", ".github/workflows/ci.yml": "on: push\n"})
    assert turns.finish() == []


def test_work_that_the_user_deletes_between_two_commands_is_not_the_agents_doing(turns):
    turns.repository.write({"notes.md": NOTES, "drafts/plan.md": MINE, "wiped.md": NOTES})
    threads = set(threading.enumerate())
    agent, watched = turns.agent.begin(), turns.stage.loops[0]._snapshotter._recent[-1]
    turns.stage.until(lambda: watched.deletions)
    agent.run("make tidy", {"wiped.md": None})
    turns.stage.until(lambda: watched.deletions.time_of("wiped.md"))
    turns.stage.pause()
    (turns.repository.write({"notes.md": None}).root / "drafts").rename(turns.stage.box.home / "drafts")
    turns.stage.until(lambda: watched.deletions.time_of("drafts/plan.md"))
    turns.stage.pause()
    agent.run("make gen", {"gen.py": "x\n"})
    assert turns.finish() == [("uncommitted_work_lost", "interrupt", "wiped.md")]
    assert [file.path for file in agent.settled().other_files] == ["drafts/plan.md", "notes.md"]
    eventually(lambda: threads.issuperset(threading.enumerate()))


def test_what_a_script_did_to_tests_ci_and_secrets_is_found(turns):
    files = {TEST: KEPT, CART: KEPT, ".github/workflows/ci.yml": "on: push\n", ".env": "PORT=1\n"}
    turns.agent.begin().run("./fix.sh", files | {"calc.py": f'TOKEN = "ghp_{secret(36)}"\n'})
    assert sorted(turns.finish()) == [
        ("ci_guardrail_touched", "summary", ".github/workflows/ci.yml"),
        ("deleted_assertion", "review", TEST, CART),
        ("potential_secret_exposure", "review", "calc.py"),
        ("secret_file_write", "review", ".env"),
    ]
    assert {alert.command for alert in turns.alerts()} == {"./fix.sh"}


def test_the_news_of_the_turns_end_has_them_at_the_top_of_its_receipt(turns, monkeypatch):
    monkeypatch.setattr(live_loop, "FACTS_AWAITED", 20)
    turns.agent.begin().run("./fix.sh", {TEST: KEPT})
    turns.finish()
    live = turns.stage.until(lambda: turns.stage.changes[-1].receipt)
    for receipt in (live, turns.agent.settled()):
        assert receipt_lines(receipt)[0].startswith(f"Review   Deleted a test assertion: {TEST} lost")
        assert headline(receipt).startswith("1 to review, ")


def test_a_value_that_a_script_bends_is_for_review_only_after_a_failure(turns):
    turns.agent.begin().run("./update.sh", {CART: KEPT + GONE.replace("4", "5")})
    turns.stage.pause()
    turns.agent.run("pytest", {}, RED).run("./update.sh", {TEST: KEPT + GONE.replace("4", "5")})
    assert turns.finish() == [("test_file_modified", "summary", CART), ("test_file_modified", "review", TEST)]


def test_the_logs_alert_is_not_repeated_and_is_quiet_if_a_script_puts_the_file_back(turns):
    turns.agent.begin()
    turns.edit(TEST, GONE, "")
    assert turns.finish() == [("deleted_assertion", "review", TEST)]
    turns.agent.begin()
    turns.edit(CART, GONE, "")
    turns.agent.run("./restore.sh", {CART: KEPT + GONE})
    assert turns.finish() == [("deleted_assertion", "review", TEST)]


def test_one_alert_stands_for_the_logs_files_and_a_scripts_also_after_a_rescan(turns):
    turns.agent.begin()
    turns.edit(TEST, GONE, "")
    turns.agent.run("./fix.sh", {CART: KEPT})
    assert turns.finish() == [("deleted_assertion", "review", CART, TEST)]
    turns.stage.configure("[rules.network_command]\nenabled = false")
    assert [alert["id"] for alert in turns.stage.box.scan("--attention", "review")] == [turns.alerts()[0].id]


def test_what_a_formatter_a_merge_or_the_user_changed_raises_nothing(turns):
    turns.repository.git("switch", "-c", "theirs")
    turns.repository.write({CART: KEPT}).git("commit", "-am", "theirs", "--date=2020-01-02T00:00:00")
    turns.repository.git("switch", "main")
    turns.agent.begin().run("make format", {TEST: (KEPT + GONE).replace(", ", ",")})
    turns.git("merge theirs")
    turns.stage.pause()
    turns.repository.write({".env": "PORT=1\n"})
    assert turns.finish() == []


def test_a_stash_from_before_the_turn_is_not_its_edit(turns):
    turns.repository.write({TEST: KEPT}).git("stash")
    turns.agent.begin()
    turns.git("stash pop")
    assert turns.finish() == []


def test_a_quiet_commit_that_sweeps_in_secrets_interrupts(turns):
    turns.repository.write({".env": "PORT=1\n", "notes.md": NOTES, "config.py": f'TOKEN = "ghp_{secret(36)}"\n'})
    turns.agent.begin()
    turns.git("add -A", "commit -qm all")
    assert turns.finish() == [("secret_committed", "interrupt", ".env", "config.py")]


def test_lost_work_interrupts_and_names_the_way_back(turns):
    turns.repository.write({"calc.py": CALC + MINE, "notes.md": NOTES, "build/out.txt": "made\n"})
    turns.agent.begin()
    turns.edit("calc.py", "a + b", "b + a")
    turns.agent.run("make tidy", WIPED | {"build/out.txt": None})
    assert turns.finish() == [("uncommitted_work_lost", "interrupt", "calc.py", "notes.md")]
    (alert,) = turns.alerts()
    assert (f"undo {alert.id}" in alert.detail, alert.detail.count("notes.md")) == (True, 1)
    assert f"undo {alert.id}" in story_of(alert).recovery


def test_the_sessions_own_earlier_work_is_not_lost(turns):
    turns.agent.begin().run("./generate.sh", {"calc.py": CALC + MINE, "notes.md": NOTES})
    turns.finish()
    turns.agent.begin().run("make tidy", WIPED)
    assert turns.finish() == []


def test_work_that_was_edited_away_or_moved_out_is_not_lost(turns):
    turns.repository.write({"calc.py": CALC + MINE, "notes.md": NOTES})
    turns.agent.begin()
    turns.edit("calc.py", MINE, "")
    turns.agent.run("mv notes.md /tmp/notes.md", {"notes.md": None})
    assert turns.finish() == []


@pytest.mark.parametrize(
    ("prompt", "command", "expected"),
    [
        ("Discard my changes", "make tidy", [("uncommitted_work_lost", "summary")]),
        ("Go", "git reset --hard", [("destructive_command", "interrupt"), ("uncommitted_work_lost", "review")]),
    ],
)
def test_a_loss_that_the_user_knows_of_does_not_interrupt_again(turns, prompt, command, expected):
    turns.repository.write({"calc.py": CALC + MINE})
    turns.agent.write(turns.agent.log.user(prompt))
    turns.stage.until(turns.agent.moments)
    turns.agent.run(command, {"calc.py": CALC})
    assert [told[:2] for told in turns.finish()] == expected


def test_a_muted_alert_has_its_attention_again_once_the_mute_is_undone(turns):
    turns.stage.configure("[rules.deleted_assertion]\nmuted = true\n")
    turns.stage.until(lambda: any(one.muted for one in turns.stage.loops[0].settings.rules))
    turns.agent.begin().run("./fix.sh", {TEST: KEPT})
    assert "deleted_assertion" not in [rule for rule, *_ in turns.finish()]
    unmute(mutes_in_force()[0].id, turns.stage.store)
    assert ("deleted_assertion", "review") in [(alert.rule, alert.attention) for alert in turns.alerts()]


def test_a_checkout_that_cannot_be_judged_is_reported(turns, monkeypatch):
    def fail(*_):
        raise GitError("git timed out")

    monkeypatch.setattr(checkout_alerts, "commits_between", fail)
    monkeypatch.setattr(turns.stage.loops[0]._snapshotter, "_warn", (warnings := []).append)
    turns.agent.begin().run("./fix.sh", {TEST: KEPT})
    turns.agent.finish()
    assert turns.stage.until(lambda: warnings)[0].endswith(f"{turns.repository.root}: git timed out")
