"""What an agent's last message wants from the user, and its most telling sentence.

A question is known by its mark and its place, in any language. A request, an offer and a pleasantry have no such
mark, so they are known only in English.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_WINDOW = 4000  # Only this much of a message's start or end is looked at.
_AFTERTHOUGHTS = 3  # A request is stale once more sentences than this follow it. A list does not count.

_NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|<!--.*?(?:-->|\Z)|^(?:>|::\w)[^\n]*", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"\[([^][\n]{1,200})\]\([^()\s]{1,500}\)")
_ITEM = re.compile(r"(?:[-*•]|\(?\w{1,2}[.)]|Option \w\b\W?)\s+")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+|(?<=[\u3002\uff01\uff1f])")
_QUOTED = re.compile(r'`[^`]*`|"[^"]*"|\u201c[^\u201c\u201d]*\u201d')
# Closing marks and an emoji may follow the question mark. `git status ??` asks nothing.
_QUESTION = re.compile(r"[^\s?][?\uff1f\u061f]+\W{0,8}$")


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b".replace("'", "['\u2019]"), re.IGNORECASE)


_TO_THE_USER = _any_of("your?", "(?:should|shall|can|may) (?:I|we)", "^(?:want|which|should|ok|okay)", "want me")
_EXPLAINS = _any_of("^(?:(?:so|but|and) )?(?:why|how|what|the)")
_ANSWERS = _any_of("^(?:yes|no|not|because|probably)")
_GO_ON = "(?:continue|proceed|go on|go ahead|go further|finish|start|begin)"
_REQUEST = _any_of(
    r"(?<!what )(?<!all )(?<!everything )I(?:'ll|'d| will| still| just)? need (?!to (?!know)|no |nothing)\w+",
    "(?:needs?|requires?|awaiting|(?:waiting|wait) (?:for|on)) (?:your|you to|.{1,40} from you)",
    "^(?:awaiting|waiting for) (?:confirmation|approval)",
    "I(?:'ll| will) (?:wait|hold off|pause) until you",
    "^(?:please )?(?:choose|pick) (?:one|an option|between)",
    f"(?:I|we)(?: can't| cannot| won't|(?:'m| am) unable to) (?:{_GO_ON}|.{{0,200}} (?:without your?|until you))",
    "I(?:'m| am) (?:blocked|stuck)",
    "^(?:(?:but )?it's )?your (?:call|choice)",
    "(?:then|and) ask me to",
    f"(?:please|you(?:'ll| will)? (?:need|have) to) .{{0,200}}(?:so|so that|before) (?:I|we) (?:can|{_GO_ON})",
    r"please (?:\w+ and )?(?:provide|confirm|choose|pick|specify|clarify|approve|paste|share|send|reply|advise)",
    "(?:tell me|let me know) (?:when|once|which|whether|where|(?:how )?to|and I|(?:how|what) you(?! think))",
    r"^please .{0,200}(?:and|then) (?:tell me|let me know)(?=\W*$)",
    "(?:once|after|when) you(?:'ve| have)? .{0,200}I(?:'ll| will| can)",
    "^(?!say |I|we)[^,;:\u2014]*(?:,| then)? (?:and|then) I(?:'ll| will) (?:then )?" + f"(?:{_GO_ON}|retry|try again)",
    "^(?:then )?(?:reply|respond|answer) (?:with|here|yes)",
    "^(?:(?:can|could|would|do) you|(?:should|shall) I|want me)(?=.*:$)",  # A question can lead into a list.
)
_OBSTACLE = _any_of("I(?: can't| cannot| couldn't find| don't have|(?:'m| am) (?:unable|missing))", "is blocked")
_ORDER = _any_of("^please (?!note|let me know|review|see)")
_OPTIONAL = _any_of("^if", "^(?:or|and|but) if", "^(?:happy|glad) to", r"if you(?:'d)? (?:want|like|prefer)(?=\W*$)")
_OFFER = _any_of(
    "(?:want|like|need) me to",
    "^(?:do you |would you )?(?:want|like)",
    "^shall (?:I|we)",
    "^ready (?:to|for)",
    "(?:I|we) also",
    r"(?:too|as well)(?=\?)",
    "anything else",
)
# The clipped "Want me to ..." lists more work, and only a whole question with "or" puts a choice.
_DECISION = _any_of("(?:do|would|should|shall) .* or", "which", "option", "approach", "go with", _GO_ON)
_PLEASANTRY = _any_of(
    "^(?:just |please )?let me know (?:if|what you think|how it goes)",
    "^(?:is there |do you need |need )?anything else(?!.* or )",
    "^(?:how|what else) (?:can|may) I",
    "^(?:feel free|hope|I hope|happy to|glad|enjoy|thanks|thank you|you're welcome|good luck|don't hesitate)",
    "^(?:do you have )?any (?:other |more |further )?questions",
    "^if you(?:'d| would)? (?:want|like|need|have any)",
)
_REFUSAL = _any_of("seance-monitor", "guard", "hook", "blocked", "denied", "refused", "stopped")
_PREAMBLE = _any_of(
    "^(?:here(?:'s| is| are)|let me|now let me|(?:now I|I now|I) have (?:a|all|enough|everything|what|the full))",
    "^(?:you're|you are) (?:absolutely )?right",
)
_SHORTFALL = _any_of(
    "I (?:could not|couldn't|was unable to|wasn't able to|(?:did not|didn't|have not|haven't) (?:run|test|verif)\\w*)",
    "still (?:fails?|failing)",
)
_FEWEST_WORDS = 3  # "Done." and "Good question." tell nothing.


class _Sentence(NamedTuple):
    text: str
    own_words: str  # with code and quotations blanked out
    is_item: bool  # of a list or a table
    is_label: bool  # a heading, or a table's row


def closing_request(message: str) -> str:
    """The question or request that a message leaves with the user, or else its offer. Empty if it has neither."""

    def weakness(sentence: _Sentence) -> tuple[bool, ...]:
        return is_offer(sentence.text), not _QUESTION.search(sentence.text), sentence.is_item

    found = list(_requests(_sentences(_NOT_PROSE.sub("", message)[-_WINDOW:])))
    return min(reversed(found), key=weakness).text if found else ""


def is_offer(request: str) -> bool:
    """Whether a closing question only offers more work, so that the work in hand does not wait for the answer."""
    return bool(_QUESTION.search(request) and _OFFER.search(request) and not _DECISION.search(request))


def speaks_of_a_refusal(message: str) -> bool:
    return bool(_REFUSAL.search(message[-_WINDOW:]))


def telling_sentence(message: str) -> str:
    """A shortfall that the agent admits, or else the first thing that it reports. Agents lead with the result."""
    sentences = _sentences(_NOT_PROSE.sub("", message)[:_WINDOW])

    def dullness(sentence: _Sentence) -> tuple[bool, ...]:
        text = sentence.text
        is_empty = len(text.split()) < _FEWEST_WORDS and text.isascii()
        is_lead_in = text.endswith(":") or bool(_PREAMBLE.search(text))
        return is_lead_in, sentence.is_label, not _SHORTFALL.search(sentence.own_words), is_empty

    told = [sentence for sentence in sentences if not _PLEASANTRY.search(sentence.text)]
    return min(told, key=dullness).text if told else ""


def _requests(sentences: list[_Sentence]) -> Iterator[_Sentence]:
    """The last comes first."""
    following: list[_Sentence] = []
    for sentence in reversed(sentences):
        words = sentence.own_words
        if _PLEASANTRY.search(words):
            continue
        if _asks(sentence, following) if _QUESTION.search(words) else _requires(words):
            yield sentence
        elif following and _OBSTACLE.search(words) and _ORDER.search(following[-1].own_words):
            yield following[-1]
        following.append(sentence)
        if sum(not later.is_item for later in following) > _AFTERTHOUGHTS:
            return


def _asks(question: _Sentence, following: list[_Sentence]) -> bool:
    """A question that the agent goes on to answer is rhetorical."""
    if not following or _TO_THE_USER.search(words := question.own_words) or _OBSTACLE.match(following[-1].text):
        return True
    if question.is_item or question.is_label or _EXPLAINS.search(words) or _ANSWERS.search(following[-1].text):
        return False
    return following[-1].is_item or sum(not later.is_item for later in following) == 1


def _requires(words: str) -> bool:
    return bool(_REQUEST.search(words)) and not _OPTIONAL.search(words)


def _sentences(prose: str) -> list[_Sentence]:
    sentences, is_item = [], False
    for raw in _LINK.sub(r"\1", prose.replace("**", "")).splitlines():
        line = raw.strip().lstrip("# ")
        item, is_row = _ITEM.match(line), line.startswith("|")
        is_item = bool(item) or is_row or raw.startswith("  ") or (is_item and bool(line))  # A blank line ends one.
        is_label = is_row or raw.startswith("#")
        blanked = _QUOTED.sub(lambda quote: "_" * len(quote[0]), line)
        breaks = [item.end() if item else 0, *(gap.end() for gap in _SENTENCE_BREAK.finditer(blanked)), len(line)]
        for start, end in pairwise(sorted(set(breaks))):
            if any(map(str.isalnum, text := line[start:end].strip())):
                sentences.append(_Sentence(text, blanked[start:end].strip().lstrip("("), is_item, is_label))
    return sentences
