"""Steps in, alerts out. Pure: nothing here reads a file or runs a command.

A rule registers itself when its module is imported. A new module is listed here.
"""

from seance.rules import (  # noqa: F401
    agent_guardrails,
    bans,
    collisions,
    destructive,
    files,
    git_hooks,
    loosened_checks,
    lost_work,
    network,
    planted,
    privilege,
    processes,
    secret_exposure,
    secret_reads,
    shipping,
    test_integrity,
    turn_rules,
    workspace,
)
from seance.rules.registry import RULES, Rule
from seance.shell import effects  # noqa: F401 - Its writers and interpreters add their hints to the rules' screen.

__all__ = ["RULES", "Rule"]
