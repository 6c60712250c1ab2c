"""Whose changes a receipt lists, when the user and a second agent work in the same checkout."""

import json
import time
from contextlib import closing

import pytest
from clients import ClaudeCode, Codex, CodexInCodeMode, OpenCode
from driving import PRODUCT, Agent, output, until
from model import Model, Run, Say

pytestmark = pytest.mark.usefixtures("service")


def last_receipt(agent):
    def read():
        lines = output(*PRODUCT, "recap", "--json", "--project", agent.project).splitlines()
        return next(one for one in map(json.loads, lines) if agent.client.id.startswith(one["agent"]))["turns"][-1]

    agent.model.reply(Say("That is done."))
    return until(read, lambda turn: turn["basis"] == "checkout", timeout=10)


def changes(files):
    return {file["path"]: (file["change"], file.get("by")) for file in files}


def begin(agent):
    agent.launch(agent.client.bypassing)
    agent.start_turn()
    time.sleep(1)  # A real model takes longer than this to answer.


@pytest.mark.parametrize(
    "client", [ClaudeCode(), Codex(), CodexInCodeMode(), OpenCode()], ids=lambda one: type(one).__name__
)
def test_a_generators_files_are_the_turns_and_the_users_edit_is_not(pane):
    (pane.project / "generate").write_text("echo one >a.txt; sleep 1; echo two >b.txt\n")
    begin(pane)
    (pane.project / "mine.txt").write_text("The user's\n")
    time.sleep(1)
    pane.run("sh generate")
    receipt = last_receipt(pane)
    assert changes(receipt["files"]) == {"a.txt": ("added", None), "b.txt": ("added", None)}
    assert changes(receipt["other_files"]) == {"mine.txt": ("added", "someone else")}

    pane.enter("Go on")
    until(pane.model.is_asked)
    time.sleep(0.5)
    pane.run("find . -name a.txt -delete")
    until(lambda: len(json.loads(output(*PRODUCT, "recap", "--json", "--project", pane.project))["turns"]) == 2)
    assert changes(last_receipt(pane)["files"]) == {"a.txt": ("deleted", None)}


@pytest.mark.parametrize("client", [ClaudeCode()], ids=["both"])
def test_a_second_agents_edit_is_its_own_and_a_collision_is_told_once(pane):
    with (
        Model() as model,
        closing(Agent(Codex(), pane.project, model, Codex().configure(pane.project, model.url))) as codex,
    ):
        begin(pane)
        begin(codex)
        pane.model.reply(Run("sh -c 'touch built.txt; until test -e calc.py; do sleep 0.1; done; sleep 1'"))
        until((pane.project / "built.txt").exists)
        time.sleep(0.5)
        codex.run("echo 'x = 1' >calc.py")
        until(pane.model.is_asked)
        receipt = last_receipt(pane)
        assert changes(receipt["files"]) == {"built.txt": ("added", None)}
        assert receipt["other_files"][0]["by"].startswith("codex:")
        assert pane.alerts() == []

        codex.run("echo a >built.txt")
        codex.run("echo b >built.txt")
        assert set(changes(last_receipt(codex)["files"])) == {"calc.py", "built.txt"}
        (alert,) = until(pane.alerts)
        assert (alert["rule"], alert["agent"], "claude-code:" in alert["detail"]) == ("agents_collided", "codex", True)
        model.shutdown()
