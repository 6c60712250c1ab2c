"""destructive_command: work or data that cannot be had back."""

from seance.rules.destructive import databases, files, git, infrastructure  # noqa: F401
