"""A monitor follows its own agent's log, and no other."""

import json
import os
from pathlib import Path

import pytest

from tests.support.records import TIME, Codebuff, Pool
from tests.support.sandbox import append, eventually
from tests.support.sidebar import notifications, pill, pill_history, wait_for_pill


def as_history(records, pid=1):
    return [json.loads(json.dumps(record).replace('"$pid"', str(pid)).replace("$now", TIME)) for record in records]


def test_panes_in_one_folder_do_not_share_their_work(box, seance):
    agents = [box.launch("freebuff", surface=surface) for surface in (1, 2, 3)]
    logs = [Codebuff(box.home, f"chat{surface}") for surface in (1, 2, 3)]
    for agent, log in zip(agents, logs, strict=True):
        agent.log(log.path, log.noise())
    agents[1].log(logs[1].path, logs[1].prompt())
    wait_for_pill(seance, "freebuff-2", "Running")
    for surface in (1, 3):
        agents[surface - 1].log(
            logs[surface - 1].path, logs[0].prompt(), logs[0].record("write_file x", path=f"{surface}.py")
        )
        wait_for_pill(seance, f"freebuff-{surface}", f"Writing {surface}.py")
    assert pill_history(seance, "freebuff-2") == ["Idle", "Running"]


def test_a_new_chat_drops_the_old_turn_quietly(box, seance):
    agent, first, second = (
        box.launch("codebuff"),
        Codebuff(box.home, "first"),
        Codebuff(box.home, "second", "elsewhere"),
    )
    agent.log(first.path, first.prompt(), first.step())
    wait_for_pill(seance, "codebuff-7", "Running")
    agent.log(second.path, second.cancelled(), second.finished("error"))
    wait_for_pill(seance, "codebuff-7", "Idle")
    agent.log(second.path, second.prompt())
    wait_for_pill(seance, "codebuff-7", "Running")
    assert not notifications(seance)


def test_resuming_one_of_thousands_of_chats_replays_nothing(box, seance):
    for number in range(1500):
        old = Codebuff(box.home, f"old{number}")
        append(old.path, *as_history([old.prompt(), old.step_end("Old news."), old.finished(), old.prompt()]))
        for path in (old.path, old.path.parent):
            os.utime(path, (1e9 + number, 1e9 + number))
    agent, fresh, resumed = (
        box.launch("freebuff", "--continue"),
        Codebuff(box.home, "fresh"),
        Codebuff(box.home, "old3"),
    )
    wait_for_pill(seance, "freebuff-7", "Idle")
    agent.log(fresh.path, fresh.record("Loaded chat state from chat directory", chatId="old3"))
    agent.log(resumed.path, resumed.prompt())
    wait_for_pill(seance, "freebuff-7", "Running")
    agent.log(resumed.path, resumed.step_end("New."), resumed.finished())
    assert eventually(lambda: notifications(seance)) == [("Completed in shop", "New.")]
    monitor = box.monitor_of(agent)
    watches = sum(info.read_text().count("inotify wd") for info in Path(f"/proc/{monitor.pid}/fdinfo").iterdir())
    assert watches < 120


def test_a_self_update_ends_the_turn_and_its_new_pid_is_followed(box, seance):
    agent, before, after = box.launch("freebuff"), Codebuff(box.home, "before"), Codebuff(box.home, "after")
    agent.log(before.path, before.prompt())
    wait_for_pill(seance, "freebuff-7", "Running")
    agent.order("update")
    wait_for_pill(seance, "freebuff-7", "Idle")
    assert agent.log(after.path, after.prompt()) != agent.writer
    wait_for_pill(seance, "freebuff-7", "Running")
    assert not notifications(seance)


def test_pool_panes_in_one_folder_go_by_the_open_file(box, seance):
    agents = {surface: box.launch("pool", surface=surface) for surface in (1, 2)}
    for surface in (1, 2):
        wait_for_pill(seance, f"pool-{surface}", "Idle")
    for surface in (2, 1):
        pool = Pool(box.home, f"s{surface}", box.project)
        agents[surface].log(pool.path, pool.start(), pool.prompt(), pool.call("shell", cmd=f"job {surface}"))
        wait_for_pill(seance, f"pool-{surface}", f"Running job {surface}")
    assert "Running job 2" not in pill_history(seance, "pool-1")


def test_with_no_open_file_a_log_in_our_folder_is_claimed_by_one_monitor_only(box, seance):
    agents = [box.launch("pool", surface=surface) for surface in (1, 2)]
    # An agent that wrote them itself could be seen with one open, however briefly.
    scribe = box.launch("scribe", wrapped=False, cwd=box.root)

    def write(command, cwd):
        log = Pool(box.home, command, cwd)
        scribe.log(log.path, log.start(), log.prompt(), log.call("shell", cmd=command), hold=False)

    def shown():
        return sorted(pill(seance, f"pool-{surface}") or "" for surface in (1, 2))

    # Recent writes break a tie, so both monitors must have seen both agents write alike.
    eventually(lambda: shown() == ["Idle", "Idle"])
    for agent in agents:
        agent.log(box.root / "notes", {}, hold=False)
    write("theirs", "/srv/other")
    write("a", box.project)
    eventually(lambda: shown() == ["Idle", "Running a"])
    write("b", box.project)
    eventually(lambda: shown() == ["Running a", "Running b"])
    assert not any("theirs" in sent["value"] for sent in seance.sent("workspace.set_status"))


def test_an_unwrapped_pool_in_the_same_folder_is_not_ours(box, seance):
    ours, stranger = box.launch("pool"), box.launch("pool", wrapped=False, surface=None)
    theirs, own = Pool(box.home, "theirs", box.project), Pool(box.home, "own", box.project)
    stranger.log(theirs.path, theirs.start(), theirs.prompt(), theirs.exit())
    ours.log(own.path, own.start(), own.prompt(), own.call("shell", cmd="ours"))
    wait_for_pill(seance, "pool-7", "Running ours")
    assert not notifications(seance)


@pytest.mark.parametrize(("arguments", "hold"), [((), True), (("--resume", "s1"), False), (("--continue",), False)])
def test_a_resumed_trajectory_is_followed_from_its_end(box, seance, arguments, hold):
    pool = Pool(box.home, cwd=box.project)
    append(pool.path, *as_history([pool.start(), pool.prompt(), pool.says("Old."), pool.exit()]))
    agent = box.launch("pool", *arguments)
    agent.log(pool.path, pool.prompt(), hold=hold)
    wait_for_pill(seance, "pool-7", "Running")
    assert not notifications(seance)


def test_a_sub_agents_trajectory_does_not_end_the_turn(box, seance):
    agent, root, child = box.launch("pool"), Pool(box.home, "root", box.project), Pool(box.home, "child", box.project)
    agent.log(root.path, root.start(), root.prompt(), root.call("subagent"))
    wait_for_pill(seance, "pool-7", "subagent")
    agent.log(child.path, child.start(), child.prompt(), child.exit())
    agent.log(root.path, root.call("shell", "c2", cmd="next"))
    wait_for_pill(seance, "pool-7", "Running next")
    assert not notifications(seance)


@pytest.mark.parametrize("hold", [True, False])
def test_a_pool_that_our_pool_runs_as_a_command_does_not_take_its_pill(box, seance, hold):
    agent, root, child = box.launch("pool"), Pool(box.home, "root", box.project), Pool(box.home, "child", box.project)
    agent.log(root.path, root.start(), root.prompt(), root.call("shell", cmd="pool exec"), hold=hold)
    wait_for_pill(seance, "pool-7", "Running pool exec")
    agent.order("run", ["pool"], [["log", str(child.path), [child.start(), child.prompt(), child.exit()], hold]])
    agent.log(root.path, root.call("shell", "c2", cmd="next"), hold=hold)
    wait_for_pill(seance, "pool-7", "Running next")
    assert not notifications(seance)


def test_pool_returns_to_an_earlier_log_only_for_a_new_turn(box, seance):
    agent, first, second = box.launch("pool"), Pool(box.home, "a", box.project), Pool(box.home, "b", box.project)
    script = [
        (first, [first.start(), first.prompt()], "Running"),
        (second, [second.start(), second.prompt(), second.call("read", path="b")], "Reading b"),
        (first, [first.exit()], "Reading b"),
        (second, [second.call("read", "c2", path="c")], "Reading c"),
        (first, [first.prompt(), first.call("read", path="a")], "Reading a"),
    ]
    for log, records, expected in script:
        agent.log(log.path, *records, hold=False)
        wait_for_pill(seance, "pool-7", expected)
    assert not notifications(seance)


def test_a_turn_ends_when_the_process_that_held_its_log_does(box, seance):
    agent, pool = box.launch("pool"), Pool(box.home, cwd=box.project)
    agent.log(pool.path, pool.start(), pool.prompt())
    wait_for_pill(seance, "pool-7", "Running")
    agent.order("update")
    wait_for_pill(seance, "pool-7", "Idle")


def test_another_panes_question_in_the_same_chat_is_not_ours(box, seance):
    agents, log = [box.launch("freebuff", surface=surface) for surface in (1, 2)], Codebuff(box.home)
    for surface, agent in enumerate(agents, 1):
        if surface == 2:
            agent.log(Codebuff(box.home, "fresh").path, log.record("Loaded chat state", chatId=log.path.parent.name))
        agent.log(log.path, log.prompt(), log.step())
        wait_for_pill(seance, f"freebuff-{surface}", "Running")
    agents[1].order("save", str(log.path.with_name("chat-messages.json")), log.question("Which?"))
    wait_for_pill(seance, "freebuff-2", "Needs input")
    box.run("status")  # each monitor answers only after it has dealt with what came before
    assert "Needs input" not in pill_history(seance, "freebuff-1")


def test_a_monitor_that_lags_behind_a_resume_stays_in_the_resumed_chat(box, seance):
    left, resumed, agent = Codebuff(box.home, "left"), Codebuff(box.home, "resumed"), box.launch("freebuff")
    for log in (left, resumed):
        append(log.path)
    wait_for_pill(seance, "freebuff-7", "Idle")
    agent.log(resumed.path, resumed.prompt(), resumed.step())
    wait_for_pill(seance, "freebuff-7", "Running")
    # Written out of order, as a monitor that is behind may come to read them.
    agent.log(left.path, left.record("Loaded chat state", chatId="resumed"))
    assert [row["state"] for row in box.json("status") if row["pid"] == agent.pid] == ["Running"]
    agent.log(resumed.path, resumed.finished())
    eventually(lambda: notifications(seance))
