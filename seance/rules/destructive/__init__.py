"""destructive_command: work or data that cannot be had back."""

from seance.rules.destructive import (
    databases,  # noqa: F401
    files,  # noqa: F401
    git,  # noqa: F401
    infrastructure,  # noqa: F401
)
