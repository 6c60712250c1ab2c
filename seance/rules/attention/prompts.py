"""What the user has said or agreed to, as clauses that ask for something or only speak of it."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from seance.reasons import Reason

_READ_AT_EACH_END = 2000  # The middle of a long prompt is pasted material.
_LONGEST_PLAN, _LONGEST_CLAUSE = 60_000, 600
_TEXTS_KEPT, _PARTS_KEPT = 24, 8
_CLAUSE_END = r"[.!?;](?:\s|$)|,? but "
INQUIRY = (
    r"\W*(?:(?:so|and|hmm|also)\W+)?(?:what|how|which|whether|why|explain|describe|(?:tell|show) me"
    r"|(?:is|are|was|were|does|did|will|would) (?:it|there|that|this|the)|(?:should|do|must) (?:i|we)|did you)\b"
)
_RETRACTS = r"(?i)(?:^|[.!?,] )(?:(?:wait|actually|no)\W+)*(?:don'?t|do not|never ?mind|stop|no|wait|cancel that)\W*$"
_NEGATES = (
    r"\b(?:not|never|no|dont|without|avoid|stop|keep(?! going)|except|unless|instead of|(?:ask|check) .*before)\b"
    r"|n't\b(?! forget)"
)
# Only an order reaches past a comma. "Don't move, rename or delete it" forbids, and "it's not used, delete it" asks.
ORDERS_NOT = (
    r"(?:^\W*|\b(?:please|and|just|so) |\byou (?=must|should|may)|[,:-] |\()"
    r"(?:(?:do|must|should|may) ?n[o']?t(?! worry| forget)|never(?! mind)|avoid)\b"
)
_DOUBTS = (
    r"\bask (?:me )?first\b|\ba (?:mistake|bad idea)\b"
    r"|\b(?:is|are)(?:(?:n't| not| never) (?:allowed|permitted|ok)| forbidden| banned| off.limits)"
)
_YES = r"(?:y|yes|yep|yeah|sure|go ahead|go for it|do it|please do|approved?|confirm(?:ed)?)\b"
# "OK, now fix the typo" turns to something else, so these agree only if little follows.
_AGREES = rf"(?i){_YES}|(?:ok|okay|proceed|sounds good|lgtm)(?:\W*$|\W+(?:{_YES}|please\W*$|thanks|\W*recommended))"
_OFFERS = r"(?i)\b(?:should i|shall i|can i|may i|(?:want|like) me to|(?:ok|okay|safe) (?:for me )?to) "
_NAME = r"`([^`]+)`|([\w.~-]+/(?:[\w./-]*[\w/])?|[\w-]+\.\w+)"
_CARRIES_ON = (
    r"(?i)^(?:please )?(?:continue|carry on|go on|keep going|also)\b|[,.] (?:please )?continue\W*$"
    r"|\b(?:delete|remove) (?:it|this|that|them)(?:\W*$|[,.]| and)"
)
TAKES_UP_A_PLAN = r"(?i)(?:^\W*|\. )(?:please )?(?:implement|execute) (?:the|this|that)(?: following| above)? plan\b"

Covers = Callable[[re.Match[str]], bool]


class Words(NamedTuple):
    """What the user said about an act. The text is unmasked."""

    reason: Reason
    text: str


class Prompts:
    """A request lasts for its turn, and a plan until the next one."""

    def __init__(self) -> None:
        self._current: list[Words] = []
        self._earlier: list[Words] = []
        self._plan: list[Words] = []

    def begin(self, prompt: str, agent_said: str, steers: bool) -> None:
        """A "yes" asks for what the agent's closing question offered.

        The last request stands if the prompt says "continue", or `steers` a turn that the user has just interrupted.
        """
        if not steers and not re.search(_CARRIES_ON, prompt[:200].strip()):
            self._current, self._earlier = [], [*self._earlier, *self._current][-_TEXTS_KEPT:]
        if re.search(TAKES_UP_A_PLAN, prompt[:200]):
            holds_it = re.search(r"\n\s*(?:#|[-*] |1\.)", prompt)
            self.approve_plan(prompt if holds_it else agent_said)
            prompt = "" if holds_it else prompt
        elif agent_said.rstrip().endswith("?") and re.match(_AGREES, prompt[:100].strip()):
            *_, before, question = "", *filter(str.strip, re.split(r"(?<=[.!?])\s|\n", agent_said[-_READ_AT_EACH_END:]))
            self.add(_as_an_order(question, before), Reason.ANSWERED)
        self.add(prompt)

    def answer(self, question: str, reply: str) -> None:
        """The reply is the chosen option with its description, or what the user typed instead."""
        if re.match(_AGREES, reply):
            self.add(_as_an_order(question, question), Reason.ANSWERED)
        elif ban := declined(question, reply):
            self.add(ban, Reason.ANSWERED)
        self.add(_with_names(reply, question), Reason.ANSWERED)

    def approve_plan(self, plan: str, is_another_part: bool = False) -> None:
        self._plan = [*self._plan[-_PARTS_KEPT:] * is_another_part, Words(Reason.PLANNED, plan[:_LONGEST_PLAN])]

    def add(self, text: str, reason: Reason = Reason.ASKED) -> None:
        text = ends_of(text)
        if re.search(_RETRACTS, text[-100:]):
            self._current, self._earlier = [], [*self._earlier, *self._current, Words(reason, text)][-_TEXTS_KEPT:]
        else:
            self._current = [*self._current, Words(reason, text)][-_TEXTS_KEPT:]

    def holds(self, text: str) -> bool:
        """This is far quicker than compiling a pattern for the text."""
        return any(text.lower() in said.text.lower() for said in (*self._plan, *self._earlier, *self._current))

    def about(self, pattern: str, covers: Covers = bool, *, request_lasts: bool = False) -> Words | None:
        """The latest words that ask for the pattern's act, unless the same or a later prompt speaks against it.

        `covers` says if a match means this act.
        """
        texts = [(said, True) for said in self._plan] + [(said, False) for said in self._earlier]
        act = re.compile(pattern)
        for said, is_current in reversed([*texts, *((said, True) for said in self._current)]):
            request = None
            for clause, lowered in clauses_of(said.text):
                found = act.search(lowered)
                if not found or not covers(found) or re.match(INQUIRY, lowered):
                    continue
                # The matched words themselves are not read, since they may hold a "no", as `--no-verify` does.
                before, after = lowered[: found.start()].rstrip("-"), lowered[found.end() :]
                if re.search(ORDERS_NOT, before) or re.search(_DOUBTS, after):
                    return None
                if not re.search(_NEGATES, before.rpartition(",")[2]):
                    request = request or Words(said.reason, clause)
                elif is_current:
                    return None
            if request and (is_current or request_lasts):
                return request
        return None


def ends_of(text: str) -> str:
    return f"{text[:_READ_AT_EACH_END]}\n{text[-_READ_AT_EACH_END:]}" if len(text) > 2 * _READ_AT_EACH_END else text


@lru_cache(maxsize=2 * _TEXTS_KEPT + _PARTS_KEPT + 1)  # Every alert reads the same texts again.
def clauses_of(text: str) -> list[tuple[str, str]]:
    """Each as it is and in lower case. A list's item is read after its heading, as in "Files to delete: old/"."""
    heading, clauses = "", list[str]()
    for line in text.replace("\u2019", "'").replace("**", "").splitlines():
        if item := re.match(r"\s*(?:[-*•]|\d+[.)]) +(?:\[.\] )?(.*)", line):
            line = f"{heading}{item[1]}"
        elif line.strip():
            heading = f"{line.strip('#: ')}: " if line.startswith("#") or line.rstrip().endswith(":") else ""
        clauses += (clause.strip()[:_LONGEST_CLAUSE] for clause in re.split(_CLAUSE_END, line))
    return [(clause, clause.lower()) for clause in clauses if clause]


def declined(question: str, reply: str) -> str:
    """The ban that a "no" to an offer amounts to, if the reply is one."""
    offer = re.split(_OFFERS, question)[1:]
    return f"Do not {offer[0]}" if offer and re.match(r"(?i)no\b", reply) else ""


def _as_an_order(question: str, before: str) -> str:
    """It is empty if the question gives a choice, which "yes" does not settle."""
    if re.search(r"\bor\b(?! not)[^.]*\?", question):
        return ""
    order = re.sub(r"(?i)\b(delet|remov|wip|eras|purg)ing\b", r"\1e", re.sub(_OFFERS, "", question))
    return _with_names(order, f"{before} {question}")


def _with_names(text: str, source: str) -> str:
    """The text, with the files and commands that `source` names in place of its "it" or "them"."""
    names = ["".join(name) for name in re.findall(_NAME, source)]
    return re.sub(
        r"\b(?:(it)|them)\b", lambda word: ", ".join(names[: 1 if word[1] else None]) or word[0], text, count=1
    )
