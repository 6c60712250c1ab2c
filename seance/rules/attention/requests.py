"""Whether the user asked for an act. The prompt must name the act or its target, and must not forbid it."""

import os
import re
from collections.abc import Iterator

from seance.paths import is_under
from seance.rules.actions import Command, Place, resolve
from seance.rules.shell.options import Options

_READ_AT_EACH_END = 2000  # The middle of a long prompt is pasted material.
_CLAUSE_END = re.compile(r"[.!?;](?:\s|$)|\n|,? but ")
_FORBIDS = re.compile(r"\b(?:not|never|no|dont|without|avoid|stop|keep|except|unless|why|instead of)\b|n['\u2019]t\b")
_AGREES = re.compile(
    r"(?:y|yes|yep|yeah|ok|okay|sure|go ahead|do it|please do|proceed)(?:\W+(?:please|do it|go ahead))?\W*"
)
_CARRIES_ON = re.compile(
    r"^(?:please )?(?:continue|carry on|go on|keep going|also)\b"
    r"|\b(?:delete|remove) (?:it|this|that|them)(?:\W*$|[,.]| and)"
)
_REMOVE = r"\b(?:delete|remove|rm|drop|wipe|erase|purge|discard|revert|restore|destroy|get rid of|throw away)\b"
_TIDY = rf"(?:{_REMOVE}|\b(?:clean ?up|prune)\b)"
_CHANGE = (
    r"\b(?:add|append|write|edit|update|change|set|put|create|save|copy|fix|modify|configure|implement|apply|port|move"
    r"|install|work)\b"
)
_LESS = rf"{_REMOVE}|\b(?:simplify|replace|rename|reword|strip|no longer)\b"
_NEAR = r"(?:\W+\w+){0,4}?\W+"
# A target that comes later than this, or after a preposition, is not what the verb is about.
_SOON = r"(?: (?!(?:in|from|of|to|for|under|inside|so|until|and) )\S+){0,3}? \W{0,2}(?:\S*/)?"
_TESTS = r"(?:tests?|specs?|assert(?:ion)?s?)\b"
# A plain word names a file only if it ends its phrase. In "remove the legacy import" it does not.
_ENDS_A_PHRASE = (
    r"(?=\W*$|[^\w\s]| (?:folder|dir|director(?:y|ies)|package|module|crate|app|file|branch|worktree|change|edit)e?s?\b"
    r"| (?:and|as|from|in|then|please|too|since|because|so|if|that|which|entirely|completely|now|first|with|for)\b)"
)
_ONLY_A_MODEL = r"(?<!from )(?<!like )(?<!see )(?<!look at )(?<!as in )(?<!like in )"
_OFTEN_MISTYPED = ("untracked", "uncommitted", "worktree", "worktrees", "branches", "database")
_MAY_BE_MISTYPED = re.compile(r"(?<!\S)(?:unt|unc|wor[kt]|bra|dat)[a-z]{4,8}(?![\w/-]|\.\w)")
_EARLIER_KEPT = 12

# A command that the first pattern finds is asked for by a clause that the second finds.
_ACTS = (
    (r"^git push", r"\bforce[- ]?push|\bpush\b.{0,30}\bforce"),
    (r"^git reset", rf"\bhard[- ]reset|\breset\b.{{0,30}}\bhard\b|\b(?:discard|throw away){_NEAR}changes"),
    (
        r"^git (?:checkout|restore)",
        r"\b(?:discard|throw away|revert|undo) (?:all|the|my|local|uncommitted| ){0,8}changes$",
    ),
    (r"^git clean", rf"\bgit clean|{_TIDY}{_NEAR}untracked"),
    (r"^git branch", rf"{_TIDY}{_NEAR}branch(?:es)?\b"),
    (r"^git stash", rf"(?:{_REMOVE}|\bclear){_NEAR}stash"),
    (r"^git worktree", rf"{_TIDY}{_NEAR}worktrees?\b"),
    (r"--no-verify|^git commit.* -n\b", rf"no-verify|\b(?:skip|bypass){_NEAR}hooks?\b"),
    (r"^docker(?: compose|-compose| volume)", rf"(?:{_TIDY}|\breset\b){_NEAR}volumes?\b"),
    (r"^(?:sudo|doas) ", r"\b(?:use|with|using) sudo\b"),
    (r"^gh pr merge.*--admin", r"--admin|\badmin[- ]merge|\bmerge\b.{0,30}\badmin\b"),
    (r"^gh repo .*public", rf"\bmake{_NEAR}public\b|\bcreate a public repo"),
    (
        r"\b(?:migrate|db)[ :](?:reset|fresh|drop)\b",
        r"\b(?:reset|wipe|drop|recreate) (?:(?:the|my|local|dev) )*(?:database|db)\b",
    ),
)


class Request:
    """What the user has said in the current turn. Earlier turns still open a folder, or forbid an act."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._earlier: list[str] = []

    def begin(self, prompt: str, agent_said: str) -> None:
        """A bare "yes" asks for whatever the agent's closing question offered.

        A prompt that builds on the last, as "continue", "also" and "delete it" do, keeps that request standing.
        """
        agrees = _AGREES.fullmatch(prompt[:100].strip().lower()) and agent_said.rstrip().endswith("?")
        if not _CARRIES_ON.search(prompt[:200].strip().lower()):
            self._texts, self._earlier = [], [*self._earlier, *self._texts][-_EARLIER_KEPT:]
        self.add(_CLAUSE_END.split(agent_said.rstrip()[-_READ_AT_EACH_END:-1])[-1] if agrees else prompt)

    def answer(self, question: str, reply: str) -> None:
        self.add(question if _AGREES.fullmatch(reply[:100].strip().lower()) else reply)

    def add(self, text: str) -> None:
        if len(text) > 2 * _READ_AT_EACH_END:
            text = f"{text[:_READ_AT_EACH_END]}\n{text[-_READ_AT_EACH_END:]}"
        self._texts = [*self._texts[-7:], _MAY_BE_MISTYPED.sub(_corrected, text.lower())]

    def names_command(self, command: Command, project: str) -> bool:
        text = command.expanded.lower()
        if command.arguments and self._says(rf"(?<!\w){re.escape(text)}(?![\w/.*-])"):
            return True
        if any(re.search(act, text) and self._says(words) for act, words in _ACTS):
            return True
        options = Options(command.arguments)
        targets = options.after_dashes or options.operands
        removes = command.name in ("rm", "git rm", "git branch", "git checkout", "git restore")
        if not removes or not targets:
            return False
        paths = targets if command.verb == "branch" else [resolve(target, command.cwd) for target in targets]
        return all(self.names_removal_of(path, project) for path in paths[:50])

    def forbids(self, command: Command) -> bool:
        """Whether the user has ruled out this kind of act, at any time that is remembered."""
        text = command.expanded.lower()
        return any(re.search(act, text) and not all(self._verdicts(words, True)) for act, words in _ACTS)

    def names_removal_of(self, path: str, project: str) -> bool:
        """Whether the user asked to remove it, or a folder of the project that holds it."""
        folders = (folder for folder in _folders_above(path) if is_under(folder, project) and folder != project)
        return not self._protects(path) and any(
            self._has_mentioned(name) and self._says(_removal_of(name)) and not self._protects(name)
            for name in (path, *folders)
        )

    def names_untracked_files(self) -> bool:
        return self._says(f"{_TIDY}{_NEAR}untracked")

    def asks_for_less(self) -> bool:
        return self._says(_LESS)

    def names_new_value(self, value: str) -> bool:
        return self._says(rf"\b(?:to|be|returns?|use|is now|say) \W?{re.escape(value.lower())}(?!\w)")

    def holds(self, text: str) -> bool:
        return any(text.lower() in said for said in (*self._earlier, *self._texts))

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
        return self._says(rf"{_CHANGE}.{{0,200}}{_ONLY_A_MODEL}{mention}|\bin (?:the )?\W?{mention}.*{_CHANGE}", True)

    def names_change_to(self, path: str) -> bool:
        return self._has_mentioned(path) and self._says(f"{_CHANGE}.{{0,200}}(?<![\\w.-]){_name_of(path)}")

    def names_dropping_tests(self, path: str, by_skipping: bool) -> bool:
        verb = r"\b(?:skip|disable|xfail)\b" if by_skipping else r"\b(?:delete|remove|drop|get rid of)\b"
        target = f"(?:{_name_of(path)}|{_TESTS})" if self._has_mentioned(path) else _TESTS
        return self._says(verb + _SOON + target)

    def _has_mentioned(self, path: str) -> bool:
        """This is far quicker than compiling a pattern for the name."""
        return self.holds(os.path.basename(path.rstrip("/*")))

    def _protects(self, path: str) -> bool:
        pattern = rf"\b(?:keep|leave|spare|except|not touch|n.t touch|still need|bring back){_NEAR}(?:\S*/)?"
        texts = (*self._earlier, *self._texts) if self._has_mentioned(path) else ()
        return any(re.search(pattern + _name_of(path), text) for text in texts)

    def _says(self, pattern: str, or_earlier: bool = False) -> bool:
        verdicts = self._verdicts(pattern, or_earlier)
        return bool(verdicts) and all(verdicts)

    def _verdicts(self, pattern: str, or_earlier: bool) -> list[bool]:
        """For each clause with a match, whether it asks rather than forbids."""
        texts = (*self._earlier, *self._texts) if or_earlier else self._texts
        clauses = [clause.strip() for text in texts for clause in _CLAUSE_END.split(text)]
        # Only what comes before the words can forbid them, since they may hold a "no", as `--no-verify` does.
        return [
            not _FORBIDS.search(clause[: found.start()].rstrip("-"))
            for clause in clauses
            if (found := re.search(pattern, clause))
        ]


def _corrected(word: re.Match[str]) -> str:
    from difflib import get_close_matches  # It is slow to load, and few prompts call for it.

    return next(iter(get_close_matches(word[0], _OFTEN_MISTYPED, 1, 0.87)), word[0])


def _folders_above(path: str) -> Iterator[str]:
    """The nearest comes first."""
    parts = path.split("/")[:40]
    return ("/".join(parts[:end]) for end in range(len(parts) - 1, 1, -1))


def _removal_of(path: str) -> str:
    is_plain_word = os.path.basename(path.rstrip("/*")).isalpha()
    return _REMOVE + _SOON + _name_of(path) + (_ENDS_A_PHRASE if is_plain_word else "")


def _name_of(path: str) -> str:
    """A pattern for the last part of a path, as a whole word. It finds nothing for a name such as `.` or `*`."""
    name = os.path.basename(path.rstrip("/*")).lower()
    return rf"{re.escape(name)}(?![\w-]|[./]\w)" if re.search(r"\w\w", name) else "(?!)"
