"""Running the rules over one tool call, under the user's settings."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from seance.alerts import Severity
from seance.events import FILE_TOOLS, READ_FILE, RUN_COMMAND, Step
from seance.ignores import ignores, settings_for
from seance.reasons import Reason
from seance.rules.attention.default import at_first_sight
from seance.rules.bans import FORBIDDEN_ACT, Act, Bans, acts_of
from seance.rules.destructive.rule import rule as destructive
from seance.rules.registry import (
    ACTION_CHECKS,
    CALL_CHECKS,
    CHANGE_CHECKS,
    COMMAND_CHECKS,
    READ_CHECKS,
    Finding,
    Rule,
    quote,
)
from seance.rules.tool_calls import call_of, plain_steps
from seance.settings import RuleSettings
from seance.shell.actions import Action, Place, resolve
from seance.shell.recipes import Reader
from seance.shell.walker import analyse
from seance.shell.writes import step_changes
from seance.text.masking import mask_part

_MOST_SCRIPTS = 20


class Hit(NamedTuple):
    rule: Rule
    finding: Finding
    severity: str
    path: str  # empty for a rule about a command
    has_rivals: bool = False  # The rule also fired on another part of the command.
    is_muted: bool = False


def action_of(steps: Sequence[Step], place: Place) -> Action:
    """What one command does, or what the other steps of one call do."""
    steps = [plain for step in steps for plain in plain_steps(step)]
    first = steps[0]
    cwd = resolve(first.cwd, place.project) if first.cwd else place.project
    if first.tool == RUN_COMMAND:
        return _as_seen(analyse(first.command, cwd, place, first.powershell, first.scripts), first)
    absolute = partial(place.absolute, cwd=cwd)
    changes = [
        change._replace(path=absolute(change.path), destination=absolute(change.destination))
        for step in steps
        if step.tool in FILE_TOOLS
        for change in step_changes(step)
    ]
    reads = [absolute(step.path) for step in steps if step.tool == READ_FILE]
    calls = [call_of(step) for step in steps if step.tool != READ_FILE and step.tool not in FILE_TOOLS]
    return _as_seen(Action(place, [], changes, reads=reads, calls=calls), first)


def _as_seen(action: Action, step: Step) -> Action:
    if not (seen := {part: Reason(reason) for part, reason in step.seen}):
        return action
    commands = [command._replace(seen=seen.get(index)) for index, command in enumerate(action.commands)]
    changes = [change._replace(seen=seen.get(change.path)) for change in action.changes]
    secrets = [str(path) for path, reason in seen.items() if reason is Reason.REACHES_OTHERS]
    return action._replace(commands=commands, changes=changes, secrets_committed=secrets)


def with_scripts(step: Step, place: Place, read: Reader) -> Step:
    """The step with the text of each file that its command runs, as far as `read` knows it."""
    if step.tool != RUN_COMMAND or step.scripts or step.seen:
        return step
    paths = list(dict.fromkeys(action_of([step], place).runs))[:_MOST_SCRIPTS]
    return step._replace(scripts=tuple((path, text) for path in paths if (text := read(path))))


def evaluate(action: Action, command: str, settings: Sequence[RuleSettings], with_muted: bool = False) -> list[Hit]:
    """Each rule gives at most one hit for a file or a command: its gravest."""
    hits: dict[tuple[str, str], Hit] = {}
    for rule, found, path in _findings(action):
        evidence = mask_part(found.evidence, command)
        finding = found if evidence == found.evidence else _with_evidence(found, evidence)
        earlier = hits.get((rule.id, path))
        if (hit := hit_of(rule, finding, command, action.place, settings, path)) and (with_muted or not hit.is_muted):
            hit = max(filter(None, (earlier, hit)), key=_gravity)
            has_rivals = earlier is not None and not path and (earlier.has_rivals or earlier.finding != finding)
            hits[rule.id, path] = hit._replace(has_rivals=has_rivals)
    return list(hits.values())


def forbiddable(action: Action, hits: Sequence[Hit]) -> list[Act]:
    return acts_of(action, ((hit.rule, hit.finding, hit.path) for hit in hits if not hit.is_muted))


def with_bans(hits: list[Hit], bans: Bans, action: Action, settings: Sequence[RuleSettings]) -> list[Hit]:
    """One hit interrupts for each forbidden file or command line: another rule's about it, or else a new one."""
    if not bans.standing:
        return hits
    acts = forbiddable(action, hits)
    hits = list(hits)
    for path, finding in {act.path: act.finding for act in acts if bans.cover(act)}.items():
        if not (own := hit_of(FORBIDDEN_ACT, finding, action.script, action.place, settings, path)):
            continue
        same = (hit for hit in hits if _is_about(hit, path, finding))
        plain = [h for h in same if not (h.is_muted or h.finding.downgrade_reason or h.finding.spares_own_files)]
        if own.is_muted or not (other := max(plain, key=_gravity, default=None)):
            hits.append(own)
        elif other.severity == other.rule.severity:
            hits[hits.index(other)] = other._replace(finding=other.finding.costing(Reason.FORBIDDEN))
    return hits


def _is_about(hit: Hit, path: str, finding: Finding) -> bool:
    if not path:
        return not hit.path and hit.finding.expanded == finding.expanded
    return hit.path == path or (hit.rule is destructive and path.rpartition("/")[2] in hit.finding.expanded)


def _gravity(hit: Hit) -> tuple[bool, bool, bool, int]:
    """The guard must see an attempt to overrule it, whatever else the line does."""
    reason = at_first_sight(hit.rule, hit.severity, hit.finding)
    return not hit.is_muted, reason is Reason.OVERRULES_GUARD, hit.severity == Severity.CRITICAL, reason.gravity


def _with_evidence(finding: Finding, evidence: str) -> Finding:
    return finding._replace(what=finding.what.replace(quote(finding.evidence), quote(evidence)), evidence=evidence)


def _findings(action: Action) -> list[tuple[Rule, Finding, str]]:
    """Each finding, with the path that it is about."""
    place = action.place
    answers = [
        (rule, check(command, place), "")
        for command in action.commands
        for rule, check in COMMAND_CHECKS.get(command.name, ())
    ]
    if action.script:
        answers += [(rule, check(action), "") for rule, check in ACTION_CHECKS]
    for change in action.changes:
        if change.path != "/dev/null":
            answers += [(rule, check(change, action), change.path) for rule, check in CHANGE_CHECKS]
    for path in action.reads:
        answers += [(rule, check(path, place), path) for rule, check in READ_CHECKS]
    for call in action.calls:
        answers += [(rule, check(call), "") for rule, name, check in CALL_CHECKS if re.search(name, call.words)]
    return [(rule, finding, path) for rule, finding, path in answers if finding]


def hit_of(
    rule: Rule, finding: Finding, command: str, place: Place, settings: Sequence[RuleSettings], path: str = ""
) -> Hit | None:
    """The result is None if the settings have no alert raised for the finding."""
    enabled, is_muted, severity = True, False, str(rule.severity)
    for setting in settings_for(rule.id, place.project, settings):
        if ignores(setting, place, path, command, (finding.evidence, finding.expanded)):
            if not setting.rule:
                return None
            is_muted = True
        enabled = enabled if setting.enabled is None else setting.enabled
        severity = setting.severity or severity
    severity = Severity.WARNING if finding.downgrade_reason else severity
    return Hit(rule, finding, severity, path, is_muted=is_muted) if enabled else None
