"""The way back from a log's own copies, where no snapshot was taken."""

import pytest

from tests.support.records import Claude, Codex, patch
from tests.support.sandbox import append

MINE = "def sub(a, b):\r\n    return a - b\r\n\r\ndef mine(): ...\r\n"


@pytest.fixture
def log(box):
    log = Claude(box.home, cwd=box.project)
    append(log.path, log.user("go"))
    return log


def read(log, name, text, **extent):
    file = {"content": text, "numLines": 4, "totalLines": 4} | extent
    append(log.path, log.call("Read", file_path=f"{log.cwd}/{name}"), log.result(toolUseResult={"file": file}))


def recovered(box, rule="destructive_command"):
    """The recovery's words, and what the command that it names writes."""
    alert = next(alert for alert in box.scan() if alert["rule"] == rule)
    recovery, folder = box.json("alerts", "show", alert["id"])["story"]["recovery"], box.root / "out"
    box.run("alerts", "recover", alert["id"], folder, code=int(f"alerts recover {alert['id']}" not in recovery))
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return recovery, {str(path.relative_to(folder)): path.read_bytes().decode() for path in files}


def test_a_reverted_file_comes_back_whole_with_the_agents_edit(box, log):
    (box.project / "calc.py").write_text("as committed")
    read(log, "other.py", "not at stake")
    append(log.path, log.call("Edit", file_path=f"{log.cwd}/calc.py", old_string="a - b", new_string="b - a"))
    append(log.path, log.result(toolUseResult={"originalFile": MINE}), *log.ran("git checkout -- calc.py"))
    recovery, files = recovered(box)
    assert ("old text of calc.py survives" in recovery, files) == (True, {"calc.py": MINE.replace("a - b", "b - a")})
    assert "exists already" in box.run("alerts", "recover", box.scan()[0]["id"], box.project, code=1).stderr


@pytest.mark.parametrize("command", ["git reset --hard HEAD", "rm -rf src", "cd src && rm -rf *"])
def test_only_whole_reads_of_files_that_now_differ_are_offered(box, log, command):
    (box.project / "src").mkdir()
    (box.project / "src/same.py").write_text("same")
    read(log, "src/same.py", "same")
    read(log, "src/part.py", "a part", numLines=1)
    read(log, "src/lost.py", MINE)
    append(log.path, *log.ran(command))
    assert recovered(box)[1] == {"src/lost.py": MINE}


def test_a_commands_logged_diff_gives_deleted_files_and_pieces_of_others(box, log):
    notes = {"filePath": f"{log.cwd}/NOTES.md", "deleted": True, "hunks": [{"lines": ["-my notes"]}]}
    calc = {"filePath": f"{log.cwd}/../../../../../calc.py", "hunks": [{"lines": [" kept", "-lost"]}]}
    append(log.path, log.bash("git reset --hard"), log.result(toolUseResult={"bashEditDiff": {"files": [notes, calc]}}))
    assert recovered(box)[1] == {"NOTES.md": "my notes\n", "calc.py.pieces": "kept\nlost\n"}


def test_a_file_that_codex_wrote_is_offered_after_a_clean(box):
    log = Codex(box.home, cwd=box.project)
    append(log.path, log.meta(), log.message("user", "go"), log.custom("apply_patch", patch("a.py", "+x", verb="Add")))
    append(log.path, log.output(), *log.ran("git clean -fd"))
    assert recovered(box)[1] == {"a.py": "x\n"}


def test_a_loss_outside_the_files_offers_none_of_them(box, log):
    read(log, "calc.py", MINE)
    append(log.path, *log.ran("git push --force origin main"))
    recovery, files = recovered(box)
    assert ("Find the old tip" in recovery, files) == (True, {})
