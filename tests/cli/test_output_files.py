"""No file that a command is asked to write takes the place of a log."""

import pytest

from tests.support.records import Claude
from tests.support.sandbox import append

WRITERS = [
    "export $LOG --output",
    "diff --baseline $LOG --candidate $LOG --output",
    "watch --once --digest",
    "alerts report",
]


@pytest.mark.parametrize("writer", WRITERS)
def test_every_writer_refuses_a_log(shell, log, writer):
    before = log.path.read_bytes()
    assert "it is an agent's log" in shell(f"sm {writer} $LOG", code=1).stderr
    assert log.path.read_bytes() == before


@pytest.mark.parametrize(
    "prepare",
    [
        "out={other}",
        "ln -s {other} out; out=out",
        "ln {other} out; out=out",
        "ln -s $(dirname {other}) folder; out=folder/other.jsonl",
        "out=new/../../$(realpath --relative-to ~ {other})",
        "mv {other} out; ln -s $PWD/out {other}; out=out",
    ],
)
def test_another_sessions_log_is_known_by_any_name(box, shell, prepare):
    """Its one record is of no known kind, so only its place shows that it is a log."""
    other = append(Claude(box.home, "other").path, {"type": "new"})
    done = shell(f"{prepare.format(other=other)}; sm export $LOG --output $out", code=1)
    assert "other.jsonl)" in done.stderr
    assert other.read_text() == '{"type":"new"}\n'


@pytest.mark.parametrize(
    ("line", "objection"),
    [
        ("cp $LOG copy; sm export $LOG --output copy", "it holds a claude-code log"),
        ("sm export $LOG >a.json; sm diff --baseline a.json --candidate $LOG --output a.json", "this command reads it"),
        ("sm alerts; sm alerts report ~/.local/state/seance-monitor/alerts.db", "own alerts.db"),
        ("sm export $LOG --output $(dirname $LOG)/new.jsonl", "would be taken for an agent's log"),
        ("mkdir ~/chats; echo hi >~/chats/a.md; sm alerts report ~/chats/a.md", "it is an agent's log"),
        ("h=~/.claude/history.jsonl; echo {} >$h; sm export $LOG --output $h", "a record that an agent keeps"),
        ("sm export $LOG --output /dev/full", "Cannot write /dev/full: No space left on device"),
        ("sm export $LOG --output $LOG/a.json", "Not a directory"),
        ("sm export $LOG --output new/", "not the name of a file"),
    ],
)
def test_a_refusal_names_its_cause(box, shell, line, objection):
    box.configure('[agents.aider]\nlog_dir = "~/chats"')
    assert objection in shell(line, code=1).stderr


@pytest.mark.parametrize("writer", WRITERS)
def test_an_earlier_output_is_replaced(box, shell, writer):
    shell(f"sm {writer} out.json && echo stale >>out.json && sm {writer} out.json")
    assert "stale" not in (box.project / "out.json").read_text()
    assert (box.project / "out.json").stat().st_mode & 0o777 == 0o600


def test_a_write_that_fails_leaves_the_earlier_output(box, shell):
    shell("echo good >out.json; ulimit -f 0; sm export $LOG --output out.json", code=1)
    assert [path.read_text() for path in box.project.glob("out.json*")] == ["good\n"]


def test_an_output_goes_through_a_link_or_a_descriptor(box, shell):
    assert "steps" in shell("ln -s real link; sm export $LOG --output link; sm export $LOG --output /dev/stdout").stdout
    assert (box.project / "link").is_symlink()
    assert "steps" in (box.project / "real").read_text()
