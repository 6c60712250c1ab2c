"""Snapshots as turns go, with the loop in this process, a scripted agent and a real checkout."""

import json
import os
import shutil
import signal
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from seance.alerts import AlertFilter
from seance.checkouts import pruning
from seance.checkouts.checkout import GitError
from seance.indexer import checkout_alerts, live_loop, snapshotter, turn_changes
from seance.indexer.turn_changes import changes_of
from seance.linux import serial_queues
from seance.reports.change_set import ChangeSet
from seance.reports.chosen_turn import last_turn
from seance.reports.recap import recap
from seance.service import forgetting
from seance.service.undoing import Undo
from seance.store import snapshots
from seance.store.turns import session_logs
from seance.turns import spans
from seance.turns.receipt_lines import receipt_lines
from seance.turns.shell import Reading
from tests.support.records import Cursor
from tests.support.sandbox import append, eventually
from tests.support.stage import CALC, Stage
from tests.support.turns import PASSED, ends


@pytest.fixture
def stage(box, monkeypatch):
    monkeypatch.setattr(serial_queues, "_CLOSING_TIME", 60)  # Closing a snapshotter then awaits all its work.
    with ExitStack() as stack:
        yield Stage(box, stack)


def listed(files):
    return {file.path: (file.change, file.by) if file.by else file.change for file in files}


def test_a_receipt_lists_what_really_changed_live_and_stored(stage, monkeypatch):
    monkeypatch.setattr(live_loop, "FACTS_AWAITED", 20)
    stage.repository.write({"mine.py": "before the turn\n"})
    agent = stage.agent().begin()
    agent.edit("calc.py", "changed\n").edit("calc.py", CALC).edit("data/rows.csv", "1\n")
    receipt = agent.run("make tidy", {"old.py": None, "new.py": "x = 1\n", "gen.py": "a\nb\n", ".env": "A=1"}).finish()
    assert listed(receipt.files) == {
        "new.py": "renamed",
        "gen.py": "added",
        ".env": "added",
        "data/rows.csv": "modified",
    }
    assert receipt_lines(receipt)[3:8] == [
        "Changed  4 files +3 -1, by the checkout",
        "         data/rows.csv +1 -1, in no snapshot: ignored",
        "         .env, added, in no snapshot: secret-shaped",
        "         gen.py +2 -0, added",
        "         new.py, renamed from old.py",
    ]
    told = stage.until(lambda: [change.receipt for change in stage.changes if change.receipt])
    assert [one.files for one in told] == [receipt.files]
    assert "4 files" in stage.loops[0].overview.rows()[0].work
    changes = changes_of(stage.store, agent.turns()[0].own.key)
    assert [change.path for change in changes.own] == [".env", "gen.py", "new.py"]


def test_changes_by_the_user_and_by_another_agent_are_shown_apart(stage):
    agent, other = stage.agent().begin(), stage.agent("two").begin()
    stage.repository.write({"notes.py": "the user's\n"})
    stage.pause()
    agent.write(agent.log.bash("make build"))
    other.edit("calc.py", "the other's\n")
    stage.repository.write({"built.py": "x\n"})
    assert listed(other.finish().other_files)["built.py"] == ("added", "claude-code:one")
    receipt = agent.write(agent.log.result()).finish()
    assert listed(receipt.files) == {"built.py": "added"}
    assert listed(receipt.other_files) == {
        "calc.py": ("modified", "claude-code:two"),
        "notes.py": ("added", "someone else"),
    }
    changes = changes_of(stage.store, agent.turns()[0].own.key)
    assert ([change.path for change in changes.own], len(changes.others)) == (["built.py"], 2)


@pytest.mark.parametrize(("command", "by"), [("npm run dev > dev.log &", "someone else"), ("./gen && pytest", "")])
def test_a_file_that_is_written_while_only_a_server_runs_may_be_the_users(stage, command, by):
    stage.repository.write({"draft.py": "wiped\n"})
    saved = dict.fromkeys(("typed.py", "package.json", "Dockerfile", ".env"), "saved\n")
    own = {".coverage": "1", "cart.test.js.snap": "2", "draft.py": None}
    receipt = stage.agent().begin().run(command, saved | own, PASSED).finish()
    assert {file.path: file.by for file in receipt.files} == dict.fromkeys(saved, by) | dict.fromkeys(own, "")


def test_undo_spares_the_users_files_beyond_those_that_a_receipt_lists(stage, monkeypatch):
    monkeypatch.setattr(turn_changes, "FILES_KEPT", 1)
    agent = stage.agent().begin()
    stage.repository.write({"mine1": "1", "mine2": "2"})
    stage.pause()
    agent.run("pytest", {"a.out": "a", "b.out": "b", "saved.py": "x = 3\n"}, PASSED).finish()
    undo = Undo.prepare(ChangeSet.of_turn(stage.store, last_turn(stage.store, *agent.name)))
    assert ([file.path for file in undo.plan.files], list(undo.plan.skipped)) == (["a.out", "b.out"], ["saved.py"])


def test_only_a_command_that_reads_waits_serves_or_tests_leaves_source_alone():
    harmless = [
        "cd api && pytest -q 2>&1 | tail",
        "npm test",
        "gh run watch 7",
        "curl -s localhost/up",
        "find . -name a",
    ]
    writing = [
        "make",
        "make tidy",
        "tsc",
        "touch a.py",
        "git commit -am x",
        "echo a >> README.md",
        "ruff format",
        "./x",
        "python skip_tests.py",
        "npm test -- -u",
        "go test ./... -update",
        "UPDATE_GOLDEN=1 cargo test",
    ]
    readings = {command: Reading(command, "", "/srv/shop", False) for command in harmless + writing}
    assert [command for command, reading in readings.items() if reading.leaves_source_alone] == harmless


def test_an_agent_whose_turn_was_over_has_no_hand_in_a_delete(stage):
    stage.agent("two").begin().run("make", {}).finish()
    stage.pause()
    assert listed(stage.agent().begin().run("make tidy", {"old.py": None}).finish().files) == {"old.py": "deleted"}


def test_undo_names_a_lost_file_that_only_the_log_shows(stage):
    stage.repository.write({"data/rows": "1", "data/more": "2"})
    agent = stage.agent().begin()
    agent.run("rm data/rows", {"data/rows": None}).finish()
    undo = Undo.prepare(ChangeSet.of_turn(stage.store, last_turn(stage.store, *agent.name)))
    assert undo.plan.skipped == {"data/rows": "no snapshot holds it (ignored)"}


def test_a_turn_that_deletes_its_repository_has_a_receipt_and_an_alert(stage):
    stage.repository.write({"calc.py": "my own work\n"})
    agent = stage.agent().begin()
    agent.write(agent.log.bash("make"))
    shutil.rmtree(stage.box.project / ".git")
    stage.repository.write({"calc.py": None})
    receipt = agent.write(agent.log.result()).finish()
    assert listed(receipt.files) == {".git/": "deleted", "calc.py": "deleted"}
    assert not [line for line in receipt_lines(receipt) if line.startswith("Git")]
    (alert,) = stage.until(lambda: list(stage.store.alerts(AlertFilter())))
    assert "gone from calc.py" in alert.detail


def test_a_start_that_a_call_overtook_counts_as_none_unless_the_guard_held_that_call(stage):
    agent = stage.agent()
    agent.write(agent.log.user("Go")).run("rm old.py", {"old.py": None, "unseen.py": "x\n"})
    receipt = agent.finish()
    assert (listed(receipt.files), receipt.basis) == ({"old.py": "deleted"}, "log")
    assert "may have written" in receipt.no_snapshot
    assert changes_of(stage.store, agent.turns()[0].own.key) is None

    agent.write(agent.log.user("Again"), agent.log.bash("make wipe"))
    snapshots.keep(stage.store, agent.name, snapshots.Moment.GUARD, stage.repository.snapshot())
    stage.repository.write({"unseen.py": None})
    agent.write(agent.log.result(), *ends(agent.log))
    stage.until(lambda: len(agent.turns()) == 2)
    assert listed(agent.settled().files) == {"unseen.py": "deleted"}


def test_a_status_file_starts_the_snapshot_before_a_slow_log_has_the_turn(stage):
    agent = stage.agent()
    status = stage.box.home / f".claude/sessions/{agent.process.pid}.json"
    status.write_text(
        json.dumps(json.loads(status.read_text()) | {"status": "busy", "statusUpdatedAt": time.time_ns() // 10**6})
    )
    prompt = agent.log.user("Go") | {"timestamp": datetime.now(UTC).isoformat()}
    stage.until(agent.moments)
    append(agent.log.path, prompt)
    agent.run("make", {"gen.py": "x\n"}).write(*ends(agent.log))
    status.write_text(json.dumps(json.loads(status.read_text()) | {"status": "idle"}))
    assert listed(agent.settled().files) == {"gen.py": "added"}
    assert agent.moments().count("start") == 1


def test_two_loops_take_each_snapshot_once_and_one_judges_the_turn(stage, monkeypatch):
    heard = []
    monkeypatch.setattr(checkout_alerts, "judge_checkout", lambda store, settings, turn, changes: heard.append(changes))
    stage.start_loop()
    stage.start_loop()
    agent = stage.agent().begin().run("pytest", {}, PASSED)
    stage.until(lambda: "check" in agent.moments())
    agent.run("make gen", {"gen.py": "x\n"}).finish()
    stage.until(lambda: heard)
    for loop in stage.loops:
        loop._snapshotter.close()
    assert agent.moments() == ["start", "check", "end"]
    assert [[change.path for change in changes.own] for changes in heard] == [["gen.py"]]


def test_a_turn_that_dies_in_a_command_has_its_changes(stage):
    agent = stage.agent().begin()
    agent.write(agent.log.bash("make wipe"))
    stage.repository.write({"calc.py": None})
    os.killpg(agent.process.pid, signal.SIGKILL)
    assert listed(agent.settled().files) == {"calc.py": "deleted"}


def test_done_is_told_from_the_log_while_a_snapshot_hangs_and_a_failure_is_named(stage, monkeypatch):
    def told():
        return [change.receipt for change in stage.changes if change.receipt]

    def hang(*_):
        eventually(told)
        raise GitError("git took too long")

    agent = stage.agent().begin()
    monkeypatch.setattr(snapshotter, "take", hang)
    receipt = agent.edit("calc.py", "b\n").finish()
    assert [(one.basis, listed(one.files)) for one in told()] == [("log", {"calc.py": "modified"})]
    assert (receipt.files, receipt.no_snapshot) == (told()[0].files, "the snapshot failed: git took too long")


@pytest.mark.parametrize("setting", ["enabled = false", 'exclude = ["~/shop"]', '[history]\nexclude = ["~/shop"]'])
def test_an_excluded_project_has_no_snapshots(stage, setting):
    stage.configure(setting)
    agent = stage.agent()
    agent.write(agent.log.user("Go"))
    stage.until(lambda: stage.loops[0].overview.table.agents and stage.changes)
    agent.run("make", {"gen.py": "x\n"}).write(*ends(agent.log))
    stage.until(lambda: any(change.receipt for change in stage.changes))
    stage.loops[0]._snapshotter.close()
    assert (agent.moments(), pruning.size_on_disk()) == ([], 0)


def test_a_receipt_outlives_pruning_and_forget_takes_the_content(stage):
    agent = stage.agent().begin()
    receipt = agent.run("make", {"gen.py": "x\n"}).finish()
    stage.configure("keep_days = 0")
    stage.until(lambda: stage.loops[0].settings.snapshots.keep_days == 0)
    (stage.box.state / "snapshots/pruned").unlink(missing_ok=True)
    stage.until(lambda: not agent.moments())
    assert (agent.settled().files, changes_of(stage.store, agent.turns()[0].own.key)) == (receipt.files, None)

    stage.configure()
    stage.until(lambda: stage.loops[0].settings.snapshots.keep_days)
    agent.begin().run("make", {"gen.py": "private words\n"}).finish()
    stage.until(lambda: "end" in agent.moments())
    (blob,) = snapshots.all_kept(stage.store)[-1].snapshot.blobs
    forgetting.forget(forgetting.chosen(lambda _: [agent.name]))
    assert (agent.moments(), snapshots.settled_turns(stage.store, agent.name)) == ([], {})
    assert not list((stage.box.state / "snapshots/objects").glob(f"{blob[:2]}/{blob[2:]}"))


def test_a_turn_that_is_forgotten_before_its_end_stops_listening_for_deletes(stage):
    def listeners():
        return {thread for thread in threading.enumerate() if thread.name.endswith("(_listen)")}

    stage.repository.write({"mine.py": "uncommitted\n"})
    earlier, agent = listeners(), stage.agent().begin()
    stage.until(lambda: listeners() - earlier)
    forgetting.forget(forgetting.chosen(lambda _: [agent.name]))
    agent.write(*ends(agent.log))
    stage.until(lambda: listeners() <= earlier)


def collisions(stage):
    """Once all that the loop has begun is done."""
    stage.go_round()
    stage.loops[0]._snapshotter.close()
    return list(stage.store.alerts(AlertFilter(rules=("agents_collided",))))


def test_two_agents_in_one_file_interrupt_once(stage):
    first, second = stage.agent().begin(), stage.agent("two").begin()
    first.edit("calc.py", "first\n").run("make", {"gen.py": "first\n"}).finish()
    second.edit("old.py", "second\n").edit("calc.py", "second\n")
    (alert,) = stage.until(lambda: collisions(stage))
    assert (alert.session_id, alert.interrupts) == ("two", True)
    assert "(claude-code:two) changed calc.py, which Claude Code (claude-code:one) has changed" in alert.detail

    first.begin().edit("calc.py", "first again\n").finish()
    stage.pause()
    second.edit("calc.py", "second again\n").run("make", {"gen.py": "second\n"})
    assert alert.id in second.finish().alerts
    assert [(one.evidence, one.attention) for one in collisions(stage)] == [
        ("calc.py", "interrupt"),
        ("gen.py", "summary"),
    ]


@pytest.mark.parametrize("then", ["commit", "put back", "quit"])
def test_a_change_that_is_over_and_done_with_is_no_collision(stage, then):
    first = stage.agent().begin().edit("calc.py", "first\n")
    first.finish()
    if then == "quit":
        first.process.quit()
        stage.until(lambda: not stage.loops[0].overview.table.agents)
    else:
        stage.repository.commit() if then == "commit" else stage.repository.write({"calc.py": CALC})
    second = stage.agent("two")
    for text in ("second\n", "second again\n"):
        second.begin().edit("calc.py", text).finish()
    assert collisions(stage) == []


def test_two_worktrees_collide_for_review_but_a_sub_agents_worktree_is_no_part_of_the_checkout(stage):
    stage.repository.git("worktree", "add", "-q", beside := stage.box.home / "shop-two")
    first = stage.agent().begin()
    first.write(first.log.call("Agent", prompt="Go"))
    stage.repository.git("worktree", "add", "-q", ".claude/worktrees/helper")
    first.write(first.log.result()).edit(".claude/worktrees/helper/old.py", "helper\n").edit("calc.py", "first\n")
    assert {file.path: file.left_out for file in first.finish().files} == {
        ".claude/worktrees/helper/old.py": "a nested repository",
        "calc.py": "",
    }
    stage.agent("two", beside).begin().edit("calc.py", "second\n").edit("old.py", "second\n").finish()
    assert [(alert.evidence, alert.attention) for alert in collisions(stage)] == [("calc.py", "review")]


def test_a_transcript_with_no_times_has_receipts_alerts_and_undo(stage, monkeypatch):
    def turns():
        return [turn for one in recap(stage.store, session_logs(stage.store, *name)) for turn in one.turns]

    def starts():
        return [kept.moment for kept in snapshots.taken_since(stage.store, name, 0)].count("start")

    def run(command):
        return log.call("Shell", command=command, working_directory=str(stage.box.project))

    monkeypatch.setattr(spans, "_QUICKEST_REPLY", 60)
    stage.repository.write({"notes.md": "my own notes\n"})
    log = Cursor(stage.box.home, cwd=stage.box.project)
    name, long_turn = ("cursor", log.chat), [log.user("Explain"), log.says("word " * 20_000), log.user("Go on")]
    stage.box.launch("cursor-agent", "--resume", log.chat, wrapped=False)
    append(log.path, *long_turn, run("make old"), log.says("Done."), log.ended())
    stage.start_loop()
    stage.start_loop()
    stage.until(lambda: all(loop.overview.table.agents for loop in stage.loops))
    for number, (command, files) in enumerate({"make gen": {"gen.py": "x\n"}, "make tidy": {"notes.md": None}}.items()):
        log.replace_last_line(log.user("Go"))
        stage.until(lambda wanted=2 * number + 2: starts() == wanted)
        append(log.path, run(command), run("ls"))
        stage.repository.write(files)
        append(log.path, log.says("Done."), log.ended())
        stage.until(lambda wanted=number + 3: len(turns()) == wanted and turns()[-1].own.facts)
    stage.until(lambda: sum(bool(one.before) for one in snapshots.settled_turns(stage.store, name).values()) == 4)
    stage.go_round()
    for loop in stage.loops:
        loop._snapshotter.close()
    assert [listed(turn.receipt().files) for turn in turns()] == [{}, {}, {"gen.py": "added"}, {"notes.md": "deleted"}]
    (alert,) = stage.store.alerts(AlertFilter())
    assert (alert.rule, alert.command) == ("uncommitted_work_lost", "make tidy")
    assert Undo.prepare(ChangeSet.of_alert(stage.store, alert)).perform().restored == ["notes.md"]
