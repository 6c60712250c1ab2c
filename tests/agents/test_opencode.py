import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seance.agents import get_client
from seance.agents.sources.sqlite import read_only
from seance.events import Message, Outcome, Screen, Seen, State, StepEnded, Unread, Voice
from seance.sessions.followed import FollowedSession, Owner
from seance.sessions.past import turns_of
from seance.sessions.reader import Checkpoint, SessionReader, read_head
from seance.sessions.tracker import START_GRACE
from seance.settings import AgentSettings
from tests.support.damage import damaged
from tests.support.opencode import SESSION, OpenCode, connect, save_files
from tests.support.reading import events, log_of, steps, verdicts
from tests.support.records import patch
from tests.support.samples import conversations
from tests.support.sandbox import append, eventually
from tests.support.sidebar import pill

REFUSED = "The user rejected permission to use this specific tool call."
WEAKENED = {"oldString": "assert mul(3, 4) == 12", "newString": "assert True"}
FORM = "  ┃  $ rm a\n  ┃\n  ┃   Allow once   Allow always   Reject    ⇆ select  enter confirm\n  ┃"
PROMPT = "\n  ┃\n  ┃  Build · mock-1\n  ╹▀▀▀▀▀▀▀▀\n   ⬝⬝⬝■■  esc interrupt      ctrl+p commands"


@pytest.fixture
def log(box):
    log = OpenCode(box.home)
    append(log.path, log.start())
    return log


def receipts(log):
    return [turn.receipt() for turn in turns_of(log_of("opencode", log.path))]


def opened(log):
    session = FollowedSession(get_client("opencode"), log_of("opencode", log.path), AgentSettings(), Owner())
    session.read(time.time())
    return session


@pytest.fixture
def reads(monkeypatch):
    """Each query that is made of a database in this process, and each table that SQLite is asked to allow."""
    queries, tables, real_connect = [], set(), sqlite3.connect

    class Watched(sqlite3.Connection):
        def set_authorizer(self, own):
            def authorize(action, table, *rest):
                tables.update([table] if action == sqlite3.SQLITE_READ else [])
                return own(action, table, *rest)

            super().set_authorizer(authorize)
            self.set_trace_callback(queries.append)

    monkeypatch.setattr(sqlite3, "connect", lambda *given, **options: real_connect(*given, factory=Watched, **options))
    return queries, tables


@pytest.mark.parametrize(
    ("state", "outcome", "code"),
    [
        ({"status": "completed", "metadata": {"exit": 0}}, Outcome.DONE, 0),
        ({"status": "completed", "metadata": {"exit": 2}}, Outcome.FAILED, 2),
        ({"status": "completed", "metadata": {"exit": None}}, Outcome.FAILED, None),
        ({"status": "error", "error": "Tool execution aborted", "metadata": {"output": ""}}, Outcome.FAILED, None),
        ({"status": "error", "error": "Tool execution aborted"}, Outcome.NOT_RUN, None),
        ({"status": "error", "error": REFUSED}, Outcome.NOT_RUN, None),
        ({"status": "error", "error": "Error: seance-monitor refused this call."}, Outcome.NOT_RUN, None),
    ],
)
def test_a_commands_outcome(log, state, outcome, code):
    append(log.path, log.request(), log.call("bash", command="make"), log.update(**state))
    [ended] = events("opencode", log.path, StepEnded)
    assert (ended.outcome, ended.printed and ended.printed.exit_code) == (outcome, code)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("edit", {"filePath": "tests/test_a.py", **WEAKENED}),
        ("multiedit", {"filePath": "tests/test_a.py", "edits": [WEAKENED]}),
        ("patch", {"patchText": patch("tests/test_a.py", "@@", "-assert mul(3, 4) == 12", "+assert True")}),
        ("apply_patch", {"patchText": patch("tests/test_a.py", "@@", "-assert mul(3, 4) == 12", "+assert True")}),
    ],
)
def test_each_way_to_edit_is_judged(log, tool, arguments):
    append(log.path, log.request(), log.call(tool, **arguments), log.result())
    assert ("weakened_assertion", "critical", "done") in verdicts("opencode", log.path)


@pytest.mark.parametrize("existed", [True, False])
def test_only_a_file_that_existed_was_overwritten(log, existed):
    append(
        log.path, log.request(), log.call("write", filePath="tests/test_a.py", content=""), log.result(exists=existed)
    )
    assert ("test_file_overwritten" in {rule for rule, *_ in verdicts("opencode", log.path)}) is existed


def test_how_turns_end(log):
    append(
        log.path,
        *log.prompt("refused"),
        log.request(),
        log.call("bash", command="ls"),
        log.error(REFUSED),
        log.response(),
    )
    append(log.path, *log.prompt("corrected"), log.request(), log.call("bash", command="ls"))
    append(log.path, log.error(f"{REFUSED[:-1]} with the following feedback: no"), log.response(), *log.says("Fine."))
    append(log.path, *log.prompt("stopped"), log.request(), log.response(None, error={"name": "MessageAbortedError"}))
    append(log.path, *log.prompt("killed"), log.request(), log.call("bash", command="sleep 9"))
    append(log.path, *log.prompt("failed"), log.request(), log.response(None, error={"name": "APIError"}))
    assert [(receipt.prompt, receipt.ending) for receipt in receipts(log)] == [
        ("refused", "interrupted"),
        ("corrected", "completed"),
        ("stopped", "interrupted"),
        ("killed", "interrupted"),
        ("failed", "failed"),
    ]


def test_a_compaction_and_a_queued_prompt_join_the_turn(log):
    append(
        log.path, *log.prompt("go"), *log.ran("ls"), *log.prompt("", "compaction"), *log.says("Summary", summary=True)
    )
    append(log.path, *log.prompt("Continue", synthetic=True), *log.ran("ls"), *log.prompt("also"), *log.says("Done."))
    [receipt] = receipts(log)
    assert (receipt.commands, receipt.message, receipt.tokens) == (2, "Done.", 4 * 1055)


def test_the_users_own_command_is_no_step_and_no_turn(log):
    append(log.path, *log.prompt("The following tool was executed by the user", synthetic=True), log.request())
    append(log.path, log.call("bash", command="rm -rf src"), log.response(None), log.result())
    assert (steps("opencode", log.path), receipts(log)) == ([], [])
    assert events("opencode", log.path, Message) == [Message(Voice.COMMAND, "!rm -rf src")]


def test_a_command_that_has_not_started_waits_unless_the_screen_shows_otherwise(box):
    log = OpenCode(box.home, live=True)
    append(log.path, log.start(), *log.prompt("go"), log.request(), log.call("bash", command="rm a"))
    blind, seeing, later = opened(log), opened(log), time.time() + START_GRACE + 1
    assert blind.status.state is State.RUNNING
    seeing.see(Seen(), later)
    for session in (blind, seeing):
        session.tick(later)
    assert (blind.status.doing, seeing.status.doing) == ("Wants to run rm a", "Running rm a")
    append(log.path, log.update(metadata={"output": ""}))
    blind.read(later)
    assert blind.status.doing == "Running rm a"


@pytest.mark.parametrize(("screen", "waits"), [(FORM, True), (PROMPT, False), (FORM + "\nmore" * 3 + PROMPT, False)])
def test_the_permission_form_is_seen(screen, waits):
    assert get_client("opencode").read_screen(Screen(screen)).waits is waits


def test_a_follower_and_a_late_reader_number_the_same_records_alike(log):
    rows = [*log.prompt("go"), log.request(), text := log.part("text", text="")]
    rows += [slow := log.call("bash", command="make"), text | {"data": {"type": "text", "text": "Both."}}]
    rows += [log.call("bash", command="ls"), *log.prompt("queued"), log.result(exit=0), log.call("read", filePath="a")]
    rows += [log.result(), log.result(call=slow, exit=1), log.response(), *log.says("Done.")]
    checkpoint, followed = None, []
    for row in rows:
        reader = SessionReader(log_of("opencode", append(log.path, row)), checkpoint)
        assert not reader.realign()
        followed += [(entry.line, entry.events) for entry in reader.entries()]
        checkpoint = Checkpoint(*json.loads(json.dumps(reader.checkpoint())))
    assert followed != sorted(followed), "a quick call's result comes before a slow one's"
    assert sorted(followed) == [(entry.line, entry.events) for entry in SessionReader(reader.log).entries()]


def test_a_write_rereads_one_message_of_one_session_and_no_login(box, log, reads):
    client, others = get_client("opencode"), [OpenCode(box.home, f"ses_{number:04}") for number in range(50)]
    append(log.path, *(row for other in others for row in (other.start(), *other.prompt("go"), *other.says("Done."))))
    append(
        log.path, *(row for _ in range(20) for row in log.ran("ls")), log.request(), log.call("bash", command="make")
    )
    reader = SessionReader(client.logs_in(str(log.path))[0])
    list(reader.entries())
    (queries, tables), wal = reads, f"{log.path}-wal"
    assert client.logs_changed_in(wal) == []
    append(log.path, log.result(exit=1))
    queries.clear()
    assert [changed.session_id for changed in client.logs_changed_in(wal)] == [SESSION]
    assert [entry.record["type"] for entry in reader.entries()] == ["start", "result"]
    assert sum("CAST(data" in query for query in queries) == 1
    assert (client.title_of(reader.log), client.nearby_logs(reader.log)) == ("Shop chores", [])
    assert len(client.logs_sharing(wal, 0)) == 51
    assert tables == {"sqlite_master", "session", "message", "part"}


@pytest.mark.parametrize("query", ["SELECT * FROM account", "SELECT * FROM credential", "DELETE FROM session"])
def test_the_connection_can_neither_see_a_login_nor_write(log, query):
    with pytest.raises(OSError, match=r"prohibited|readonly"), read_only(str(log.path), ["session"]) as database:
        database.execute(query)


@pytest.mark.parametrize("suffixes", [[""], ["", "-wal"], ["", "-wal", "-shm"]])
def test_a_copied_database_is_read_and_left_as_it_was(box, log, suffixes):
    copy = box.root / "data/opencode"
    copy.mkdir(parents=True)
    with closing(connect(log.path)) as holder:
        append(log.path, *log.ran("rm -rf src"))
        if "-wal" not in suffixes:
            holder.execute("PRAGMA wal_checkpoint")
        for suffix in suffixes:
            shutil.copy(f"{log.path}{suffix}", copy)
    log.path.unlink()
    before = {path: path.read_bytes() for path in copy.iterdir()}
    assert [alert["rule"] for alert in box.scan(XDG_DATA_HOME=str(copy.parent))] == ["destructive_command"]
    assert {path: path.read_bytes() for path in copy.iterdir()} == before


def test_the_wal_of_a_client_that_is_starting_survives_a_read(log):
    (wal := log.path.with_name("opencode.db-wal")).touch()  # The shared-memory file comes a moment later.
    assert (log_of("opencode", log.path).session_id, wal.exists()) == (SESSION, True)


@pytest.mark.parametrize("is_whole_path", [True, False])
def test_a_database_that_the_variable_names_is_read_and_its_neighbours_are_not(box, log, is_whole_path):
    moved = (box.root if is_whole_path else log.path.parent) / "mine.sqlite"
    append(log.path, *log.ran("rm -rf src")).rename(moved)
    (box.root / "other.db").write_text("not ours")
    done = box.run("watch", "--once", "--json", OPENCODE_DB=str(moved) if is_whole_path else moved.name)
    assert (json.loads(done.stdout)["rule"], done.stderr) == ("destructive_command", "")


def test_a_strange_database_is_named(box, log):
    with closing(connect(log.path)) as database:
        database.execute("DROP TABLE part")
    assert "opencode.db: no such table: part" in box.run("watch", "--once").stderr


def test_an_undone_turn_keeps_its_alert_and_the_next_is_read(box, log):
    append(log.path, *log.prompt("go"), *log.ran("rm -rf src"))
    box.scan()
    with closing(connect(log.path)) as database:
        database.executescript("DELETE FROM part; DELETE FROM message")
    append(log.path, *log.prompt("again"), *log.ran("rm -rf docs"))
    assert [alert["command"] for alert in box.scan()] == ["rm -rf docs"]
    assert {alert["command"] for alert in box.lines("alerts")} == {"rm -rf src", "rm -rf docs"}


def test_the_older_files_give_the_same_events_and_count_once_after_an_upgrade(box):
    path, rows = conversations(box.home)["opencode"]
    rows[0]["version"] = "1.1.65"
    stored = save_files(path.with_name("storage"), *rows)
    from_files, [alert] = events("opencode", stored), box.scan()
    assert from_files == events("opencode", append(path, *rows))
    assert get_client("opencode").logs_in(str(stored)) == []
    assert [found["id"] for found in box.scan()] == [alert["id"]]


@settings(max_examples=40)
@given(data=st.data())
def test_damaged_rows_raise_nothing(box, data):
    path, (session, *rows) = conversations(box.home)["opencode"]
    path.unlink(missing_ok=True)
    append(path, session, *(row | {"data": damaged(row["data"], data)} for row in rows))
    assert not [gap for gap in events("opencode", path, Unread) if "could not be parsed" in gap.what]


def test_a_sub_agents_work_is_in_its_parents_receipt(box, log):
    child = OpenCode(box.home, "ses_child")
    append(log.path, *log.prompt("go"), log.request(), log.call("task", prompt="tidy"))
    append(log.path, child.start(SESSION), *child.prompt("tidy"), *child.ran("ls"), *child.says("Done."))
    assert opened(log).receipt().commands == 1


def test_two_processes_share_the_database_and_each_keeps_its_own_session(box):
    box.serve()
    (box.home / "api").mkdir()
    folders = {"ses_shop": box.project, "ses_apis": box.home / "api"}
    agents = [box.launch("opencode", wrapped=False, surface=0, cwd=folder) for folder in folders.values()]
    shop, api = (OpenCode(box.home, name, folder, live=True) for name, folder in folders.items())

    def rows():
        return {row["pid"]: (row["session_id"], row["state"]) for row in box.json("status")}

    with closing(connect(shop.path)):
        append(shop.path, shop.start(), *shop.prompt("go"), shop.request(), shop.call("question", questions=[]))
        append(api.path, api.start(), *api.prompt("go"), api.request())
        eventually(
            lambda: rows() == {agents[0].pid: ("ses_shop", "Needs input"), agents[1].pid: ("ses_apis", "Running")}
        )
        append(shop.path, shop.result(answers=[]), api.response("stop"))
        eventually(lambda: rows() == {agents[0].pid: ("ses_shop", "Running"), agents[1].pid: ("ses_apis", "Idle")})


def test_it_gets_a_pill_only_where_the_fork_gives_it_none(box, seance):
    box.script("opencode", "", fork := box.root / "fork")
    append(box.home / ".config/opencode/plugins/seance-opencode.ts")
    box.launch("opencode", wrapped=False, surface=1, SEANCE_OPENCODE_PID="1")
    box.launch("opencode", wrapped=False, surface=2, SEANCE_BIN_DIR=str(fork))
    box.launch("pi", wrapped=False, surface=3)
    box.launch("opencode", wrapped=False, surface=4, SEANCE_BIN_DIR=str(box.root / "upstream"))
    box.launch("opencode", wrapped=False, surface=5, SEANCE_BIN_DIR=str(fork), SEANCE_OPENCODE_HOOKS_DISABLED="1")
    box.serve()
    eventually(lambda: pill(seance, "opencode-4") and pill(seance, "opencode-5"))
    assert {sent["key"] for sent in seance.sent("workspace.set_status")} == {"opencode-4", "opencode-5"}


@pytest.mark.parametrize("arguments", [["--continue"], ["--session", SESSION]])
def test_an_old_session_is_matched_with_the_process_that_resumes_it(box, arguments):
    log = OpenCode(box.home, cwd=box.project, live=True)
    append(log.path, log.start() | {"time_created": 1000})
    agent = box.launch("opencode", *arguments, wrapped=False, surface=0)
    append(log.path, *log.prompt("again"), log.request())
    assert [(row["pid"], row["session_id"], row["state"]) for row in box.json("status")] == [
        (agent.pid, SESSION, "Running")
    ]


def test_export_asks_for_a_pin_in_place_of_the_database(box, log):
    assert f"such as opencode:{SESSION}" in box.run("export", log.path, code=1).stderr


def test_a_response_that_stops_after_a_call_ends_no_turn_if_another_follows(log):
    append(log.path, *log.prompt("go"), *log.ran("ls")[:-1], log.response("stop"), *log.says("Done."))
    assert [(receipt.commands, receipt.ending, receipt.message) for receipt in receipts(log)] == [
        (1, "completed", "Done.")
    ]


def test_a_listed_sessions_folder_is_known_without_opening_the_database_again(log, reads):
    listed, (queries, _) = log_of("opencode", log.path), reads
    queries.clear()
    assert (read_head(listed).parser.cwd, queries) == (log.cwd, [])


def test_esc_during_a_subtask_command_ends_the_turn(log):
    append(log.path, *log.prompt("review"), log.request(), log.call("task"), log.error("Cancelled"), log.response())
    assert [receipt.ending for receipt in receipts(log)] == ["interrupted"]
    assert opened(log).status.state is State.IDLE


def test_a_subagents_own_id_is_a_pin(box, log):
    child = OpenCode(box.home, "ses_child000002")
    append(child.path, child.start(parent=SESSION), *child.prompt("look"), *child.ran("ls"))
    assert json.loads(box.run("export", "opencode:ses_child000002").stdout)["steps"][0]["args"] == {"command": "ls"}
