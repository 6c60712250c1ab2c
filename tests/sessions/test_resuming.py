"""The command that carries a session on."""

import subprocess

import pytest

from seance.agents.base import Invocation
from seance.errors import UserError
from seance.indexer.catch_up import catch_up
from seance.indexer.pinned import resumable_log
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.sessions.resuming import Resumption, resumption_of
from seance.settings import Settings
from seance.store import Store
from tests.support.programs import need
from tests.support.records import SESSION, THREAD, Claude, Codebuff, Codex
from tests.support.samples import conversations
from tests.support.sandbox import append

SHORT_PIN = f"claude-code:{SESSION[:8]}"
TELLS = 'echo "$0 $* in $PWD"'


def resumption(pin, store=None, roots=()):
    discovery = Discovery(Home.current(), dict(roots))
    with store or Store.in_memory() as known:
        session, log = resumable_log(pin, known, discovery)
    return resumption_of(session.agent, log, discovery.home)


def indexed():
    catch_up(store := Store.in_memory(), Discovery(Home.current(), {}).logs(), Settings(), pytest.fail)
    return store


def claude(box, home=None, **names):
    log = Claude(home or box.home, **{"cwd": box.project} | names)
    append(log.path, log.user("go"))
    return log


@pytest.mark.parametrize(
    ("client", "command"),
    {
        "claude-code": "claude --resume {id}",
        "codex": "codex resume {id}",
        "opencode": "opencode -s {id}",
        "gemini": "gemini --resume {id}",
        "qwen": "qwen --resume {id}",
        "copilot": "copilot --resume {id}",
        "pi": "pi --session {path}",
        "pool": "pool --resume {id}",
        "cursor": "cursor-agent --resume {id}",
        "codebuff": "codebuff --continue {id}",
        "antigravity": "agy --conversation {id}",
    }.items(),
)
def test_each_client_gets_its_own_command(box, client, command):
    path, records = conversations(box.home, box.project)[client]
    append(path, *records)
    Codebuff(box.home).save_project(box.project)
    ((session_id,),) = (store := indexed()).rows("SELECT session_id FROM sessions")
    expected = f"cd {box.project} && {command.format(id=session_id, path=path)}"
    assert resumption(f"{client}:{session_id}", store).command_line() == expected


def test_a_client_is_pointed_at_the_folder_that_holds_the_log(box, monkeypatch):
    claude(box)
    claude(box, box.root / "work", session="elsewhere")
    other = {"claude-code": [str(box.root / "work/.claude")]}
    line = resumption("claude-code:elsewhere", roots=other).command_line()
    assert line.endswith(f"&& env CLAUDE_CONFIG_DIR={box.root}/work/.claude claude --resume elsewhere")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", other["claude-code"][0])
    assert resumption(SHORT_PIN).command_line().endswith(f"&& env -u CLAUDE_CONFIG_DIR claude --resume {SESSION}")


def test_a_session_resumes_where_its_log_is_filed(box):
    log, worktree = claude(box), box.project / ".claude/worktrees/fix"
    (worktree / "src").mkdir(parents=True)
    append(log.path, log.user("again", cwd=f"{worktree}/src"))
    store = indexed()
    assert resumption(SHORT_PIN).folder == str(box.project)
    moved = Claude(box.home, cwd=worktree).path
    moved.parent.mkdir()
    log.path.rename(moved)
    assert resumption(SHORT_PIN, store).folder == str(worktree)


def test_a_subagents_pin_resumes_its_parent(box):
    parent, child = (Codex(box.home, thread, box.project) for thread in (THREAD, THREAD.replace("c0de", "c1de")))
    append(parent.path, parent.meta())
    append(child.path, child.meta(source={"subagent": {"thread_spawn": {"parent_thread_id": THREAD}}}))
    assert resumption(f"codex:{child.thread}").invocation == Invocation(("codex", "resume", THREAD))


def test_what_cannot_be_resumed_says_why(box):
    deleted = claude(box)
    claude(box, session="--dangerously-skip-permissions")
    claude(box, session="homeless", cwd=box.root / "gone")
    store = indexed()
    deleted.path.unlink()
    with pytest.raises(UserError, match="has been deleted"):
        resumption(SHORT_PIN, store)
    with pytest.raises(UserError, match="not one that Claude Code could have given"):
        resumption("claude-code:--dangerously-skip-permissions")
    with pytest.raises(UserError, match=r"/gone no longer exists.*claude --resume homeless"):
        resumption("claude-code:homeless")
    with pytest.raises(UserError, match="control character"):
        Resumption("/a\x1b[2K", Invocation(("claude",))).command_line()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_printed_folder_is_never_syntax(box, shell):
    program = need(shell)
    (folder := box.root / 'a\\\'; $(echo b) `c` "d" \\').mkdir()
    line = Resumption(str(folder), Invocation(("printenv", "PWD", "ROOT"), {"ROOT": str(folder)})).command_line()
    assert subprocess.check_output([program, "-c", line], text=True) == f"{folder}\n" * 2


def test_the_client_is_started_in_its_folder_and_through_its_wrapper(box):
    claude(box, cwd=box.root)
    assert "claude is not installed" in box.run("resume", SHORT_PIN, code=1).stderr
    program = box.script("claude", f"{TELLS}; exit 7")
    assert box.run("resume", SHORT_PIN, code=7).stdout == f"{program} --resume {SESSION} in {box.root}\n"
    wrapper = box.script("claude", TELLS, box.home / ".local/share/seance-monitor/bin")
    assert box.run("resume", SHORT_PIN).stdout.startswith(f"{wrapper} --resume")


def test_an_open_session_is_not_started_twice(box):
    agent = box.launch_claude(claude(box))
    assert "already open in" in box.run("resume", SHORT_PIN, code=1).stderr
    assert box.run("resume", SHORT_PIN, "--print").stdout == f"cd {box.project} && claude --resume {SESSION}\n"
    agent.quit()
