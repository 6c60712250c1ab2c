"""Digest schema 2, and failing closed."""

import json
import shutil
import subprocess

import pytest

from seance.cli.observe import command
from seance.observer import frames
from tests.support.records import Cursor
from tests.support.sandbox import COMMAND, append


@pytest.fixture
def cursor(box):
    cursor = Cursor(box.home, cwd=box.project)
    append(cursor.path, cursor.user("go"), cursor.says("progress"), cursor.says("answer"), cursor.ended())
    return cursor


def catch_up(box, cursor, *flags, code=0):
    return box.json(
        "observe", "catch-up", "--session", f"cursor:{cursor.chat}", "--debounce-sec", "0.01", *flags, code=code
    )


def shown(digest):
    return [(entry["text"], entry["availability"], entry["recordIndex"]) for entry in digest["entries"]]


def positions(box, cursor):
    row = box.json("observe", "state", "get")["sessions"][f"cursor:{cursor.chat}"]
    return row["lastRecordIndex"], row["continuity"]["nextFrameIndex"]


def test_a_conversation_as_cursor_really_writes_it(box, cursor):
    digest = catch_up(box, cursor)
    assert (digest["schemaVersion"], shown(digest)) == (2, [("answer", "completed", 3)])
    assert digest["entries"][0]["entryKey"].endswith(":turn:0:frame:2:block:0")
    assert digest["accounting"]["recovery"]["omittedUserMessages"][0]["frameIndex"] == 0
    assert digest["cursorEvidence"]["status"]["delivery"] == "reserved"
    assert catch_up(box, cursor)["range"]["toIndex"] is None

    cursor.replace_last_line(cursor.user("x"))
    append(cursor.path, cursor.says("working"))
    assert shown(catch_up(box, cursor)) == [("working", "pending-lifecycle", 4)]
    assert positions(box, cursor) == (5, 3)

    cursor.replace_last_line(cursor.says("rewritten"))
    assert shown(catch_up(box, cursor)) == [("rewritten", "pending-lifecycle", 4)]
    append(cursor.path, cursor.ended())
    digest = catch_up(box, cursor)
    assert (shown(digest), digest["cursorEvidence"]["lifecycleEvents"][0]["contentPreviouslyObservable"]) == ([], True)
    assert positions(box, cursor) == (6, 6)


def test_a_failed_turn_withholds_prose_but_not_its_question(box, cursor):
    catch_up(box, cursor)
    append(
        cursor.path,
        cursor.user("x"),
        cursor.says("half"),
        cursor.call("AskQuestion", questions=[{"prompt": "Which?"}]),
        cursor.ended("error"),
    )
    digest = catch_up(box, cursor)
    assert shown(digest) == [("[AskQuestion] Which?\n   (Cursor does not record the choice)", "terminal-incomplete", 6)]
    assert digest["cursorEvidence"]["status"]["lifecycle"] == "error"


def test_confirmed_completion_waits_for_the_turn_to_close(box, cursor):
    append(cursor.path, cursor.user("x"), cursor.says("open"))
    flags = ("--projection", "confirmed-completion")
    assert shown(catch_up(box, cursor, *flags)) == [("answer", "completed", 3)]
    append(cursor.path, cursor.ended())
    assert shown(catch_up(box, cursor, *flags)) == [("open", "completed", 6)]


def test_an_unterminated_frame_is_buffered(box, cursor):
    with cursor.path.open("a") as file:
        file.write('{"role": "user"}')
    assert catch_up(box, cursor)["accounting"]["buffered"] == {"fromIndex": 4, "count": 1, "reason": "partial"}


def replace(path):
    shutil.copy(path, f"{path}.new")
    shutil.move(f"{path}.new", path)


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda path: path.write_text(path.read_text().replace("answer", "forged")), "PREFIX_MISMATCH"),
        (lambda path: path.write_text(path.read_text().replace("success", "aborted")), "PREFIX_MISMATCH"),
        (lambda path: path.write_text(path.read_text().partition("\n")[0] + "\n"), "TRANSCRIPT_SHRANK"),
        (replace, "TRANSCRIPT_REPLACED"),
        (lambda path: append(path, [1]), "MALFORMED_FRAME"),
    ],
)
def test_a_changed_transcript_fails_closed_and_leaves_its_sibling_alone(box, cursor, damage, code):
    sibling = Cursor(box.home, "sibling", box.project)
    append(sibling.path, sibling.user("go"), sibling.ended())
    for session in (cursor, sibling):
        catch_up(box, session)
    damage(cursor.path)
    refusal = catch_up(box, cursor, code=4)
    assert (refusal["continuityBlocked"], refusal["code"]) == (True, code)
    box.run(*refusal["message"].rpartition("seance-monitor ")[2].split())
    assert list(box.json("observe", "state", "get")["sessions"]) == ["cursor:sibling"]


def test_a_position_needs_an_exact_identity_but_a_review_does_not(box, cursor):
    assert box.json("observe", "review")["cursorEvidence"]["status"]["delivery"] == "none"
    assert box.json("observe", "catch-up", code=4)["reasons"] == ["SESSION_SIGNAL_REQUIRED"]
    assert "WEAK_CWD_EVIDENCE" in catch_up(box, cursor, "--cwd", "/srv", code=4)["reasons"]
    box.run("observe", "catch-up", CURSOR_SESSION_ID=cursor.chat)
    shutil.copy(cursor.path, cursor.path.parent.parent)
    assert catch_up(box, cursor, code=4)["reasons"] == ["DUPLICATE_SESSION_CANDIDATES"]


def test_a_delivery_that_may_have_failed_is_replayed_as_uncertain(box, cursor):
    with open("/dev/full", "w") as full:
        subprocess.run(
            [*COMMAND, "observe", "catch-up", "--session", f"cursor:{cursor.chat}"],
            stdout=full,
            stderr=subprocess.DEVNULL,
        )
    replay = catch_up(box, cursor, code=4)
    assert (replay["cursorEvidence"]["status"]["delivery"], len(replay["entries"])) == ("uncertain", 1)
    assert catch_up(box, cursor)["entries"] == []


def test_an_aborted_turn_does_not_hide_an_earlier_answer_whose_ending_was_overwritten(box, cursor):
    cursor.replace_last_line(cursor.user("again"))
    append(cursor.path, cursor.says("half"), cursor.ended("aborted"))
    assert shown(catch_up(box, cursor)) == [("answer", "pending-lifecycle", 2)]


def test_the_session_variable_chooses_among_several_chats(box, cursor):
    append(Cursor(box.home, "other", box.project).path, cursor.user("go"), cursor.says("x"), cursor.ended())
    assert box.json("observe", "catch-up", CURSOR_SESSION_ID=cursor.chat)["sessionId"] == cursor.chat


def test_a_wake_up_and_its_acknowledgement_are_left_out(box, cursor):
    wake = '<session_observer_wake automatic="true" runtime="cursor" records="1-2">go</session_observer_wake>'
    append(cursor.path, {"role": "user", "message": {"content": wake}}, cursor.says("Noted."), cursor.ended())
    digest = catch_up(box, cursor)
    assert (shown(digest), digest["accounting"]["filtered"]["automaticControls"]) == ([("answer", "completed", 3)], 1)
    assert (digest["engagement"]["genuineUserMessages"], digest["engagement"]["bootstrapRecordCount"]) == (1, 0)


def test_a_prompt_written_in_the_middle_of_a_scan_is_not_misread(box, cursor, monkeypatch, capsys):
    catch_up(box, cursor)
    cursor.path.touch()
    verify, prompts = frames.verify, [cursor.user("a prompt that is longer than the line that it replaces")]

    def verify_then_prompt(*arguments):
        settled = verify(*arguments)
        if prompts:
            cursor.replace_last_line(prompts.pop())
            append(cursor.path, cursor.says("again"), cursor.ended())
        return settled

    monkeypatch.setattr(frames, "verify", verify_then_prompt)
    flags = ["--json", "--session", f"cursor:{cursor.chat}", "--cwd", cursor.cwd]
    command.main(["catch-up", *flags], standalone_mode=False)
    assert shown(json.loads(capsys.readouterr().out)) == [("again", "completed", 5)]
