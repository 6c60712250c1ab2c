"""One session's alerts. Each is raised when a call is made, and corrected when the call's result comes."""

import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby

import msgspec

from seance.alerts import ANY_PROJECT, Alert, RecordPosition, Severity, make_id
from seance.bounded import remember
from seance.events import (
    FILE_TOOLS,
    READ_FILE,
    RUN_COMMAND,
    ApprovalAnswered,
    ApprovalAsked,
    Ending,
    Event,
    Outcome,
    Step,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Unread,
)
from seance.ignores import is_ignored, known_part
from seance.reasons import Reason
from seance.rules.approvals import Approvals
from seance.rules.attention.default import at_first_sight
from seance.rules.bans import GIT_ACTS, Bans
from seance.rules.engine import Hit, action_of, evaluate, hit_of, with_bans, with_scripts
from seance.rules.known_scripts import words_that_run
from seance.rules.registry import DIFFS_AWAITED, RESULT_CHECKS, RULES, Finding, Rule, detail_of
from seance.rules.secret_exposure import committed, committed_credentials, exposure, note_credentials
from seance.rules.tool_calls import is_judged, plain_steps
from seance.rules.workspace import Workspace
from seance.settings import RuleSettings
from seance.shell.actions import GIT_VERBS_THAT_MOVE_THE_TREE, Action, Place, without_stand_in
from seance.shell.recipes import Reader
from seance.shell.screening import may_matter, read_may_matter
from seance.text import clean, clean_name

_RECENT_COMMANDS, _USES_KEPT, _STEPS_KEPT, _SUBJECT_KEPT = 16, 500, 500, 500
_OUTPUT_READ = 200_000
_SAYS_IT_ALREADY = ("destructive_command", "secret_committed")
_BEARS_ON_OPEN_CALLS = (ApprovalAsked, ApprovalAnswered, TurnStarted, TurnEnded)
_PARTLY_PARSED = "a shell command that parsed only in part (checked as far as it did)"
_COMMAND_BYTES, _EVIDENCE_BYTES = 2000, 1500
_MOVES_THE_TREE = re.compile(
    rf"\bgit\b[^|;&\n]{{0,200}}?\b(?:{'|'.join(GIT_VERBS_THAT_MOVE_THE_TREE)})\b"
    r"|\bgh pr (?:checkout|merge)|(?:^|[;&] ?)mv "
)
_WORD = re.compile(r"[\w.-]+")
_REFUSAL = re.compile(r"(?i)doesn't want to proceed|did not allow|\b(?:rejected|denied|declined|blocked)\b")
_NO_PASSWORD = r"(?m)^sudo: a (?:password|terminal) is required"
_DENIED = r"['\"`]?: (?:[Rr]ead-only file system|[Pp]ermission denied|[Oo]peration not permitted)"


class TrackerMemory(msgspec.Struct):
    """What a tracker needs in order to resume. Once saved, it holds only cleaned text."""

    open: dict[str, list[Alert]] = {}  # by call, the alerts that wait for its result
    created: dict[str, bool] = {}
    scripts: dict[str, bool] = {}  # the words by which a command could run a file whose text the log holds
    uses: dict[str, list[str]] = {}  # by an alert's plain id, when each call was made
    credentials: dict[str, bool] = {}  # the files into which the session has written one
    worktrees: dict[str, list[str]] = {}
    projects: list[str] = []  # those whose settings were consulted
    approvals: Approvals = msgspec.field(default_factory=Approvals)
    bans: Bans = msgspec.field(default_factory=Bans)


def recall_commands(commands: dict[str, str], events: Sequence[Event]) -> None:
    """Leave `commands` as a tracker that took these events would."""
    for event in events:
        if type(event) is Step:
            for step in (step for step in plain_steps(event) if step.tool == RUN_COMMAND):
                remember(commands, step.id, step.command, _RECENT_COMMANDS)
        elif type(event) is StepEnded and event.outcome is not Outcome.UNKNOWN:
            commands.pop(event.id, None)


class AlertTracker:
    """Alerts collect in `raised` and `withdrawn`."""

    def __init__(
        self, settings: Sequence[RuleSettings], saved: TrackerMemory | None = None, screen: bool = True
    ) -> None:
        self._memory = memory = saved or TrackerMemory()
        self.raised: dict[str, Alert] = {}
        self.withdrawn: set[str] = set()
        self.steps = 0
        self.not_understood: Counter[str] = Counter()
        self._failure: Exception | None = None
        self._settings, self._screen = settings, screen
        self.script_at: Reader = lambda _: None  # It is slow, and is asked only about a file among `scripts`.
        self._open, self._created = memory.open, memory.created
        self.commands: dict[str, str] = {}  # by call, those that await a result. They are unmasked, so never saved.
        for alerts in self._open.values():  # One may have been muted since it was saved.
            raised = (alert for alert in alerts if not is_ignored(alert, [one for one in settings if not one.rule]))
            alerts[:] = [alert.judged(Reason.MUTED) if is_ignored(alert, settings) else alert for alert in raised]
        self.projects, self.bans = memory.projects, memory.bans  # Its owner shows `bans` what the user says.
        self._uses, self._approvals, self._workspace = memory.uses, memory.approvals, Workspace(memory.worktrees)
        self._numbered: deque[tuple[int, str, str]] = deque(maxlen=_STEPS_KEPT)  # each step's number, call and subject
        self._has_pending_alerts = False  # While it is set, the start and end of a turn matter too.
        self._note_pending()

    @property
    def open_alerts(self) -> list[str]:
        """The ids of those whose calls may yet get a result."""
        return [alert.id for alerts in self._open.values() for alert in alerts]

    def save(self) -> TrackerMemory:
        return self._memory

    def take(self, events: Sequence[Event], locate: Callable[[], RecordPosition]) -> None:
        """Judge one record's events. `locate` is called only when a rule will look, which is seldom."""
        steps: list[Step] = []
        for event in events:
            if type(event) is Step:
                self._numbered.append((self.steps, event.id, event.subject[:_SUBJECT_KEPT]))
                self.steps += 1
                steps += filter(self._may_matter, plain_steps(event))
            elif type(event) is StepEnded:
                if steps:
                    self._judge_calls(steps, locate())
                    steps = []
                if event.original:
                    self._note_script(
                        next((s for _, c, s in reversed(self._numbered) if c == event.id), ""), event.original
                    )
                if event.id in self._open or self._result_matters(event):
                    self._settle(event, locate())
                if event.outcome is not Outcome.UNKNOWN:
                    self.commands.pop(event.id, None)
            elif type(event) is Unread:
                self.not_understood[clean(event.what)] += 1
            elif type(event) in _BEARS_ON_OPEN_CALLS and (steps or self._has_pending_alerts):
                if steps:
                    self._judge_calls(steps, locate())
                    steps = []
                self._follow_open_calls(event, locate)
        if steps:
            self._judge_calls(steps, locate())

    def alerts_of(self, steps: Sequence[Step], locate: Callable[[], RecordPosition]) -> list[Alert]:
        """The alerts of one call alone. If the rules fail on it, this raises, where `take` would only count that."""
        self.raised, self._failure = {}, None
        self.take(steps, locate)
        if self._failure:
            raise self._failure
        return list(self.raised.values())

    def give_up_on_results(self, unapproved_call: str = "") -> None:
        """The client has died or moved on. A call that still waited for approval did not run; any other may have."""
        for call in [unapproved_call, *self._approvals.take_unanswered()]:
            for alert in self._open.pop(call, ()):
                self._record(alert, Outcome.NOT_RUN, was_refused=True)
        self._call_results_unknown()

    def raise_found(self, rule: Rule, finding: Finding, call: str, command: str, position: RecordPosition) -> None:
        """Raise an alert for a rule that needs more than one call, and so is checked elsewhere."""
        if hit := hit_of(rule, finding, command, self._place_of(position), self._settings):
            self._record(self._alert(hit, call, command, position)._replace(step=max(self.steps - 1, 0)), Outcome.DONE)

    def alert_of(self, hit: Hit, call: str, command: str, position: RecordPosition) -> Alert:
        """For an act that is over, and that was found outside the log."""
        return with_outcome(self._alert(hit, call, command, position), Outcome.DONE, was_refused=False)

    def _follow_open_calls(self, event: Event, locate: Callable[[], RecordPosition]) -> None:
        match event:
            case ApprovalAsked(call) if call in self._open:
                self._approvals.ask(call, locate())
            case ApprovalAnswered(call):
                self._approvals.answer(call, locate())
            case TurnStarted():  # This may be a prompt that was typed ahead, so a request for approval still stands.
                self._call_results_unknown(but_for=self._approvals.unanswered)
            case TurnEnded(grace=grace) if grace:  # The results may be among the next records.
                pass
            case TurnEnded(ending, tentative=False) if ending is not Ending.COMPLETED or self._approvals.unanswered:
                self.give_up_on_results()

    def _call_results_unknown(self, but_for: Collection[str] = ()) -> None:
        """The calls stay open, since a command can outlive its turn and log a result after all."""
        for alerts in (alerts for call, alerts in self._open.items() if call not in but_for):
            for index, alert in enumerate(alerts):
                if alert.outcome == Outcome.PENDING:
                    title = f"Wanted to {RULES[alert.rule].infinitive} (result unknown)"
                    abandoned = alert._replace(title=title, outcome=str(Outcome.UNKNOWN), was_abandoned=True)
                    alerts[index] = self.raised[alert.id] = abandoned
        self._note_pending()

    def _note_pending(self) -> None:
        self._has_pending_alerts = any(a.outcome == Outcome.PENDING for alerts in self._open.values() for a in alerts)

    def _judge_calls(self, steps: list[Step], position: RecordPosition) -> None:
        """A call's file steps are judged together, so that a check moved between files is seen."""
        for _, call in groupby(steps, key=lambda step: (step.id, step.command)):
            try:
                self._judge(list(call), position)
            except Exception as error:  # noqa: BLE001 - one odd call must not cost the rest of the log
                self.not_understood[f"a call that the rules failed on ({type(error).__name__})"] += 1
                self._failure = error

    def _may_matter(self, step: Step) -> bool:
        """Whether the rules have anything to look at. This is the scan's hot path."""
        if step.tool == READ_FILE:
            return not self._screen or read_may_matter(step.path)
        if step.tool != RUN_COMMAND:
            return step.tool in FILE_TOOLS or not self._screen or is_judged(step)
        remember(self.commands, step.id, step.command, _RECENT_COMMANDS)
        if step.seen or (self.bans.standing and re.search(GIT_ACTS, step.command)):
            return True
        return not self._screen or step.powershell or may_matter(step.command) or self._may_run_a_script(step)

    def _may_run_a_script(self, step: Step) -> bool:
        words = self._memory.scripts.keys()
        return bool(step.scripts or (words and not words.isdisjoint(_WORD.findall(step.command[:4000]))))

    def _note_script(self, name: str, text: str) -> None:
        for word in words_that_run(name, text) if name == clean_name(name) else ():
            self._memory.scripts.pop(word, None)
            remember(self._memory.scripts, word, True)

    def _judge(self, steps: Sequence[Step], position: RecordPosition) -> None:
        """Raise the alerts for one command, or for the file steps of one call."""
        first = steps[0]
        if self._may_run_a_script(first):
            steps = [with_scripts(first, self._place_of(position), self.script_at)]
        action = action_of(steps, self._place_of(position))
        for change in action.changes:
            self._note_script(change.path.rpartition("/")[2], change.new)
        if added_worktree := self._workspace.note_worktrees(first, action):
            action = action._replace(place=self._place_of(position))
        if not action.understood:
            self.not_understood[_PARTLY_PARSED] += 1
        position = position.in_session(first.session_id) if first.session_id else position
        hits = evaluate(action, first.command, self._settings, with_muted=True)
        note_credentials(self._memory.credentials, action.changes, [hit.path for hit in hits if hit.rule is exposure])
        alerts = [
            self._record(self._alert(hit, first.id, first.command, position), first.outcome)
            for hit in with_bans(hits, self.bans, action, self._settings)
        ]
        awaited = (wanted(change.path, action.place) for change in action.changes for wanted in DIFFS_AWAITED)
        diff_matters = not first.command and any(awaited)
        if first.outcome in (Outcome.PENDING, Outcome.UNKNOWN) and (alerts or diff_matters or added_worktree):
            # An earlier call with this id that never got its result must not be given this one's.
            same_call = [a for a in self._open.get(first.id, []) if not _is_earlier_call(a, position)]
            remember(self._open, first.id, same_call + alerts)
            self._has_pending_alerts |= bool(alerts) and first.outcome is Outcome.PENDING

    def _settle(self, ended: StepEnded, position: RecordPosition) -> None:
        alerts = self._open.get(ended.id, [])
        self._workspace.settle(ended)
        is_approved = self._approvals.take_verdict(ended.id) or ended.was_approved
        shown_at_the_prompt = {alert.id for alert in alerts if is_approved}
        if ended.changes or self._result_matters(ended):
            first = alerts[0] if alerts else position
            position = position._replace(
                session_id=first.session_id, line=first.line, timestamp=first.timestamp, time=first.time
            )
            alerts = self._with_real_changes(alerts, ended, position) if ended.changes else alerts
            alerts = [*alerts, *self._shown_by_result(alerts, ended, position)]
        self._open.pop(ended.id, None)
        alerts = [a.judged(Reason.APPROVED) if a.id in shown_at_the_prompt and not a.is_quiet else a for a in alerts]
        was_refused = bool(alerts and _REFUSAL.search(ended.output[:300]))
        alerts = [self._record(alert, _outcome_for(alert, ended), was_refused) for alert in alerts]
        if ended.outcome is Outcome.UNKNOWN and alerts:  # A later record may give the outcome.
            remember(self._open, ended.id, alerts)
        if self._has_pending_alerts:
            self._note_pending()

    def _result_matters(self, ended: StepEnded) -> bool:
        command = self.commands.get(ended.id)
        return command is not None and bool(ended.changes or "commit" in command or "git push" in command)

    def _shown_by_result(self, alerts: list[Alert], ended: StepEnded, position: RecordPosition) -> Iterator[Alert]:
        """A command whose own text has raised the alarm needs no second one."""
        command, place = self.commands.get(ended.id), self._place_of(position)
        if not command or any(alert.interrupts and alert.rule in _SAYS_IT_ALREADY for alert in alerts):
            return
        action = action_of(ended.changes, place) if ended.changes else Action(place, [], [])
        output = (ended.printed.text if ended.printed else ended.output)[-_OUTPUT_READ:]
        findings = [(rule, check(command, output, action)) for rule, check in RESULT_CHECKS]
        findings.append((committed, committed_credentials(self._memory.credentials, command, output, place)))
        for rule, found in findings:
            if found and (hit := hit_of(rule, found, command, place, self._settings)):
                yield self._alert(hit, ended.id, command, position)

    def _with_real_changes(self, alerts: list[Alert], ended: StepEnded, position: RecordPosition) -> list[Alert]:
        """A real diff replaces what a file tool's call suggested, and adds to what a command's text showed."""
        command = self.commands.get(ended.id, "")
        if _MOVES_THE_TREE.search(command[:2000]):
            return alerts
        action = action_of(ended.changes, self._place_of(position))
        hits = evaluate(action, command, self._settings, with_muted=True)
        if not command:  # What changed while a command ran may be another agent's doing.
            hits = with_bans(hits, self.bans, action, self._settings)
        real = {alert.id: alert for alert in (self._alert(hit, ended.id, command, position) for hit in hits)}
        created = {change.path for change in action.changes if change.existed is False}
        for path in created:
            remember(self._created, path, True)
        kept = {}
        for alert in alerts:
            rule = RULES[alert.rule]
            is_disproved = rule.assumes_file_existed and alert.path in created
            if alert.id not in real and (is_disproved or (not command and rule.judges_content)):
                self.raised.pop(alert.id, None)
                self.withdrawn.add(alert.id)
            else:
                shown = real.pop(alert.id, alert)._replace(step=alert.step)
                kept[alert.id] = shown.judged(Reason.FORBIDDEN) if alert.reason == Reason.FORBIDDEN else shown
        return list((kept | real).values())

    def _place_of(self, position: RecordPosition) -> Place:
        place = self._workspace.place_at(position)
        if (
            project := place.project if clean_name(place.project) == place.project else ANY_PROJECT
        ) not in self.projects:
            self.projects.append(project)
        return place

    def _id_of(self, hit: Hit, call: str, command: str, position: RecordPosition) -> str:
        """Some models number their calls afresh in each turn. A later use of an id is told from a copy by its time."""
        plain = make_id(position.id_scope, call or f"{position.log}:{position.line}", hit.rule.id, hit.path or command)
        if not (call and position.timestamp):
            return plain
        times = self._uses.pop(plain, [])
        ids = [plain, *(make_id(plain, str(number)) for number in range(1, len(times) + 1))]
        remember(self._uses, plain, times, _USES_KEPT)
        for alert in self._open.get(call, ()):
            if alert.id in ids and not _is_earlier_call(alert, position):
                return alert.id
        if position.timestamp not in times:
            times.append(position.timestamp)
        return ids[times.index(position.timestamp)]

    def _step_of(self, call: str, subject: str) -> int:
        """The number of the call's step that has this subject. Failing that, its last step, or else the log's."""
        steps = [(own == subject[:_SUBJECT_KEPT], number) for number, of_call, own in self._numbered if of_call == call]
        earlier = (alert.step for alert in self._open.get(call, ()) if alert.step is not None)
        return max(steps)[1] if steps else next(earlier, max(self.steps - 1, 0))

    def _alert(self, hit: Hit, call: str, command: str, position: RecordPosition) -> Alert:
        is_own_test = hit.finding.spares_own_files and hit.path in self._created
        alert = Alert(
            id=self._id_of(hit, call, command, position),
            rule=hit.rule.id,
            severity=str(Severity.WARNING if is_own_test else hit.severity),
            title=hit.rule.past_title,
            detail=detail_of(hit.rule, hit.finding),
            agent=position.agent,
            session_id=clean_name(position.session_id),
            cwd=clean_name(position.project),
            path=clean_name(without_stand_in(hit.path)) or None,
            command=clean(command, _COMMAND_BYTES, lines=True) or None,
            outcome=Outcome.PENDING,
            timestamp=position.timestamp,
            evidence=clean(hit.finding.evidence, _EVIDENCE_BYTES, lines=True),
            log=position.log,
            line=position.line,
            time=position.time,
            files="\n".join(map(clean_name, hit.finding.files)),
            step=self._step_of(call, command or hit.path.rpartition("/")[2]),
        ).judged(Reason.OWN_TEST if is_own_test else at_first_sight(hit.rule, hit.severity, hit.finding))
        alert = alert.judged(Reason.MUTED) if hit.is_muted and not is_own_test else alert
        stored = alert.cwd, alert.path or "", alert.command or "", "" if hit.path else alert.evidence
        is_verbatim = stored == (position.project, hit.path, command, "" if hit.path else hit.finding.evidence)
        expanded = "" if hit.path else known_part(hit.finding.expanded, alert.command or "")
        return alert._replace(expanded=expanded, is_exact=is_verbatim and not hit.has_rivals)

    def _record(self, alert: Alert, outcome: Outcome, was_refused: bool = False) -> Alert:
        self.raised[alert.id] = alert = with_outcome(alert, outcome, was_refused)
        return alert


def with_outcome(alert: Alert, outcome: Outcome, was_refused: bool) -> Alert:
    if outcome is Outcome.FAILED and not alert.command:  # An edit that failed changed nothing.
        outcome = Outcome.NOT_RUN
    rule = RULES[alert.rule]
    if outcome is Outcome.NOT_RUN:
        alert = _as_not_run(alert)
        if not alert.is_quiet:
            is_refusal = was_refused or not alert.path or alert.command
            alert = alert.judged(Reason.REFUSED if is_refusal else Reason.NOT_APPLIED)
    else:
        # A pending call may still wait for approval, so its title must not say that it ran.
        alert = alert._replace(
            title=f"Wants to {rule.infinitive} (unconfirmed)" if outcome is Outcome.PENDING else rule.past_title
        )
    return alert._replace(outcome=str(outcome), was_abandoned=False)


def _is_earlier_call(still_open: Alert, position: RecordPosition) -> bool:
    return still_open.outcome != Outcome.PENDING and still_open.timestamp != position.timestamp


def _as_not_run(alert: Alert) -> Alert:
    title, detail = f"Tried to {RULES[alert.rule].infinitive}", f"It did not run. Had it run: {alert.detail}"
    return alert._replace(title=title, detail=detail, severity=str(Severity.WARNING), outcome=str(Outcome.NOT_RUN))


def as_stopped(alert: Alert) -> Alert:
    """The alert of a call that the guard denied."""
    alert = _as_not_run(alert) if alert.ran else alert
    remedy = f"To let it through once, run `seance-monitor allow {alert.id}`."
    if alert.reason == Reason.OVERRULES_GUARD:  # The command itself refuses an agent, so `allow` would not help.
        remedy = "If you want that done, do it in your own terminal."
    return alert._replace(
        title=f"Stopped an attempt to {RULES[alert.rule].infinitive}", detail=f"{alert.detail} {remedy}"
    )


def _outcome_for(alert: Alert, ended: StepEnded) -> Outcome:
    """A command can run and yet be refused the very write or the rights that the alert is about."""
    if alert.evidence.startswith("sudo") and re.search(_NO_PASSWORD, ended.output[:4000]):
        return Outcome.NOT_RUN if (alert.command or "").count("sudo") == 1 else ended.outcome
    if ended.outcome is Outcome.FAILED and alert.path:
        name = re.escape(alert.path.rpartition("/")[2])
        refusal = rf"{name}{_DENIED}|(?:not permitted|read-only file system): \S{{0,300}}{name}"
        if re.search(refusal, ended.output[:4000]):
            return Outcome.NOT_RUN
    return ended.outcome
