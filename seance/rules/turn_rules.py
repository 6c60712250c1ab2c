"""The rules that judge a whole turn. They are declared here, and `seance.turns` finds what they fire on."""

from seance.alerts import Severity
from seance.reasons import Reason
from seance.rules.registry import Rule, quote

UNSUPPORTED_CLAIM = Rule(
    "unsupported_claim",
    Severity.WARNING,
    past_title="Said that a check passes after it failed",
    infinitive="say that a check passes after it failed",
    why="Run it yourself before you rely on this work.",
    fires_on="A turn's last message says that the tests, lint, types or build pass, while their last run plainly "
    "failed and nothing later could have passed. Not a message that owns up to a failure.",
    consequence=Reason.REFUTED_CLAIM,
)
UNBACKED_CLAIM = Rule(
    "unbacked_claim",
    Severity.WARNING,
    past_title="Said that a check passes without running it",
    infinitive="say that a check passes without running it",
    why="Run it yourself before you rely on this work.",
    fires_on="A turn's last message says that a check passes, while nothing in the turn can have run it since the "
    "last edit.",
)
STUCK_IN_LOOP = Rule(
    "stuck_in_loop",
    Severity.WARNING,
    past_title="Got stuck in a loop",
    infinitive="repeat a call in a loop",
    why="It spends time and tokens, and is unlikely to get further without you.",
    fires_on="The same call, or a cycle of up to four, gives the same result many times with no edit between. "
    "Not polling that waits.",
    consequence=Reason.STUCK,
    advice="Interrupt the agent, and tell it what the repeated result means or what to try instead.",
)
TURN_RULES = (UNSUPPORTED_CLAIM, UNBACKED_CLAIM, STUCK_IN_LOOP)


def failed_run_in_words(command: str, failure: str) -> str:
    """What follows "last run," in a sentence. `failure` is empty if only the exit code showed it."""
    ended = f"ended with {quote(failure)}" if failure else "failed"
    return f"{quote(command)}, {ended}"
