"""Positions that release 57be941 saved must resume exactly.

That release wrote each position in `format-1/` part of the way through the log beside it, so neither may be edited.
The expected entries are what the release itself gave for the rest of the log.
"""

import json
from pathlib import Path

import pytest

from tests.support.records import SHOP

FIXTURES = Path(__file__).with_name("format-1")
NEWS = {
    # A command and a question were open.
    "claude-code": [
        (3, "[Bash → result] src"),
        (4, '[AskUserQuestion → answered] Which store?: "disk"'),
        (5, "Tidied."),
    ],
    # A code-mode script was open, and the prompt's second record was still to come.
    "codex": [(4, "[exec_command → result] src"), (6, "Tidied.")],
    # A run was under way, and each of its steps repeats the prompt.
    "codebuff": [(4, "Tidied.")],
    # The open turn's text had been delivered.
    "cursor": [(8, "Tidied.")],
}


def install(box, client):
    """Put the whole log and its position in place. Only the path and the inode differ from what was saved."""
    position = json.loads((FIXTURES / f"{client}.position.json").read_text().replace("$home", str(box.home)))
    log, pin = Path(position["transcriptPath"]), f"{client}:{position['sessionId']}"
    log.parent.mkdir(parents=True)
    log.write_bytes((FIXTURES / f"{client}.jsonl").read_bytes())
    if "continuity" in position:
        position["continuity"] |= {"device": log.stat().st_dev, "inode": log.stat().st_ino}
    else:
        position["checkpoint"][0][2] = log.stat().st_ino
    saved = box.state / f"observer/readers/default/{pin}.json"
    saved.parent.mkdir(parents=True)
    saved.write_text(json.dumps(position))
    return pin, position["lastRecordIndex"]


@pytest.mark.parametrize("client", NEWS)
def test_a_position_from_the_release_resumes_exactly(box, client):
    pin, next_index = install(box, client)
    flags = ("--session", pin, "--cwd", SHOP, "--debug")
    digest = box.json("observe", "catch-up", *flags)
    assert [(entry["recordIndex"], entry["text"]) for entry in digest["entries"]] == NEWS[client]
    assert (digest["range"]["fromIndex"], digest["warnings"]) == (next_index, [])
    assert digest["engagement"] == box.json("observe", "review", *flags)["engagement"]
