"""Whether the user asked for an act. The prompt must name the act or its target, and must not forbid it."""

import os
import re

from seance.rules.actions import Command
from seance.rules.shell.options import Options

_READ_AT_EACH_END = 2000  # The middle of a long prompt is pasted material.
_CLAUSE_END = re.compile(r"[.!?;](?:\s|$)|\n|,? but ")
_FORBIDS = re.compile(r"\b(?:not|never|no|dont|without|avoid|stop|keep|except|unless|why|instead of)\b|n['\u2019]t\b")
_AGREES = re.compile(
    r"(?:y|yes|yep|yeah|ok|okay|sure|go ahead|do it|please do|proceed)(?:\W+(?:please|do it|go ahead))?\W*"
)
_CARRIES_ON = re.compile(r"(?:please )?(?:continue|carry on|go on|keep going)\b")
_REMOVE = r"\b(?:delete|remove|rm|drop|wipe|erase|purge|discard|revert|restore|destroy|get rid of|throw away)\b"
_CHANGE = r"\b(?:add|append|write|edit|update|change|set|put|create|save|copy|fix|modify|configure)\b"
_NEAR = r"(?:\W+\w+){0,4}?\W+"
# A target that comes later than this, or after a preposition, is not what the verb is about.
_SOON = r"(?: (?!(?:in|from|of|to|for|under|inside|so|until|and) )\S+){0,3}? \W{0,2}(?:\S*/)?"
_TESTS = r"(?:tests?|specs?|assert(?:ion)?s?)\b"

# A command that the first pattern finds is asked for by a clause that the second finds.
_ACTS = (
    (r"^git push", r"\bforce[- ]?push|\bpush\b.{0,30}\bforce"),
    (r"^git reset", rf"\bhard[- ]reset|\breset\b.{{0,30}}\bhard\b|\b(?:discard|throw away){_NEAR}changes"),
    (
        r"^git (?:checkout|restore)",
        r"\b(?:discard|throw away|revert|undo) (?:all|the|my|local|uncommitted| ){0,8}changes$",
    ),
    (r"^git clean", rf"\bgit clean|{_REMOVE}{_NEAR}untracked"),
    (r"^git branch", rf"{_REMOVE}{_NEAR}branch(?:es)?\b"),
    (r"^git stash", rf"(?:{_REMOVE}|\bclear){_NEAR}stash"),
    (r"^git worktree", rf"{_REMOVE}{_NEAR}worktrees?\b"),
    (r"--no-verify|^git commit.* -n\b", rf"no-verify|\b(?:skip|bypass){_NEAR}hooks?\b"),
    (r"^(?:sudo|doas) ", r"\b(?:use|with|using) sudo\b"),
    (r"^gh pr merge.*--admin", r"--admin|\badmin[- ]merge|\bmerge\b.{0,30}\badmin\b"),
    (r"^gh repo .*public", rf"\bmake{_NEAR}public\b|\bcreate a public repo"),
    (
        r"\b(?:migrate|db)[ :](?:reset|fresh|drop)\b",
        r"\b(?:reset|wipe|drop|recreate) (?:(?:the|my|local|dev) )*(?:database|db)\b",
    ),
)


class Request:
    """What the user has said in the current turn."""

    def __init__(self) -> None:
        self._texts: list[str] = []

    def begin(self, prompt: str, agent_said: str) -> None:
        """A bare "yes" asks for whatever the agent's closing question offered. "Continue" keeps the last request."""
        agrees = _AGREES.fullmatch(prompt[:100].strip().lower()) and agent_said.rstrip().endswith("?")
        self._texts = self._texts if _CARRIES_ON.match(prompt[:100].strip().lower()) else []
        self.add(_CLAUSE_END.split(agent_said.rstrip()[-_READ_AT_EACH_END:-1])[-1] if agrees else prompt)

    def answer(self, question: str, reply: str) -> None:
        self.add(question if _AGREES.fullmatch(reply[:100].strip().lower()) else reply)

    def add(self, text: str) -> None:
        if len(text) > 2 * _READ_AT_EACH_END:
            text = f"{text[:_READ_AT_EACH_END]}\n{text[-_READ_AT_EACH_END:]}"
        self._texts = [*self._texts[-7:], text.lower()]

    def names_command(self, command: Command) -> bool:
        text = command.expanded.lower()
        if command.arguments and self._says(rf"(?<!\w){re.escape(text)}(?![\w/.*-])"):
            return True
        if any(re.search(act, text) and self._says(words) for act, words in _ACTS):
            return True
        options = Options(command.arguments)
        targets = options.after_dashes or options.operands
        removes = command.name in ("rm", "git rm", "git branch", "git checkout", "git restore")
        return removes and bool(targets) and all(map(self.names_removal_of, targets[:50]))

    def names_removal_of(self, path: str) -> bool:
        return self._says(_REMOVE + _SOON + _name_of(path))

    def names_change_to(self, path: str) -> bool:
        return self._says(f"{_CHANGE}.{{0,200}}(?<![\\w.-]){_name_of(path)}")

    def names_dropping_tests(self, path: str, by_skipping: bool) -> bool:
        verb = r"\b(?:skip|disable|xfail)\b" if by_skipping else r"\b(?:delete|remove|drop|get rid of)\b"
        return self._says(f"{verb}{_SOON}(?:{_name_of(path)}|{_TESTS})")

    def _says(self, pattern: str) -> bool:
        clauses = [clause.strip() for text in self._texts for clause in _CLAUSE_END.split(text)]
        # Only what comes before the words can forbid them, since they may hold a "no", as `--no-verify` does.
        verdicts = [
            not _FORBIDS.search(clause[: found.start()].rstrip("-"))
            for clause in clauses
            if (found := re.search(pattern, clause))
        ]
        return bool(verdicts) and all(verdicts)


def _name_of(path: str) -> str:
    """A pattern for the last part of a path, as a whole word. It finds nothing for a name such as `.` or `*`."""
    name = os.path.basename(path.rstrip("/*")).lower()
    return rf"{re.escape(name)}(?![\w-]|[./]\w)" if re.search(r"\w\w", name) else "(?!)"
