import json
import marshal

import pytest

from seance.guard.answering import answer_request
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
    """The guard's answer, had in this process so that a busy machine cannot run it out of time."""

    def answer(client, payload, cwd=box.project):
        request = marshal.dumps((client, json.dumps(payload).encode(), str(cwd), box.variables))
        return json.loads(answer_request(request).strip() or "null")

    return answer
