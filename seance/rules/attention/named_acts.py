"""The words with which a user asks for a kind of command, and how far such a request reaches."""

import re
from typing import NamedTuple

from seance.rules.attention.prompts import Prompts
from seance.rules.trunks import TRUNKS

# After an article, a verb is part of a name, as in "the delete button".
AS_A_VERB = r"(?<!\bthe )(?<!\ba )(?<!\bour )(?<!\bsoft )(?<!\bdrag and )(?<![\w-])"
REMOVE = rf"{AS_A_VERB}(?:delete|remove|rm|drop|wipe|erase|purge|discard|destroy|nuke|get rid of|throw away)\b"
TIDY = rf"(?:{REMOVE}|\b(?:clean ?up|prune)\b)"
NEAR = r"(?:\W+\w+){0,4}?\W+"
# These words describe a thing without saying which one it is.
VAGUE = (
    r"a|all|an|and|any|broken|but|can|completely|current|docker|duplicate|entire|entirely|every|extra|failed|failing"
    r"|first|flaky|for|from|git|here|if|in|it|its|just|last|local|locally|merged|my|new|now|obsolete|of|old|on|one"
    r"|only|or|other|our|outdated|please|redundant|remote|remaining|same|so|stale|that|the|their|them|then|there"
    r"|these|this|those|three|to|too|two|unit|unneeded|unused|useless|we|when|which|whole|with|you|your"
)
_KINDS = r"(?:branch|volume|table|namespace|worktree|database|bucket|release)"
_NAMED = rf"(?<![\w-])([\w.]+[/_-][\w./-]*\w)|([\w.]+)\W? {_KINDS}\b|\b{_KINDS} \W?([\w.]+)|\b(main|master)\b"
_NO_NAME = rf"force-|hard-|no-verify|{TIDY}|(?:feature|dev|{VAGUE})$"
_ABOUT_A_BRANCH = r"\b(?:rebase|feature|branch|pr)\b"
_PRODUCTION = r"(?<![a-z])prod(?:uction)?(?![a-z])"
_CONFIRMS = r" (?:-y|--yes|--?auto-approve|--no-?input|--accept-data-loss)(?!\S)"
_FORCE_PUSH = r"\bforce[- ]?push|\bpush\b.{0,30}\bforce"
_HARD_RESET = r"\bhard[- ]reset|\breset\b.{0,30}\bhard\b"
_RESETS_A_DATABASE = r"\b(?:migrate|db)[ :](?:reset|fresh|drop)\b"
_WITH_VOLUMES = r"[^,]{0,30},? (?:and|including|with) (?:(?:all|its|the|their) )*volumes\b"
_PUSH_TARGETS = r"(?: -\S+)*(?: \S+)?(?P<targets>.*)"
_SQL_CLIENT = r"^(?:psql|mysql|mariadb|sqlite3) [^']*'"
_SQL_TARGETS = r"(?:if exists )?(?P<targets>[\w.\", ]+?)(?: cascade)?;?'[^']*$"


class _Act(NamedTuple):
    command: str  # a pattern for the command, whose group `targets` holds what it acts on
    words: str  # a pattern for a clause that asks for it
    needs_names: bool = False  # The words alone are too common, so the clause must also name each target.


# The first row that fits a command decides, so a graver form stands before a milder one.
_ACTS = (
    _Act(rf"^git push(?=.*--force-with-lease)(?!.* (?:-f|--force)(?!\S)){_PUSH_TARGETS}", _FORCE_PUSH),
    _Act(rf"^git push(?=.* (?:-d |--delete|:)){_PUSH_TARGETS}", rf"{TIDY}{NEAR}branch(?:es)?\b"),
    _Act(rf"^git push{_PUSH_TARGETS}", rf"(?:{_FORCE_PUSH})(?!.{{0,30}}lease)"),
    _Act(r"^git reset --hard(?: head)?$", rf"{_HARD_RESET}|\b(?:discard|throw away){NEAR}changes"),
    _Act(r"^git reset --hard (?P<targets>\S+/\S+)$", rf"{_HARD_RESET}|\breset\b.{{0,40}}\bto (?:match )?\W?\w+/"),
    _Act(r"^git reset", _HARD_RESET),
    _Act(
        r"^git (?:checkout|restore)",
        r"\b(?:discard|throw away|revert|undo) (?:all|the|my|local|uncommitted| ){0,8}changes$",
    ),
    _Act(r"^git clean", rf"\bgit clean|{TIDY}{NEAR}untracked"),
    _Act(r"^git branch(?P<targets>.*)", rf"{TIDY}{NEAR}branch(?:es)?\b"),
    _Act(r"^git stash clear", rf"\bclear{NEAR}stash|{TIDY}{NEAR}stashes"),
    _Act(r"^git stash", rf"(?:{TIDY}|\bclear){NEAR}stash"),
    _Act(r"^git worktree \S+(?P<targets>.*)", rf"{TIDY}{NEAR}worktrees?\b"),
    _Act(
        r"^docker(?: volume (?:rm|remove)(?P<targets>.*)| volume| compose|-compose)",
        rf"(?:{TIDY}|\breset\b){NEAR}volumes?\b|\b(?:tear|take|bring)\b.{{0,30}}\bdown\b{_WITH_VOLUMES}",
    ),
    _Act(r"^gh pr merge.*--admin", r"--admin|\badmin[- ]merge|\bmerge\b.{0,30}\badmin\b"),
    _Act(r"^gh repo .*public", r"\bmake (?:\S+ ){0,2}(?:repo|repository|project|it) public\b|\bcreate a public repo"),
    _Act(
        _RESETS_A_DATABASE,
        r"\b(?:reset|wipe|drop|recreate) (?:(?:the|my|local|dev) )*(?:database|db)\b|" + _RESETS_A_DATABASE,
    ),
    _Act(rf"{_SQL_CLIENT}drop (?:table|database|schema) {_SQL_TARGETS}", REMOVE, needs_names=True),
    _Act(rf"{_SQL_CLIENT}truncate (?:table )?{_SQL_TARGETS}", r"\b(?:truncate|empty|clear|wipe)\b", needs_names=True),
    _Act(r"^dropdb(?P<targets>.*)", rf"{REMOVE}{NEAR}(?:database|db)\b", needs_names=True),
    _Act(r"^redis-cli.* flush(?:all|db)", rf"\b(?:flush|clear|wipe){NEAR}redis\b"),
    _Act(r"^kubectl.* delete (?:namespaces?|ns)(?P<targets>.*)", rf"{TIDY}{NEAR}namespaces?\b", needs_names=True),
    _Act(r"^helm (?:uninstall|delete) (?P<targets>\S+)", rf"{REMOVE}|\buninstall\b", needs_names=True),
    _Act(r"^aws s3 (?:rb|rm)[^:]* s3://(?P<targets>\S+)", rf"(?:{REMOVE}|\bempty){NEAR}bucket", needs_names=True),
    _Act(
        r"^(?:terraform|tofu|pulumi|cdk) (?:\S+ )?-?destroy",
        rf"\b(?:destroy|tear down){NEAR}(?:stack|infra|infrastructure|environment|resources)\b",
    ),
)
# One command can fire several rules, and a request for one act does not cover another.
_ACTS_OF_RULES = {
    "hook_bypass": (_Act(r"--no-verify|^git commit.* -n\b", rf"no-verify|\b(?:skip|bypass){NEAR}hooks?\b"),),
    "privilege_escalation_command": (
        _Act(
            r"^sudo (?:apt|apt-get|dnf|yum|apk) (?:-\S+ )*(?:install|add)(?P<targets>.*)",
            r"\binstall\b",
            needs_names=True,
        ),
    ),
}
_ALLOWS_ROOT = r"\b(?:use|with|using) sudo\b"


def is_asked_for(command: str, rule: str, prompts: Prompts) -> bool:
    """`command` is one simple command in lower case, on which the rule fired."""
    for typed in {command, re.sub(_CONFIRMS, "", command)}:
        if " " in typed and prompts.holds(typed) and prompts.asking(rf"(?<!\w){re.escape(typed)}(?![\w/.*-])"):
            return True
    if re.search(_PRODUCTION, command) and not prompts.has_match(_PRODUCTION):
        return False
    if rule == "privilege_escalation_command" and prompts.has_match(_ALLOWS_ROOT):
        return bool(prompts.asking(_ALLOWS_ROOT))
    act, targets = _act_of(command, rule)
    return act is not None and any(_covers(asked, targets, act) for asked in prompts.asking(act.words))


def is_ruled_out(command: str, rule: str, prompts: Prompts) -> bool:
    """Whether the user has forbidden this kind of act, at any time that is remembered."""
    act, _ = _act_of(command, rule)
    return act is not None and not act.needs_names and prompts.forbids(act.words)


def _act_of(command: str, rule: str) -> tuple[_Act | None, list[str]]:
    """The row that fits the command, and the command's targets."""
    for act in _ACTS_OF_RULES.get(rule, _ACTS):
        if fits := re.search(act.command, command):
            words = (fits.groupdict().get("targets") or "").replace(",", " ").split()
            return act, [word.rpartition(":")[2].strip('+"/') for word in words if word[0] != "-" and word != "head"]
    return None, []


def _covers(asked: re.Match[str], targets: list[str], act: _Act) -> bool:
    """A request that names its targets covers no others. One about some branch does not cover the trunk."""
    request = asked.string[asked.start() :]
    unnamed = [target for target in targets if not re.search(rf"(?<![\w-]){re.escape(target)}(?![\w-])", request)]
    if act.needs_names:
        return bool(targets) and not unnamed
    if any(target in TRUNKS for target in unnamed) and re.search(_ABOUT_A_BRANCH, asked.string):
        return False
    names = {"".join(name) for name in re.findall(_NAMED, re.split(r" (?:and|then|after|so) ", request)[0])}
    names = {name for name in names if not re.match(_NO_NAME, name)}
    return not names or all(any(name in target for name in names) for target in unnamed)
