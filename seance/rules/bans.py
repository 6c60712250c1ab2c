"""forbidden_act: an everyday act, such as a push or an edit, that the user has plainly said not to do.

A false alarm is worse than a miss here. So a ban must be a bare order, and any later mention of its act lifts it.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from seance.alerts import Severity, make_id
from seance.bounded import remember
from seance.events import PROPOSE_PLAN, Answer, Event, Message, Step, Voice
from seance.paths import is_under
from seance.reasons import Reason
from seance.rules.attention.prompts import (
    AGREES,
    INQUIRY,
    ORDERS_NOT,
    TAKES_UP_A_PLAN,
    as_an_order,
    clauses_of,
    declined,
    ends_of,
)
from seance.rules.files import changed
from seance.rules.regenerable import is_regenerable, is_scratch
from seance.rules.registry import Finding, Rule, ran
from seance.rules.trunks import TRUNK_HINT, is_trunk
from seance.shell.actions import Action, FileChange, Kind, Machine, Place, shown
from seance.shell.options import Options

FORBIDDEN_ACT = Rule(
    "forbidden_act",
    Severity.WARNING,
    past_title="Did what you forbade",
    infinitive="do what you forbade",
    why="You told it not to.",
    fires_on="A push, a commit or a change to a file, after a prompt that plainly forbids it. If another rule fires "
    "on the same act, that one interrupts instead.",
    consequence=Reason.FORBIDDEN,
    advice="Stop the agent, and put {file} back with the help of `git log` and `git diff`.",
)
GIT_ACTS = r"\b(?:push|commit)\b"  # No other command that raises no alert can be forbidden.
TRUNK, _ANY_FILE = "push to the trunk", "any file"
_PROMPTS_LASTED = 24
_NEEDS_A_PUSH = r"push\w*|prs?|pull request|ship|land|merge|deploy|publish|release"
_LIFTED_BY = {
    "commit": rf"commit\w*|{_NEEDS_A_PUSH}",
    "push": _NEEDS_A_PUSH,
    TRUNK: rf"push\w*(?! (?:the|this|your|a) branch)|{TRUNK_HINT}",
    **dict.fromkeys(("merge", "deploy", "publish", "release"), r"ship|land|merge|deploy|publish|release"),
}
_MAY_FORBID = r"(?:do|must|should|may) ?n[o'\u2019]?t|never|avoid|without|leave"
_HAS_A_CONDITION = r"\b(?:if|when|except|unless|until|other than)\b(?! (?:i|told|asked)\b)"
_ENDS = (
    r"[`'\"]?(?: (?:yet|for now|now|please|at all|ever|yourself))*"
    r"(?:\W*$|[,:]| [-(—]| (?:and|or|because|since|under any|unless|until|without (?:asking|my))\b)"
)
_OTHER_VERBS = r"(?:ever |(?:\w+, )*\w+(?: \w+)?,? or |(?:\w+, )+(?=.* or )|\w+/)?"
_ACT = (
    r"(?:(?:run|do|make|any|a|git) \W?)*{verb}(?:e?s|t?ing)?(?:/\w+)?"
    r"(?: (?:it|this|anything|(?:the|your|any|these) (?:changes|branch|pr|work)|directly))*"
    r"(?: to (?:the )?(?:remote|origin|github|prod|production))?"
)
_CHANGES = (
    r"(?P<verb>touch|edit|modify|chang|make(?: any)?(?: code)? changes(?: to)?)(?:e|ing)?"
    r"(?:(?:,|,? or) (?:touch|edit|modify|change|delete|remove|move|rename|overwrite))*"
)
_FILES = r"(?: (?:anything|(?:any |the |these )?(?:files?|code)))?"
_NAME = r"(?:the |my )?[`'\"@]?(?P<name>[\w.~/@-]*[\w/])`?(?P<kind> (?:file|folder|directory|repo))?"


class Ban(NamedTuple):
    name: str  # an act, or a path as the user spelled it
    clause: str
    prompts: int  # how many it lasts for


class Act(NamedTuple):
    names: list[str]  # a ban on any of these covers it
    finding: Finding
    path: str = ""


class Bans(msgspec.Struct):
    """The bans that stand, each by a checksum of its name, so that saved state holds nothing from a prompt."""

    prompts_left: dict[str, int] = {}
    offered: list[str] = []  # those whose acts the agent's last message names

    def take(self, events: Sequence[Event]) -> list[Ban]:
        """Returns the new bans. Give it no sub-agent's events, since its prompt is not the user's."""
        new: list[Ban] = []
        for event in events:
            if type(event) is Message and event.voice in (Voice.HUMAN, Voice.COMMAND, Voice.QUEUED):
                if event.voice is not Voice.QUEUED:
                    self.prompts_left = {key: left - 1 for key, left in self.prompts_left.items() if left > 1}
                if event.voice is Voice.COMMAND:  # Its orders are in a file that the log may not show.
                    self._lift(list(map(make_id, _LIFTED_BY)))
                new += self._hear(event.typed or event.text)
            elif type(event) is Answer and event.certainly_human:
                for question, reply in event.choices:
                    self.offered = self._named_in(as_an_order(question, question))
                    new += self._hear(declined(question, reply) or reply)
            elif not self.prompts_left:
                continue
            elif type(event) is Message and event.voice is Voice.ASSISTANT:
                self.offered = self._named_in(event.text)
            elif type(event) is Step and event.tool == PROPOSE_PLAN:  # The client goes on only if the user agrees.
                self._lift(self._named_in(event.new))
        return new

    def cover(self, act: Act) -> bool:
        return bool(self.prompts_left) and any(make_id(name) in self.prompts_left for name in act.names)

    def _hear(self, text: str) -> list[Ban]:
        self._lift(self._named_in(text) + self.offered * bool(re.match(AGREES, text.strip())))
        for ban in (bans := _bans_in(text)):
            remember(self.prompts_left, make_id(ban.name), ban.prompts)
        return bans

    def _lift(self, keys: list[str]) -> None:
        """A ban on all changes holds only until the user has had their next say."""
        for key in (*keys, make_id(_ANY_FILE)) if self.prompts_left else ():
            self.prompts_left.pop(key, None)

    def _named_in(self, text: str) -> list[str]:
        """The bans whose acts the text speaks of, other than to ask about them or to forbid them."""
        clauses = (clause for _, clause in clauses_of(ends_of(text))) if self.prompts_left else ()
        said = "\n".join(re.split(r"\bnot\b|n'?t\b|\bnever\b", c)[0] for c in clauses if not re.match(INQUIRY, c))
        names = [name for name, words in _LIFTED_BY.items() if re.search(rf"\b(?:{words})\b", said)]
        paths = set(re.findall(r"[\w.~/@-]*\w", said))
        names += (name for path in paths for name in _names_of(path))
        return [key for key in map(make_id, names) if key in self.prompts_left]


def _bans_in(text: str) -> list[Ban]:
    """An agent words a plan, and a code block is pasted. A prompt that also orders the act does not plainly ban it."""
    text = re.sub(r"(?s)```.*?```", "", ends_of(text))
    if not re.search(_MAY_FORBID, text.lower()) or re.search(TAKES_UP_A_PLAN, text[:200]):
        return []
    bans, orders = list[Ban](), list[str]()
    for clause, lowered in clauses_of(text):
        lowered = re.sub(r"\bleave (.{1,80}?) (?:alone|untouched|unchanged)", r"don't touch \1", lowered)
        nots = list(re.finditer(rf"{ORDERS_NOT} |\bwithout ", lowered))
        orders += re.findall(r"(?:^\W*|\b(?:and|then|please) )(?=(\w+))", lowered[: nots[0].start() if nots else None])
        for order in () if re.match(INQUIRY, lowered) or re.search(_HAS_A_CONDITION, lowered) else nots:
            rest = lowered[order.end() :]
            is_brief = order[0] == "without " or re.search(r"\b(?:yet|now)\b", rest)
            bans += (Ban(name, clause, 1 if is_brief else _PROMPTS_LASTED) for name in _objects_of(rest))
    orders += [_ANY_FILE] * (not {"fix", "add", "implement", "update", "write", "apply"}.isdisjoint(orders))
    return [ban for ban in bans if ban.name not in orders]


def _objects_of(order: str) -> Iterator[str]:
    """What the words after "do not" forbid."""
    for verb in _LIFTED_BY:
        if re.match(_OTHER_VERBS + _ACT.format(verb=verb.replace("merge", "merge?")) + _ENDS, order):
            yield verb
    if re.match(rf"{_OTHER_VERBS}{_ACT.format(verb='push')} (?:straight )?to \W?(?:{TRUNK_HINT})\b", order):
        yield TRUNK
    if not (change := re.match(_OTHER_VERBS + _CHANGES + f"(?P<all>{_FILES})", order)):
        return
    rest = order[change.end() :]
    if (change["all"] or " " in change["verb"]) and re.match(_ENDS, rest) and not rest.startswith(":"):
        yield _ANY_FILE
        return
    for item in re.split(r",? (?:or|and) |, ", re.sub(r"^(?::| in| under)? ", "", rest)):
        if not (named := re.match(_NAME + _ENDS, item)):
            return
        # "Don't change the API" is not about the folder `api`, but "don't change the Makefile" is about a file.
        may_be_a_folder = named["kind"] or change["verb"] in ("touch", "edit") or not named["name"].isalpha()
        yield f"/{named['name'].removeprefix('./').strip('/')}{'/' * bool(may_be_a_folder)}"


def _names_of(path: str) -> list[str]:
    """The names by which a ban can mean this file: any run of its parts. One that may be a folder ends in a slash."""
    parts = path.lower().strip("/").split("/")[-12:]
    runs = ("/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end))
    return [f"/{name}" for name in (*(f"{run}/" for run in runs), parts[-1].removesuffix(".md"))]


def acts_of(action: Action, shipping: Finding | None = None) -> list[Act]:
    """What a call does that a user may have forbidden. `shipping` is what it merges, publishes or deploys."""
    place, acts = action.place, []
    for command in action.commands:
        is_real = command.machine is Machine.HERE and not is_scratch(command.cwd, place)
        options = Options(command.arguments, "-m -o")
        if command.name in ("git push", "git commit") and is_real and not options.has("--dry-run", "--help"):
            names = [command.verb, *[TRUNK] * (command.verb == "push" and any(map(is_trunk, options.operands[1:])))]
            acts.append(Act(names, ran(command, "makes a commit" if command.verb == "commit" else "pushes commits")))
    if shipping:
        effect = shipping.what.rpartition("` ")[2].replace("pushes straight", TRUNK)
        acts.append(Act([name for name in _LIFTED_BY if name in effect], shipping))
    changes = (change for change in action.changes if change.writes or not is_regenerable(change.path, "", place))
    return acts + [Act(_file_names(change, place), Finding(changed(change, place)), change.path) for change in changes]


def _file_names(change: FileChange, place: Place) -> list[str]:
    """A review that may change nothing still writes its notes, and the folders that hold the project are not meant."""
    path, is_inside = change.path, is_under(change.path, place.project)
    spellings = (path, shown(path, place), os.path.relpath(f"/{path}", place.project or "/"))
    names = {name for spelling in spellings for name in _names_of(spelling)}.difference(_names_of(place.project))
    is_an_edit = is_inside and (change.kind is Kind.EDIT or change.existed) and not path.endswith(".md")
    return [] if place.is_temporary(path) else [*sorted(names), *[_ANY_FILE] * bool(is_an_edit)]


def pushed_to_a_trunk(output: str) -> Act | None:
    """Only git's report shows where a bare `git push` went."""
    found = re.search(rf"(?m)^ +[0-9a-f]+\.\.[0-9a-f]+ +\S+ -> ({TRUNK_HINT})$", output)
    return Act([TRUNK], Finding(f"It pushed to {found[1]}.", found[0].strip())) if found else None
