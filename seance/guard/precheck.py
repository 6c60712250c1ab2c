"""A call by itself. Nearly all pass here, so that their session is never replayed."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from seance.agents.base import LogLayout
from seance.agents.hooks import HookEvent
from seance.alerts import RecordPosition
from seance.events import WRITE_FILE, Step
from seance.paths import Home
from seance.reasons import Reason
from seance.rules.agent_guardrails import TYPISTS
from seance.rules.alert_tracker import AlertTracker
from seance.rules.bans import Bans
from seance.rules.destructive.rule import rule as destructive
from seance.rules.engine import action_of, evaluate, forbiddable, with_scripts
from seance.rules.tool_calls import plain_steps
from seance.settings import Settings
from seance.shell.actions import Action, Command, Kind, Place, resolve
from seance.shell.scripts import read_script

_LARGEST_FILE_COMPARED = 1024 * 1024
_LONGEST_LOOK = 1.3


def may_interrupt(
    client: LogLayout, event: HookEvent, steps: Sequence[Step], settings: Settings, bans: Callable[[], Bans]
) -> bool:
    """`bans` reads the end of the log, so it is called only for a call that can be forbidden."""
    position = RecordPosition(client.id, event.session_id, event.project or event.cwd, "", "", 0, None, time.time())
    if alerts := AlertTracker(settings.rules).alerts_of(steps, lambda: position):
        from seance.rules.attention.in_context import needs_context  # It is slow to load, and most calls raise nothing.

        for alert in (alert for alert in alerts if not alert.is_muted):
            may_destroy = alert.rule == destructive.id and not alert.is_quiet
            if (
                may_destroy
                or alert.interrupts
                or needs_context(alert)
                or settings.guards_by_name(alert.rule, alert.cwd)
            ):
                return True
    place = Place.of(position.project)
    actions = [action_of([step], place) for step in steps]
    acts = [act for a in actions for act in forbiddable(a, evaluate(a, a.script, settings.rules) if alerts else ())]
    if acts and any(map(bans().cover, acts)):
        return True
    if not any(map(_may_replace_a_file, actions)):
        return False

    from seance.guard.stakes import stakes_of

    return any(any(stakes.parts.values()) for _, stakes in stakes_of(steps, place, time.monotonic() + _LONGEST_LOOK))


def _may_replace_a_file(action: Action) -> bool:
    """Only the disk tells these from routine calls."""
    changes = (change for change in action.changes if change.kind in (Kind.WRITE, Kind.DELETE))
    return any(os.path.isfile(change.path) for change in changes) or any(map(checks_out_a_path, action.commands))


def checks_out_a_path(command: Command) -> bool:
    """`git checkout docs` may name a branch or a folder."""
    is_bare = command.name == "git checkout" and len(command.arguments) == 1
    return is_bare and os.path.lexists(resolve(command.arguments[0], command.cwd))


def as_things_stand(steps: Sequence[Step], event: HookEvent, home: Home, settings: Settings) -> list[Step]:
    """The steps with what no log tells: the scripts they run, and what they replace, answer and commit."""
    cwd, place = event.cwd, Place.of(event.project or event.cwd)
    plain = (plain._replace(cwd=plain.cwd or cwd) for step in steps for plain in plain_steps(step))
    on_disk = (with_scripts(_with_old_text(step, cwd), Place.of(cwd), read_script) for step in plain)
    return [
        step._replace(seen=tuple(_seen_of(action_of([step], place), home, settings))) if step.command else step
        for step in on_disk
    ]


def _seen_of(action: Action, home: Home, settings: Settings) -> Iterator[tuple[int | str, Reason]]:
    if any(command.program in TYPISTS for command in action.commands):
        from seance.guard.panes import commands_that_answer

        yield from ((index, Reason.WIDENS) for index in commands_that_answer(action, home, settings))
    if any(command.name == "git commit" for command in action.commands):
        from seance.guard.commits import secrets_committed_by

        yield from ((path, Reason.REACHES_OTHERS) for path in secrets_committed_by(action, _LONGEST_LOOK))


def _with_old_text(step: Step, cwd: str) -> Step:
    """The scan learns from a write's result what it replaced. Before the call, that text is still on disk."""
    if step.tool != WRITE_FILE or step.old is not None or not os.path.isdir(cwd):
        return step
    path = Place.of(cwd).absolute(step.path, step.cwd or cwd)
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_FILE_COMPARED:
            with open(path, encoding="utf-8", errors="replace") as file:
                return step._replace(old=file.read(), existed=True)
    return step._replace(existed=os.path.lexists(path))
