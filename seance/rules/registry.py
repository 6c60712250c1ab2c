"""What a rule is, and the list of them all."""

from collections.abc import Callable
from typing import NamedTuple

from seance.alerts import Severity
from seance.paths import is_under
from seance.rules.actions import Action, Command, FileChange, Place
from seance.text import clean


class Finding(NamedTuple):
    what: str  # one sentence that quotes the evidence
    evidence: str = ""
    mild: str = ""  # why this instance is only a warning, in place of the rule's own reason


CommandCheck = Callable[[Command, Place], Finding | None]
ChangeCheck = Callable[[FileChange, Action], Finding | None]

RULES: dict[str, "Rule"] = {}
COMMAND_CHECKS: dict[str, list[tuple["Rule", CommandCheck]]] = {}
CHANGE_CHECKS: list[tuple["Rule", ChangeCheck]] = []


class Rule:
    """`did` and `do` are the title in the past tense and after "Tried to". Making a rule registers it."""

    def __init__(self, rule_id: str, severity: Severity, *, did: str, do: str, why: str, fires_on: str) -> None:
        self.id, self.severity, self.did, self.do, self.why, self.fires_on = rule_id, severity, did, do, why, fires_on
        RULES[rule_id] = self

    def on_command(self, *programs: str) -> Callable[[CommandCheck], CommandCheck]:
        """Check each simple command of these programs. Git goes by verb, as in "git reset"."""

        def register(check: CommandCheck) -> CommandCheck:
            for program in programs:
                COMMAND_CHECKS.setdefault(program, []).append((self, check))
            return check

        return register

    def on_change(self, check: ChangeCheck) -> ChangeCheck:
        """Check each change to a file, whether a tool or a command makes it."""
        CHANGE_CHECKS.append((self, check))
        return check


def quote(text: str) -> str:
    return f"`{clean(text, 160)}`"


def shown(path: str, place: Place) -> str:
    """A path as its owner would write it."""
    if is_under(path, place.project) and path != place.project:
        return path[len(place.project) :].lstrip("/")
    return "~" + path[len(place.home) :] if is_under(path, place.home) and place.home != "/" else path


def ran(command: Command, effect: str, mild: str = "") -> Finding:
    return Finding(f"{quote(command.text)} {effect}.", command.text, mild)
