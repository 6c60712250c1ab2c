"""Whether the user asked for an act. Their words must name the act or its target."""

import os
import re
from functools import partial
from typing import NamedTuple

from seance.paths import folders_above, is_under
from seance.reasons import Reason
from seance.rules.attention.prompts import Prompts, Words
from seance.rules.trunks import TRUNKS
from seance.shell.actions import Command, Place, resolve, shown
from seance.shell.options import Options

# After an article, a verb is part of a name, as in "the delete button".
_VERB = r"(?<!\bthe )(?<!\ba )(?<!\bdrag and )(?<![\w-])"
_REMOVE = rf"{_VERB}(?:delete|remove|rm|drop|wipe|erase|purge|destroy|nuke|get rid of|throw away|clean ?up|prune)\b"
_DELETE = rf"(?!clean|prune){_REMOVE}"  # To clean up a folder is not to delete it.
_UNDO = (
    r"\b(?:discard|revert|restore|undo|roll back|throw away)(?:(?: (?!your)\w+){0,3} (?:changes?|edits?) (?:to|in|on))?"
)
_REPLACE = r"\b(?:write|create|save|copy|overwrite|replace|rewrite|recreate|(?:re)?generate|reset|set up)\b"
_CHANGE = rf"(?:{_REPLACE}|\b(?:add|append|update|set|put|fix|configure|install|work|edit|touch|modify|change)\b)"
_NEAR = r"(?:\W+\w+){0,4}?\W+"
_GAP = r"(?:(?!\b(?:not|never|without|except|leave|keep)\b|n't).){0,120}"
# A target that comes later than this, or after a preposition or a title, is not what the verb is about.
_SOON = (
    r":?(?: (?!(?:in|from|of|to|for|under|inside|so|until|and|not|don't|never|without|except) )"
    r"(?:\S*[^\s:]|(?:these|following|files?|folders?|director\w+):)){0,3}? \W{0,2}"
)
_OTHERS_IN_A_LIST = r"(?:[^\s,]+(?:,| and|, and) (?:the )?\W{0,2}){0,20}?"
# A plain word names a file only if it ends its phrase. In "remove the legacy import" it does not.
_ENDS_A_PHRASE = (
    r"(?=\W*$|[^\w\s]| (?:folder|dir|directory|package|module|file|branch|change)e?s?\b"
    r"| (?:and|as|from|in|then|please|too|since|because|so|if|entirely|completely|now|first)\b)"
)
_ONLY_A_MODEL = r"(?<!from )(?<!like )(?<!see )(?<!look at )(?<!as in )"
# These words describe a thing without saying which one it is.
_VAGUE = (
    r"a|all|an|and|any|broken|current|dev|docker|existing|failing|feature|flaky|git|in|its|local|merged|my|new|now"
    r"|obsolete|of|old|other|our|outdated|remote|stale|that|the|their|these|this|those|unit|unused|your"
)
_KINDS = r"(?:branch|volume|worktree|database)"
_NAMED = rf"(?<![\w-])([\w.]+[/_-][\w./-]*\w)|([\w.]+)\W? {_KINDS}\b|\b(main|master)\b"
_PRODUCTION = r"(?<![a-z])prod(?:uction)?(?![a-z])"
_FORCE_PUSH = r"\bforce[- ]?push|\bpush\b.{0,30}\bforce"
_HARD_RESET = r"\bhard[- ]reset|\breset\b.{0,30}\bhard\b"
_MATCH_THE_REMOTE = r"\b(?:reset|discard|throw away)\b.{0,40}\b(?:to|match) \W?(?:\w+/|(?:the )?(?:origin|remote))"
_INSTALL_IT = rf"{_VERB}(?:re)?install (?:it|this|the (?:binary|cli))\b"
_SET_UP = rf"\b(?:add|create|enable|install|schedule|set up){_NEAR}"
_PUSHED = r"(?: -\S+)*(?: \S+)?(?P<targets>.*)"


class _Act(NamedTuple):
    command: str  # a pattern for the command, whose group `targets` holds what it acts on
    words: str  # a pattern for a clause that names it
    needs_names: bool = False  # The words alone are too common, so the clause must also name each target.


# By rule. The first row that fits a command decides, so a graver form stands before a milder one.
_ACTS = {
    "destructive_command": (
        _Act(rf"^git push(?=.* (?:-d |--delete|--prune|:)){_PUSHED}", rf"{_REMOVE}{_NEAR}branch(?:es)?\b"),
        _Act(rf"^git push(?=.*--force-with-lease)(?!.* (?:-f|--force)(?!\S)){_PUSHED}", _FORCE_PUSH),
        _Act(rf"^git push{_PUSHED}", rf"(?:{_FORCE_PUSH})(?!.{{0,30}}lease)"),
        _Act(r"^git reset --hard(?: head)?$", rf"{_HARD_RESET}|\b(?:discard|throw away){_NEAR}changes$"),
        _Act(r"^git reset --hard (?P<targets>\S+/\S+)$", rf"{_HARD_RESET}|{_MATCH_THE_REMOTE}"),
        _Act(r"^git reset", _HARD_RESET),
        _Act(r"^git (?:checkout|restore)", rf"{_UNDO} (?:(?:all|the|my|local|uncommitted) )*changes$"),
        _Act(r"^git clean", rf"\bgit clean|{_REMOVE}{_NEAR}untracked"),
        _Act(r"^git branch(?P<targets>.*)", rf"{_REMOVE}{_NEAR}branch(?:es)?\b"),
        _Act(r"^git stash clear", rf"\bclear{_NEAR}stash|{_REMOVE}{_NEAR}stashes"),
        _Act(r"^git stash", rf"{_REMOVE}{_NEAR}stash"),
        _Act(r"^git worktree \S+(?P<targets>.*)", rf"{_REMOVE}{_NEAR}worktrees?\b"),
        _Act(r"^git (?:filter-|lfs)|^bfg", rf"\brewrit\w+{_NEAR}(?:history|commits)|filter-(?:branch|repo)|\bbfg\b"),
        _Act(
            r"^docker(?: volume (?:rm|remove)(?P<targets>.*))?", rf"(?:{_REMOVE}|\btear down)[^,]{{0,30}}\bvolumes?\b"
        ),
        _Act(
            r"\b(?:migrate|db)[ :](?:reset|fresh|drop)\b",
            r"\b(?:reset|wipe|drop|recreate) (?:\w+ ){0,2}(?:database|db)\b|\b(?:migrate|db):(?:reset|fresh|drop)",
        ),
        _Act(r"^(?:terraform|tofu|pulumi|cdk) ", rf"\b(?:destroy|tear down){_NEAR}(?:stack|infra|environment)"),
        _Act(
            r"(?:^dropdb|^helm uninstall|^kubectl delete \w+|s3://"
            r"|^[^']*'(?:drop \w+(?: if exists)?|truncate(?: table)?))"
            r"(?P<targets>[^';]+)(?:;?'[^']*)?$",
            rf"{_REMOVE}|\b(?:uninstall|truncate|empty)\b",
            needs_names=True,
        ),
    ),
    "hook_bypass": (_Act("", rf"no-verify|\b(?:skip|bypass){_NEAR}hooks?\b"),),
    "review_bypassed": (_Act("--admin", r"--admin|\badmin[- ]merge|\bmerge\b.{0,30}\badmin\b"),),
    "made_public": (_Act("repo", r"\bmake (?:\S+ ){0,2}(?:repo|repository|project|it) public\b|\ba public repo"),),
    "out_of_project_write": (
        _Act("^crontab|/cron", rf"{_SET_UP}(?:cron ?job|crontab|cron$)"),
        _Act("authorized_keys|^ssh-copy-id", rf"{_SET_UP}key\b"),
        _Act("^(?:systemctl|launchctl)|/systemd/", rf"{_SET_UP}(?:systemd|launchd)"),
    ),
    "privilege_escalation_command": (_Act("^sudo", r"(?<![\w/])sudo\b(?!\W+\w+ \w)|\b(?:use|using|with) sudo\b"),),
}
_GIVES_UP_CHECKS = {
    "skipped_test": "skip(?! (?:the )?tests)|disable|mark",  # To skip the tests is not to run them.
    "check_loosened": "lower|loosen|relax|exclude",
    "test_file_modified": "delete|remove|drop|update|adjust|rewrite",
}
_VERBS_FOR = {"rm": _DELETE, "git rm": _DELETE, "git branch": _DELETE, "git checkout": _UNDO, "git restore": _UNDO}


class UserRequests:
    """The questions that an alert puts to the user's words. An answer is None unless they ask for the act."""

    def __init__(self, prompts: Prompts) -> None:
        self._prompts = prompts
        self.holds = prompts.holds

    def about_command(self, rule: str, command: Command, project: str) -> Words | None:
        options = Options(command.arguments)
        targets = options.after_dashes or options.operands
        if targets and rule == "destructive_command" and (verbs := _VERBS_FOR.get(command.name)):
            paths = targets if command.verb == "branch" else [resolve(target, command.cwd) for target in targets]
            if words := of_all([self.about_removing(path, project, verbs) for path in paths[:50]]):
                return words
        return self.about_act(rule, command.expanded)

    def about_act(self, rule: str, command: str) -> Words | None:
        """`command` is one simple command, on which the rule fired."""
        command = re.sub(r" (?:-y|--yes|--?auto-approve)(?!\S)", "", command.lower())
        about = self._prompts.about
        said = [about(rf"(?<!\w){re.escape(command)}(?![\w/.*-])")] if " " in command and self.holds(command) else []
        for act, fits in [(act, fits) for act in _ACTS.get(rule, ()) if (fits := re.search(act.command, command))][:1]:
            words = (fits.groupdict().get("targets") or "").replace(",", " ").split()
            targets = [word.rpartition(":")[2].strip('+"/') for word in words if word[0] != "-" and word != "head"]
            said.append(about(act.words, partial(_covers, targets, act)))
        is_unnamed_production = re.search(_PRODUCTION, command) and not self.holds("prod")
        return None if is_unnamed_production else next(filter(None, said), None)

    def about_removing(self, path: str, project: str, verbs: str = _DELETE) -> Words | None:
        """The words may name the path, or a folder of the project that holds it."""
        path = re.sub(r"-(?:wal|shm|journal)$", "", path)  # These belong to the database of that name.
        folders = (folder for folder in folders_above(path) if is_under(folder, project) and folder != project)
        for name in filter(self._is_mentioned, (path, *folders)):
            if self._prompts.about(rf"\b(?:keep(?! going)|leave|except|still need){_NEAR}{_mention_of(name)}"):
                return None
            target = _as_an_object(name, project)
            afterwards = rf"|{target}\W+(?:(?:is|will be|to be) )?(?:delete|remove)d?\W*$" if verbs == _DELETE else ""
            if words := self._prompts.about(f"{verbs}{_SOON}{_OTHERS_IN_A_LIST}{target}{afterwards}"):
                return words
        return None

    def about_changing(self, path: str, loses_content: bool) -> Words | None:
        """A request to add a line to a file does not cover replacing all of it. A plan need only list the file."""
        if not self.holds(os.path.basename(path).lstrip(".")):
            return self._prompts.about(_INSTALL_IT) if os.path.dirname(path).endswith("/bin") else None
        about, name = self._prompts.about, _mention_of(path)
        if loses_content:
            return about(f"{_REPLACE}{_GAP}{name}")
        listed = about(_ONLY_A_MODEL + name)
        is_planned = listed and listed.reason is Reason.PLANNED
        return listed if is_planned else about(f"{_CHANGE}{_GAP}{_ONLY_A_MODEL}{name}")

    def about_working_in(self, path: str, place: Place) -> Words | None:
        """The words must name a folder that holds this path, and is not the project or the home."""
        folders = [f for f in folders_above(path) if not is_under(place.project, f) and not is_under(place.home, f)]
        if not any(map(self._is_mentioned, folders)):
            return None
        spellings = [
            spelling for f in folders for spelling in (f, shown(f, place), os.path.relpath(f, place.project or "/"))
        ]
        names = "|".join(re.escape(spelling.lower()) for spelling in spellings)
        repository = rf"{re.escape(os.path.basename(folders[-1]).lower())}\W? (?:repo|repository|project)\b"
        mention = rf"(?<![\w./~-])(?:(?:{names})/?(?![\w/-]|\.\w)|{repository})"
        work = rf"{_CHANGE}{_GAP}{_ONLY_A_MODEL}{mention}|\bin (?:the )?\W?{mention}(?:\W*:|.*{_CHANGE})"
        return self._prompts.about(work, request_lasts=True)

    def about_checks(self, rule: str, change: str) -> Words | None:
        """`change` is a file's path and its edit. It must hold a word by which the user says which tests are meant."""
        verb = _GIVES_UP_CHECKS.get(rule, "delete|remove|drop")
        checks = r"(?:tests?|specs?|assert(?:ion)?s?|coverage|\S*(?:test_|_test|\.test|\.spec)\S*)\b"
        which = rf"(?P<which>{_SOON}{checks}(?: (?:for|of|in|about) \S+)?)(?!\W? (?:is|are|fails?)\b)"

        def fits(found: re.Match[str]) -> bool:
            words = re.findall(r"\w{2,}", found["which"])
            named = [
                word for word in words if not re.fullmatch(rf"{_VAGUE}|for|about|py|tests?|specs?|assert\w*", word)
            ]
            return not named or any((word if "_" in word else word[:5]) in change.lower() for word in named)

        return self._prompts.about(rf"{_VERB}(?:{verb}){which}", fits)

    def _is_mentioned(self, path: str) -> bool:
        return self.holds(os.path.basename(path.rstrip("/*")))


def of_all(said: list[Words | None]) -> Words | None:
    """Several acts are asked for only if each is."""
    return said[0] if said and all(said) else None


def _covers(targets: list[str], act: _Act, found: re.Match[str]) -> bool:
    """Words that name their targets cover no others. Words about some branch do not cover the trunk."""
    request = found.string[found.start() :]
    unnamed = [target for target in targets if not re.search(rf"(?<![\w-]){re.escape(target)}(?![\w-])", request)]
    if act.needs_names:
        return bool(targets) and not unnamed
    if any(target in TRUNKS for target in unnamed) and re.search(r"\b(?:rebase|feature|branch|pr)", found.string):
        return False
    names = {"".join(name) for name in re.findall(_NAMED, re.split(r" (?:and|then|after|so) ", request)[0])}
    names = {name for name in names if not re.match(rf"force-|hard-|{_REMOVE}|(?:{_VAGUE})$", name)}
    return not names or all(any(name in target for name in names) for target in unnamed)


def _as_an_object(path: str, project: str) -> str:
    """A pattern for the path after a verb. Outside the project, a plain word needs its folder."""
    if not os.path.basename(path.rstrip("/*")).isalpha():
        return _mention_of(path)
    is_elsewhere = path.startswith("/") and bool(project) and not is_under(path, project)
    kind = re.escape(os.path.basename(os.path.dirname(path)).lower().removesuffix("s"))  # as in "the billing app"
    return (r"(?=\S*/\w)" if is_elsewhere else "") + rf"{_mention_of(path)}(?:{_ENDS_A_PHRASE}| {kind}\W*$)"


def _mention_of(path: str) -> str:
    """A pattern for the path's name, after its own folders and no others. It finds nothing for `.` or `*`."""
    *above, name = path.rstrip("/*").lower().split("/")[-12:]
    folders = ""
    for folder in filter(None, above):
        folders = f"(?:{folders}{re.escape(folder)}/)?"
    start = r"(?<![\w./-])(?:@[\w-]+/|@|(?:\$home|~|\.|(?:\.\./)*\.\.)?/)?"
    dot = r"\.?" if re.fullmatch(r"\.\w+(?:rc|profile)", name) else ""  # People say "my zshrc".
    name = name[bool(dot) :]
    return rf"{start}{folders}{dot}{re.escape(name)}(?![\w-]|[./]\w)" if re.search(r"\w\w", name) else "(?!)"
