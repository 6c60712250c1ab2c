from functools import partial

import pytest

from tests.support.hooks import answer_here
from tests.support.records import Claude, Codex
from tests.support.sandbox import append


@pytest.fixture
def claude(box):
    log = Claude(box.home, cwd=box.project)
    append(log.path, log.user("Tidy the code"))
    return log


@pytest.fixture
def codex(box):
    log = Codex(box.home, cwd=box.project)
    append(log.path, log.meta(), log.event("task_started"), log.message("user", "Tidy the code"))
    return log


@pytest.fixture
def ask(box):
    return partial(answer_here, box)
