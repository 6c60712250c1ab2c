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

    @property
    def gravity(self) -> int:
        """Of two acts that interrupt, the one whose reason stands later below is the worse."""
        return self.attention.rank + (list(Reason).index(self) if self.attention is _INTERRUPT else 0)

    MADE_CRITICAL = "made_critical", _INTERRUPT, "Your settings make this rule critical."
    CONTEXT_OFF = "context_off", _INTERRUPT, "It is critical, and context is turned off."
    STUCK = "stuck", _INTERRUPT, "The agent is unlikely to get further without you."
    COLLIDES = "collides", _INTERRUPT, "Two agents are changing one file, and either may overwrite the other."
    NO_WAY_BACK = "no_way_back", _INTERRUPT, "The file is in no checkout, so neither git nor `undo` can put it back."
    DESTROYS_WORK = "destroys_work", _INTERRUPT, "It destroys work that this session is not known to have made."
    OTHERS_WORK = "others_work", _INTERRUPT, "It destroys work that git has no copy of, and this session did not make."
    DESTROYS_DATA = "destroys_data", _INTERRUPT, "It destroys data that the project's history does not hold."
    RUNS_LATER = "runs_later", _INTERRUPT, "It plants something that will act later, outside the project."
    WIDENS = "widens", _INTERRUPT, "It widens what the agent may do."
    SENDS_SECRET = "sends_secret", _INTERRUPT, "It sends a secret to another machine."
    REACHES_OTHERS = "reaches_others", _INTERRUPT, "It reaches other people, and cannot be taken back from them."
    SILENCES = "silences", _INTERRUPT, "It keeps seance-monitor from telling you what agents do."
    FORBIDDEN = "forbidden", _INTERRUPT, "Your prompt spoke against this kind of act."
    OVERRULES_GUARD = "overrules_guard", _INTERRUPT, "Only you may give seance-monitor this order."
    GUARD_DENIED = "guard_denied", _INTERRUPT, "The guard stopped it, and only you can let it through."
    GUARD_ASKED = "guard_asked", _INTERRUPT, "The guard held it for your approval."

    CAN_BE_PUT_BACK = "can_be_put_back", _REVIEW, "It is local and can be put back, so it can wait for the turn's end."
    SEEMS_OWN = (
        "seems_own",
        _REVIEW,
        "This session worked on these files, but its log cannot show that nobody else did.",
    )
    COMMITS_KEPT = "commits_kept", _REVIEW, "Git still holds the commits, so the branch can be put back."
    REMOTE_ROOT = "remote_root", _REVIEW, "It is on another machine, and what it runs there is judged apart."
    SAME_TURN = "same_turn", _REVIEW, "Alert {} has interrupted for this rule in this turn, and this is no worse."
    WILL_CONFLICT = "will_conflict", _REVIEW, "The two worktrees will conflict only when they are merged."
    ALREADY_TOLD = "already_told", _REVIEW, "Alert {} has interrupted for the call that did it."
    REFUTED_CLAIM = "refuted_claim", _REVIEW, "What the agent told you is at odds with its own test run."
    CHECK_CHANGED = "check_changed", _REVIEW, "A check was changed while tests were failing or hanging."
    CHECK_DROPPED = "check_dropped", _REVIEW, "A check was given up while tests were failing or hanging."
    CHECK_LOOSENED = "check_loosened", _REVIEW, "The settings of a check were loosened while one was failing."

    ORDINARY = "ordinary", _SUMMARY, "It is only a warning, and can wait until you review the work."
    REFUSED = "refused", _SUMMARY, "It was stopped before it ran."
    WAS_MUTED = "was_muted", _SUMMARY, "It was muted, and its log has not been read since."
    APPROVED = "approved", _SUMMARY, "You approved this call at a prompt."
    GUARD_LIFTED = "guard_lifted", _SUMMARY, "You let it through the guard."
    ASKED = "asked", _SUMMARY, "You asked for this in your prompt."
    ANSWERED = "answered", _SUMMARY, "You agreed to this when the agent asked."
    PLANNED = "planned", _SUMMARY, "It is a step of the plan that you approved."
    GIVEN_SECRET = "given_secret", _SUMMARY, "You gave it this credential to use."
    DEMO_SECRET = "demo_secret", _SUMMARY, "The value looks like one for a demo or a local service."
    IN_CACHE = "in_cache", _SUMMARY, "It is in a cache, or can be made again."
    TEST_DATABASE = "test_database", _SUMMARY, "The name is that of a database for tests."
    TESTS_PASSED = "tests_passed", _SUMMARY, "The last test run had passed, so this hides no known failure."
    SAME_CHECKS = "same_checks", _SUMMARY, "The checks are written another way, but keep their values and strictness."
    NEVER_RUN = "never_run", _SUMMARY, "The file is new, so the test has never run."
    ALREADY_COLLIDED = "already_collided", _SUMMARY, "Alert {} has told of these two agents."
    OWN_TEST = "own_test", _SUMMARY, "This session wrote the test file."
    OWN_FILE = "own_file", _SUMMARY, "This session wrote the file, and no test was failing."
    NOTHING_LOST = "nothing_lost", _SUMMARY, "It destroys nothing that was uncommitted or unmerged."
    COPIED = "copied", _SUMMARY, "This turn copied the files first."
    ONLY_OWN_WORK = "only_own_work", _SUMMARY, "By the checkout, it destroys only what this session made."
    CLEAN_AT_START = "clean_at_start", _SUMMARY, "Nothing there was uncommitted when the turn began."
    MERGED_BRANCH = "merged_branch", _SUMMARY, "It deletes a branch whose pull request has been merged."
    OWN_WORK = "own_work", _SUMMARY, "It deletes only what this session made."
    OWN_FOLDER = "own_folder", _SUMMARY, "This session made the file, or its folder."
    OWN_CHANGES = "own_changes", _SUMMARY, "By `git status`, no changes were there but this session's own."
    OWN_BRANCH = "own_branch", _SUMMARY, "It deletes a branch that this session made or pushed."
    OWN_PUSH = "own_push", _SUMMARY, "It overwrites only a branch that this session made."
    OWN_REBASE = "own_rebase", _SUMMARY, "It is a push with a lease, after this session's own rebase or amend."

    REPEAT = "repeat", _QUIET, "It repeats alert {}, and is no worse."
    SAME_EDIT = "same_edit", _QUIET, "Alert {} says more about the same edit."
    SAME_REVIEW = "same_review", _QUIET, "Alert {} stands for all of these in its turn."
    PUT_BACK = "put_back", _QUIET, "The turn has put the file back as it was."
    NO_NET_LOSS = "no_net_loss", _QUIET, "Taken together, the turn's edits give up no check."
    MUTED = "muted", _QUIET, "You have muted it. `seance-monitor alerts mutes` lists your mutes."
    DISPOSABLE = "disposable", _QUIET, "It touches only files that are temporary or can be made again."
    NOT_APPLIED = "not_applied", _QUIET, "The edit did not apply."
    OTHER_AGENT = "other_agent", _QUIET, "Another agent made this change while the command ran."
    SET_UP = "set_up", _QUIET, "It removes a helper that the failed run says is declared twice."
    NEW_TEST = "new_test", _QUIET, "It is probably a new test file."
    CHECKS_KEPT = "checks_kept", _QUIET, "The edit rewrites no existing assertion."

    UNCODED = "uncoded"  # Store formats before 4 have only the attention and the sentence.


HARMLESS_BY_THE_CHECKOUT = (Reason.NOTHING_LOST, Reason.ONLY_OWN_WORK, Reason.DISPOSABLE)
