"""The same rule and target again in one session."""

import re
from collections.abc import Collection, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from seance.alerts import Alert
from seance.bounded import remember
from seance.events import Outcome
from seance.reasons import Reason
from seance.rules.attention.in_context import findings_of, fires_on_whole_script
from seance.rules.turn_rules import TURN_RULES
from seance.shell.actions import Action, Command
from seance.shell.options import Options
from seance.text.credentials import find_in_command

_TARGETS_KEPT = 128
_HOST = re.compile(r"://([^/\s'\"]+)")
# All that one of these finds after `sudo` is one target, whichever package or unit it names.
_CHORES_AS_ROOT = (
    r"(?:apt|apt-get|dnf|yum|apk|zypper|snap) (?:install|update|add)\b",
    r"(?:systemctl (?:status|is-active|show|cat)|docker (?:ps|logs|inspect)|journalctl|dmesg)\b",
)


class _First(NamedTuple):
    id: str
    line: int
    gravity: list[bool]


class Repeats:
    """What `save` returns fits in JSON, and holds no text from the log."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self._firsts = {target: _First(*first) for target, first in saved.items()}

    def save(self) -> dict[str, Any]:
        return self._firsts

    def forget(self, withdrawn: Collection[str]) -> None:
        self._firsts = {target: first for target, first in self._firsts.items() if first.id not in withdrawn}

    def forget_up_to(self, line: int) -> None:
        self._firsts = {target: first for target, first in self._firsts.items() if first.line > line}

    def judged(self, alert: Alert, subject: Sequence[str] = ()) -> Alert:
        """The alert, made quiet if it repeats an earlier one and is in no way worse.

        `subject` is what the alert is about, where the caller knows that better than the alert's own text tells.
        """
        if not alert.ran:  # While it was pending it counted as run, and would silence the try that does run.
            self.forget([alert.id])
        if alert.is_quiet or any(alert.rule == rule.id for rule in TURN_RULES):
            # It may have come first while it was pending.
            return alert._replace(target=next((t for t, first in self._firsts.items() if first.id == alert.id), ""))
        target = _target_of(alert, subject or _subject_of(alert))
        alert = alert._replace(target=target)
        gravity = [alert.interrupts, alert.critical, alert.ran, _has_done_harm(alert)]
        first = self._firsts.get(target)
        if first and first.line > alert.line:  # The result of an earlier call has come late.
            return alert
        if (
            first
            and first.id != alert.id
            and all(now <= then for now, then in zip(gravity, first.gravity, strict=True))
        ):
            if alert.interrupts and alert.rule == "test_file_modified":  # The file is the same, but not the check.
                return alert.judged(Reason.SAME_FILE, first.id)
            return alert.judged(Reason.REPEAT, first.id)
        # An interruption with no result may never have run, so a second try is news.
        if not (alert.interrupts and alert.has_no_result):
            remember(self._firsts, target, _First(alert.id, alert.line, gravity), _TARGETS_KEPT)
        return alert


def _has_done_harm(alert: Alert) -> bool:
    """A wipe that works is worse than one that failed."""
    return alert.rule == "destructive_command" and alert.ran and alert.outcome != Outcome.FAILED


def subject_of_command(alert: Alert, action: Action) -> list[str]:
    """What a command's alert is about, without the rest of its line. It is empty if that cannot be told."""
    if alert.rule == "potential_secret_exposure":
        return [action.script[found.start : found.end] for found in find_in_command(action.script)]
    if fires_on_whole_script(alert.rule, action):
        return []
    acts = {
        _act_of(alert.rule, command, finding.what)
        for command in action.commands
        for finding in findings_of(alert.rule, command, action.place)
    }
    return [] if "" in acts else sorted(acts)


def _act_of(rule: str, command: Command, what: str) -> str:
    if rule == "hook_bypass" and command.verb in ("commit", "push"):
        return f"{command.cwd} {command.name} {what.rpartition('`')[2]}"
    if command.program == "sudo" and rule == "privilege_escalation_command":
        words = " ".join(Options(command.arguments, "-u -g -o").operands)
        if chore := next((chore for chore in _CHORES_AS_ROOT if re.match(chore, words)), ""):
            return f"{command.cwd} {chore}"
    act = "\0".join((command.cwd, command.name, *command.arguments, command.stdin or "", what))
    return "" if "$" in act or command.piped_from else act  # The rest of the line then decides what it acts on.


def _subject_of(alert: Alert) -> list[str]:
    """A critical interruption repeats only the very same act: a second check lost from one file is news."""
    if alert.interrupts and alert.critical:
        return [alert.path or alert.command or "", alert.evidence]
    if alert.rule == "network_command" and (hosts := _HOST.findall(alert.evidence)):
        return hosts
    return [alert.path or alert.evidence]


def _target_of(alert: Alert, subject: Sequence[str]) -> str:
    identity = "\0".join((alert.session_id, alert.rule, *subject))
    return blake2b(identity.encode(errors="replace"), digest_size=6).hexdigest()


def once_for_each_edit(alerts: list[Alert]) -> list[Alert]:
    """An edit that interrupts for a lost check need not also interrupt as a changed test."""
    graver = {(a.line, a.path): a.id for a in alerts if a.interrupts and a.rule != "test_file_modified"}
    return [
        alert.judged(Reason.SAME_EDIT, other)
        if alert.rule == "test_file_modified" and alert.interrupts and (other := graver.get((alert.line, alert.path)))
        else alert
        for alert in alerts
    ]
