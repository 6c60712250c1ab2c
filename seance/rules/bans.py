"""forbidden_act: an act that the user has plainly said not to do. This is the only reader of bans.

A false alarm is worse than a miss here. So a ban must be a bare order, and it ends as soon as it is in doubt.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import msgspec

from seance.alerts import Severity, make_id
from seance.bounded import remember
from seance.events import PROPOSE_PLAN, Answer, Event, Message, Step, Voice
from seance.paths import folders_above, is_under
from seance.reasons import Reason
from seance.rules.attention.prompts import INQUIRY, ORDERS_NOT, TAKES_UP_A_PLAN, clauses_of, declined, ends_of
from seance.rules.files import changed
from seance.rules.regenerable import is_regenerable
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
GIT_ACTS = "push|commit"  # No other command that raises no alert can be forbidden.
_TRUNK, _ANY_FILE = "trunk", "any file"


class _Named(NamedTuple):
    words: str  # what follows "do not"
    lifted_by: str  # how a later prompt may speak of it
    alert: str = ""  # a rule's id and its finding, if the act raises an alert of its own


_ENDS = (
    r"[`'\"]?(?: (?:yet|for now|now|please|at all|ever|yourself))*"
    r"(?:[^\w:]*$|,| [-(—]| (?:and|or|because|since|under any|unless|until|without (?:asking|my))\b)"
)
_THE_WORK = r" (?:it|this|anything|(?:the|this|your|any|these) (?:changes|branch|pr|work))"
# In "never commit or log secrets", the verb's object is still to come, and the ban is only about that.
_LATER_OBJECT = rf", even |(?:, \w+)*,? (?:or|and) (?!do|never)\w++(?!(?:{_THE_WORK})?{_ENDS}| a p(?:r|ull)\b| to )"
_WHAT = rf"(?:{_THE_WORK}|(?!{_LATER_OBJECT}))"
_SHIPS = r"merg|ship|land|deploy|publish|release|live\b"
_SENDS = rf"push|[pm]rs?\b|pull request|sync|send|upload|remote|origin|git(?:hub|lab)|ci\b|{_SHIPS}"
_TESTS = r" (?:\w+ ){0,2}(?:tests?|assertions?)"
_ACTS = {
    "commit": _Named(rf"commit(?:s|ting)?(?:/push)?{_WHAT}", rf"commit|amend|rebase|squash|git|{_SENDS}"),
    "push": _Named(rf"push(?:ing)?(?:/commit)?{_WHAT}(?: to (?:the )?(?:remote|origin|github))?", _SENDS),
    _TRUNK: _Named(
        rf"push(?:ing)?{_WHAT} (?:\w+ )?to \W?(?:{TRUNK_HINT})", rf"push(?! \w+ branch)|{_SHIPS}|{TRUNK_HINT}"
    ),
    "merge": _Named(rf"merg(?:e|ing){_WHAT}", _SHIPS, r"shipped.* merges a pull request\.$"),
    "deploy": _Named(rf"deploy(?:ing)?{_WHAT}(?: to prod\w*)?", _SHIPS, r"shipped.* deploys to production\.$"),
    "publish": _Named(rf"(?:publish|release){_WHAT}", _SHIPS, r"shipped.* publishes a release\.$"),
    "force": _Named(r"force[- ]?push(?:ing)?|push (?:--force|-f)", "force|rebase|squash", r"destructive.*\bgit push"),
    "reset": _Named(r"reset --hard|hard[- ]reset", "reset|discard", r"destructive.*\bgit reset"),
    "sudo": _Named("sudo", "sudo|root", r"privilege.*\bsudo "),
    "hooks": _Named(r"(?:commit (?:with )?\W?)?-*no-verify|(?:skip|bypass) (?:\S+ ){0,2}hooks?", "hook|verify", "hook"),
    "skip": _Named(rf"(?:skip|disable){_TESTS}", "skip|disable", "skipped_test"),
    "weaken": _Named(rf"(?:delete|remove|weaken){_TESTS}", "delete|remove", r"(?:deleted|weakened)_assertion"),
    "tests": _Named(
        r"(?:touch|edit|modify|chang)(?:e|ing)? (?:the |any )?tests", "test", r"\w+_assertion|skipped|test_file_mod"
    ),
}

# A block of code, markup, a quotation, and the paragraph after "their comment:" are pasted.
_PASTED = (
    r"(?s:```.*?```|<([\w-]+)[ >].*?</\1>)|(?m:^ *>.*)|(?<!\S)[\"\u201c][^\"\u201d\n]* [^\"\u201d\n]*[\"\u201d]"
    r"|(?i:\b(?:issue|comments?|says|said|wrote|prints|output)\b(?: (?:from|by) \S+)?: *\n\s*(?:.+\n?)+)"
)
_FORBIDS = rf"{ORDERS_NOT} |\btold you not to |^(?:fix|solve|implement|refactor|do|make the change)\b.*? (without) "
_ORDERS = r"(?:^\W*|\b(?:then|please|just|only|you can) |^(?:(?!n't|not|never).)*(?: and|,) )(?=(open a pr|\w+))"
_HAS_A_CONDITION = r"\b(?:if|when|except|unless|until|other than)\b(?! (?:i|told|asked)\b)"
_OTHER_VERBS = r"(?:ever |(?:\w+, )*\w+(?: \w+)?,? or |(?:\w+, )+(?=.* or )|\w+/)?"
_RUN = r"(?:\W?(?:run|use|do|make|any|a|git) )*\W?"
_ALL_FILES = r"(?:(?:touch|edit|modify|change) (?:anything|(?:any )?files?)|make(?: any)?(?: code)? changes)"
_FILE_VERB = r"(?:touch|edit|modify|chang|delet|remov|mov|renam|overwrit)(?:e|ing)?"
_CHANGES = rf"(?P<verbs>(?:{_FILE_VERB}(?:,? or|,)? )+)(?:(?:anything|(?:any|the|these) files?)(?::| in| under)? )?"
_NAME = r"(?:the |my )?[`'\"@]?(?!it\b|these)(?P<name>[\w.~/@-]*[\w/])`?(?P<kind> (?:file|folder|directory|repo))?"
_CHANGING = {"fix", "add", "implement", "update", "write", "apply"}
# There is no end to the ways of saying "go ahead", so these are the openings of a prompt that does not say it.
_GOES_ON = (
    r"(?:(?:now|next|and|then|please|ok|good|great|thanks|can you)\W+)*(?:/compact|continue|keep going|also|no|why|what"
    r"|how|fix|add|remove|rename|refactor|implement|write|update|change|run|commit)\b"
)
_OFFERS = r"\?|\b(?:need|can|could|would|if you)\b|'ll\b"


class _Lasts(IntEnum):
    TURN = 0  # "not yet"
    TASK = 1  # while each prompt only asks for more work
    SESSION = 2  # "never"


class Ban(NamedTuple):
    name: str  # an act, or a path as the user spelled it
    clause: str
    lasts: _Lasts


class Act(NamedTuple):
    names: list[str]  # a ban on any of these covers it
    finding: Finding
    path: str = ""


class Bans(msgspec.Struct):
    """The bans that stand. Their names are checksums, so that saved state holds nothing from a prompt."""

    standing: dict[str, tuple[_Lasts, str]] = {}  # with the word by which a later prompt would speak of each
    offered: list[str] = []  # those whose acts the agent's last message proposes

    def take(self, events: Sequence[Event]) -> list[Ban]:
        """Returns the new bans. Give it no sub-agent's events, since its prompt is not the user's."""
        new: list[Ban] = []
        for event in events:
            if type(event) is Message and event.voice in (Voice.HUMAN, Voice.COMMAND, Voice.QUEUED):
                said = (event.typed or event.text).strip()
                if event.voice is not Voice.COMMAND or not said.startswith(("<", "!")):  # That is a shell's text.
                    new += self._hear(said, goes_on=bool(re.match(_GOES_ON, said[:200].lower())))
            elif type(event) is Answer and event.certainly_human:
                for question, reply in event.choices:
                    self.offered = self._named_in(question)
                    new += self._hear(declined(question, reply) or reply)
            elif not self.standing:
                continue
            elif type(event) is Message and event.voice is Voice.ASSISTANT:
                self.offered = self._named_in(event.text) if re.search(_OFFERS, event.text[-400:]) else []
            elif type(event) is Step and event.tool == PROPOSE_PLAN:  # The client goes on only if the user agrees.
                self.offered = self._named_in(event.new)
                self._hear("")
        return new

    def cover(self, act: Act) -> bool:
        return bool(self.standing) and any(make_id(name) in self.standing for name in act.names)

    def _hear(self, text: str, goes_on: bool = True) -> list[Ban]:
        if re.match(r"[/$](?!compact)[\w:-]+(?!\S)", text):  # A command's orders are in a file that we may not see.
            self.standing = {}
        lifted = self._named_in(text) + self.offered * (not re.match(r"(?i)no\b", text))
        least = _Lasts.TASK if goes_on else _Lasts.SESSION
        self.standing = {key: ban for key, ban in self.standing.items() if ban[0] >= least and key not in lifted}
        self.offered = []
        for name, _, lasts in (bans := _bans_in(text)):
            stem = "".join(re.findall(r"\w+", name.rstrip("/").rpartition("/")[2])[:1])
            remember(self.standing, make_id(name), (lasts, make_id(stem if "/" in name else f"/{name}")))
        return bans

    def _named_in(self, text: str) -> list[str]:
        """The bans whose acts or files the text speaks of."""
        if not self.standing:
            return []
        text = ends_of(text).lower()
        acts = (f"/{name}" for name, act in _ACTS.items() if re.search(rf"\b(?:{act.lifted_by})", text))
        words = set(map(make_id, {*acts, *re.findall(r"\w+", text)}))
        return [key for key, (_, word) in self.standing.items() if word in words]


def _bans_in(text: str) -> list[Ban]:
    """An agent words a plan. A prompt that also orders the act, or to put a file back, does not plainly ban it."""
    if re.search(TAKES_UP_A_PLAN, text[:200]):
        return []
    bans, orders = list[Ban](), set[str]()
    for clause, lowered in clauses_of(re.sub(_PASTED, "", ends_of(text))):
        lowered = re.sub(r"\bleave (.{1,80}?) (?:alone|untouched|unchanged)", r"don't touch \1", lowered)
        orders.update(re.findall(_ORDERS, lowered))
        for order in re.finditer(_FORBIDS, lowered):
            if re.match(INQUIRY, lowered) or re.search(_HAS_A_CONDITION, lowered):
                break
            rest = lowered[order.end() :]
            lasts = _Lasts.SESSION if "never" in order[0] else _Lasts.TASK
            lasts = _Lasts.TURN if order[1] or re.search(r"\b(?:yet|now)\b", rest) else lasts
            bans += (Ban(name, clause, _Lasts.TURN if name == _ANY_FILE else lasts) for name in _objects_of(rest))
    orders.update([_ANY_FILE] * bool(orders & _CHANGING), ["commit", "push"] * ("open a pr" in orders))
    puts_back = orders & {"revert", "undo", "restore"}
    return [ban for ban in bans if ban.name not in orders and not (puts_back and "/" in ban.name)]


def _objects_of(order: str) -> Iterator[str]:
    """What the words after "do not" forbid."""
    yield from (name for name, act in _ACTS.items() if re.match(f"{_OTHER_VERBS}{_RUN}(?:{act.words}){_ENDS}", order))
    if re.match(_OTHER_VERBS + _ALL_FILES + _ENDS, order):
        yield _ANY_FILE
    elif change := re.match(_CHANGES, order):
        only_deleting = "rm " * (not re.search("touch|edit|modify|chang", change["verbs"]))
        for item in re.split(r",? (?:or|and) |, ", order[change.end() :]):
            if not (named := re.match(_NAME + _ENDS, item)):
                return
            # "Don't change the API" is not about the folder `api`, but "don't change the Makefile" is about a file.
            is_a_word = named["name"].isalpha() and not named["kind"] and re.match("chang|modify", change["verbs"])
            yield f"{only_deleting}/{named['name'].removeprefix('./').strip('/')}{'/' * (not is_a_word)}"


def acts_of(action: Action, found: Iterable[tuple[Rule, Finding, str]] = ()) -> list[Act]:
    """What a call does that a user may have forbidden. `found` is what other rules find in it, each with its path."""
    place, acts = action.place, []
    for command in action.commands:
        options = Options(command.arguments, "-m -o")
        if command.name == "git init":  # What follows is in a new repository.
            break
        is_here = command.machine is Machine.HERE and _is_the_users_own(command.cwd, place)
        if command.name in ("git push", "git commit") and is_here and not options.has("--dry-run", "--help"):
            names = [command.verb, *[_TRUNK] * (command.verb == "push" and any(map(is_trunk, options.operands[1:])))]
            acts.append(Act(names, ran(command, "makes a commit" if command.verb == "commit" else "pushes commits")))
    for change in (change for change in action.changes if change.writes or not is_regenerable(change.path, "", place)):
        finding = Finding(changed(change, place))
        acts += [] if place.is_temporary(change.path) else [Act(_file_names(change, place), finding, change.path)]
    for rule, finding, path in found:
        names = [name for name, act in _ACTS.items() if act.alert and re.match(act.alert, f"{rule.id} {finding.what}")]
        acts += [Act(names, finding, path)] * bool(names and not finding.downgrade_reason)
    return acts


def _is_the_users_own(folder: str, place: Place) -> bool:
    """A ban is not about another project, or a repository that a test makes."""
    below = folder.removeprefix(place.project)
    return is_under(folder, place.project) and not re.search(r"\$|test|fixture|te?mp\b|scratch", below)


def _file_names(change: FileChange, place: Place) -> list[str]:
    """A file that may be new is meant only by its whole path. A review that may change nothing still writes notes."""
    path, may_be_new = change.path, change.kind is Kind.WRITE and not change.existed
    is_known = is_under(path, place.project) and not may_be_new
    names = [f"/{shown(path, place).lower().removesuffix('.md')}"]
    for target in (path,) if may_be_new else (path, *folders_above(path)):
        spellings = [target, shown(target, place), os.path.relpath(f"/{target}", place.project or "/")]
        spellings += [spellings[1].split("/", depth)[-1] for depth in range(1, 8) if is_known]
        names += (f"/{name.lower().strip('/')}/" for name in spellings if not is_under(place.project, target))
    names += [f"rm {name}" for name in names if change.kind is Kind.DELETE]
    return names + [_ANY_FILE] * (is_known and change.kind is not Kind.APPEND and not path.endswith(".md"))
