import os
from pathlib import Path

from seance.guard.screen import DATA_FILE
from seance.guard.screen_source import screen_text
from seance.shell.screening import TEXT_TESTS

UPDATING = bool(os.environ.get("UPDATE_GOLDEN"))


def test_the_hooks_screen_is_current():
    if UPDATING:
        Path(DATA_FILE).write_text(screen_text())
    assert Path(DATA_FILE).read_text() == screen_text(), "Run: make golden"
    assert len(TEXT_TESTS) == 1, "Data cannot hold a test of the text, so add the new one to seance.guard.screen."
