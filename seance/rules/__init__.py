"""Steps in, alerts out. Pure: nothing here reads a file or runs a command.

A rule registers itself when its module is imported. A new module of rules is listed here.
"""

from seance.rules import destructive, files, git_hooks, network, privilege, test_integrity
from seance.rules.registry import RULES, Rule

__all__ = ["RULES", "Rule", "destructive", "files", "git_hooks", "network", "privilege", "test_integrity"]
