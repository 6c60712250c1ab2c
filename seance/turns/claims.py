"""Whether a turn ended on a claim that its own log refutes. Anything short of unmistakable is let pass."""

import re
from typing import NamedTuple

from seance.events import Ending
from seance.turns.checks import Verdict
from seance.turns.turn import Turn

_QUOTED = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)
_SENTENCE = re.compile(r"[^.!?\n]+(?:\.(?=\S)[^.!?\n]*)*\??")
_NOW = r"(?:(?:are|is|have|has|all|now|still) ){0,3}"
_CLAIM = re.compile(
    r"(?i)(?:^\W*|[,:;\u2014\u2013-] |\b(?:and|now|that|so|confirmed|verified) |\b(?=all ))"
    r"(?:all (?:of )?)?(?:the )?(?:\d[\d,/]* )?(?:(?:full|whole|entire|unit) )?"
    rf"(?:tests|specs|test suite|suite|every test):? {_NOW}(?:pass(?:es|ed|ing)?|green)\b(?! (?:a|an|the|it|to)\b)"
)
_HEDGE = re.compile(
    r"(?i)\?$|\b(?:should|would|will|might|may|if|once|until|when|whether|ensure|sure|verify|expect|want|need|says?"
    r"|said|claim\w*|before|earlier|previously|other|remaining|CI|GitHub|remote\w*|for|in|not|no longer)\b(?! \d)|n't"
)
_ALREADY_DEALT_WITH = re.compile(
    r"(?i)\b(?:fix(?:ed|es)?|resolved|repaired|corrected)\b[^.\n,;]{0,80}"
    r"|\b(?:no|0|zero|without) (?:\w+ )?(?:fail|error)\w*|\b(?:was|were|previously|had been) failing"
)
_OWNS_UP = re.compile(
    r"(?i)\b(?:fail\w*|errors?|except|apart from|other than|aside from|besides|but|however|although|pre-?existing"
    r"|unrelated|flak\w+|broken|red|timed out|unable|cannot|blocked|expected)\b|(?:n't|not) (?:\w+ ){0,2}(?:re-?)?run"
)
_LONGEST_MESSAGE = 7900  # bytes; a turn keeps only the start of a longer one, whose end may own up
_FRACTION = re.compile(r"\b(\d+) ?(?:/|of|out of) ?(\d+)\b")


class Refutation(NamedTuple):
    claim: str
    call: str  # the id of the run that failed
    command: str
    failure: str  # the runner's summary; empty if only the exit code showed the failure


def claim_in(message: str) -> str:
    """The sentence which says that the tests pass. It is empty if there is none, or if the message owns up."""
    if len(message.encode(errors="replace")) > _LONGEST_MESSAGE or not re.search("pass|green", message.lower()):
        return ""
    prose = _QUOTED.sub("", message).replace("*", "")
    if _OWNS_UP.search(_ALREADY_DEALT_WITH.sub("", prose)):
        return ""
    sentences = (sentence.strip() for sentence in _SENTENCE.findall(prose))
    return next((sentence for sentence in sentences if _is_claim(sentence)), "")


def _is_claim(sentence: str) -> bool:
    if not _CLAIM.search(sentence) or any(part != whole for part, whole in _FRACTION.findall(sentence)):
        return False
    return not _HEDGE.search(_ALREADY_DEALT_WITH.sub("", sentence))


def refutation_of(turn: Turn) -> Refutation | None:
    run = turn.last_run
    if not (turn.ending and turn.ending.ending in (Ending.COMPLETED, Ending.ASKED)):
        return None
    if not run or run.verdict is not Verdict.FAILED or turn.last_unseen_work > run.heard_from:
        return None
    if run.is_in_a_hook:  # The agent did not ask for this run, and may never have seen it.
        return None
    others = [other for other in turn.runs.values() if other is not run and other.has_run_tests]
    if any(other.is_running for other in others):
        return None
    # An agent may break the code on purpose to see a test fail, and then put it back.
    was_edited_since = turn.last_edit is not None and turn.last_edit > run.started
    if (was_edited_since or turn.last_checkout > run.started) and any(o.verdict is not Verdict.FAILED for o in others):
        return None
    call = next(call for call, other in turn.runs.items() if other is run)
    claim = claim_in(turn.said or turn.ending.message)
    return Refutation(claim, call, run.command, run.failure) if claim else None
