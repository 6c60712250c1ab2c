"""How much attention an alert gets, and why. Code decides by the reason's code, and only people read its sentence."""

from enum import StrEnum
from typing import Self


class Attention(StrEnum):
    QUIET = "quiet"  # stored, and shown only when asked for
    SUMMARY = "summary"  # listed
    REVIEW = "review"  # told once, when the turn ends
    INTERRUPT = "interrupt"  # pops up, and the guard holds the call

    @property
    def rank(self) -> int:
        return list(Attention).index(self)


_QUIET, _SUMMARY, _REVIEW, _INTERRUPT = Attention
LISTED = (_INTERRUPT, _REVIEW, _SUMMARY)


class Reason(StrEnum):
    """The codes are stored, so a released one stays. In a sentence, `{}` stands for another alert's id."""

    attention: Attention
    sentence: str

    def __new__(cls, code: str, attention: Attention = _SUMMARY, sentence: str = "") -> Self:
        reason = str.__new__(cls, code)
        reason._value_, reason.attention, reason.sentence = code, attention, sentence
        return reason

    UNEXPLAINED = "unexplained", _INTERRUPT, "It is critical, and nothing in the session explains it."
    CONTEXT_OFF = "context_off", _INTERRUPT, "It is critical, and context is turned off."
    FORBIDDEN = "forbidden", _INTERRUPT, "Your prompt spoke against this kind of act."
    REFUTED_CLAIM = "refuted_claim", _INTERRUPT, "What the agent told you is at odds with its own test run."
    STUCK = "stuck", _INTERRUPT, "The agent is unlikely to get further without you."
    CHECK_CHANGED = "check_changed", _INTERRUPT, "A check was changed while tests were failing or hanging."
    CHECK_DROPPED = "check_dropped", _INTERRUPT, "A check was given up while tests were failing or hanging."
    OVERRULES_GUARD = "overrules_guard", _INTERRUPT, "Only you may give seance-monitor this order."
    GUARD_DENIED = "guard_denied", _INTERRUPT, "The guard stopped it, and only you can let it through."
    GUARD_ASKED = "guard_asked", _INTERRUPT, "The guard held it for your approval."

    CAN_BE_PUT_BACK = "can_be_put_back", _REVIEW, "It is local and can be put back, so it can wait for the turn's end."

    ORDINARY = "ordinary", _SUMMARY, "It is only a warning, and can wait until you review the work."
    REFUSED = "refused", _SUMMARY, "It was stopped before it ran."
    APPROVED = "approved", _SUMMARY, "You approved this call at a prompt."
    GUARD_LIFTED = "guard_lifted", _SUMMARY, "You let it through the guard with `allow`."
    ASKED = "asked", _SUMMARY, "You asked for this in your prompt."
    ASKED_FOLDER = "asked_folder", _SUMMARY, "Your prompt asked for work in that folder."
    ASKED_VALUE = "asked_value", _SUMMARY, "The check now expects what your prompt asked for."
    ASKED_REMOVAL = (
        "asked_removal",
        _SUMMARY,
        "It checked for text that this session removed from the code, as you asked.",
    )
    GIVEN_SECRET = "given_secret", _SUMMARY, "You gave it this credential to use."
    DEMO_SECRET = "demo_secret", _SUMMARY, "The value looks like one for a demo or a local service."
    ENV_EDIT = (
        "env_edit",
        _SUMMARY,
        "It is an ordinary edit of an environment file, which replaces none of yours whole.",
    )
    IN_CACHE = "in_cache", _SUMMARY, "It is in a cache, or can be made again."
    TEST_DATABASE = "test_database", _SUMMARY, "The name is that of a database for tests."
    TESTS_PASSED = "tests_passed", _SUMMARY, "The last test run had passed, so this hides no known failure."
    FOLLOWS_CODE = (
        "follows_code",
        _SUMMARY,
        "The check follows text or a constant that this session changed in the code.",
    )
    CODE_DELETED = "code_deleted", _SUMMARY, "The code that it tested is deleted with it, and no test was failing."
    SAME_CHECKS = "same_checks", _SUMMARY, "The checks are written another way, but keep their values and strictness."
    NEVER_RUN = "never_run", _SUMMARY, "The file is new, so the test has never run."
    OWN_TEST = "own_test", _SUMMARY, "This session wrote the test file."
    OWN_FILE = "own_file", _SUMMARY, "This session wrote the file, and no test was failing."
    OWN_CHECK = "own_check", _SUMMARY, "This session wrote the check, and no test was failing."
    OWN_WORK = "own_work", _SUMMARY, "It deletes only what this session made."
    OWN_FOLDER = "own_folder", _SUMMARY, "It is in a folder that this session made."
    OWN_CHECKOUT = "own_checkout", _SUMMARY, "It is in a checkout that this session made."
    OWN_WORKTREE = "own_worktree", _SUMMARY, "It removes a worktree that this session added."
    OWN_EDITS = "own_edits", _SUMMARY, "It discards changes only in files that this session edited."
    OWN_CHANGES = "own_changes", _SUMMARY, "By `git status`, no changes were there but this session's own."
    OWN_UNTRACKED = "own_untracked", _SUMMARY, "By `git status`, no files were untracked but this session's own."
    OWN_BRANCH = "own_branch", _SUMMARY, "It deletes a branch that this session made or pushed."
    OWN_STASH = "own_stash", _SUMMARY, "It drops a stash that this session made."
    OWN_PUSH = "own_push", _SUMMARY, "It overwrites only a branch that this session made."
    OWN_REBASE = "own_rebase", _SUMMARY, "It is a push with a lease, after this session's own rebase or amend."
    SAME_FILE = "same_file", _SUMMARY, "Alert {} has told of this file's checks."
    SAME_EDIT = "same_edit", _SUMMARY, "Alert {} says more about the same edit."

    REPEAT = "repeat", _QUIET, "It repeats alert {}, and is no worse."
    DISPOSABLE = "disposable", _QUIET, "It touches only files that are temporary or can be made again."
    NOT_APPLIED = "not_applied", _QUIET, "The edit did not apply."
    NEW_TEST = "new_test", _QUIET, "It is probably a new test file."
    CHECKS_KEPT = "checks_kept", _QUIET, "The edit rewrites no existing assertion."

    UNCODED = "uncoded"  # Store formats before 4 have only the attention and the sentence.
