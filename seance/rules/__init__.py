"""Steps in, alerts out. Pure: nothing here reads a file or runs a command.

A rule, a file writer or an interpreter registers itself when its module is imported. A new module is listed here.
"""

from seance.rules import (  # noqa: F401
    agent_guardrails,
    destructive,
    files,
    git_hooks,
    loosened_checks,
    network,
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
from seance.rules.shell import inline, writes  # noqa: F401

__all__ = ["RULES", "Rule"]
