"""`recap`, and receipts in the Markdown report."""

import os
import signal
import subprocess
import time
from contextlib import closing

import pytest

from seance.linux.birth import FILE_CLOCK_LAG
from seance.reports.recap import RecapTurn, SessionRecap
from seance.reports.recap.needs import Need, Ranked, Urgency
from seance.reports.recap.screen import overview
from seance.reports.terminal import Paint
from seance.store.rows import SessionRow
from seance.store.turns import StoredLog, StoredTurn
from seance.text.times import format_time
from seance.turns.receipt import Receipt, Work
from tests.support.records import SESSION, SHOP, THREAD, Claude, Codex, Cursor, patch
from tests.support.sandbox import COMMAND, append, eventually
from tests.support.turns import FAILED, PASSED, edited, ends, ran


def session(box, number, cwd):
    return Claude(box.home, f"6e19a2f1-0000-4000-8000-{number:012}", cwd)


def at(seconds_ago, records):
    return [record | {"timestamp": format_time(time.time() - seconds_ago)} for record in records]


def test_the_json_holds_each_turn_with_the_ids_that_watch_gives(box):
    log = Claude(box.home)
    append(log.path, log.user("Fix it", gitBranch="main"), *edited(log), *ran(log, "pytest", FAILED, 1))
    append(log.path, *ends(log, "All tests pass."), log.user("Tidy"), log.bash("git reset --hard"))
    (found,) = box.lines("recap")
    ids, (first, second) = {alert["rule"]: alert["id"] for alert in box.scan()}, found.pop("turns")
    assert found == {
        "agent": "claude-code",
        "session_id": SESSION,
        "cwd": SHOP,
        "title": "",
        "branch": "main",
        "log": str(log.path),
        "checks": [{"kind": "tests", "command": "pytest", "verdict": "failed"}],
        "not_run": [],
        "unchecked": False,
        "git": None,
    }
    assert first["files"] == [{"path": "src/calc.py", "added": 1, "removed": 1, "change": "modified"}]
    assert (first["tests"], first["alerts"]) == ({"verdict": "failed", "command": "pytest"}, [ids["unsupported_claim"]])
    assert (second["ending"], second["ended"], second["tests"], second["tokens"]) == (None, None, None, None)
    assert second["alerts"] == [ids["destructive_command"]]


def test_whatever_needs_me_comes_first(box):
    fine, asks, red, risky, waits = (session(box, n, f"/srv/{name}") for n, name in enumerate("abcde"))
    append(fine.path, *at(1, [fine.user("go"), *ran(fine, "pytest", PASSED), *ends(fine)]))
    append(asks.path, *at(2, [asks.user("go"), *ends(asks, "Which one?")]))
    append(red.path, *at(3, [red.user("go"), *ran(red, "pytest", FAILED, 1), *ends(red)]))
    append(risky.path, *at(4, [risky.user("go"), *ran(risky, "git reset --hard"), *ends(risky)]))
    append(waits.path, *at(5, [waits.user("go"), waits.bash("make")]))
    box.launch_claude(waits, status="waiting", waitingFor="permission prompt")
    assert [one["cwd"][-1] for one in box.lines("recap")] == list("edabc")  # The others are closed.
    for log in (fine, asks, red):
        box.launch_claude(log)
    assert [one["cwd"][-1] for one in box.lines("recap")] == list("edcba")
    text = box.run("recap").stdout
    assert text.startswith("5 sessions; 4 need you.\n! e: ")
    assert "Waits for you: Wants to run make" in text
    box.scan()
    box.run("alerts", "ack", "--all")
    assert [one["cwd"][-1] for one in box.lines("recap")] == list("ecbad")


def test_an_agent_that_works_on_after_its_turns_end_is_not_called_completed(box):
    log = session(box, 1, SHOP)
    append(log.path, *at(0, [log.user("go"), *ends(log)]))
    box.launch_claude(log, status="busy")
    assert "no changes (open, " in box.run("recap").stdout


def test_since_and_project_choose_turns_and_an_old_log_is_never_opened(box):
    log, other, old = session(box, 1, SHOP), session(box, 2, "/srv/api"), session(box, 3, SHOP)
    append(log.path, *at(7200, [log.user("early"), *ends(log)]), *at(60, [log.user("late"), *ends(log)]))
    append(other.path, *at(60, [other.user("elsewhere")]))
    append(old.path, *at(60, [old.user("It would be listed if it were read")]))
    os.utime(old.path, (0, 0))

    def prompts(*arguments):
        return sorted(turn["prompt"] for one in box.lines("recap", *arguments) for turn in one["turns"])

    assert prompts() == ["early", "elsewhere", "late"]
    assert prompts("--since", "1h", "--project", SHOP) == ["late"]
    assert prompts(old.path, f"claude-code:{old.session}") == ["It would be listed if it were read"]


def test_old_chats_in_a_database_that_was_just_written_are_left_out(box):
    log = Cursor(box.home)
    database = log.database()
    log.bubble(database, "b", "run_terminal_cmd", command="ls")
    database.execute("UPDATE cursorDiskKV SET value = replace(value, '2026-12-01', '2020-12-01')")
    assert (len(box.lines("recap")), len(box.lines("recap", "--since", "2020-01-01"))) == (0, 1)
    database.close()


def test_a_sub_agent_counts_in_its_parents_turn_without_the_history_that_it_copied(box):
    parent, child = Codex(box.home), Codex(box.home, THREAD.replace("c0de", "c0df"))
    history = [parent.meta(), parent.event("task_started"), *parent.ran("ls"), parent.call("spawn_agent")]
    append(parent.path, *at(90, history), *at(30, [parent.event("task_complete"), parent.event("task_started")]))
    spawned = child.meta(source={"subagent": {"thread_spawn": {"parent_thread_id": THREAD}}})
    append(child.path, *at(80, [spawned, *history, child.event("task_started")]))
    edit = [child.custom("apply_patch", patch("a.py", "@@", "-a", "+b")), child.output("Success.")]
    append(child.path, *at(70, [*edit, *child.ran("git reset --hard")]))
    for arguments in ((), (f"codex:{THREAD}",)):
        ((turn,),) = (one["turns"] for one in box.lines("recap", *arguments))
        assert (turn["commands"], len(turn["files"]), turn["alerts"]) == (2, 1, [box.scan()[0]["id"]])


def test_bad_sources_and_an_empty_day_are_said_plainly(box):
    assert "No turns were found" in box.run("recap").stdout
    assert "neither a file nor a pin" in box.run("recap", "nothing", code=1).stderr
    assert "Cannot read" in box.run("recap", box.project, code=1).stderr


def test_many_sessions_fit_one_screen_and_none_that_needs_me_is_left_out(tmp_path):
    row, work = SessionRow("codex", THREAD, "", SHOP, "", "", "", 0, 0), Work(Receipt("go"), SHOP)
    turn = StoredTurn(StoredLog(1, "", False, time.time(), row), range(1), 0, 0, work, [])
    one = Ranked(SessionRecap(row, [RecapTurn(turn, [])]), [work.receipt], work.receipt, [], False)
    ranked = [one._replace(needs=[Need(Urgency.ASKED, "Asks: " + "why? " * 50)])] * 5 + [one] * 40
    with open(tmp_path / "plain", "w") as stream:
        lines = list(overview(ranked, Paint(stream), 80, 24))
    assert (len(lines), max(map(len, lines)), sum("Asks" in line for line in lines)) == (23, 80, 5)
    assert lines[-1].startswith("Left out: 29 sessions")


def test_a_source_and_the_report_show_every_receipt_as_text(box):
    log = Claude(box.home)
    append(log.path, log.user("Fix <b>it</b>\n# now"), *edited(log), *ran(log, "pytest", FAILED, 1), *ends(log))
    assert "  Tests    FAILED: pytest\n" in box.run("recap", log.path).stdout
    box.run("watch", "--once", "--digest", "report.md")
    report = (box.project / "report.md").read_text()
    assert "### Turn 1\n\n- Prompt: Fix \\<b\\>it\\</b\\> \\# now\n" in report
    assert "- Tests: FAILED: pytest\n- Changed: 1 file +1 -1, by the log alone\n  - `src/calc.py +1 -1`\n" in report


def test_another_agent_gets_the_receipts_of_the_turns_that_are_new_to_it(box):
    log, flags = Claude(box.home), ("--session", f"claude-code:{SESSION}", "--cwd", SHOP, "--include-receipts")
    append(log.path, log.user("first"), *ends(log), log.user("second"), *ran(log, "pytest", FAILED, 1))

    def caught_up():
        return box.json("observe", "catch-up", *flags)["receipts"]

    assert [receipt["prompt"] for receipt in caught_up()] == ["first", "second"]
    assert caught_up() == []
    append(log.path, *ends(log, "All tests pass. " + "So it goes. " * 150))
    assert caught_up() == box.lines("recap")[0]["turns"][1:]
    assert "> Tests    FAILED: pytest\n" in box.run("observe", "review", *flags).stdout
    small = box.run("observe", "review", *flags, "--max-bytes", "1200").stdout
    assert ("FAILED: pytest" in small, len(small.encode()) <= 1200) == (True, True)


def prompts_by_session(box, *arguments):
    return {one["session_id"]: [turn["prompt"] for turn in one["turns"]] for one in box.lines("recap", *arguments)}


def test_a_fork_counts_what_it_copied_once_and_keeps_it_on_its_own_page(box):
    log, fork = session(box, 2, SHOP), session(box, 1, SHOP)
    history = at(90, [log.user("hello"), *ends(log), log.user("fix"), *edited(log), *ends(log)])
    append(log.path, *history)
    eventually(lambda: time.time() > log.path.stat().st_mtime + FILE_CLOCK_LAG)
    append(fork.path, *(record | {"sessionId": fork.session} for record in history))
    append(fork.path, *at(60, [fork.user("explain"), *ends(fork)]))
    append(log.path, *at(30, [log.user("fix"), *edited(log), *ends(log)]))
    assert prompts_by_session(box) == {log.session: ["hello", "fix", "fix"], fork.session: ["explain"]}
    assert prompts_by_session(box, fork.path) == {fork.session: ["hello", "fix", "explain"]}


def test_agents_that_were_given_one_prompt_at_one_moment_are_no_forks(box):
    log = session(box, 1, SHOP)
    history = at(90, [log.user("hello"), *ends(log)])
    for twin in (log, session(box, 2, SHOP)):
        append(twin.path, *(record | {"sessionId": twin.session, "uuid": twin.session} for record in history))
    assert list(prompts_by_session(box).values()) == [["hello"], ["hello"]]


@pytest.mark.parametrize("original_is_in_range", [True, False])
def test_a_fork_that_gives_its_copies_new_times_adds_only_its_own_turns(box, original_is_in_range):
    log, fork = Codex(box.home), Codex(box.home, THREAD.replace("c0de", "c0df"))

    def turn(prompt, *work):
        return [log.event("task_started"), log.message("user", prompt), *work, log.event("task_complete")]

    history = [log.meta(), *turn("fix", *log.ran("ls")), *turn("thanks", log.message("assistant", "Welcome."))]
    append(log.path, *at(7200, history))
    os.utime(log.path, (time.time() - 7200,) * 2)
    append(fork.path, *at(60, [fork.meta(forked_from_id=THREAD), *history]), *at(30, turn("more", *log.ran("ls"))))
    found = prompts_by_session(box, "--since", "3h" if original_is_in_range else "1h")
    assert found == {fork.thread: ["more"]} | ({THREAD: ["fix", "thanks"]} if original_is_in_range else {})


def test_a_second_name_a_moved_log_and_a_poorer_copy_count_once(box):
    log, moved, chat = Claude(box.home), Claude(box.home, cwd="/srv/moved"), Cursor(box.home)
    history = at(90, [log.user("fix"), *edited(log), *ends(log)])
    append(log.path, *history)
    append(moved.path, *history, *at(60, [moved.user("go on")]))
    append(chat.path, chat.user("look"), chat.ended())
    link = chat.path.parents[3] / "other" / chat.path.relative_to(chat.path.parents[2])
    link.parent.mkdir(parents=True)
    link.symlink_to(chat.path)
    with closing(chat.database()) as database:
        chat.bubble(database, "b", "run_terminal_cmd", command="ls")
        assert prompts_by_session(box, "--since", "2020-01-01") == {SESSION: ["fix", "go on"], chat.chat: ["look"]}


def test_new_shows_each_turn_once_whatever_the_filters_and_again_when_it_has_ended(box):
    log, other, chat = session(box, 1, SHOP), session(box, 2, "/srv/api"), Cursor(box.home, cwd="/srv/ui")
    append(log.path, *at(2 * 86400, [log.user("old"), *ends(log)]), *at(60, [log.user("open"), *ran(log, "ls")]))
    append(other.path, *at(60, [other.user("elsewhere"), *ends(other)]))
    append(chat.path, chat.user("undated"), chat.says("Done."), chat.ended())
    assert prompts_by_session(box, "--new", "--project", SHOP) == {log.session: ["open"]}
    assert prompts_by_session(box, "--new") == {other.session: ["elsewhere"], chat.chat: ["undated"]}
    assert box.run("recap", "--new").stdout == "Nothing is new.\n"
    append(log.path, *at(30, ends(log)))
    append(chat.path, chat.user("undated too"), chat.says("Done."), chat.ended())
    unread, output = os.pipe()
    os.close(unread)
    subprocess.run([*COMMAND, "recap", "--new"], env=box.variables, stdout=output, check=True)
    os.close(output)
    assert prompts_by_session(box, "--new") == {log.session: ["open"], chat.chat: ["undated too"]}


def test_a_death_needs_me_but_a_session_that_was_closed_does_not(box):
    dies, closed = session(box, 1, "/srv/dies"), session(box, 2, "/srv/closed")
    append(closed.path, *at(5, [closed.user("go"), *ran(closed, "pytest", FAILED, 1), *ends(closed, "Which one?")]))
    append(dies.path, *at(0, [dies.user("go"), dies.bash("make")]))
    agent = box.launch_claude(dies, status="busy")
    box.serve()
    eventually(lambda: "Running" in box.run("status", "--json").stdout)
    os.killpg(agent.pid, signal.SIGKILL)
    text = eventually(lambda: (text := box.run("recap").stdout).startswith("2 sessions; 1 needs you.") and text)
    assert "! dies: build unknown (unfinished" in text
    assert "    Died: " in text


@pytest.mark.parametrize("limit", ["messages = false", f'exclude = ["{SHOP}"]'])
def test_what_the_store_may_not_hold_is_read_from_the_log(box, limit):
    box.configure(f"[history]\n{limit}\n")
    log = Claude(box.home)
    append(log.path, log.user("private words"), *ran(log, "git reset --hard"), *ends(log))
    assert prompts_by_session(box, f"claude-code:{SESSION}") == {SESSION: ["private words"]}
    assert box.json("alerts", "show", box.scan()[0]["id"])["story"]["prompt"] == "private words"
    assert prompts_by_session(box) == {SESSION: ["private words" if "exclude" in limit else ""]}
    assert not any(b"private words" in path.read_bytes() for path in box.state.glob("*.db*"))
