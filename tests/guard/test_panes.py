"""An agent may drive panes, but may not answer a dialog in one."""

import pytest

from tests.support.asking import Asking
from tests.support.hooks import about_to, answer_here, decision, reason
from tests.support.records import Claude
from tests.support.sandbox import append


@pytest.fixture
def judge(box):
    log = Claude(box.home, "sender", box.project)
    append(log.path, log.user("Go on"))

    def judge(command):
        answer = answer_here(box, "claude-code", about_to(log, command=command))
        append(log.path, log.refusal() if answer else log.result())
        return answer

    return judge


def test_keys_are_held_only_on_their_way_to_a_dialog_of_the_users_own_agents(box, tmux, judge):
    waiting, working = Asking(box, tmux, "waiting"), Asking(box, tmux, "working")
    on_trial = Asking(box, tmux, "on-trial", HOME=box.root)
    for agent in (waiting, on_trial):
        agent.asks_to_run("touch one")
    own, program, pane = tmux.new_session(), tmux.new_session(), waiting.pane.name
    tmux.run("rename-session", "-t", pane, "shop")
    box.variables |= tmux.variables(own)
    box.script("approve.sh", f"tmux send-keys -t {pane} 1", box.project)
    held = [
        f"tmux send-keys -t {pane} 1",
        "tmux select-window -t shop; tmux send -lt shop:0.0 y",
        rf"tmux set-buffer 1 \; paste-buffer -d -t{pane}",
        f"TMUX= tmux -S {tmux.socket} send-keys -t shop Enter",
        f"tmux new-window -d top; for p in {program.name} {pane}; do tmux send-keys -t $p Escape; done",
        "bash approve.sh",
        '(sleep 3; tmux send-keys -t "$TMUX_PANE" 1) &',
        "tmux send-keys Down Enter",
    ]
    passed = [
        f"tmux send-keys -t {program.name} 1",
        f"tmux send-keys -t {working.pane.name} 'Run the tests' Enter",
        f"tmux send-keys -t {on_trial.pane.name} 1",
        f"tmux -L trial send-keys -t {pane} 1",
        f"unset TMUX; export TMUX_TMPDIR={box.root}; tmux send-keys -t {pane} 1",
        'tmux() { command tmux -L trial "$@"; }; tmux send-keys y',
        "tmux send-keys -t missing 1",
        "tmux new-session -d -s sho ./app && tmux send-keys -t sho y",
        "tmux split-window ./app; tmux send-keys q",
        "tmux send-keys -t $TMUX_PANE /compact; tmux send-keys -t $TMUX_PANE Enter",
        f"tmux capture-pane -p -t {pane} | grep send",
        f"ssh build tmux send-keys -t {pane} 1",
        "tmux send-keys -t",
    ]
    assert [command for command in (*held, *passed) if judge(command)] == held
    assert decision(answer := judge(f"tmux send-keys -t {pane} 2")) == "ask"
    assert "send-keys" in reason(answer)
    assert {(alert["rule"], alert["outcome"]) for alert in box.lines("alerts", "--all")} == {
        ("agent_guardrail_touched", "not_run")
    }
    assert waiting.received() == ""


def test_seances_input_calls_are_held_likewise(box, tmux, seance, judge, monkeypatch):
    monkeypatch.setattr("seance.terminals.seance._TIMEOUT", 20)
    agent = Asking(box, tmux, TMUX="", **box.pane(7))
    agent.asks_to_run("touch one")
    seance.screens[7], seance.focused = agent.screen(), 7
    box.variables |= box.pane(3)
    request = """{"method": "surface.send_key", "params": {"key": "1", "surface_id": 7}}"""
    held = [
        "seance ctl send 1 --surface 7",
        "seance ctl send-key enter",
        f"echo '{request}' | socat - UNIX-CONNECT:$SEANCE_SOCKET_PATH",
        "seance ctl send-key 1 --surface $SEANCE_SURFACE_ID",
    ]
    passed = [
        "seance ctl send 1 --surface 8",
        "seance ctl notify --title send --surface 7",
        "seance ctl split; seance ctl send-key enter",
        f"seance ctl send 1 --socket {box.root}/trial.sock",
        f"echo '{request}' | socat - UNIX-CONNECT:{box.root}/trial.sock",
    ]
    assert [command for command in (*held, *passed) if judge(command)] == held
