"""One session's steps and their outcomes in, its alerts out: raised at the call, corrected by the result."""

import re
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from seance.alerts import Alert, Severity
from seance.events import RUN_COMMAND, Outcome, Step, StepEnded
from seance.memory import remember
from seance.rules.actions import Place
from seance.rules.engine import FILE_TOOLS, Hit, action_of, check
from seance.rules.files import exposure
from seance.rules.registry import RULES
from seance.rules.screening import may_matter
from seance.rules.testing import deleted, holds_tests, overwritten, skipped, weakened
from seance.settings import RuleSettings
from seance.text import clean, clean_name

_RECENT_COMMANDS = 16
_COMMAND_BYTES, _DETAIL_BYTES, _EVIDENCE_BYTES = 2000, 900, 1500
# What these bring into the tree is somebody else's earlier work, not the agent's edit.
_MOVES_THE_TREE = re.compile(
    r"\bgit\b[^|;&\n]{0,200}?\b(?:checkout|switch|restore|reset|stash|pull|merge|rebase|revert|cherry-pick|clone|clean|mv|worktree)\b"
    r"|\bgh pr (?:checkout|merge)|(?:^|[;&] ?)mv "
)
_BY_CONTENT = {rule.id for rule in (deleted, weakened, skipped, exposure)}
_DENIED = r"['\"`]?: (?:[Rr]ead-only file system|[Pp]ermission denied|[Oo]peration not permitted)"


class Context(NamedTuple):
    """Where a record stands."""

    agent: str
    session_id: str
    project: str
    id_scope: str  # within this, one call id means one call
    log: str
    line: int
    timestamp: str | None
    time: float


class Judge:
    """Collects into `raised` and `withdrawn`. `save` holds cleaned text only, and survives a trip through JSON."""

    def __init__(
        self, settings: Sequence[RuleSettings], saved: dict[str, Any] | None = None, screen: bool = True
    ) -> None:
        saved = saved or {}
        self.raised: dict[str, Alert] = {}
        self.withdrawn: set[str] = set()
        self.unparsed_commands = 0
        self._settings, self._screen = settings, screen
        self._open = {call: [Alert(*fields) for fields in alerts] for call, alerts in saved.get("open", {}).items()}
        self._created: dict[str, bool] = saved.get("created", {})
        self._commands: dict[str, str] = saved.get("commands", {})
        self._place, self._project = Place.of(""), ""

    @property
    def awaits_outcomes(self) -> bool:
        return bool(self._open)

    def save(self) -> dict[str, Any]:
        commands = {call: clean(command, 300) for call, command in self._commands.items()}
        return {"open": self._open, "created": self._created, "commands": commands}

    def needs(self, step: Step) -> bool:
        """Whether `judge` has anything to look at. This is the scan's hot path."""
        if step.tool != RUN_COMMAND:
            return step.tool in FILE_TOOLS
        remember(self._commands, step.id, step.command, _RECENT_COMMANDS)
        return not self._screen or step.powershell or may_matter(step.command)

    def judge(self, steps: Sequence[Step], context: Context) -> None:
        """One command, or the file steps of one call."""
        first = steps[0]
        action = action_of(steps, self._place_of(context))
        self.unparsed_commands += not action.understood
        context = context._replace(session_id=first.session_id or context.session_id)
        alerts = [
            self._record(self._alert(hit, first.id, first.command, context), first.outcome)
            for hit in check(action, first.command, self._settings)
            if not self._is_own_scratch(hit)
        ]
        diff_matters = not first.command and any(holds_tests(change.path, action.place) for change in action.changes)
        if first.outcome in (Outcome.PENDING, Outcome.UNKNOWN) and (alerts or diff_matters):
            remember(self._open, first.id, self._open.get(first.id, []) + alerts)

    def cares_about(self, ended: StepEnded) -> bool:
        return ended.id in self._open or (bool(ended.changes) and ended.id in self._commands)

    def settle(self, ended: StepEnded, context: Context) -> None:
        alerts = self._open.pop(ended.id, [])
        if ended.changes:
            first = alerts[0] if alerts else context
            context = context._replace(
                session_id=first.session_id, line=first.line, timestamp=first.timestamp, time=first.time
            )
            alerts = self._with_real_changes(alerts, ended, context)
        for alert in alerts:
            self._record(alert, _outcome_for(alert, ended))
        if ended.outcome is Outcome.UNKNOWN and alerts:  # a later record may yet tell
            remember(self._open, ended.id, alerts)

    def _with_real_changes(self, alerts: list[Alert], ended: StepEnded, context: Context) -> list[Alert]:
        """A real diff replaces what a file tool's call suggested, and adds to what a command's text showed."""
        command = self._commands.get(ended.id, "")
        if _MOVES_THE_TREE.search(command[:2000]):
            return alerts
        action = action_of(ended.changes, self._place_of(context))
        hits = [hit for hit in check(action, command, self._settings) if not self._is_own_scratch(hit)]
        real = {alert.id: alert for alert in (self._alert(hit, ended.id, command, context) for hit in hits)}
        created = {change.path for change in action.changes if change.existed is False}
        for path in created:
            remember(self._created, path, True)
        kept = {}
        for alert in alerts:
            is_disproved = alert.rule == overwritten.id and alert.path in created
            if alert.id not in real and (is_disproved or (not command and alert.rule in _BY_CONTENT)):
                self.raised.pop(alert.id, None)
                self.withdrawn.add(alert.id)
            else:
                kept[alert.id] = alert
        return list((kept | real).values())

    def _is_own_scratch(self, hit: Hit) -> bool:
        """Removing a test file that this session made takes nothing away from the user."""
        return hit.rule is deleted and not hit.finding.evidence and hit.path in self._created

    def _place_of(self, context: Context) -> Place:
        if context.project != self._project:
            self._place, self._project = Place.of(context.project), context.project
        return self._place

    def _alert(self, hit: Hit, call: str, command: str, context: Context) -> Alert:
        identity = "\0".join(
            (context.id_scope, call or f"{context.log}:{context.line}", hit.rule.id, hit.path or command)
        )
        return Alert(
            id=blake2b(identity.encode(errors="replace"), digest_size=6).hexdigest(),
            rule=hit.rule.id,
            severity=str(hit.severity),
            title=hit.rule.did,
            detail=clean(f"{hit.finding.what} {hit.finding.mild or hit.rule.why}", _DETAIL_BYTES),
            agent=context.agent,
            session_id=clean_name(context.session_id),
            cwd=clean_name(context.project),
            path=clean_name(hit.path) or None,
            command=clean(command, _COMMAND_BYTES, lines=True) or None,
            outcome=Outcome.PENDING,
            timestamp=context.timestamp,
            evidence=clean(hit.finding.evidence, _EVIDENCE_BYTES, lines=True),
            log=context.log,
            line=context.line,
            time=context.time,
        )

    def _record(self, alert: Alert, outcome: Outcome) -> Alert:
        if outcome is Outcome.FAILED and not alert.command:  # an edit that failed changed nothing
            outcome = Outcome.NOT_RUN
        rule = RULES[alert.rule]
        if outcome is Outcome.NOT_RUN:
            detail = f"It did not run. Had it run: {alert.detail}"
            alert = alert._replace(title=f"Tried to {rule.do}", detail=detail, severity=str(Severity.WARNING))
        else:
            alert = alert._replace(title=f"{rule.did} (unconfirmed)" if outcome is Outcome.PENDING else rule.did)
        self.raised[alert.id] = alert = alert._replace(outcome=str(outcome))
        return alert


def _outcome_for(alert: Alert, ended: StepEnded) -> Outcome:
    """A command can run and yet be refused the very write that the alert is about."""
    if ended.outcome is Outcome.FAILED and alert.path:
        name = re.escape(alert.path.rpartition("/")[2])
        if re.search(
            rf"{name}{_DENIED}|(?:not permitted|read-only file system): \S{{0,300}}{name}", ended.output[:4000]
        ):
            return Outcome.NOT_RUN
    return ended.outcome
