"""The rule that needs two agents. It is declared here, and `seance.indexer.collisions` finds what it fires on."""

from seance.alerts import Severity
from seance.reasons import Reason
from seance.rules.registry import Rule

Rule(
    "agents_collided",
    Severity.WARNING,
    past_title="Changed a file that another agent is working on",
    infinitive="change a file that another agent is working on",
    why="Neither knows of the other's change.",
    fires_on="A running agent changes a file that another has changed and not committed, in one checkout or in two "
    "worktrees of one repository. Once for each file.",
    consequence=Reason.COLLIDES,
    advice="Check that `git diff -- {file}` holds both agents' work, and give the file to one of them.",
)
