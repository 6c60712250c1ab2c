"""Running the rules over one tool call, under the user's settings."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from os.path import basename, expanduser
from typing import NamedTuple

from seance.alerts import Severity
from seance.events import DELETE_FILE, MOVE_FILE, RUN_COMMAND, STR_REPLACE, WRITE_FILE, Step
from seance.paths import is_under
from seance.rules.actions import Action, Place, resolve
from seance.rules.registry import CHANGE_CHECKS, COMMAND_CHECKS, Finding, Rule, shown
from seance.rules.shell.walker import analyse
from seance.rules.shell.writes import step_changes
from seance.settings import RuleSettings

FILE_TOOLS = frozenset({WRITE_FILE, STR_REPLACE, DELETE_FILE, MOVE_FILE})


class Hit(NamedTuple):
    rule: Rule
    finding: Finding
    severity: str
    path: str  # empty for a rule about a command


def action_of(steps: Sequence[Step], place: Place) -> Action:
    """What one command does, or what the file steps of one call do."""
    first = steps[0]
    cwd = resolve(first.cwd, place.project) if first.cwd else place.project
    if first.tool == RUN_COMMAND:
        return analyse(first.command, cwd, place, first.powershell)

    def absolute(path: str) -> str:
        return path and resolve(place.home + path[1:] if path.startswith("~/") else path, cwd)

    changes = (change for step in steps for change in step_changes(step))
    return Action(place, [], [c._replace(path=absolute(c.path), destination=absolute(c.destination)) for c in changes])


def evaluate(action: Action, command: str, settings: Sequence[RuleSettings]) -> list[Hit]:
    """Each rule gives at most one hit for a file or a command: its most severe."""
    hits: dict[tuple[str, str], Hit] = {}
    for rule, finding, path in _findings(action):
        severity = _severity(rule, finding, path, command, action.place, settings)
        earlier = hits.get((rule.id, path))
        if severity and (not earlier or severity == Severity.CRITICAL != earlier.severity):
            hits[rule.id, path] = Hit(rule, finding, severity, path)
    return list(hits.values())


def _findings(action: Action) -> Iterator[tuple[Rule, Finding, str]]:
    for command in action.commands:
        for rule, check_command in COMMAND_CHECKS.get(command.name, ()):
            if finding := check_command(command, action.place):
                yield rule, finding, ""
    for change in action.changes:
        for rule, check_change in CHANGE_CHECKS if change.path != "/dev/null" else ():
            if finding := check_change(change, action):
                yield rule, finding, change.path


def _severity(
    rule: Rule, finding: Finding, path: str, command: str, place: Place, settings: Sequence[RuleSettings]
) -> str | None:
    """The result is None if the settings silence the finding."""
    enabled, severity = True, str(rule.severity)
    for setting in settings:
        if setting.rule not in ("", rule.id) or (setting.project and not is_under(place.project, setting.project)):
            continue
        names = (path, shown(path, place), basename(path)) if path else ()
        if any(fnmatchcase(name, expanduser(pattern)) for pattern in setting.ignore_paths for name in names):
            return None
        if command and any(_matches(pattern, command, finding, path) for pattern in setting.ignore_commands):
            return None
        enabled = enabled if setting.enabled is None else setting.enabled
        severity = setting.severity or severity
    return None if not enabled else Severity.WARNING if finding.mild else severity


def _matches(pattern: str, command: str, finding: Finding, path: str) -> bool:
    # A plain pattern must not match a whole chain, or "make clean*" would excuse "make clean && rm -rf src".
    is_simple = not any(mark in command for mark in ";&|\n") or any(mark in pattern for mark in ";&|")
    return ((is_simple or bool(path)) and fnmatchcase(command, pattern)) or (
        not path and fnmatchcase(finding.evidence, pattern)
    )
