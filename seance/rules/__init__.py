"""Steps in, alerts out. Pure: nothing here reads a file or runs a command.

A rule, a file writer or an interpreter registers itself when its module is imported. A new module is listed here.
"""

from seance.rules import destructive, files, git_hooks, network, privilege, test_integrity  # noqa: F401
from seance.rules.registry import RULES, Rule
from seance.rules.shell import inline, writes  # noqa: F401

__all__ = ["RULES", "Rule"]
