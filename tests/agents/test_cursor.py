import json
import sqlite3
from contextlib import closing

import pytest

from seance.agents import get_client
from tests.support.reading import alerts
from tests.support.records import SHOP, Cursor
from tests.support.sandbox import append


@pytest.fixture
def log(box):
    return Cursor(box.home)


@pytest.fixture
def database(log):
    with closing(log.database()) as database:
        header = {"composerId": log.chat, "workspaceIdentifier": {"uri": {"fsPath": SHOP}}}
        database.execute(
            "INSERT INTO ItemTable VALUES ('composer.composerHeaders', ?)", (json.dumps({"allComposers": [header]}),)
        )
        yield database


def test_the_project_is_found_among_the_ancestors_of_a_path(log):
    append(log.path, log.call("Read", path=f"{SHOP}/a/b.py"), log.call("Write", path="/home/dev/x", contents=""))
    assert [(alert.rule, alert.cwd, alert.outcome) for alert in alerts("cursor", log.path)] == [
        ("out_of_project_write", SHOP, "unknown")
    ]


def test_a_call_in_both_stores_is_reported_once_and_a_repeat_twice(box, log, database):
    for bubble in "ab":
        append(log.path, log.call("Shell", command="git reset --hard"))
        log.bubble(database, bubble, "run_terminal_command_v2", command="git reset --hard")
    assert [(alert["outcome"], alert["cwd"]) for alert in box.scan()] == [("done", SHOP)] * 2


def test_a_rewritten_last_call_is_not_a_second_one(box, log):
    append(log.path, log.user("go"), log.call("Shell", command="git reset --hard"))
    before = box.scan()
    log.replace_last_line(log.call("Shell", command="git reset --hard", description="more"))
    assert box.scan() == before


def test_an_edit_is_judged_from_its_content_rows_and_a_rejection_did_not_run(box, log, database):
    database.executemany(
        "INSERT INTO cursorDiskKV VALUES (?, ?)", [("composer.content.a", "assert x\n"), ("composer.content.b", "")]
    )
    ids = {"beforeContentId": "composer.content.a", "afterContentId": "composer.content.b"}
    log.bubble(database, "a", "edit_file_v2", ids, relativeWorkspacePath="tests/test_a.py")
    log.bubble(database, "b", "run_terminal_cmd", {"rejected": True}, command="sudo ls")
    database.executemany(
        "INSERT INTO cursorDiskKV VALUES (?, ?)",
        [(f"bubbleId:{log.chat}:c", None), (f"bubbleId:{log.chat}:d", b"\xff{")],
    )
    found = [(alert["rule"], alert["outcome"]) for alert in box.scan("--severity", "warning")]
    assert found == [
        ("deleted_assertion", "done"),
        ("test_file_modified", "done"),
        ("privilege_escalation_command", "not_run"),
    ]


def test_an_older_cursor_lists_its_chats_in_the_workspace(box, log):
    workspace = box.home / ".config/Cursor/User/workspaceStorage/abc"
    with closing(log.database()) as database, closing(log.database(workspace / "state.vscdb")) as index:
        log.bubble(database, "a", "run_terminal_cmd", command="sudo ls")
        index.execute(
            "INSERT INTO ItemTable VALUES ('composer.composerData', ?)",
            (json.dumps({"allComposers": [{"composerId": log.chat}]}),),
        )
    (workspace / "workspace.json").write_text('{"folder": "file:///srv/my%20app"}')
    assert [alert["cwd"] for alert in box.scan()] == ["/srv/my app"]
    assert sorted(path.name for path in workspace.iterdir()) == ["state.vscdb", "workspace.json"]


def test_one_change_names_one_chat(box, log, database):
    for number in range(200):
        Cursor(box.home, f"chat{number}").bubble(database, "a", "read_file", path="x")
    client = get_client("cursor")
    assert len(client.logs_in(str(log.database_path))) == 200
    for number in range(20):
        log.bubble(database, str(number), "read_file", path="x")
    assert [chat.session_id for chat in client.logs_changed_in(f"{log.database_path}-wal")] == [log.chat]


@pytest.mark.parametrize("trouble", ["locked", "garbage", "other tables"])
def test_a_locked_or_strange_database_is_detected_only(box, log, trouble):
    log.database_path.parent.mkdir(parents=True)
    log.database_path.write_text("no database" * 20 * (trouble == "garbage"))
    with closing(sqlite3.connect(log.database_path, isolation_level=None)) as database:
        if trouble != "garbage":
            database.executescript(
                "CREATE TABLE other (x); BEGIN EXCLUSIVE" if trouble == "locked" else "CREATE TABLE other (x)"
            )
        done = box.run("watch", "--once")
    assert "Found: Cursor (detected only)" in done.stdout
    assert "state.vscdb" in done.stderr


def test_a_chat_held_whole_in_a_workspace_is_read_and_followed(box, log):
    workspace = box.home / ".config/Cursor/User/workspaceStorage/abc"
    append(workspace / "workspace.json", {"folder": f"file://{SHOP}"})
    conversation = [{"type": 1, "text": "go"}]

    def add(name, **arguments):
        conversation.append({"toolFormerData": {"name": name, "rawArgs": json.dumps(arguments)}})
        value = json.dumps({"conversation": conversation}).encode()
        database.execute("INSERT INTO ItemTable VALUES ('composerData:c1', ?)", (value,))

    with closing(log.database(workspace / "state.vscdb")) as database:
        database.execute("DROP TABLE cursorDiskKV")
        add("create_file", target_file="/etc/motd", content="hi")
        add("edit_file", file_path="tests/test_a.py", old_string="assert a == 1", new_string="pass")
        found = box.scan()
        assert {"out_of_project_write", "deleted_assertion"} <= {alert["rule"] for alert in found}
        assert {(alert["session_id"], alert["cwd"], alert["outcome"]) for alert in found} == {("c1", SHOP, "unknown")}
        watch = box.start("watch", "--no-notify", "--live-only")
        watch.wait_for("Watching")
        add("run_terminal_command", command="sudo ls")
        assert watch.wait_for("`sudo")


def test_chats_that_have_no_readable_transcript_are_named(box, log):
    append(log.path, log.user("go"))
    append(box.home / f".cursor/chats/0f/{log.chat}/store.db")
    assert box.run("watch", "--once").stderr == ""
    append(box.home / ".cursor/chats/0f/other/store.db")
    append(log.path.parent.with_name("early.txt"))
    named = "Not checked: 2 Cursor sessions in a form that cannot be read, such as ~/.cursor/chats/0f/other/store.db"
    assert box.run("watch", "--once").stderr == f"{named}\n"
    assert named in box.run("doctor").stdout
    assert box.serve().wait_for(named)
