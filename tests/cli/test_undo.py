"""`changes` and `undo`, as the user types them."""

import json
import os
import pty
import re
import shutil
import subprocess
import time

import pytest

from seance.checkouts.blobs import blob_id, object_path
from seance.linux.birth import FILE_CLOCK_LAG
from seance.store import Store, snapshots
from tests.support.records import secret
from tests.support.sandbox import COMMAND, eventually
from tests.support.snapshotted import CALC, MINE, Snapshotted


@pytest.fixture
def agent(box):
    return Snapshotted(box)


def at_a_terminal(box, *words, typed=""):
    ours, theirs = pty.openpty()
    with open(ours, "r+b", 0) as terminal, open(theirs, "r+b", 0) as tty:
        terminal.write(typed.encode())
        done = subprocess.run([*COMMAND, *words], stdin=tty, stdout=tty, stderr=tty, env=box.variables, timeout=60)
        tty.write(b"\0")
        return done.returncode, b"".join(iter(lambda: terminal.read(1), b"\0")).decode()


def test_an_alert_names_undo_which_previews_asks_and_can_be_reversed(box, agent):
    alert = agent.wipe_my_work()
    assert f"`seance-monitor undo {alert}`" in box.json("alerts", "show", alert)["story"]["recovery"]
    assert f"\x1b[31m-{MINE.strip()}\x1b[0m" in at_a_terminal(box, "changes", alert[:6])[1]
    refused = box.run("undo", alert, code=1)
    assert ("  recreate NOTES.md\n  restore  src/calc.py\n" in refused.stdout, "--yes" in refused.stderr) == (
        True,
        True,
    )
    assert (at_a_terminal(box, "undo", typed="\n")[0], agent.read("NOTES.md")) == (1, None)

    code, said = at_a_terminal(box, "undo", typed="y\n")
    assert (code, agent.read("NOTES.md"), agent.read("src/calc.py")) == (0, "my notes\n", CALC + MINE)
    assert "Back already: 2 files." in box.run("undo").stdout
    box.run(*re.search(r"To reverse this: seance-monitor (.*)", said)[1].split(), "--yes")
    assert (agent.read("NOTES.md"), agent.read("src/calc.py")) == (None, CALC)


def test_the_default_is_the_last_turn_that_changed_anything_and_paths_narrow_it(box, agent):
    with agent.turn() as repo:
        repo.write({"first": "1"})
    with Snapshotted(box, repo, "6e19a2f1-0000-4000-8000-000000000002").turn():
        repo.write({"src/b": "2", "src2": "2"})
    with agent.turn():
        pass

    def shown(*words):
        return [file["path"] for file in box.json("changes", *words)["files"]]

    assert [shown(), shown(agent.pin), shown("--turn", "2")] == [["src/b", "src2"], ["first"], []]
    assert "did not change beef" in box.run("undo", "beef", "--yes", code=1).stderr
    assert re.findall(r"#(\d)\n", box.run("recap", agent.pin).stdout) == ["1", "2"]
    assert "has 2 turns" in box.run("undo", agent.pin, "--turn", "3", code=1).stderr
    box.project = repo.root / "src"
    assert box.json("undo", ".", "--yes")["deleted"] == ["src/b"]
    assert (agent.read("src2"), agent.read("first")) == ("2", "1")


def test_a_later_turn_without_snapshots_is_not_passed_over(box, agent):
    with agent.turn() as repo:
        repo.write({"wanted": "1"})
    agent.write(agent.log.user("More"), *agent.log.ran("make tidy"))
    agent.end()
    assert "Turn 2 of claude-code:6e19a2f1 has no snapshots" in box.run("undo", "--yes", code=1).stderr
    assert agent.read("wanted") == "1"


def test_others_changes_and_commits_stay_and_a_skip_exits_1(box, agent):
    with agent.turn("make release", others=["theirs"], shared=["both"]) as repo:
        repo.write({"README": "new", "edited": "1", "theirs": "1", "both": "1", os.fsdecode(b"odd\xff\x1b[2J"): "1"})
        repo.commit()
    head = repo.write({"edited": "mine"}).git("rev-parse", "HEAD")
    done = box.run("undo", "--yes", "--json", code=1)
    assert json.loads(done.stdout) == {
        "agent": "claude-code",
        "session_id": agent.log.session,
        "turn": 1,
        "checkout": str(repo.root),
        "restored": ["README"],
        "deleted": ["odd\ufffd"],
        "skipped": [
            {"path": "both", "reason": "codex:c0de may have changed it too; name it to put it back anyway"},
            {"path": "edited", "reason": "it has changed since"},
        ],
        "number": 4,
    }
    assert ("The turn committed" in done.stderr, repo.git("rev-parse", "HEAD")) == (True, head)
    assert "Skipped both: codex:c0de" in box.run("undo", ".", "--yes", code=1).stdout
    assert "you saved in these files during the turn is undone too" in box.run("undo", "both", "--yes").stdout
    assert [agent.read(name) for name in ("README", "edited", "theirs", "both")] == ["read\n", "mine", "1", None]


def test_the_diff_is_masked_also_in_the_middle_of_a_key(box, agent):
    lines = [secret(64 + index)[:64] for index in range(20)]
    frame = "-----{} RSA PRIVATE KEY-----".format
    text = "\n".join([frame("BEGIN"), *lines, frame("END"), "-- a comment\n"])
    agent.repo.write({"keys.py": text, ".env": "PIN=1234\n"}).commit()
    token = f"ghp_{secret()}"
    with agent.turn() as repo:
        changed = text.replace(lines[10], "short" * 3).replace("-- a comment", f"use('{token}') \x1b[2J")
        repo.write({"keys.py": changed, ".env": None})
    shown = box.run("changes").stdout
    assert [hidden for hidden in (*lines, "shortshort", token, "1234", "\x1b") if hidden in shown] == []
    assert ("\n--- a comment\n+use('" in shown, ".env +0 -1, not shown: secret-shaped" in shown) == (True, True)


def test_it_refuses_in_mid_turn_and_inside_an_agent(box, agent):
    agent.wipe_my_work()
    assert "inside Claude Code" in box.run("undo", "--yes", code=1, CLAUDECODE="1").stderr
    as_child = ["bash", "-c", "exec -a codex bash -s", "-"]
    child = subprocess.run(as_child, input=f"{' '.join(COMMAND)} undo --yes; :", capture_output=True, text=True)
    assert "inside Codex" in child.stderr
    agent.begin("More")
    agent.write(agent.log.bash("make"))
    agent.repo.write({"so-far": "1"})
    process = box.launch_claude(agent.log, status="busy")
    assert "in mid-turn" in box.run("undo", "--turn", "1", "--yes", code=1).stderr
    assert [file["path"] for file in box.json("changes")["files"]] == ["so-far"]
    process.quit()
    assert "no snapshot of its end" in box.run("undo", "--yes", code=1).stderr
    assert (agent.read("NOTES.md"), agent.read("so-far")) == (None, "1")


def test_uncommitted_work_can_be_copied_out_after_its_repository_is_deleted(box, agent):
    agent.repo.write({"NOTES.md": "my notes\n"})
    agent.begin("Start afresh")
    agent.write(*agent.log.ran(f"rm -rf {box.project}"))
    agent.end()
    shutil.rmtree(box.project)
    box.project = box.home
    alert = box.scan()[0]["id"]
    assert "old text of NOTES.md survives" in box.json("alerts", "show", alert)["story"]["recovery"]
    box.run("alerts", "recover", alert, "out")
    assert (box.home / "out/NOTES.md").read_text() == "my notes\n"


def test_a_copy_comes_from_the_guards_snapshot_before_the_call_and_not_from_its_next(box, agent):
    key, _ = agent.begin("Tidy up")
    notes = agent.repo.write({"NOTES.md": "my notes\n"}).root / "NOTES.md"
    eventually(lambda: time.time() > notes.stat().st_ctime + FILE_CLOCK_LAG)
    called = agent.write(*agent.log.ran("git checkout -- NOTES.md"))
    with Store.open() as store:
        snapshots.keep(store, key[:2], snapshots.Moment.GUARD, agent.repo.snapshot())
        eventually(lambda: time.time() > called + FILE_CLOCK_LAG)
        snapshots.keep(store, key[:2], snapshots.Moment.GUARD, agent.repo.write({"NOTES.md": "half\n"}).snapshot())
    notes.unlink()
    box.run("alerts", "recover", box.scan()[0]["id"], box.home / "out")
    assert (box.home / "out/NOTES.md").read_text() == "my notes\n"


def test_the_services_own_snapshots_are_undone_the_moment_that_the_turn_ends(box, agent):
    box.configure("[snapshots]\nmin_free_mb = 1")
    agent.repo.write({"NOTES.md": "my notes\n"})
    box.launch_claude(agent.log)
    box.serve()
    agent.write(agent.log.user("Tidy up"))
    with Store.existing() as store:
        eventually(lambda: snapshots.all_kept(store))
    agent.write(agent.log.bash("make tidy"))
    agent.repo.write({"NOTES.md": None})
    agent.write(agent.log.result())
    agent.end()
    undone = box.json("undo", "--yes")
    assert undone["restored"] == ["NOTES.md"]
    box.run("forget", agent.pin, "--yes")
    assert not os.path.exists(object_path(blob_id(b"my notes\n")))
    assert "No undo has the number" in box.run("undo", "--reverse", undone["number"], code=1).stderr
