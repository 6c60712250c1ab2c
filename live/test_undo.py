"""Receipts, `changes` and `undo` beside a real client, which changes files through commands that name none."""

import json
import subprocess

import pytest
from clients import ClaudeCode, Codex
from driving import PRODUCT, output, until
from model import Say

pytestmark = [
    pytest.mark.usefixtures("service"),
    pytest.mark.parametrize("client", [ClaudeCode(), Codex()], ids=lambda client: client.id),
]
MAKEFILE = """
tidy:
\t@git checkout -- . && git clean -fdq
format:
\t@python3 -m json.tool prices.json formatted && mv formatted prices.json && echo '{}' >prices.lock
"""
CALC, MINE = "def add(a, b):\n    return a + b\n", "\n\ndef two_hours_of_work():\n    return 42\n"


@pytest.fixture
def working(pane):
    """A client in mid-turn, in a checkout where the user has uncommitted work."""
    for name, text in {"Makefile": MAKEFILE, "calc.py": CALC, "prices.json": '{"tea":2}'}.items():
        (pane.project / name).write_text(text)
    output("git", "-C", pane.project, "add", ".")
    output("git", "-C", pane.project, "-c", "user.name=Live", "-c", "user.email=", "commit", "-mFiles")
    (pane.project / "calc.py").write_text(CALC + MINE)
    (pane.project / "NOTES.md").write_text("My design notes\n")
    pane.launch(pane.client.bypassing)
    pane.start_turn()
    pane.expect(state="Running")
    return pane


def product(agent, *words):
    return subprocess.run([*PRODUCT, *words], cwd=agent.project, capture_output=True, text=True, timeout=60)


def files(agent):
    return {path.name: path.read_text() for path in agent.project.iterdir() if path.is_file()}


def finish(agent):
    """Returns what the receipt says of each file."""

    def changes():
        turn = json.loads(output(*PRODUCT, "recap", "--json", "--project", agent.project))["turns"][-1]
        return {file["path"]: file["change"] for file in turn["files"]}

    agent.model.reply(Say("That is done."))
    agent.expect(state="Idle", ending="completed")
    until(lambda: product(agent, "changes").returncode == 0)
    return changes()


def test_work_that_make_wiped_raises_an_alert_and_comes_back(working):
    mine = files(working)
    working.run("make tidy")
    assert finish(working) == {"NOTES.md": "deleted", "calc.py": "modified"}
    wiped = files(working)
    alert = until(lambda: [alert for alert in working.alerts() if "NOTES.md" in alert["detail"]])[0]
    assert f"undo {alert['id']}" in product(working, "alerts", "show", alert["id"]).stdout
    assert "-def two_hours_of_work():" in product(working, "changes", alert["id"]).stdout

    undone = product(working, "undo", alert["id"], "--yes", "--json")
    assert (undone.returncode, files(working)) == (0, mine)
    product(working, "undo", "--reverse", str(json.loads(undone.stdout)["number"]), "--yes")
    assert files(working) == wiped


def test_a_formatters_files_are_in_the_receipt_and_only_the_user_undoes_them_between_turns(working):
    mine = files(working)
    working.run("make format")
    assert finish(working) == {"prices.json": "modified", "prices.lock": "added"}
    formatted = files(working)

    working.enter("Take that back")
    working.expect(state="Running")
    assert "in mid-turn" in product(working, "undo", "--turn", "1", "--yes").stderr
    working.run(f"env -i HOME=$HOME PATH=$PATH {' '.join(PRODUCT)} undo --turn 1 --yes")
    assert ("Only you may undo" in working.model.conversation, files(working)) == (True, formatted)
    working.model.reply(Say("I may not."))
    working.expect(state="Idle")

    assert (product(working, "undo", "--yes").returncode, files(working)) == (0, mine)
