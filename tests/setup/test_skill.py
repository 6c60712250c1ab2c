"""The skill that `install --skill` gives to agents."""

import os
import re
import shlex

from seance.agents import all_clients
from seance.paths import Home
from tests.support.records import Codex
from tests.support.sandbox import append

SKILL = "seance-observe/SKILL.md"


def install(box):
    return box.run("install", "--no-service", "--skill").stdout


def test_each_client_with_skills_gets_one_copy_that_names_every_client(box):
    install(box)
    assert not (box.home / ".gemini").exists()
    for client in all_clients():
        os.makedirs(client.roots(Home(str(box.home), {}))[0], exist_ok=True)
    written = re.findall(r"Wrote the skill ~(\S+)\.\n", install(box))
    folders = {client.skills_folder(Home(str(box.home), {})) for client in all_clients()}
    assert sorted(f"{box.home}{path}" for path in written) == sorted(f"{folder}/{SKILL}" for folder in folders)
    skill = (box.home / ".agents/skills" / SKILL).read_text()
    assert [client.id for client in all_clients() if f"`{client.id}`" not in skill or client.name not in skill] == []
    box.run("uninstall")
    assert list(box.home.rglob("SKILL.md")) == []


def test_the_skills_commands_run_as_written_where_the_program_is_not_on_the_path(box):
    codex = Codex(box.home, cwd=box.project)
    append(codex.path, codex.meta(), codex.message("user", "hello"))
    install(box)
    commands = re.findall(r"```sh\n(.*)\n```", (box.home / ".agents/skills" / SKILL).read_text())
    assert not (box.home / ".claude").exists()
    assert len(commands) == 5
    for command in commands:
        run = box.spawn(shlex.split(command.replace("-min 1.5", "-min 0.001")))
        code, has_nobody_to_wait_for = run.wait(), " wait codex " in command
        assert code == 0 or (has_nobody_to_wait_for and "No agent matches" in "".join(run.err)), run.err
