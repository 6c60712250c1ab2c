"""Which agent `jump` goes to, and what it says came of that."""

import subprocess
import time

import pytest

from seance.errors import UserError
from seance.events import Ending, State
from seance.live.jump import choose, jump_to, jump_to_next
from seance.live.rows import AgentRow


def waiting(variables, pid, **fields):
    fields = {"state": State.NEEDS_INPUT, "pane": str(pid), "pane_variables": tuple(variables.items())} | fields
    return AgentRow("codex", pid, "/srv/shop", **fields)


def visits(seance, rows, presses):
    return [jump_to_next(rows) and seance.focused for _ in range(presses)]


def test_presses_visit_each_waiting_agent_in_the_order_of_the_rows(box, seance):
    blocked, polite = waiting(box.pane(3), 3, since=20), waiting(box.pane(1), 1, state=State.IDLE, ending=Ending.ASKED)
    at_work, unreachable = waiting(box.pane(4), 4, state=State.RUNNING), waiting({}, 5)
    assert visits(seance, [unreachable, blocked, polite, at_work], 5) == [3, 1, 3, 1, 3]
    assert visits(seance, [waiting(box.pane(2), 2), blocked, polite], 4) == [2, 1, 3, 2]
    with pytest.raises(UserError, match="in no Séance or tmux pane"):
        jump_to_next([unreachable, at_work])


def test_after_a_pause_the_most_urgent_comes_first_again(box, seance, monkeypatch):
    rows = [waiting(box.pane(surface), surface) for surface in (1, 2, 3)]
    assert visits(seance, rows, 2) == [1, 2]
    later = time.time() + 600
    monkeypatch.setattr(time, "time", lambda: later)
    assert visits(seance, rows, 1) == [1]


@pytest.mark.parametrize(("elsewhere", "words"), [(set(), "is behind another"), ({7}, "in another Séance window")])
def test_it_never_claims_to_have_raised_a_window(box, seance, elsewhere, words):
    seance.focused, seance.in_other_windows = 1, elsewhere
    outcome = jump_to(waiting(box.pane(7), 7))
    assert outcome.startswith("Selected codex in /srv/shop, in pane 7. ")
    assert words in outcome


def test_tmux_inside_seance_is_followed_outwards_only_while_it_is_attached(box, seance, tmux):
    pane = tmux.new_session()
    row = waiting(tmux.variables(pane) | box.pane(7), 7, pane=pane.name)
    assert "No terminal is attached" in jump_to(row)
    assert seance.focused is None
    tmux.attach(pane)
    assert "is behind another" in jump_to(row)
    assert seance.focused == 7
    assert jump_to(waiting(tmux.variables(pane), 7, pane=pane.name)) == "Went to codex in /srv/shop, in pane %0."


def test_a_branch_or_a_worktree_names_an_agent_unless_a_project_has_that_name(box):
    for command in ("init -qb trunk", "commit -q --allow-empty -m first", "worktree add -qb fix/login ../spike"):
        git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *command.split()]
        subprocess.run(git, cwd=box.project, env=box.variables, check=True)
    (deep := box.project.with_name("spike") / "src").mkdir()
    rows = [AgentRow("codex", 1, str(box.project)), AgentRow("pi", 2, str(deep))]
    rows += [AgentRow("qwen", 3, "/gone", branch="logged"), AgentRow("gemini", 4, "/gone", branch="shop")]
    assert [choose(rows, name).pid for name in ("trunk", "fix/login", "spike", "logged", "shop")] == [1, 2, 2, 3, 1]
