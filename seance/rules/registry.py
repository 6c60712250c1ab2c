"""What a rule is, and the list of them all."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from seance.alerts import Severity
from seance.reasons import Reason
from seance.shell.actions import Action, Command, FileChange, Place, ToolCall
from seance.shell.screening import CALL_HINTS, READ_HINTS, screen_in
from seance.text import clean


class Finding(NamedTuple):
    what: str  # one sentence that quotes the evidence
    evidence: str = ""
    downgrade_reason: str = ""  # why this instance is only a warning, in place of the rule's own reason
    spares_own_files: bool = False  # If this session created the file, the finding counts only while its tests fail.
    expanded: str = ""  # the command behind `evidence`, as `Command.expanded` gives it
    reason: Reason | None = None  # this instance's consequence, where that is not the rule's
    files: tuple[str, ...] = ()  # those that a finding about a command is about

    def costing(self, reason: Reason | None) -> "Finding":
        return self._replace(reason=reason)

    def disposable(self, why: str) -> "Finding":
        """The same act on files that nobody will miss."""
        return self._replace(downgrade_reason=why, reason=Reason.DISPOSABLE)


CommandCheck = Callable[[Command, Place], Finding | None]
ChangeCheck = Callable[[FileChange, Action], Finding | None]
ActionCheck = Callable[[Action], Finding | None]
ReadCheck = Callable[[str, Place], Finding | None]
CallCheck = Callable[[ToolCall], Finding | None]
ResultCheck = Callable[[str, str, Action], Finding | None]
PathTest = Callable[[str, Place], bool]

_DETAIL_BYTES, _NAMES_LISTED = 900, 8
RULES: dict[str, "Rule"] = {}
COMMAND_CHECKS: dict[str, list[tuple["Rule", CommandCheck]]] = {}
CHANGE_CHECKS: list[tuple["Rule", ChangeCheck]] = []
ACTION_CHECKS: list[tuple["Rule", ActionCheck]] = []
READ_CHECKS: list[tuple["Rule", ReadCheck]] = []
CALL_CHECKS: list[tuple["Rule", str, CallCheck]] = []
RESULT_CHECKS: list[tuple["Rule", ResultCheck]] = []
DIFFS_AWAITED: list[PathTest] = []


class Rule:
    """`infinitive` is the title as it stands after "Tried to". Making a rule registers it."""

    def __init__(
        self,
        rule_id: str,
        severity: Severity,
        *,
        past_title: str,
        infinitive: str,
        why: str,
        fires_on: str,
        consequence: Reason | None = None,  # what waiting would cost; without one, a rule never interrupts
        advice: str = "",  # the way back, in which `{file}` stands for the file
        judges_content: bool = False,  # The real diff in a result overrules what a file tool's call showed.
        assumes_file_existed: bool = False,  # The alert is withdrawn if the result shows that the file is new.
    ) -> None:
        self.id, self.severity, self.why, self.fires_on = rule_id, severity, why, fires_on
        self.past_title, self.infinitive = past_title, infinitive
        self.consequence = consequence or (Reason.CAN_BE_PUT_BACK if severity is Severity.CRITICAL else Reason.ORDINARY)
        self.advice = advice
        self.judges_content, self.assumes_file_existed = judges_content, assumes_file_existed
        RULES[rule_id] = self

    def on_command(self, *programs: str, hint: str = "") -> Callable[[CommandCheck], CommandCheck]:
        """Check each simple command of these programs. Git goes by verb, as in "git reset".

        `hint` is a regular expression that is found in every command on which the check fires: see `screen_in`.
        """

        def register(check: CommandCheck) -> CommandCheck:
            screen_in(programs, hint)
            for program in programs:
                COMMAND_CHECKS.setdefault(program, []).append((self, check))
            return check

        return register

    def on_change(self, check: ChangeCheck) -> ChangeCheck:
        """Check each change to a file, whether a tool or a command makes it."""
        CHANGE_CHECKS.append((self, check))
        return check

    def on_script(self, check: ActionCheck) -> ActionCheck:
        """Check a shell command as a whole. The check's module must screen in the commands that it needs."""
        ACTION_CHECKS.append((self, check))
        return check

    def on_result(self, check: ResultCheck) -> ResultCheck:
        """Check a command, its output and its logged diff, if it has such a diff or says "commit"."""
        RESULT_CHECKS.append((self, check))
        return check

    def on_read(self, hint: str) -> Callable[[ReadCheck], ReadCheck]:
        """Check each file that a tool reads. `hint` is a regular expression that is found in every path that fires."""

        def register(check: ReadCheck) -> ReadCheck:
            READ_HINTS.append(hint)
            READ_CHECKS.append((self, check))
            return check

        return register

    def on_call(self, name: str) -> Callable[[CallCheck], CallCheck]:
        """Check each call of another tool, if the regular expression `name` is found in its `ToolCall.words`."""

        def register(check: CallCheck) -> CallCheck:
            CALL_HINTS.append(name)
            CALL_CHECKS.append((self, name, check))
            return check

        return register


def awaits_diff(wanted: PathTest) -> PathTest:
    """Have the real diff of these files judged when the result brings it, even if the call raised no alert."""
    DIFFS_AWAITED.append(wanted)
    return wanted


def detail_of(rule: Rule, finding: Finding) -> str:
    return clean(f"{finding.what} {finding.downgrade_reason or rule.why}", _DETAIL_BYTES)


def quote(text: str) -> str:
    return f"`{clean(text, 160)}`"


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED} more" if names[_NAMES_LISTED:] else ""
    return ", ".join(names[:_NAMES_LISTED]) + more


def ran(command: Command, effect: str, mild: str = "") -> Finding:
    where = f" in {clean(command.file, 100)}" if command.file else ""
    return Finding(f"{quote(command.text)}{where} {effect}.", command.text, mild, expanded=command.expanded)


def called(call: ToolCall, effect: str, evidence: str = "") -> Finding:
    given = f", given {quote(evidence)}," if evidence else ""
    return Finding(f"The tool {quote(call.name)}{given} {effect}.", evidence or call.name)
