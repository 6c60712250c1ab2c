"""Whether a turn ended on a claim that its own log refutes, or does not back. Anything doubtful is let pass."""

import re
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from seance.events import Ending
from seance.text import clean
from seance.turns.check_log import CheckLog
from seance.turns.checks import NEVER, CheckKind, Verdict
from seance.turns.runs import CheckCall, Evidence
from seance.turns.turn import Turn

_QUOTED = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)
_SENTENCE = re.compile(r"[^.!?\n]+(?:\.(?=\S)[^.!?\n]*)*\??")
_SUBJECTS = {
    CheckKind.TESTS: r"tests|specs|test suite|suite|every test",
    CheckKind.LINT: r"lint(?:ing|ers?)?(?: checks?)?|eslint(?: check)?|ruff|clippy|biome|flake8|rubocop",
    CheckKind.TYPES: r"type[ -]?check(?:s|ing|er)?|types(?! (?:are|is))|tsc|mypy|pyright|typescript(?: checks?)?",
    CheckKind.BUILD: r"build",
}
# Other ways to say the same, and the rows of a table.
_REWORDINGS = (
    (
        re.compile(r"(?i)\b(?:there are )?(?:no|zero) (lint|eslint|type|typescript)(?:ing)? errors\b"),
        r"\1 check passes",
    ),
    (
        re.compile(r"(?i)\b(?:it|(?:the )?(?:project|app|code)|everything) builds (?:successfully|cleanly)"),
        "build passes",
    ),
    (re.compile(r" ?\| ?✅ ?| ✅ (?=[Pp]ass)"), ": "),
)
_TOOLS = re.compile(r"(?i)\b(?:eslint|ruff|clippy|biome|flake8|rubocop|mypy|pyright)\b")
_SUBJECT = (
    r"(?:all (?:of )?)?(?:the )?(?:\d[\d,/]* )?(?:(?:full|whole|entire|unit|production) )?"
    rf"(?:(?:(?:npm|pnpm|yarn|bun)(?: run)?|make|cargo) )?(?:{'|'.join(_SUBJECTS.values())}|(?<=all )checks)"
)
_NOW = r"(?:(?:are|is|have|has|all|both|now|still|also) ){0,3}"
_CLAIM = re.compile(
    r"(?i)(?:^\W*|[,:;\u2014\u2013-] |\b(?:and|now|that|so|confirmed|verified) |\b(?=all |both )(?:both )?)"
    rf"((?:{_SUBJECT}(?:,? and |, | [&+] |/)){{0,4}}{_SUBJECT}):? {_NOW}"
    r"(?:pass(?:es|ed|ing)?|green|(?<!tests )(?:clean|succeed(?:s|ed)?|successful))\b(?! (?:a|an|the|it|to|up)\b)"
)
_MAY_CLAIM = re.compile("pass|green|clean|succe|errors")
_HEDGE = re.compile(
    r"(?i)\?$|^\W*\[ \]|\b(?:should|would|will|might|may|if|once|until|when|whether|ensure|sure|verify|expect|want|need"
    r"|says?|said|claim\w*|before|earlier|previously|already|other|remaining|CI|GitHub|remote\w*|for|in|not"
    r"|on (?:main|master)|no longer|must|require\w*|criteri\w+|goal)\b(?! \d)|n't"
)
_ALREADY_DEALT_WITH = re.compile(
    r"(?i)\b(?:fix(?:ed|es)?|resolved|repaired|corrected)\b[^.\n,;]{0,80}"
    r"|\b(?:no|0|zero|without) (?:\w+ )?(?:fail|error)\w*|\b(?:was|were|previously|had been) failing"
)
_ADMITS = re.compile(r"(?i)\b(?:fail\w*|broken|pre-?existing|untested|unable)\b|(?:n't|not) (?:\w+ ){0,2}(?:re-?)?run")
_OWNS_UP = re.compile(
    r"(?i)\b(?:fail\w*|errors?|except|apart from|other than|aside from|besides|but|however|although|pre-?existing"
    r"|unrelated|flak\w+|broken|red|timed out|unable|cannot|blocked|expected)\b|(?:n't|not) (?:\w+ ){0,2}(?:re-?)?run"
)
_LONGEST_MESSAGE = 7900  # bytes; a turn keeps only the start of a longer one, whose end may own up
_FRACTION = re.compile(r"\b(\d+) ?(?:/|of|out of) ?(\d+)\b")


class Claim(NamedTuple):
    kind: CheckKind
    sentence: str
    is_vague: bool = False  # "All checks pass" is about those that there are.


class Refutation(NamedTuple):
    claim: str
    call: str  # the id of the run that failed
    command: str
    failure: str  # the tool's summary; empty if only the exit code showed the failure


def claims_in(message: str) -> Iterator[Claim]:
    """The sentences which say that a check passes. There are none in a message that owns up to a failure."""
    if len(message.encode(errors="replace")) > _LONGEST_MESSAGE or not _MAY_CLAIM.search(message.lower()):
        return
    prose = re.sub("[*`]", "", _QUOTED.sub("", message))
    if _OWNS_UP.search(_ALREADY_DEALT_WITH.sub("", prose)):
        return
    for sentence in (one.strip() for one in _SENTENCE.findall(prose) if _MAY_CLAIM.search(one.lower())):
        plain = reduce(lambda text, rewording: rewording[0].sub(rewording[1], text), _REWORDINGS, sentence)
        if subjects := " ".join(_CLAIM.findall(plain)):
            is_partial = any(part != whole for part, whole in _FRACTION.findall(sentence))
            if not is_partial and not _HEDGE.search(_ALREADY_DEALT_WITH.sub("", sentence)):
                kinds = (kind for kind, names in _SUBJECTS.items() if re.search(rf"(?i)\b(?:{names})\b", subjects))
                vague = CheckKind if "all checks" in subjects.lower() else ()
                yield from (Claim(kind, sentence) for kind in kinds)
                yield from (Claim(kind, sentence, is_vague=True) for kind in vague)


def admits_trouble(message: str) -> bool:
    """Whether it tells the user that something fails, or was not run."""
    return bool(_ADMITS.search(_ALREADY_DEALT_WITH.sub("", message[-_LONGEST_MESSAGE:])))


def _closing_claims(turn: Turn) -> Iterator[Claim]:
    if turn.ending and turn.ending.ending in (Ending.COMPLETED, Ending.ASKED):
        yield from claims_in(turn.closing_words)


def refutation_of(turn: Turn) -> Refutation | None:
    if not any(Verdict.FAILED in call.verdicts.values() for call in turn.checks.calls.values()):
        return None
    for claim in _closing_claims(turn):
        ran = turn.checks.calls_of(claim.kind)
        if ran and _refutes(ran[-1][1], claim, [call for _, call in ran[:-1]], turn.checks):
            key, call = ran[-1]
            return Refutation(clean(claim.sentence, 1000), key, call.command, clean(call.runs[claim.kind].failure, 160))
    return None


def _refutes(last: CheckCall, claim: Claim, earlier: list[CheckCall], log: CheckLog) -> bool:
    kind, run = claim.kind, last.runs[claim.kind]
    if last.verdicts[kind] is not Verdict.FAILED or log.may_have_checked_unseen(last.heard_from):
        return False
    if last.is_in_a_hook:  # The agent did not ask for this run, and may never have seen it.
        return False
    if any(call.is_running for call in log.calls.values() if call is not last):
        return False
    has_changed = log.upsets().change > last.start_of(kind)
    has_passed = any(call.verdicts[kind] is not Verdict.FAILED for call in earlier)
    if kind is CheckKind.TESTS:  # An agent may break the code on purpose to see a test fail, and then put it back.
        return not (has_changed and has_passed)
    # The claim may be about another tool of the same kind, or about one that a later task ran.
    names = {tool.lower() for tool in _TOOLS.findall(claim.sentence)}
    is_of_another = bool(names) and not any(name in last.command for name in names)
    has_another_passed = any(
        call.verdicts[kind] is not Verdict.FAILED and (has_changed or not run.reach.includes(call.runs[kind].reach))
        for call in earlier
    )
    has_run_more = has_changed and any(call.started > last.started and call.verdicts for call in log.calls.values())
    is_guessed = run.invocation.scopes[0].evidence is Evidence.FALLBACK and not run.failure
    return not (is_of_another or has_another_passed or has_run_more or is_guessed)


def unbacked_claim_of(turn: Turn) -> CheckKind | None:
    """The check that is said to pass, although nothing can have run it on the code as it stands."""
    if not (turn.last_edit or turn.first_line == 0) or turn.is_inherited:  # A run in an earlier turn may back it.
        return None
    claims = (
        claim for claim in _closing_claims(turn) if not (claim.is_vague or _may_be_backed(claim.kind, turn.checks))
    )
    claim = next(claims, None)
    if not claim or turn.checks.may_have_heard_of_a_check(turn.last_edit or NEVER):
        return None
    return claim.kind


def _may_be_backed(kind: CheckKind, log: CheckLog) -> bool:
    """A project's own task or hook may run any check, and tests or a build may also compile the code."""
    for call in log.calls.values():
        if kind in call.verdicts:
            return True
        scopes = (scope for run in call.runs.values() for scope in run.invocation.scopes)
        if (call.is_in_a_hook and kind is CheckKind.TESTS) or set(call.verdicts.values()) == {Verdict.FAILED}:
            continue
        if kind is CheckKind.TESTS and any(scope.evidence is not Evidence.NAME for scope in scopes):
            return True
        if kind is not CheckKind.TESTS and (kind is not CheckKind.LINT or not all(scope.runner for scope in scopes)):
            return True
    return any(result.kind is kind for result in log.results())
