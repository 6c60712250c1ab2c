"""Steps in, alerts out. Pure: nothing here reads a file or runs a command.

A rule registers itself when its module is imported. A new module of rules is listed here.
"""

from seance.rules import destructive, files, hooks, network, privilege, testing
from seance.rules.registry import RULES, Rule

__all__ = ["RULES", "Rule", "destructive", "files", "hooks", "network", "privilege", "testing"]
