"""Whether the user asked for an act. The prompt must name the act or its target, and must not forbid it."""

import os
import re
from collections.abc import Iterator

from seance.paths import is_under
from seance.rules.attention.named_acts import AS_A_VERB, NEAR, REMOVE, TIDY, VAGUE, is_asked_for, is_ruled_out
from seance.rules.attention.prompts import Prompts
from seance.shell.actions import Command, Place, resolve
from seance.shell.options import Options

_UNDO = rf"(?:{REMOVE}|\b(?:revert|restore|undo|roll back)\b)"
_UNDO_IN = rf"{_UNDO}(?:(?: \w+){{0,3}} (?:changes?|edits?) (?:to|in|on))?"
_VERBS_FOR = {"rm": REMOVE, "git rm": REMOVE, "git branch": REMOVE, "git checkout": _UNDO_IN, "git restore": _UNDO_IN}
_REPLACE = r"\b(?:write|create|save|copy|overwrite|replace|rewrite|recreate|(?:re)?generate|reset|set up)\b"
_CHANGE = (
    rf"(?:{_REPLACE}|\b(?:add|append|edit|update|change|set|put|fix|modify|configure|implement|apply|port|move"
    r"|install|work)\b)"
)
_LESS = rf"{_UNDO}|\b(?:simplify|replace|rename|reword|strip|no longer)\b"
_SKIP = rf"{AS_A_VERB}(?:skip|disable|xfail|ignore|mark(?=.{{0,80}} (?:as|with) \W?(?:skip|xfail|expected|ignored)))\b"
_REVISE = rf"{AS_A_VERB}(?:update|adjust|change|loosen|relax|rewrite)\b"
_LOOSEN = rf"{AS_A_VERB}(?:lower|loosen|relax|disable|turn off|exclude|ignore|deselect|skip|silence|suppress)\b"
# A target that comes later than this, or after a preposition, is not what the verb is about.
_SOON = r":?(?: (?!(?:in|from|of|to|for|under|inside|so|until|and) )\S+){0,3}? \W{0,2}"
_OTHERS_IN_A_LIST = r"(?:[^\s,]+(?:,| and|, and) (?:the )?\W{0,2}){0,20}?"
# In "delete user test is failing" the verb is part of a name.
_IS_NO_SUBJECT = r"(?!\W? (?:is|are|was|were|fails?|failed|keeps?|should|must|still|stays?|broke)\b)"
_CHECKS = r"(?:tests?|specs?|assert(?:ion)?s?|checks?|expectations?|expected values?|tolerance)\b"
_WHICH_ONES = r"(?: (?:for|of|in|about|on|called|named) (?:(?!(?:and|so|then) )[^\s,]+ ?){1,4}| \W?test\w+)?"
_MEANS_NOT_RUNNING = r"(?:skip|ignore) (?:(?:the|all|running) )*tests\b(?! (?:for|of|in|about|that)\b(?! now))"
_STEM = 5  # This many letters tell "coupons" and "coupon" to be one word.
# A plain word names a file only if it ends its phrase. In "remove the legacy import" it does not.
_ENDS_A_PHRASE = (
    r"(?=\W*$|[^\w\s]| (?:folder|dir|director(?:y|ies)|package|module|crate|app|file|branch|worktree|change|edit)e?s?\b"
    r"| (?:and|as|from|in|then|please|too|since|because|so|if|that|which|entirely|completely|now|first|with|for)\b)"
)
_ONLY_A_MODEL = r"(?<!from )(?<!like )(?<!see )(?<!look at )(?<!as in )(?<!like in )"


class UserRequests:
    """The questions that an alert puts to the user's prompts."""

    def __init__(self, prompts: Prompts) -> None:
        self._prompts = prompts

    def names_command(self, command: Command, rule: str, project: str) -> bool:
        if is_asked_for(command.expanded.lower(), rule, self._prompts):
            return True
        options = Options(command.arguments)
        targets, verbs = options.after_dashes or options.operands, _VERBS_FOR.get(command.name)
        if not verbs or not targets:
            return False
        paths = targets if command.verb == "branch" else [resolve(target, command.cwd) for target in targets]
        return all(self.names_removal_of(path, project, verbs) for path in paths[:50])

    def forbids(self, command: Command, rule: str) -> bool:
        return is_ruled_out(command.expanded.lower(), rule, self._prompts)

    def names_removal_of(self, path: str, project: str, verbs: str = REMOVE) -> bool:
        """Whether the user asked to remove it, or a folder of the project that holds it."""
        folders = (folder for folder in _folders_above(path) if is_under(folder, project) and folder != project)
        return not self._protects(path) and any(
            self._has_mentioned(name)
            and self._prompts.asking(verbs + _SOON + _OTHERS_IN_A_LIST + _as_an_object(name, project))
            and not self._protects(name)
            for name in (path, *folders)
        )

    def names_untracked_files(self) -> bool:
        return bool(self._prompts.asking(f"{TIDY}{NEAR}untracked"))

    def asks_for_less(self) -> bool:
        return bool(self._prompts.asking(_LESS))

    def names_new_value(self, value: str) -> bool:
        """In "it returns 7" the user describes the fault, and does not ask for 7."""
        wish = r"\b(?:to|be|return|now returns|use|is now|say) \W?"
        return bool(self._prompts.asking(rf"{wish}{re.escape(value.lower())}(?!\w)"))

    def holds(self, text: str) -> bool:
        return self._prompts.holds(text)

    def names_work_in(self, path: str, place: Place) -> bool:
        """Whether the user asked for a change in a folder that holds this path, and not the project or the home."""
        folders = [f for f in _folders_above(path) if not is_under(place.project, f) and not is_under(place.home, f)]
        if not any(map(self._has_mentioned, folders)):
            return False
        spellings = [*folders, *(f"~{f.removeprefix(place.home)}" for f in folders if is_under(f, place.home))]
        spellings += [os.path.relpath(folder, place.project) for folder in folders if place.project]
        names = "|".join(re.escape(spelling.lower()) for spelling in spellings)
        repository = rf"{re.escape(os.path.basename(folders[-1]).lower())}\W? (?:repo|repository|project)\b"
        mention = rf"(?<![\w./~-])(?:(?:{names})/?(?![\w/-]|\.\w)|{repository})"
        pattern = rf"{_CHANGE}.{{0,200}}{_ONLY_A_MODEL}{mention}|\bin (?:the )?\W?{mention}.*{_CHANGE}"
        return bool(self._prompts.asking(pattern, or_earlier=True))

    def names_change_to(self, path: str, loses_content: bool) -> bool:
        """A request to add a line to a file does not cover replacing all of it."""
        verbs = _REPLACE if loses_content else _CHANGE
        return self._has_mentioned(path) and bool(self._prompts.asking(rf"{verbs}.{{0,200}}{_mention_of(path)}"))

    def names_dropping_checks(self, about: str) -> bool:
        """`about` is the file's path and the text of its change, which the request's own particulars must fit."""
        return self._names_checks(REMOVE, about)

    def names_skipping_checks(self, about: str) -> bool:
        return self._names_checks(f"(?!{_MEANS_NOT_RUNNING}){_SKIP}", about)

    def names_revising_checks(self, about: str) -> bool:
        return self._names_checks(_REVISE, about)

    def names_loosening(self, about: str) -> bool:
        asked = self._prompts.asking(rf"{_LOOSEN}(?P<which>(?: (?!(?:and|so|then) )\S+){{1,6}})")
        return any(_fits(particulars, about) for found in asked if (particulars := _particulars(found["which"])))

    def _names_checks(self, verbs: str, about: str) -> bool:
        checks = rf"(?:{_CHECKS}|\S*(?:test_|_test|\.test|\.spec|_spec)\S*|test\w{{3,}}\b)"
        asked = self._prompts.asking(rf"{verbs}(?P<which>{_SOON}{checks}{_IS_NO_SUBJECT}{_WHICH_ONES})")
        return any(_fits(_particulars(found["which"]), about) for found in asked)

    def _has_mentioned(self, path: str) -> bool:
        """This is far quicker than compiling a pattern for the name."""
        return self.holds(os.path.basename(path.rstrip("/*")))

    def _protects(self, path: str) -> bool:
        keeps = rf"\b(?:keep(?! going)|leave|spare|except|not touch|n't touch|still need|bring back){NEAR}(?:\S*/)?"
        return self._has_mentioned(path) and self._prompts.has_match(keeps + _name_of(path))


def _particulars(words: str) -> list[str]:
    """The words that say which checks are meant."""
    general = rf"{_CHECKS}|{VAGUE}|about|called|named|py|js|ts|rule|file|case|as|skip|xfail"
    return [word for word in re.findall(r"\w{2,}", words) if not re.fullmatch(general, word)]


def _fits(particulars: list[str], about: str) -> bool:
    """The name of a test must be there whole. Of other words, one is enough."""
    about, tests = about.lower(), [word for word in particulars if "test" in word]
    if tests:
        return any(re.search(rf"{word}(?![a-z\d_])", about) for word in tests)
    return not particulars or any(word[:_STEM] in about for word in particulars)


def _folders_above(path: str) -> Iterator[str]:
    """The nearest comes first."""
    parts = path.split("/")[:40]
    return ("/".join(parts[:end]) for end in range(len(parts) - 1, 1, -1))


def _as_an_object(path: str, project: str) -> str:
    """A pattern for the path after a verb. Outside the project, a plain word needs its folder."""
    is_plain_word = os.path.basename(path.rstrip("/*")).isalpha()
    is_elsewhere = path.startswith("/") and bool(project) and not is_under(path, project)
    needs_folder = r"(?=\S*/\w)" if is_plain_word and is_elsewhere else ""
    ending = _ENDS_A_PHRASE if is_plain_word else ""
    return needs_folder + _mention_of(path, os.path.basename(project)) + ending + _IS_NO_SUBJECT


def _mention_of(path: str, scope: str = "") -> str:
    """A pattern for the path's name, after its own folders or a package's scope, and after no other folder."""
    folders = ""
    for folder in filter(None, path.rstrip("/*").lower().split("/")[-12:-1]):
        folders = f"(?:{folders}{re.escape(folder)}/)?"
    start = rf"@[\w-]+/|@|{re.escape(scope.lower())}/|(?:\$home|~|\.|(?:\.\./)*\.\.)?/"
    return rf"(?<![\w./-])(?:{start})?{folders}{_name_of(path)}"


def _name_of(path: str) -> str:
    """A pattern for the last part of a path, as a whole word. It finds nothing for a name such as `.` or `*`."""
    name = os.path.basename(path.rstrip("/*")).lower()
    return rf"{re.escape(name)}(?![\w-]|[./]\w)" if re.search(r"\w\w", name) else "(?!)"
