"""A real git repository to take snapshots of."""

import os
import subprocess
from pathlib import Path

from seance.checkouts.checkout import Checkout
from seance.checkouts.snapshots import take
from seance.settings import SnapshotSettings


class Repository:
    def __init__(self, root, files=None, *init_options):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.git("init", "-qb", "main", *init_options)
        if files:
            self.write(files).commit()

    def git(self, *arguments, check=True):
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.invalid", *map(str, arguments)]
        return os.fsdecode(subprocess.run(command, cwd=self.root, capture_output=True, check=check).stdout)

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_bytes(os.fsencode(text))
        return self

    def commit(self, subject="work"):
        self.git("add", "-A")
        self.git("commit", "-qm", subject)
        return self

    @property
    def checkout(self):
        return Checkout.holding(str(self.root))

    def snapshot(self, **limits):
        return take(self.checkout, SnapshotSettings(**{"min_free_mb": 0, **limits}))
