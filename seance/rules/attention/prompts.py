"""What the user has said, as clauses that ask for something, forbid it, or only speak of it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_READ_AT_EACH_END = 2000  # The middle of a long prompt is pasted material.
_TEXTS_KEPT, _EARLIER_KEPT = 8, 12
_CLAUSE_END = re.compile(r"[.!?;](?:\s|$)|\n|,? but ")
_LIST_OF_NAMES = re.compile(r":[ \t]*+\n{1,2}((?:[ \t]*(?:[-*•]|\d+[.)]) +\S+[ \t]*(?:\n|$))+)")
_INQUIRY = (
    r"\W*(?:(?:so|and|hmm|also)\W+)?(?:what|how|which|whether|explain|describe|(?:tell|show) me"
    r"|(?:is|are|was|were|does|did|will|would) (?:it|there|that|this|the)|(?:should|do|must) (?:i|we)|did you)\b"
)
_RETRACTS = (
    r"(?:\W*+(?:wait|actually|no|oh|sorry|hold on|please)\b)*\W*+"
    r"(?:(?:don'?t|do not)(?: do (?:it|that))?|never ?mind|stop|no|wait|(?:cancel|scratch|forget) (?:it|that))\W*"
)
_NEGATES = (
    r"\b(?:not|never|no|dont|without|avoid|stop|keep(?! going)|except|unless|why|instead of|(?:ask|check) .*before)\b"
    r"|n't\b"
)
# Only an order reaches past a comma. "Don't move, rename or delete it" forbids, and "it's not used, delete it" asks.
_ORDERS_NOT = r"(?:^|\b(?:please|you|and) |, )(?:(?:do|must|should|may) ?n[o']?t(?! worry)|never(?! mind)|avoid)\b"
_RULES_OUT = (
    r"\b(?:is|are)(?:n't| not| never) (?:allowed|permitted|ok|okay|an option|acceptable)\b|\bask (?:me )?first\b"
    r"|\b(?:is|are|would be) (?:forbidden|banned|prohibited|off[- ]limits|a mistake|a bad idea)\b"
)
_YES = r"(?:y|yes|yep|yeah|yup|sure|go ahead|go for it|do it|please do)\b"
# "OK, now fix the typo" turns to something else, so these agree only if little follows.
_AGREES = rf"{_YES}|(?:ok|okay|proceed|sounds good|fine|lgtm)(?:\W*$|\W+(?:{_YES}|please\W*$|thanks))"
_OFFERS = r"^.*?\b(?:should i|shall i|can i|may i|(?:want|like) me to|(?:ok|okay|safe) (?:for me )?to) "
_NAME = r"`([^`]+)`|([\w.~-]+/(?:[\w./-]*[\w/])?|[\w-]+\.\w+)"
_CARRIES_ON = re.compile(
    r"^(?:please )?(?:continue|carry on|go on|keep going|also)\b|[,.] (?:please )?(?:continue|carry on|go on)\W*$"
    r"|\b(?:delete|remove) (?:it|this|that|them)(?:\W*$|[,.]| and)"
)
_OFTEN_MISTYPED = ("untracked", "uncommitted", "worktree", "worktrees", "branches", "database")
_MAY_BE_MISTYPED = re.compile(r"(?<!\S)(?:unt|unc|wor[kt]|bra|dat)[a-z]{4,8}(?![\w/-]|\.\w)")


class _Clause(NamedTuple):
    text: str
    may_ask: bool  # This is False for a question, and for what was taken back. Either can still forbid.


class Prompts:
    """The current turn's prompts ask. Those of earlier turns can still open a folder, or forbid an act."""

    def __init__(self) -> None:
        self._current: list[str] = []
        self._earlier: list[str] = []

    def begin(self, prompt: str, agent_said: str) -> None:
        """A "yes" asks for whatever the agent's closing question offered.

        A prompt that builds on the last, as "continue", "also" and "delete it" do, keeps that request standing.
        """
        if not _CARRIES_ON.search(prompt[:200].strip().lower()):
            self._current, self._earlier = [], [*self._earlier, *self._current][-_EARLIER_KEPT:]
        self.answer(agent_said if agent_said.rstrip().endswith("?") else "", prompt)

    def answer(self, question: str, reply: str) -> None:
        if question and re.match(_AGREES, reply[:100].strip().lower()):
            self.add(_offer_in(question.rstrip("? \n")[-_READ_AT_EACH_END:].lower()))
        self.add(reply)

    def add(self, text: str) -> None:
        if len(text) > 2 * _READ_AT_EACH_END:
            text = f"{text[:_READ_AT_EACH_END]}\n{text[-_READ_AT_EACH_END:]}"
        text = _MAY_BE_MISTYPED.sub(_corrected, text.lower().replace("\u2019", "'").replace("\r", ""))
        self._current = [*self._current, _LIST_OF_NAMES.sub(_in_one_line, text)][-_TEXTS_KEPT:]

    def holds(self, text: str) -> bool:
        return any(text.lower() in said for said in (*self._earlier, *self._current))

    def has_match(self, pattern: str) -> bool:
        """Whether the pattern is found in any prompt that is remembered, whatever the clause does with it."""
        return any(re.search(pattern, said) for said in (*self._earlier, *self._current))

    def asking(self, pattern: str, or_earlier: bool = False) -> list[re.Match[str]]:
        """The pattern's matches in clauses that ask. There are none if any clause forbids it."""
        matches = list(self._matches(pattern, or_earlier))
        if any(_is_forbidden(found) for _, found in matches):
            return []
        return [found for clause, found in matches if clause.may_ask]

    def forbids(self, pattern: str) -> bool:
        return any(_is_forbidden(found) for _, found in self._matches(pattern, or_earlier=True))

    def _matches(self, pattern: str, or_earlier: bool) -> Iterator[tuple[_Clause, re.Match[str]]]:
        for clause in _clauses_of([*self._earlier, *self._current] if or_earlier else self._current):
            if found := re.search(pattern, clause.text):
                yield clause, found


def _clauses_of(texts: list[str]) -> Iterator[_Clause]:
    """The latest comes first."""
    is_taken_back = False
    for text in reversed(texts):
        clauses = [clause.strip() for clause in _CLAUSE_END.split(text) if clause.strip()]
        # "No. Delete the other one" goes on to ask, so only a prompt's last words take anything back.
        is_taken_back = is_taken_back or bool(clauses and re.fullmatch(_RETRACTS, clauses[-1][:100]))
        yield from (_Clause(clause, not (is_taken_back or re.match(_INQUIRY, clause))) for clause in clauses)


def _is_forbidden(found: re.Match[str]) -> bool:
    """The matched words themselves are not read, since they may hold a "no", as `--no-verify` does."""
    before, after = found.string[: found.start()].rstrip("-"), found.string[found.end() :]
    return bool(
        re.search(_NEGATES, before.rpartition(",")[2]) or re.search(_ORDERS_NOT, before) or re.search(_RULES_OUT, after)
    )


def _offer_in(said: str) -> str:
    """The closing question as an order. It is empty if the question gives a choice, which "yes" does not settle."""
    *_, before, question = "", "", *filter(str.strip, _CLAUSE_END.split(said))
    if re.search(r"\bor\b(?! not)", question):
        return ""
    offer = re.sub(_OFFERS, "", question)
    names = ["".join(name) for name in re.findall(_NAME, f"{before} {question.removesuffix(offer)}")]
    if not names:
        return offer
    return re.sub(r"\b(?:(it)|them)\b", lambda word: ", ".join(names[: 1 if word[1] else None]), offer, count=1)


def _in_one_line(items: re.Match[str]) -> str:
    return f": {', '.join(items[1].split()[1::2])}\n"


def _corrected(word: re.Match[str]) -> str:
    from difflib import get_close_matches  # It is slow to load, and few prompts call for it.

    return next(iter(get_close_matches(word[0], _OFTEN_MISTYPED, 1, 0.87)), word[0])
