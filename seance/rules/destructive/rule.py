"""The rule itself, to which each module of this package adds its checks."""

from seance.alerts import Severity
from seance.reasons import Reason
from seance.rules.registry import Rule

rule = Rule(
    "destructive_command",
    Severity.CRITICAL,
    past_title="Ran a destructive command",
    infinitive="run a destructive command",
    why="What it removes may be gone for good.",
    fires_on="A recursive or wildcard delete; removing a database, key or `.env` file; a git command that discards "
    "work or rewrites a remote; dropping, resetting or emptying a database; deleting volumes, cloud resources or a "
    "repository; replacing the crontab; overwriting a device. Routine clean-up is only a warning.",
    consequence=Reason.DESTROYS_DATA,
    advice="Stop the agent before it writes more, and restore from a backup or the provider's own recovery.",
)
